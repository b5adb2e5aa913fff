"""Confusion counts and the rates that follow from them. Binary is the case of two classes."""

from dataclasses import dataclass

import numpy as np

from streameval.histogram import Floats
from streameval.lazy import lazy
from streameval.metrics.arithmetic import mean_of_defined, ratio
from streameval.metrics.intervals import Amount, Interval, proportion
from streameval.metrics.tally import Tally


@dataclass(frozen=True)
class Share:
    """A proportion: hits / (hits + misses), undefined when there are neither."""

    hits: Amount
    misses: Amount

    @property
    def value(self) -> Floats:
        return ratio(self.hits.weight, self.hits.weight + self.misses.weight)

    def interval(self, z: float | Floats) -> Interval:
        return proportion(self.hits, self.misses, z)


class Confusion:
    """Each scored class against the rest; arrays are by series and class."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self._own = np.eye(len(tally.model.class_names))[:, tally.model.scored_classes]
        self._rest = 1 - self._own

    def split(self, by_truth: Floats) -> tuple[Floats, Floats]:
        """Sums by true class, as those of each scored class and those of the rest."""
        return by_truth @ self._own, by_truth @ self._rest

    def cell(self, column: str, truth: bool, predicted: bool) -> Floats:
        # Sums only: a difference of weights can leave a speck where there must be a 0.
        truths = self._own if truth else self._rest
        predictions = self._own if predicted else self._rest
        matrix = self.tally[column][:, :, :-1]
        by_truth = matrix.reshape(-1, len(truths)) @ predictions
        cells: Floats = np.einsum("stc,tc->sc", by_truth.reshape(-1, *truths.shape), truths)
        return cells

    def _amount(self, truth: bool, predicted: bool) -> Amount:
        side = self.positives if truth else self.negatives
        weights, squares = (self.cell(name, truth, predicted) for name in ("weights", "squares"))
        return Amount(weights, squares, side.unseen)

    @lazy
    def _sides(self) -> list[Amount]:
        weights, squares = (self.split(self.tally[name].sum(2)) for name in ("weights", "squares"))
        return [Amount(w, s, ratio(s, w)) for w, s in zip(weights, squares, strict=True)]

    @property
    def positives(self) -> Amount:
        """By truth alone, so with the events that have no prediction."""
        return self._sides[0]

    @property
    def negatives(self) -> Amount:
        return self._sides[1]

    @lazy
    def tp(self) -> Amount:
        return self._amount(truth=True, predicted=True)

    @lazy
    def fp(self) -> Amount:
        return self._amount(truth=False, predicted=True)

    @lazy
    def fn(self) -> Amount:
        return self._amount(truth=True, predicted=False)

    @lazy
    def tn(self) -> Amount:
        return self._amount(truth=False, predicted=False)

    def correct(self) -> Share:
        """Events predicted as their own class, over all classes at once."""
        same = np.eye(len(self._own), len(self._own) + 1)
        other = 1 - same
        other[:, -1] = 0
        unseen = np.fmax.reduce(np.fmax(self.positives.unseen, self.negatives.unseen), axis=1)

        def amount(cells: Floats) -> Amount:
            sums = (
                np.einsum("stp,tp->s", self.tally[name], cells) for name in ("weights", "squares")
            )
            return Amount(next(sums), next(sums), unseen)

        return Share(amount(same), amount(other))

    def matrix(self) -> Floats:
        """Weights by series, truth and prediction."""
        return self.tally["weights"][:, :, :-1]

    def class_matrices(self) -> Floats:
        """The two-by-two matrix of each series and scored class."""
        cells = np.stack([cell.weight for cell in (self.tn, self.fp, self.fn, self.tp)], -1)
        return cells.reshape(*cells.shape[:2], 2, 2)


def f1(confusion: Confusion) -> Floats:
    """2TP / (2TP + FP + FN): from the counts, so that predicting no positives scores 0."""
    doubled = 2 * confusion.tp.weight
    return ratio(doubled, doubled + confusion.fp.weight + confusion.fn.weight)


def f1_interval(confusion: Confusion, z: float | Floats) -> Interval:
    """F1 is 2J / (1 + J) for the proportion J = TP / (TP + FP + FN), and so are its ends."""
    ends = proportion(confusion.tp, confusion.fp + confusion.fn, z)
    return Interval(*(2 * end / (1 + end) for end in ends))


def balanced_accuracy(matrices: Floats) -> Floats:
    """The mean recall of the classes that occur; undefined unless two do."""
    recalls = ratio(np.diagonal(matrices, 0, -2, -1), matrices.sum(-1))
    mean = mean_of_defined(recalls.reshape(-1, recalls.shape[-1])).reshape(recalls.shape[:-1])
    return np.where((~np.isnan(recalls)).sum(-1) > 1, mean, np.nan)


def mcc(matrices: Floats) -> Floats:
    """Matthews' correlation; undefined when all truths or all predictions are one class.

    >>> mcc(np.array([[[4.0, 1], [1, 4]], [[5, 0], [5, 0]]])).round(6).tolist()
    [0.6, nan]
    """
    truths, predictions, errors = _margins(matrices)
    spread = np.sqrt(_differ(truths, truths) * _differ(predictions, predictions))
    return np.clip(ratio(_differ(truths, predictions) - errors, spread), -1, 1)


def kappa(matrices: Floats) -> Floats:
    """Cohen's kappa; undefined when chance alone would make no error."""
    truths, predictions, errors = _margins(matrices)
    return 1 - ratio(errors, _differ(truths, predictions))


def _margins(matrices: Floats) -> tuple[Floats, Floats, Floats]:
    shares = ratio(matrices, matrices.sum((-2, -1), keepdims=True))
    errors = (shares * (1 - np.eye(shares.shape[-1]))).sum((-2, -1))
    return shares.sum(-1), shares.sum(-2), errors


def _differ(one: Floats, other: Floats) -> Floats:
    """The chance that draws from two distributions of classes differ."""
    chance: Floats = (one * (other @ (1 - np.eye(one.shape[-1])))).sum(-1)
    return chance
