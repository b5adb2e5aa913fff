import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from streameval.config import ALL
from tests.support.windows import open_windows, rows_of


def measures_of(score, label, **columns):
    windows = open_windows(slices=["trial"] if "trial" in columns else [])
    windows.add(rows_of(windows.model, score, label, **columns), 0)
    return windows.measures(ALL)


@pytest.mark.parametrize(("hits", "total"), [(0, 7), (3, 7), (7, 7), (840, 1000)])
@pytest.mark.parametrize("weight", [1, 0.001, 1e6])
def test_equal_weights_give_wilsons_interval_whatever_their_size(hits, total, weight):
    score = np.arange(total) < hits
    low, high = measures_of(score, np.ones(total), weight=np.full(total, weight)).interval("recall")
    expected = stats.binomtest(hits, total).proportion_ci(method="wilson")
    assert (low[0], high[0]) == pytest.approx(expected)


@pytest.mark.parametrize("sampling", [1, 20], ids=["plain", "negatives sampled"])
def test_intervals_cover_the_truth_95_times_in_100(sampling):
    rng, trials, size = np.random.default_rng(0), 1000, 300
    label = rng.random(trials * size) < 0.4
    score = expit(rng.normal(size=len(label)) + 2 * label - 1)
    trial = np.arange(trials).repeat(size).astype(str)
    measures = measures_of(score, label, weight=np.where(label, 1, sampling), trial=trial)
    right = stats.norm.cdf(1)
    tp, fn, fp = 0.4 * right, 0.4 * (1 - right), 0.6 * sampling * (1 - right)
    truths = {
        "recall": right,
        "precision": tp / (tp + fp),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "roc_auc": stats.norm.cdf(2**0.5),
    }
    for name, truth in truths.items():
        low, high = measures.interval(name)
        assert 0.92 <= ((low <= truth) & (truth <= high))[1:].mean() <= 0.98, name


def test_a_perfect_ranking_of_few_events_is_not_certain():
    low, high = measures_of([0.9, 0.8, 0.2, 0.1], [1, 1, 0, 0]).interval("roc_auc")
    assert low[0] < 0.5
    assert high[0] == 1


def test_no_false_positive_among_sampled_negatives_leaves_precision_in_doubt():
    label = np.arange(1100) < 1000
    measures = measures_of(label, label, weight=np.where(label, 1, 100))
    assert measures.value("precision")[0] == 1
    assert measures.interval("precision").low[0] < 0.8
