"""What share of the positives lies in the top of the list. Ties are shared pro rata."""

from dataclasses import dataclass

import numpy as np

from streameval.histogram import Floats, Ints
from streameval.metrics.arithmetic import ratio
from streameval.metrics.curve import Curve


@dataclass(frozen=True)
class Deciles:
    """By row and decile; the first decile has the highest scores."""

    min_score: Floats
    response: Floats
    lift: Floats
    cumulative_lift: Floats
    gain: Floats


def deciles(curve: Curve) -> Deciles:
    """Lift and gain are undefined without positives; the response is then 0."""
    tenths = np.arange(1.0, 11)
    entry, beyond = _cut_top(curve, tenths, 10)
    caught = curve.caught(entry, beyond)
    within = np.diff(caught, prepend=0).clip(0)
    low, high = curve.falling(curve.bins.low)[entry], curve.falling(curve.bins.high)[entry]
    positives = curve.positives[:, None]
    return Deciles(
        min_score=curve.by_row(np.clip(low * (1 - beyond) + high * beyond, low, high)),
        response=np.minimum(ratio(10 * within, positives + curve.negatives[:, None]), 1),
        lift=ratio(10 * within, positives),
        cumulative_lift=ratio(10 * caught, positives * tenths),
        gain=np.minimum(ratio(caught, positives), 1),
    )


def cumulative_lift(curve: Curve, percents: Floats) -> Floats:
    """The lift of the top so many percent, by row and percent."""
    caught = curve.caught(*_cut_top(curve, percents, 100))
    return ratio(100 * caught, curve.positives[:, None] * percents)


def lift_auc(curve: Curve) -> Floats:
    """The mean cumulative lift at 1%, 2%, ... 100%; 1 for a random order."""
    mean: Floats = cumulative_lift(curve, np.arange(1.0, 101)).mean(1)
    return mean


def gains_auc(curve: Curve) -> Floats:
    """The area under the cumulative gains curve; 0.5 for a random order."""
    area = curve.rows.sum((curve.positive + curve.negative) * (curve.tp - curve.positive / 2))
    return ratio(area, curve.positives * (curve.positives + curve.negatives))


def _cut_top(curve: Curve, parts: Floats, of: int) -> tuple[Ints, Floats]:
    targets = (curve.positives + curve.negatives)[:, None] * parts / of
    return curve.cut(curve.flagged, curve.positive + curve.negative, targets)
