"""A histogram read from its highest score down: what each cut-off would flag."""

import numpy as np

from streameval.histogram import Bins, Floats, Ints, Ragged
from streameval.lazy import lazy
from streameval.metrics.arithmetic import ratio


class Curve:
    """Entry arrays run through each row's bins in falling order of score."""

    def __init__(self, bins: Bins) -> None:
        self.bins = bins
        self.rows: Ragged = bins.rows
        self.positives = self.rows.sum(bins.positive)
        self.negatives = self.rows.sum(bins.negative)
        mirror = self.rows.offsets[:-1] + self.rows.offsets[1:] - 1
        self._falling = self.rows.spread(mirror) - np.arange(self.rows.entries)
        self.positive = self.falling(bins.positive)
        self.negative = self.falling(bins.negative)

    def falling(self, rising: Floats) -> Floats:
        falling: Floats = rising[self._falling]
        return falling

    @lazy
    def tp(self) -> Floats:
        """The positive weight in this bin and those above it."""
        return self.rows.running(self.positive)

    @lazy
    def fp(self) -> Floats:
        return self.rows.running(self.negative)

    @lazy
    def flagged(self) -> Floats:
        return self.tp + self.fp

    @lazy
    def tpr(self) -> Floats:
        return np.minimum(ratio(self.tp, self.rows.spread(self.positives)), 1)

    @lazy
    def fpr(self) -> Floats:
        return np.minimum(ratio(self.fp, self.rows.spread(self.negatives)), 1)

    @lazy
    def precision(self) -> Floats:
        return np.nan_to_num(ratio(self.tp, self.flagged))

    def cut(self, running: Floats, each: Floats, targets: Floats) -> tuple[Ints, Floats]:
        """Where a running total reaches its targets, in the filled rows.

        Gives the entry, and the share of that entry that lies beyond the cut.
        """
        entry = self.rows.search(running, self.rows.filled[:, None], targets[self.rows.filled])
        beyond = ratio(running[entry] - targets[self.rows.filled], each[entry])
        return entry, np.nan_to_num(beyond).clip(0, 1)

    def caught(self, entry: Ints, beyond: Floats) -> Floats:
        """The positive weight above cuts, with tied scores shared pro rata."""
        return self.by_row(self.tp[entry] - beyond * self.positive[entry])

    def by_row(self, of_filled: Floats) -> Floats:
        """Results for the filled rows, with the others undefined."""
        result = np.full((len(self.rows), *of_filled.shape[1:]), np.nan)
        result[self.rows.filled] = of_filled
        return result

    def vertices(self, row: int, most: int) -> Ints:
        """At most `most` entries of a row, spaced evenly along its ROC curve, with the last."""
        first, stop = self.rows.offsets[row : row + 2]
        if stop - first <= most:
            return np.arange(first, stop)
        along = np.nan_to_num(self.tpr[first:stop]) + np.nan_to_num(self.fpr[first:stop])
        chosen = along.searchsorted(np.linspace(0, along[-1], most - 1, endpoint=False))
        return np.unique(np.append(first + chosen, stop - 1))
