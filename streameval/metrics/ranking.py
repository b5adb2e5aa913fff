"""How well scores put positives above negatives. Tied scores are one block."""

from collections.abc import Iterator

import numpy as np

from streameval.histogram import Bins, Floats, Ragged, sort_by_row, tie_openings
from streameval.metrics.arithmetic import ratio
from streameval.metrics.curve import Curve
from streameval.metrics.intervals import Interval, wilson


def roc_auc(curve: Curve) -> Floats:
    """The chance that a positive outscores a negative, a tie counting half; needs both classes."""
    wins = curve.rows.sum(curve.negative * (curve.tp - curve.positive / 2))
    return np.clip(ratio(wins, curve.positives * curve.negatives), 0, 1)


def roc_auc_error_bound(curve: Curve) -> Floats:
    """How far the AUC of the original scores can be from `roc_auc`.

    It lies between the AUC with every positive at the bottom of its bin and every negative at the
    top, and the AUC with the reverse.
    """
    estimate = roc_auc(curve)
    bound = np.where(np.isnan(estimate), np.nan, 0.0)
    inexact = np.flatnonzero(curve.bins.inexact_rows())
    if len(inexact):
        pairs = (curve.positives * curve.negatives)[inexact]
        least, most = (ratio(wins, pairs) for wins in _extreme_wins(curve.bins.take(inexact)))
        bound[inexact] = np.maximum(estimate[inexact] - least, most - estimate[inexact]).clip(0)
    return bound


def _extreme_wins(bins: Bins) -> Iterator[Floats]:
    """By row, the weight of the pairs that positives win: at least, and at most."""
    rows = np.tile(bins.rows.row_of_entries(), 2)
    ends, order, scores = sort_by_row(rows, len(bins.rows), np.concatenate([bins.low, bins.high]))
    ties = Ragged(np.flatnonzero(tie_openings(ends, scores)))
    first, last = ties.spread(ties.offsets[:-1]), ties.spread(ties.offsets[1:] - 1)
    positive, negative = (w.take(order, mode="wrap") for w in (bins.positive, bins.negative))
    is_low = order < bins.rows.entries
    for has_positives in (is_low, ~is_low):
        negatives = negative * ~has_positives
        up_to = ends.running(negatives)
        beaten = ((up_to - negatives)[first] + up_to[last]) / 2
        yield ends.sum(positive * has_positives * beaten)


def roc_auc_interval(
    curve: Curve, positives: Floats, negatives: Floats, z: float | Floats
) -> Interval:
    """DeLong's interval, given the effective count of each class.

    DeLong's variance is estimated from the misranked events, and is 0 when there are none. With too
    few for this `z`, the interval widens to Wilson's for the smaller class, whose variance no AUC
    exceeds.
    """
    auc, rows = roc_auc(curve), curve.rows
    outranked_by = curve.fpr - ratio(curve.negative, rows.spread(curve.negatives)) / 2
    outranking = curve.tpr - ratio(curve.positive, rows.spread(curve.positives)) / 2
    of_positives = rows.sum(curve.positive * (1 - outranked_by - rows.spread(auc)) ** 2)
    of_negatives = rows.sum(curve.negative * (outranking - rows.spread(auc)) ** 2)
    variance = ratio(of_positives, curve.positives * (positives - 1))
    variance += ratio(of_negatives, curve.negatives * (negatives - 1))
    reach = z * np.sqrt(variance)
    low, high = np.maximum(auc - reach, 0), np.minimum(auc + reach, 1)

    smaller = np.minimum(positives, negatives)
    thin = ~(smaller * np.minimum(auc, 1 - auc) >= 1.5 * z * z) | np.isnan(variance)
    wide = wilson(auc, smaller, z)
    return Interval(
        np.where(thin, np.fmin(low, wide.low), low), np.where(thin, np.fmax(high, wide.high), high)
    )


def average_precision(curve: Curve) -> Floats:
    """The mean over positives of the precision at their score; undefined without positives."""
    return np.minimum(ratio(curve.rows.sum(curve.positive * curve.precision), curve.positives), 1)


def ks(curve: Curve) -> Floats:
    """The widest gap between the two classes' score distributions; needs both classes."""
    return curve.rows.reduce(np.maximum, np.abs(curve.tpr - curve.fpr), np.nan)


def recall_at(curve: Curve, false_positive_rates: Floats) -> Floats:
    """The height of the ROC curve at these rates; at a vertical stretch, its top."""
    targets = np.nextafter(curve.negatives[:, None] * false_positive_rates, np.inf)
    caught = curve.caught(*curve.cut(curve.fp, curve.negative, targets))
    return np.minimum(ratio(caught, (curve.positives * (curve.negatives > 0))[:, None]), 1)
