"""The histogram itself."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from streameval.histogram.ragged import Bools, Floats, Ints, Ragged
from streameval.state import Arrays

COLUMNS = ("mean", "low", "high", "positive", "negative")
Weights = NDArray[Any]
"""Floats or, while every event weighs 1, counts in the narrowest type that holds them."""


def are_counts(weights: Weights) -> bool:
    return weights.dtype.kind == "u"


def narrowest(counts: Ints) -> Weights:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


@dataclass(frozen=True, eq=False)
class Bins:
    """Bins in rising order of mean score within each row. None of them is without weight.

    Scores are float64 throughout: float32 cannot tell apart scores that crowd near 1.
    """

    rows: Ragged
    mean: Floats
    low: Floats
    high: Floats
    positive: Weights
    negative: Weights

    @classmethod
    def of_points(cls, rows: Ragged, scores: Floats, positive: Weights, negative: Weights) -> Self:
        return cls(rows, scores, scores, scores, positive, negative)

    @classmethod
    def empty(cls, count: int = 0) -> Self:
        return cls.of_points(Ragged(np.zeros(count + 1, np.int64)), *np.zeros((3, 0)))

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> Self:
        mean = arrays[f"{prefix}mean"]
        whole = {f"{prefix}low": mean, f"{prefix}high": mean, **arrays}
        return cls(Ragged(whole[f"{prefix}offsets"]), *(whole[prefix + name] for name in COLUMNS))

    def to_arrays(self, prefix: str) -> Arrays:
        same = ("low", "high") if self.all_points else ()
        columns = {prefix + name: getattr(self, name) for name in COLUMNS if name not in same}
        return {f"{prefix}offsets": self.rows.offsets, **columns}

    def in_floats(self) -> "Bins":
        """For arithmetic on the weights, in which narrow counts would overflow."""
        positive, negative = (np.asarray(w, np.float64) for w in (self.positive, self.negative))
        return replace(self, positive=positive, negative=negative)

    @property
    def all_points(self) -> bool:
        """Whether the bins are known to be single scores, which then share one array."""
        return self.low is self.high

    @property
    def bulk(self) -> int:
        """About how many bins would take as much memory, and as long to merge."""
        return self.rows.entries // 2 if self.all_points else self.rows.entries

    def inexact_rows(self) -> Bools:
        return self.rows.reduce(np.logical_or, self.low < self.high, 0) > 0

    def take(self, rows: Ints) -> "Bins":
        """These rows, in this order. An unknown row, such as -1, is empty."""
        layout, entries = self.rows.take(rows)
        return self._entries(layout, lambda column: column[entries])

    def between(self, first: int, stop: int) -> "Bins":
        """A range of rows, in arrays of its own so that it keeps no others alive."""
        offsets = self.rows.offsets[first : stop + 1]
        return self._entries(
            Ragged(offsets - offsets[0]), lambda column: column[offsets[0] : offsets[-1]].copy()
        )

    def where(self, keep: Bools) -> "Bins":
        if keep.all():
            return self
        kept = np.flatnonzero(keep)
        return self._entries(
            Ragged(kept.searchsorted(self.rows.offsets)), lambda column: column[kept]
        )

    def _entries(self, rows: Ragged, pick: Callable[[Floats], Floats]) -> "Bins":
        if self.all_points:
            return Bins.of_points(rows, pick(self.mean), pick(self.positive), pick(self.negative))
        return Bins(rows, *(pick(getattr(self, name)) for name in COLUMNS))
