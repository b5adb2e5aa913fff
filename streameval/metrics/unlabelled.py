"""What can be said of served scores before their labels arrive, given a labelled reference.

In a histogram of served scores, "positive" is the weight that was predicted as the class.
"""

from dataclasses import dataclass, replace

import numpy as np

from streameval.histogram import Bins, Floats, Ints
from streameval.metrics.arithmetic import ratio
from streameval.metrics.curve import Curve
from streameval.metrics.ranking import roc_auc

LEAST_SHARE = 1e-4
"""An empty bucket counts as this share, as the logarithm of 0 would swamp the rest."""


def score_psi(served: Bins, reference: Bins) -> Floats:
    """The population stability index over the reference's deciles; undefined if either is empty."""
    result = np.full(len(served.rows), np.nan)
    rows = np.intersect1d(served.rows.filled, reference.rows.filled)[:, None]
    weight = reference.positive + reference.negative
    ranks = reference.rows.sum(weight)[rows] * np.arange(1, 10) / 10
    edges = reference.high[reference.rows.search(reference.rows.running(weight), rows, ranks)]
    now, then = (
        np.diff(_share_up_to(bins, rows, edges), prepend=0, append=1).clip(LEAST_SHARE)
        for bins in (served, reference)
    )
    result[rows[:, 0]] = ((now - then) * np.log(now / then)).sum(1)
    return result


def _share_up_to(bins: Bins, rows: Ints, edges: Floats) -> Floats:
    """The share of weight at or below each edge, taking a bin's scores as evenly spread."""
    chosen = bins.take(rows[:, 0])
    weight = chosen.positive + chosen.negative
    width = chosen.high / 2 - chosen.low / 2
    shares = np.empty(edges.shape)
    for column, by_row in enumerate(edges.T):
        edge = chosen.rows.spread(by_row)
        part = np.nan_to_num(ratio(np.minimum(edge, chosen.high) / 2 - chosen.low / 2, width))
        shares[:, column] = chosen.rows.sum(weight * np.where(edge >= chosen.high, 1, part.clip(0)))
    return shares / chosen.rows.sum(weight)[:, None]


@dataclass(frozen=True)
class Estimates:
    precision: Floats
    recall: Floats
    roc_auc: Floats


def estimates(served: Bins, reference: Bins) -> Estimates:
    """The metrics to expect if each score comes true as often as it did in the reference."""
    served = served.where(served.rows.spread(reference.rows.sizes > 0))
    chance = _calibrated(served, reference)
    weight = served.positive + served.negative
    expected = Curve(replace(served, positive=weight * chance, negative=weight * (1 - chance)))
    caught = served.rows.sum(served.positive * chance)
    return Estimates(
        precision=ratio(caught, served.rows.sum(served.positive)),
        recall=ratio(caught, expected.positives),
        roc_auc=roc_auc(expected),
    )


def _calibrated(served: Bins, reference: Bins) -> Floats:
    """Each served score's chance by the reference's isotonic curve, which is flat past its ends."""
    if not served.rows.entries:
        return np.zeros(0)
    fit = _isotonic(reference)
    rows = served.rows.row_of_entries()
    above = reference.rows.search(reference.mean, rows, served.mean)
    below = np.maximum(above - 1, reference.rows.offsets[rows])
    start = reference.mean[below] / 2
    along = ratio(served.mean / 2 - start, reference.mean[above] / 2 - start)
    chance: Floats = fit[below] + np.nan_to_num(along).clip(0, 1) * (fit[above] - fit[below])
    return chance.clip(0, 1)


def _isotonic(bins: Bins) -> Floats:
    """Each bin's share of positives, with neighbours pooled until it never falls within a row."""
    first = np.zeros(bins.rows.entries, np.bool_)
    first[bins.rows.offsets[bins.rows.filled]] = True
    positive, weight = bins.positive, bins.positive + bins.negative
    starts = np.arange(bins.rows.entries)
    while True:
        share: Floats = positive / weight
        rises = np.flatnonzero(first[starts] | np.append(True, share[1:] > share[:-1]))
        if len(rises) == len(starts):
            return share.repeat(np.diff(starts, append=bins.rows.entries))
        positive, weight = np.add.reduceat(positive, rises), np.add.reduceat(weight, rises)
        starts = starts[rises]
