"""Rows of unequal length laid end to end, and the operations that treat all rows at once."""

from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from streameval.lazy import lazy

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Item = TypeVar("Item", bound=np.generic)


def unit_scale(totals: Floats) -> Floats:
    """The powers of two that bring rows' totals to between a half and 1.

    One running sum serves all rows. Scaled so, a heavy row costs its neighbours no precision, and
    whole numbers stay exact.
    """
    return np.ldexp(1.0, -np.maximum(np.frexp(totals)[1], -960))


@dataclass(frozen=True, eq=False)
class Ragged:
    """Row `r` is entries `offsets[r]` up to `offsets[r + 1]`."""

    offsets: Ints

    @classmethod
    def of_sizes(cls, sizes: Ints) -> Self:
        offsets = np.zeros(len(sizes) + 1, np.int64)
        np.cumsum(sizes, out=offsets[1:])
        return cls(offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def entries(self) -> int:
        return int(self.offsets[-1])

    @property
    def sizes(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @lazy
    def filled(self) -> Ints:
        return np.flatnonzero(self.sizes)

    def spread(self, by_row: NDArray[Item]) -> NDArray[Item]:
        """Give each entry its row's value."""
        return by_row.repeat(self.sizes)

    def row_of_entries(self) -> Ints:
        return self.spread(np.arange(len(self)))

    def reduce(self, operation: np.ufunc, values: NDArray[Any], empty: float) -> Floats:
        result = np.full(len(self), empty, np.float64)
        result[self.filled] = operation.reduceat(values, self.offsets[self.filled])
        return result

    def sum(self, values: NDArray[Any]) -> Floats:
        return self.reduce(np.add, values, 0)

    def running(self, weights: Floats) -> Floats:
        """The cumulative sum within each row.

        >>> Ragged(np.array([0, 2, 2, 3])).running(np.array([1e30, 1e30, 3.0])).tolist()
        [1e+30, 2e+30, 3.0]
        """
        scale = self.spread(unit_scale(self.sum(weights)))
        totals = np.zeros(self.entries + 1)
        np.cumsum(weights * scale, out=totals[1:])
        return (totals[1:] - self.spread(totals[self.offsets[:-1]])) / scale

    def search(self, ascending: Floats, rows: Ints, targets: Floats) -> Ints:
        """The first entry of each row that reaches its target, or else the row's last.

        `rows` must not be empty rows.
        """
        low = np.broadcast_to(self.offsets[rows], targets.shape)
        high = np.broadcast_to(self.offsets[rows + 1] - 1, targets.shape)
        for _ in range(int(self.sizes.max(initial=0)).bit_length()):
            middle = (low + high) >> 1
            short = ascending[middle] < targets
            low = np.where(short, np.minimum(middle + 1, high), low)
            high = np.where(short, high, middle)
        return low

    def take(self, rows: Ints) -> tuple["Ragged", Ints]:
        """The layout of these rows, and where their entries were. An unknown row is empty."""
        rows = np.where((rows >= 0) & (rows < len(self)), rows, len(self))
        taken = Ragged.of_sizes(np.append(self.sizes, 0)[rows])
        shift = taken.spread(self.offsets[rows] - taken.offsets[:-1])
        return taken, np.arange(taken.entries) + shift
