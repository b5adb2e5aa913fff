"""A run: rows that never change, in time order, with an index by id and a few marks that do."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streameval.join.hashing import Keys, hash_ids, keys_of
from streameval.join.packing import compact, stacked, unpacked
from streameval.join.sample import Ints
from streameval.state import Arrays

Marks = NDArray[np.uint8]

# The values of the mark `state`.
GONE = 0
"""No longer held; the row goes when its run is next rewritten."""
WAITING = 1
LAPSED = 2
"""A prediction past `wait`, held for a cohort; or a label that was past `wait` when it came."""
SETTLED = 3
"""Held only to recognise repeats and to meet stragglers: the first to go at the limit."""
NEEDED = 4
"""Done waiting, but a cohort may yet read it."""
ANONYMOUS = 5
"""A prediction that no label can find, held for a cohort."""
STATES = 6

_LOW = np.uint64(0xFFFFFFFF)
_HALF = np.uint64(32)
_HASHED_AT_ONCE = 1 << 15


class Run:
    def __init__(self, number: int, rows: pl.DataFrame, keys: Keys, marks: Mapping[str, Marks]):
        self.number = number
        self.rows = rows
        self.times: Ints = rows["time"].to_numpy()
        self.marks = dict(marks)
        self.live = int(np.count_nonzero(marks["state"]))
        self.swept: dict[str, int] = {}
        """How many rows each sweep has passed. Only a shortcut: the marks say what was done."""
        self._saved: Arrays | None = None
        self._index = keys.astype(np.uint64) << _HALF | np.arange(len(keys), dtype=np.uint64)
        self._index.sort()
        # A bit for each range of keys spares most searches of runs that do not have the id.
        bits = (8 * len(keys)).bit_length()
        self._shift = np.uint32(32 - bits)
        present = np.zeros(1 << bits, np.bool_)
        present[keys >> self._shift] = True
        self._present = np.packbits(present, bitorder="little")

    @classmethod
    def restore(cls, number: int, rows: pl.DataFrame, marks: Arrays) -> Self:
        pieces = rows.select("id").iter_slices(_HASHED_AT_ONCE)
        keys = np.concatenate([keys_of(hash_ids(unpacked(piece["id"]))) for piece in pieces])
        run = cls(number, rows, keys, {name: values.copy() for name, values in marks.items()})
        run._saved = marks
        return run

    @classmethod
    def merged(cls, runs: Sequence[Self]) -> Self:
        """The live rows of neighbouring runs. Rows of one moment stay in the order they came."""
        marks = {
            name: np.concatenate([run.read(name) for run in runs])
            for name in {name for run in runs for name in run.marks}
        }
        order = np.flatnonzero(marks["state"])
        times = np.concatenate([run.times for run in runs])[order]
        rows = stacked(run.rows for run in runs)
        if len(order) < rows.height or (times[1:] < times[:-1]).any():
            order = order[np.argsort(times, kind="stable")]
            rows = rows[order]
        keys = np.concatenate([run._keys() for run in runs])[order]
        marks = {name: values[order] for name, values in marks.items()}
        return cls(runs[0].number, compact(rows), keys, marks)

    def _keys(self) -> Keys:
        keys = np.empty(len(self._index), np.uint32)
        keys[(self._index & _LOW).view(np.int64)] = self._index >> _HALF
        return keys

    def find(self, keys: Keys) -> Ints:
        """The live rows with these keys, which are distinct and sorted."""
        bit = keys >> self._shift
        likely = (self._present.take(bit >> 3) >> (bit & 7).astype(np.uint8)) & 1
        lowest = keys[likely.view(np.bool_)].astype(np.uint64) << _HALF
        starts = self._index.searchsorted(lowest)
        found = self._index.take(starts, mode="clip") ^ lowest <= _LOW
        if not found.any():
            return starts[:0]
        starts = starts[found]
        counts = self._index.searchsorted(lowest[found] | _LOW, "right") - starts
        entries = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        rows = np.sort((self._index[entries] & _LOW).view(np.int64))
        live: Ints = rows[self.marks["state"][rows] != GONE]
        return live

    def read(self, name: str) -> Marks:
        """A mark of every row; 0 where it was never set."""
        return self.marks[name] if name in self.marks else np.zeros(len(self.times), np.uint8)

    def write(self, name: str, rows: Ints, values: Marks | int) -> None:
        self.marks[name] = self.read(name)
        self.marks[name][rows] = values
        self._saved = None

    def erase(self, name: str) -> None:
        if self.marks.pop(name, None) is not None:
            self._saved = None

    def saved_marks(self) -> Arrays:
        if self._saved is None:
            self._saved = {name: values.copy() for name, values in self.marks.items()}
        return self._saved
