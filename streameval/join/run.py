"""A run: rows that never change, in time order, with an index by id and a few marks that do."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streameval.join.columns import Ints, Rows, stacked
from streameval.join.hashing import Hashes, keys_of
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
_BITS = np.uint8(1) << np.arange(8, dtype=np.uint8)

NOWHERE: Ints = np.empty(0, np.int64)


class Probe:
    """The ids to look for, made ready once for every run."""

    def __init__(self, hashes: Hashes) -> None:
        keys = np.sort(keys_of(hashes))
        self.keys = np.concatenate([keys[:1], keys[1:][keys[1:] != keys[:-1]]])
        self.lowest = self.keys.astype(np.uint64) << _HALF


class Run:
    def __init__(self, number: int, rows: Rows, marks: Mapping[str, Marks]):
        self.number = number
        self.rows = rows
        self.times: Ints = rows["time"]
        self.marks = dict(marks)
        self.live = int(np.count_nonzero(marks["state"]))
        self.swept: dict[str, int] = {}
        """How many rows each sweep has passed. Only a shortcut: the marks say what was done."""
        self._saved: Arrays | None = None
        keys = keys_of(rows["hash"])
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
        run = cls(number, Rows.of(rows), {name: values.copy() for name, values in marks.items()})
        run.saved_rows, run._saved = rows, marks
        return run

    @classmethod
    def merged(cls, runs: Sequence[Self]) -> Self:
        """The live rows of neighbouring runs. Rows of one moment stay in the order they came."""
        marks = {
            name: np.concatenate([run.read(name) for run in runs])
            for name in {name for run in runs for name in run.marks}
        }
        rows = stacked(run.rows for run in runs).having(**marks)
        rows = rows.filter(marks["state"] != GONE).sorted_by("time")
        marks = {name: rows[name] for name in marks}
        return cls(runs[0].number, rows.without(*marks).compact(), marks)

    def find(self, probe: Probe) -> Ints:
        """The live rows with the probe's keys."""
        bit = probe.keys >> self._shift
        likely = self._present.take(bit >> 3) & _BITS.take(bit & 7)
        lowest = probe.lowest.compress(likely)
        if not len(lowest):
            return NOWHERE
        entries, matches = self._index.searchsorted(lowest), []
        # Each round takes one more row of every key; a key that has many takes them all at once.
        for _ in range(2):
            rows = self._index.take(entries, mode="clip") ^ lowest
            found = np.flatnonzero((rows <= _LOW) & (entries < len(self._index)))
            if not len(found):
                break
            matches.append(rows[found])
            entries, lowest = entries[found] + 1, lowest[found]
        else:
            counts = self._index.searchsorted(lowest | _LOW, "right") - entries
            rest = (entries - counts.cumsum() + counts).repeat(counts) + np.arange(counts.sum())
            matches.append(self._index[rest] & _LOW)
        if not matches:
            return NOWHERE
        places = np.sort(np.concatenate(matches).view(np.int64))
        live: Ints = places[self.marks["state"][places] != GONE]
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

    @cached_property
    def saved_rows(self) -> pl.DataFrame:
        return self.rows.frame()

    def saved_marks(self) -> Arrays:
        if self._saved is None:
            self._saved = {name: values.copy() for name, values in self.marks.items()}
        return self._saved
