import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn import metrics as sk

from streameval import evaluate
from tests.support.engine import Bench, find, scored


def result_of(size, config=None):
    rng = np.random.default_rng(0)
    label = rng.random(size) < 0.3
    score = expit(rng.normal(size=size) + 2 * label - 1).round(3)
    return find(evaluate(pl.DataFrame({"score": score, "label": label}), config)), score, label


def test_few_scores_give_scikit_learns_curves():
    result, score, label = result_of(150)
    fpr, tpr, _ = sk.roc_curve(label, score, drop_intermediate=False)
    assert result["roc"] == pytest.approx(np.stack([fpr, tpr], 1))
    precision, recall, _ = sk.precision_recall_curve(label, score)
    assert result["precision_recall"] == pytest.approx(np.stack([recall, precision], 1)[-2::-1])
    assert sk.auc(*zip(*result["gains"], strict=True)) == pytest.approx(
        result["metrics"]["gains_auc"]
    )


def test_each_threshold_says_what_it_would_have_done():
    value = {"true_positive": 9, "false_positive": -4}
    result, score, label = result_of(5000, {"defaults": {"value": value}})
    assert 100 < len(result["thresholds"]) <= 200
    for row in result["thresholds"]:
        flagged = score >= row["threshold"]
        money = np.where(label, 9, -4)[flagged].sum() / len(label)
        expected = flagged.mean(), label[flagged].mean(), flagged[label].mean(), money
        assert (row["flagged"], row["precision"], row["recall"], row["value"]) == pytest.approx(
            expected
        )
    assert (result["roc"][0], result["roc"][-1]) == ([0, 0], [1, 1])
    assert sk.auc(*zip(*result["roc"], strict=True)) == pytest.approx(
        result["metrics"]["roc_auc"], abs=1e-3
    )


def test_where_flagging_only_loses_money_the_best_threshold_flags_nothing():
    result, score, _ = result_of(100, {"defaults": {"value": {"true_positive": -1}}})
    assert result["metrics"]["best_threshold"] > score.max()


def test_the_lift_example_of_the_docs():
    label = np.repeat([1, 0, 1, 0], [150, 50, 250, 1550])
    frame = pl.DataFrame({"score": np.linspace(1, 0, 2000), "label": label})
    top = find(evaluate(frame))["deciles"][0]
    assert (top["response"], top["lift"], top["gain"]) == pytest.approx((0.75, 3.75, 0.375))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "events",
    [
        [],
        scored([0.5], [0]),
        scored([0.5, 0.7], [0, 1], weight=0),
        scored([-1.7e308, 1.7e308] * 60, [0, 1] * 60, weight=1e100),
        scored([0.2, 0.7], [0, 1], weight=1e-300),
        [{"prediction": 1, "label": 1}],
    ],
)
def test_any_window_gives_strict_json_and_valid_gauges_without_warnings(events):
    bench = Bench({"models": {"default": {"score_type": "raw", "threshold": 0.5, "slices": "c"}}})
    for _ in range(2):
        bench.wait(4000)
        bench.send(events)
    report = json.loads(json.dumps(bench.report(), allow_nan=False))
    assert find(report, window="1h")["metrics"]["events"] == len(events)
    assert all(np.isfinite(sample.value) for sample in bench.samples())
