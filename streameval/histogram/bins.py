"""The histogram itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from streameval.histogram.ragged import Bools, Floats, Ints, Ragged
from streameval.state import Arrays

COLUMNS = ("mean", "low", "high", "positive", "negative")


@dataclass(frozen=True, eq=False)
class Bins:
    """Bins in rising order of mean score within each row. None of them is without weight.

    Scores are float64 throughout: float32 cannot tell apart scores that crowd near 1.
    """

    rows: Ragged
    mean: Floats
    low: Floats
    high: Floats
    positive: Floats
    negative: Floats

    @classmethod
    def of_points(cls, rows: Ragged, scores: Floats, positive: Floats, negative: Floats) -> Self:
        return cls(rows, scores, scores, scores, positive, negative)

    @classmethod
    def empty(cls, count: int = 0) -> Self:
        return cls.of_points(Ragged(np.zeros(count + 1, np.int64)), *np.zeros((3, 0)))

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> Self:
        return cls(Ragged(arrays[f"{prefix}offsets"]), *(arrays[prefix + name] for name in COLUMNS))

    def to_arrays(self, prefix: str) -> Arrays:
        columns = {prefix + name: getattr(self, name) for name in COLUMNS}
        return {f"{prefix}offsets": self.rows.offsets, **columns}

    @property
    def all_points(self) -> bool:
        """Whether the bins are known to be single scores, which then share one array."""
        return self.low is self.high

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
