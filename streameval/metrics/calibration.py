"""Whether a score of 0.8 comes true 80% of the time."""

from dataclasses import dataclass

import numpy as np

from streameval.config import Model
from streameval.histogram import Bins, Floats
from streameval.metrics.arithmetic import ratio, sigmoid

BANDS = 10
EPSILON = float(np.finfo(np.float64).eps)


def probabilities(scores: Floats, model: Model) -> Floats:
    """Kept scores as probabilities; undefined for raw ones.

    Binary logits are kept as they are, since the sigmoid would tie the large ones. Multiclass
    logits have already been through the softmax.
    """
    if model.score_type == "raw":
        return np.full(scores.shape, np.nan)
    return sigmoid(scores) if model.score_type == "logit" and not model.classes else scores


def surprise(probability: Floats) -> Floats:
    """The log loss of an event whose truth was given this probability."""
    loss: Floats = -np.log(probability.clip(EPSILON, 1 - EPSILON))
    return loss


@dataclass(frozen=True)
class Reliability:
    """By row and band of probability: 0 to 0.1, over 0.1 to 0.2, and so on."""

    weight: Floats
    predicted: Floats
    observed: Floats

    @property
    def error(self) -> Floats:
        """The gap between predicted and observed, averaged over the bands by weight."""
        gaps = np.nansum(self.weight * np.abs(self.predicted - self.observed), 1)
        return ratio(gaps, self.weight.sum(1))


def reliability(bins: Bins, model: Model) -> Reliability:
    if model.score_type == "raw":
        bins = Bins.empty(len(bins.rows))
    chance = probabilities(bins.mean, model)
    band = bins.rows.row_of_entries() * BANDS + (np.arange(1, BANDS) / BANDS).searchsorted(chance)

    def total(values: Floats) -> Floats:
        sums = np.bincount(band, values, len(bins.rows) * BANDS)
        return sums.reshape(-1, BANDS).astype(np.float64)

    each = bins.positive + bins.negative
    weight = total(each)
    return Reliability(
        weight, ratio(total(each * chance), weight), ratio(total(bins.positive), weight)
    )
