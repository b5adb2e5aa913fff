"""Score drift and estimated quality, against a reference file or the model's own history."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression

from streameval import UserError, evaluate
from streameval.startup import load_setup
from tests.support import shared_data
from tests.support.engine import START, Bench, find, scored

ESTIMATES = ("estimated_precision", "estimated_recall", "estimated_roc_auc")


def calibrated(rng, size, centre=0.0):
    score = expit(1.5 * rng.normal(size=size) + centre)
    return score, rng.random(size) < score


def psi(now, then):
    edges = np.quantile(then, np.arange(1, 10) / 10)
    new, old = (np.bincount(edges.searchsorted(s), minlength=10) / len(s) for s in (now, then))
    return ((new - old) * np.log(new / old)).sum()


@pytest.mark.parametrize(
    "distort", [lambda s: s, lambda s: s**4, lambda s: 100 * np.tan(3 * s - 1.5)]
)
@pytest.mark.parametrize("towards", ["the middle", "the ends"])
def test_the_estimate_follows_a_shift_in_the_loan_set(tmp_path, distort, towards):
    rng = np.random.default_rng(0)
    loans = pl.read_csv(shared_data("psds_loan_default.csv.gz")).sample(
        fraction=1, shuffle=True, seed=0
    )
    score, label = loans["score"].to_numpy(), (loans["label"] == "default").to_numpy()
    half = len(score) // 2
    odds = np.exp((-6 if towards == "the middle" else 5) * np.abs(score[half:] - 0.5))
    shifted = half + rng.choice(len(odds), 60_000, p=odds / odds.sum())
    reference = pl.DataFrame({"score": distort(score[:half]), "label": label[:half]})
    reference.write_csv(tmp_path / "good.csv")
    model = {"score_type": "raw", "threshold": distort(0.5), "reference": tmp_path / "good.csv"}
    with pytest.warns(UserWarning, match="No event has a label"):
        report = evaluate(pl.DataFrame({"score": distort(score[shifted])}), {"defaults": model})

    truth, served = label[shifted], score[shifted]
    auc = sk.roc_auc_score(truth, served)
    assert abs(auc - sk.roc_auc_score(label[:half], score[:half])) >= 0.03
    expected = sk.precision_score(truth, served >= 0.5), sk.recall_score(truth, served >= 0.5), auc
    metrics = find(report)["metrics"]
    assert [metrics[name] for name in ESTIMATES] == pytest.approx(expected, abs=0.01)
    assert metrics["score_psi"] == pytest.approx(psi(served, score[:half]), abs=0.005)


def test_without_a_file_the_reference_is_labelled_history_from_before_the_window():
    rng, bench = np.random.default_rng(0), Bench({"defaults": {"slices": "part"}})
    then, labels = calibrated(rng, 20_000)
    bench.send(scored(then, labels.tolist(), part="big"))
    bench.send(scored(then[:60], labels[:60].tolist(), part="small"))
    assert [bench.metrics()[name] for name in (*ESTIMATES, "score_psi")] == [None] * 4

    bench.wait(40 * 3600)
    bench.restart()
    now, truth = calibrated(rng, 20_000, centre=-1)
    bench.send({"score": score, "part": "big"} for score in now)
    bench.send([{"score": 0.5, "part": "small"}])
    for metrics in (bench.metrics(window="5m"), bench.metrics(window="24h", part="big")):
        assert metrics["estimated_recall"] == pytest.approx(
            sk.recall_score(truth, now >= 0.5), abs=0.02
        )
        assert metrics["estimated_roc_auc"] == pytest.approx(sk.roc_auc_score(truth, now), abs=0.01)
        assert metrics["score_psi"] == pytest.approx(psi(now, then), abs=0.02)
    assert bench.metrics(part="small")["estimated_recall"] is None


def test_a_served_prediction_wins_over_the_threshold_in_the_estimate():
    score, labels = calibrated(np.random.default_rng(0), 5000)
    bench = Bench()
    bench.send(scored(score, labels.tolist(), timestamp=START - 7200))
    bench.send({"score": each, "prediction": 1} for each in score)
    assert bench.metrics()["estimated_recall"] == pytest.approx(1)
    assert bench.metrics()["estimated_precision"] == pytest.approx(labels.mean(), abs=0.005)


def test_each_class_of_many_is_estimated(tmp_path):
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([1, 1, 2], 20_000)
    label = np.array(list("abc"))[(rng.random((20_000, 1)) > chances.cumsum(1)).sum(1)]
    frame = pl.DataFrame({"score": chances.tolist(), "label": label})
    frame.head(10_000).write_parquet(tmp_path / "good.parquet")
    model = {"classes": list("abc"), "reference": tmp_path / "good.parquet"}
    for of in find(evaluate(frame.tail(10_000), {"defaults": model}))["classes"].values():
        assert of["estimated_roc_auc"] == pytest.approx(of["roc_auc"], abs=0.02)
        assert of["score_psi"] < 0.01


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (None, "cannot read"),
        ("score,label\n0.9,1\n0.2,1\n", "only one class"),
        ("score,truth\n0.9,1\n", "no labels"),
        ("score,label\n0.9,1\n7,0\n", "good.csv:3: "),
        ("model,score,label\nother,0.9,1\nother,0.1,0\n", "no events of model 'fraud'"),
    ],
)
def test_a_bad_reference_file_stops_the_start(tmp_path, content, complaint):
    if content:
        (tmp_path / "good.csv").write_text(content)
    (tmp_path / "c.yaml").write_text("models:\n  fraud:\n    reference: good.csv\n")
    with pytest.raises(UserError, match=f"c.yaml:3.*{complaint}"):
        load_setup(tmp_path / "c.yaml")


def test_the_calibration_curve_is_scikit_learns():
    rng, bench = np.random.default_rng(0), Bench()
    (then, labels), now = calibrated(rng, 600), rng.random(200)
    bench.send(scored(then, labels.tolist(), timestamp=START - 7200))
    bench.send({"score": score} for score in now)
    chance = IsotonicRegression(out_of_bounds="clip").fit(then, labels).predict(now)
    assert bench.metrics()["estimated_precision"] == pytest.approx(chance[now >= 0.5].mean())


@pytest.mark.parametrize("windows", [["1h after 1d", "1h after 3d"], ["1h", "1h after 3d"]])
def test_each_cohort_has_a_history_of_its_own(windows):
    score, label = calibrated(np.random.default_rng(0), 20_000)
    frame = pl.DataFrame(
        {"timestamp": 1_772_323_200 + 20 * np.arange(20_000), "score": score, "label": label}
    )
    report = evaluate(frame, {"windows": windows})
    assert all(find(report, window=name)["metrics"]["score_psi"] < 0.2 for name in windows)


def test_a_reference_without_scores_is_refused_where_a_rule_needs_them(tmp_path):
    (tmp_path / "good.csv").write_text("prediction,label\n1,1\n0,0\n")
    rule = {"name": "Shift", "metric": "score_psi", "window": "1h", "above": 0.2}
    with pytest.raises(UserError, match="holds no scores"):
        load_setup({"defaults": {"reference": tmp_path / "good.csv"}, "alerts": [rule]})
