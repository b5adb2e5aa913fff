"""Real predictions give the results that their authors, or scikit-learn, give."""

import pytest

from tests.support import shared_data
from tests.support.engine import find

CELLS = ("true_positives", "false_positives", "false_negatives", "true_negatives")
TOLERANCE = {"roc_auc": 3e-4, "average_precision": 2e-3, "ks": 3e-3, "top_decile_lift": 0.01}


def assert_gives(result, cells=None, **expected):
    if cells:
        assert tuple(result["metrics"][name] for name in CELLS) == cells
    for name, value in expected.items():
        assert result["metrics"][name] == pytest.approx(value, abs=TOLERANCE.get(name, 1e-8)), name


@pytest.fixture
def replayed(streameval):
    def run(name, *flags, config=None):
        return streameval(
            "replay", shared_data(name), "--format", "json", *flags, config=config
        ).json()

    return run


def test_loans(replayed):
    flags = "--positive", "default", "--negative", "paid off", "--slice", "home"
    report = replayed("psds_loan_default.csv.gz", *flags)
    assert {result["window"] for result in report["results"]} == {"all"}
    whole = find(report)
    assert_gives(whole, (14337, 8149, 8334, 14522), precision=0.637596727, recall=0.632393807)
    assert_gives(whole, specificity=0.640554012, f1=0.63498461, mcc=0.272956907, kappa=0.272947819)
    assert_gives(whole, roc_auc=0.691710821, average_precision=0.679725490, ks=0.274315204)
    assert_gives(whole, log_loss=0.634233203, brier=0.221986936)
    lifts = 1.5576, 1.3929, 1.2474, 1.1292, 1.0352, 0.9708, 0.8676, 0.7547, 0.6192, 0.4253
    assert [decile["lift"] for decile in whole["deciles"]] == pytest.approx(lifts, abs=2e-3)
    assert_gives(find(report, home="MORTGAGE"), (5527, 3258, 4252, 7839), roc_auc=0.693271406)
    assert_gives(find(report, home="OWN"), (1226, 714, 662, 1120), roc_auc=0.687813060)
    assert_gives(find(report, home="RENT"), (7584, 4177, 3420, 5563), roc_auc=0.685700575)


NAMES = "roc_auc", "average_precision", "precision", "recall", "f1", "mcc", "kappa", "log_loss"
YARDSTICK = {
    (2, None): (
        0.93931386,
        0.94655702,
        0.81949458,
        0.87984496,
        0.84859813,
        0.67684756,
        0.67487637,
        0.32830965,
    ),
    (2, "case_weight"): (
        0.93244052,
        0.94220317,
        0.82135647,
        0.87398730,
        0.84685494,
        0.66981062,
        0.66829470,
        0.34861892,
    ),
    (4, None): (
        0.86926363,
        0.62356608,
        0.63142200,
        0.56033964,
        0.57045121,
        0.51530814,
        0.50824843,
        0.80213675,
    ),
    (4, "case_weight"): (
        0.86813726,
        0.63260436,
        0.62897659,
        0.56091141,
        0.57091559,
        0.50519195,
        0.49873256,
        0.80027784,
    ),
}


@pytest.mark.parametrize("weight", [None, "case_weight"])
def test_two_classes(replayed, weight):
    fields = {"label": "truth", "score": "Class1", "weight": weight}
    config = {"fields": fields, "defaults": {"positive": "Class1", "negative": "Class2"}}
    result = find(replayed("yardstick_two_class.csv", config=config))
    assert_gives(result, **dict(zip(NAMES, YARDSTICK[2, weight], strict=True)))
    if not weight:
        assert_gives(result, (227, 50, 31, 192), accuracy=0.838, brier=0.10561859)
        assert_gives(result, ks=0.727689154, top_decile_lift=1.937984496)


@pytest.mark.parametrize("weight", [None, "case_weight"])
def test_four_classes(replayed, weight):
    classes = ["VF", "F", "M", "L"]
    fields = {"label": "obs", "score": {name: name for name in classes}, "weight": weight}
    config = {"defaults": {"classes": classes, "fields": fields}}
    result = find(replayed("yardstick_hpc_cv.csv", config=config))
    assert_gives(result, **dict(zip(NAMES, YARDSTICK[4, weight], strict=True)))
    if not weight:
        assert_gives(result, accuracy=0.70868186)
        aucs = [result["classes"][name]["roc_auc"] for name in classes]
        assert aucs == pytest.approx([0.914598, 0.791264, 0.838940, 0.932253], abs=3e-4)


@pytest.mark.parametrize(
    ("score", "auc", "delong", "precision", "ks", "lift"),
    [
        ("ndka", 0.611957995, (0.501245, 0.722671), 0.486248723, 0.221205962, 1.536585366),
        ("s100b", 0.731368564, (0.630118, 0.832619), 0.685620923, 0.439701897, 2.756097561),
        ("wfns", 0.823678862, (0.748535, 0.898823), 0.680336637, 0.467479675, 2.254988914),
    ],
)
def test_raw_scores_with_delongs_intervals(replayed, score, auc, delong, precision, ks, lift):
    config = {"defaults": {"score_type": "raw", "positive": "Poor", "negative": "Good"}}
    result = find(replayed("proc_asah.csv", "--score", score, "--label", "outcome", config=config))
    ranking = [result["metrics"][name] for name in TOLERANCE]
    assert ranking == pytest.approx([auc, precision, ks, lift], abs=1e-9)
    assert result["intervals"]["roc_auc"] == pytest.approx(delong, abs=1e-6)


def test_baseball_newest_first_with_a_tied_game(replayed):
    flags = (
        "--score",
        "prob1",
        "--label",
        "prob1_outcome",
        "--timestamp",
        "date",
        "--slice",
        "season",
    )
    report = replayed("fte_mlb_games.csv.gz", *flags)
    assert (report["time"], report["rejected"]) == ("2022-11-05T00:00:00Z", {"bad_label": 1})
    assert_gives(find(report), (5998, 4130, 2420, 3199), roc_auc=0.608344589, ks=0.156226298)
    assert_gives(find(report), average_precision=0.625729543, top_decile_lift=1.292468520)
    assert_gives(find(report), log_loss=0.672556881, brier=0.239874545)
    aucs = 0.593736, 0.582086, 0.619297, 0.629692, 0.596442, 0.602962, 0.624059
    for season, auc in enumerate(aucs, 2016):
        assert_gives(find(report, season=str(season)), roc_auc=auc)


def test_anomalies_with_a_heavy_tie(replayed):
    model = {"score_type": "raw", "threshold": 0.5421876907348634}
    config = {"fields": {"model": "series", "score": "anomaly_score"}, "defaults": model}
    report = replayed("nab_numenta.csv.gz", config=config)
    machine, taxi = find(report, "machine_temperature_system_failure"), find(report, "nyc_taxi")
    assert_gives(machine, (5, 20, 2263, 20407), roc_auc=0.610835168, ks=0.294460555)
    assert_gives(machine, average_precision=0.209797359, top_decile_lift=2.307098765)
    assert_gives(taxi, (7, 13, 1028, 9272), roc_auc=0.562163741, ks=0.192259605)
    assert_gives(taxi, average_precision=0.222639991, top_decile_lift=2.512077295)
