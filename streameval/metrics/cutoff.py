"""What the served cut-off is worth, and which one would have been best."""

import numpy as np

from streameval.config.models import Value
from streameval.histogram import Floats
from streameval.metrics.arithmetic import ratio
from streameval.metrics.curve import Curve


def business_value(
    value: Value | None, *, tp: Floats, fp: Floats, fn: Floats, tn: Floats
) -> Floats:
    """Money per event; undefined for a model without `value`."""
    if value is None:
        return np.full(tp.shape, np.nan)
    earned = tp * value.true_positive + fp * value.false_positive
    earned += fn * value.false_negative + tn * value.true_negative
    return ratio(earned, tp + fp + fn + tn)


def value_by_threshold(curve: Curve, value: Value | None) -> Floats:
    """The business value of flagging each bin and those above it."""
    fn = curve.rows.spread(curve.positives) - curve.tp
    tn = curve.rows.spread(curve.negatives) - curve.fp
    return business_value(value, tp=curve.tp, fp=curve.fp, fn=fn, tn=tn)


def best_threshold(curve: Curve, value: Value | None) -> Floats:
    """The highest threshold with the best business value or, without `value`, the best F1.

    Where flagging nothing pays best, it is just above the highest score. By F1 it is undefined
    without positives.
    """
    rows, none = curve.rows, np.zeros(len(curve.rows))
    if value is None:
        merit, of_none = ratio(2 * curve.tp, curve.flagged + rows.spread(curve.positives)), none
    else:
        merit = value_by_threshold(curve, value)
        of_none = business_value(value, tp=none, fp=none, fn=curve.positives, tn=curve.negatives)
    best = rows.reduce(np.fmax, merit, np.nan)
    candidates = np.where(merit == rows.spread(best), curve.falling(curve.bins.low), np.nan)
    above_all = np.nextafter(rows.reduce(np.maximum, curve.bins.high, np.nan), np.inf)
    return np.where(
        best > of_none,
        rows.reduce(np.fmax, candidates, np.nan),
        np.nan if value is None else above_all,
    )
