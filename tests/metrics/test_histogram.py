import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from streameval.histogram import Bins, bin_sorted, merge, sort_by_row
from streameval.metrics.curve import Curve
from streameval.metrics.ranking import roc_auc, roc_auc_error_bound

HARD_SCORES = {
    "neighbouring floats": lambda rng, n: np.where(
        rng.random(n) < 0.9, 0.5 + 1e-16 * rng.integers(99, size=n), 1e-300
    ),
    "both signs and zeros": lambda rng, n: rng.choice(
        [-1e308, -1.0, -0.0, 0.0, 5e-324, 1.0, 1e308], n
    ),
    "all the same": lambda rng, n: np.full(n, -3.0),
    "huge": lambda rng, n: rng.uniform(-1, 1, n) * 1.7e308,
}


@pytest.mark.parametrize("shape", HARD_SCORES)
@pytest.mark.parametrize("count", [1, 7, 5000])
def test_sorting_agrees_with_a_plain_sort(shape, count):
    rng = np.random.default_rng(0)
    scores, rows = HARD_SCORES[shape](rng, 20_000), rng.integers(count, size=20_000)
    layout, order, ordered = sort_by_row(rows, count, scores)
    assert np.array_equal(order, np.lexsort((scores, rows)))
    assert np.array_equal(ordered, scores[order])
    assert np.array_equal(layout.sizes, np.bincount(rows, minlength=count))


def binned(rows, scores, label, weight, limits):
    layout, order, ordered = sort_by_row(rows, len(limits), scores)
    points = Bins.of_points(layout, ordered, (weight * label)[order], (weight * ~label)[order])
    return bin_sorted(points, limits)


@pytest.mark.parametrize("shape", HARD_SCORES)
def test_merging_keeps_the_weight_and_the_limit_of_each_row(shape):
    rng, limits = np.random.default_rng(0), np.array([16, 64, 4, 1024])
    rows, label = rng.choice([0, 2, 3], 9000), rng.random(9000) < 0.3
    scores, weight = HARD_SCORES[shape](rng, 9000), rng.lognormal(size=9000)
    thirds = np.split(np.arange(9000), 3)
    bins = merge([binned(rows[t], scores[t], label[t], weight[t], limits) for t in thirds], limits)
    assert (bins.rows.sizes <= limits).all()
    assert bins.rows.sum(bins.positive) == pytest.approx(np.bincount(rows, weight * label))
    assert bins.rows.sum(bins.negative) == pytest.approx(np.bincount(rows, weight * ~label))
    assert ((bins.low <= bins.mean) & (bins.mean <= bins.high)).all()


def test_a_heavy_tie_and_a_lone_positive_get_bins_of_their_own():
    scores = np.append(np.linspace(0, 1, 10_000), np.full(3000, 0.25))
    label = np.arange(len(scores)) == 7000
    bins = binned(np.zeros(len(scores), int), scores, label, np.ones(len(scores)), np.array([64]))
    assert {0.25, scores[7000]} <= set(bins.low[bins.low == bins.high])


def test_a_very_heavy_row_does_not_coarsen_the_next():
    scores, label = np.tile(np.linspace(0, 1, 5000), 2), np.arange(10_000) % 3 == 0
    rows = np.arange(2).repeat(5000)
    bins = binned(rows, scores, label, np.where(rows, 1, 1e90), np.array([128, 128]))
    assert bins.rows.sizes[1] > 64


def test_the_bound_is_the_auc_with_the_classes_at_opposite_ends_of_their_bins():
    rng = np.random.default_rng(0)
    rows, label = rng.integers(3, size=6000), rng.random(6000) < 0.3
    scores, limits = (rng.normal(size=6000) + label).round(2), np.full(3, 32)
    halves = np.split(np.arange(6000), 2)
    bins = merge(
        [binned(rows[h], scores[h], label[h], np.ones(3000), limits) for h in halves], limits * 9
    )
    for row, (auc, bound) in enumerate(
        zip(roc_auc(Curve(bins)), roc_auc_error_bound(Curve(bins)), strict=True)
    ):
        own = bins.between(row, row + 1)
        truth, weight = np.repeat([1, 0], len(own.mean)), np.append(own.positive, own.negative)
        ends = np.append(own.low, own.high), np.append(own.high, own.low)
        extremes = [roc_auc_score(truth, each, sample_weight=weight) for each in ends]
        assert bound == pytest.approx(np.abs(extremes - auc).max())
