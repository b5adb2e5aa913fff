"""Held rows, found by id or by age, as a list of runs from the first to arrive to the last.

Rows come out with three more columns: the marks `state` and `level`, and `at`, the row's
place. Places hold until the next `tidy`, and are handed back in the order in which they came out.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import cast

import numpy as np
import polars as pl

from streameval.join.columns import NO_ROWS, Ints, Rows, stacked
from streameval.join.run import GONE, NOWHERE, STATES, Marks, Probe, Run
from streameval.join.sample import LEVELS
from streameval.state import Arrays, Key, Part, State

NEVER = -(1 << 62)
FOREVER = 1 << 62

RUN_ROWS = 1 << 19
"""The most rows in a run, which bounds the pause and the spare memory that a merge takes."""
TOLERATED_WASTE = 1 << 14

_MARKS = ("state", "level")


class Table:
    def __init__(self, state: State | None = None) -> None:
        self._runs: list[Run] = []
        self._next: dict[str, int] = {}
        self.counts: Ints = np.zeros((STATES, LEVELS), np.int64)
        """The live rows, by state and level."""
        if state:
            for number in sorted(int(key[1]) for key in state if key[0] == "rows"):
                rows = cast(pl.DataFrame, state["rows", str(number)])
                self._append(Run.restore(number, rows, cast(Arrays, state["marks", str(number)])))

    def state(self) -> dict[Key, Part]:
        state: dict[Key, Part] = {}
        for run in self._runs:
            state["rows", str(run.number)] = run.saved_rows
            state["marks", str(run.number)] = run.saved_marks()
        return state

    def __len__(self) -> int:
        return sum(run.live for run in self._runs)

    def add(self, rows: Rows) -> Rows:
        """Hold rows that have an id, `time`, `rank` and the two marks; adds `at` to them."""
        places = np.empty(len(rows), np.int64)
        stored, times = rows.without("line"), rows["time"]
        for start in range(0, len(rows), RUN_ROWS):
            order = times[start : start + RUN_ROWS].argsort(kind="stable") + start
            places[order] = np.arange(len(order)) | len(self._runs) << 32
            piece = stored.take(order)
            marks = {name: piece[name] for name in _MARKS}
            number = self._runs[-1].number + 1 if self._runs else 0
            self._append(Run(number, piece.without(*_MARKS).compact(), marks))
        return rows.having(at=places)

    def _append(self, run: Run) -> None:
        self._runs.append(run)
        self._count(run, slice(None), 1)
        self._next = {name: min(time, int(run.times[0])) for name, time in self._next.items()}

    def _count(self, run: Run, rows: Ints | slice, sign: int) -> None:
        cells = run.marks["state"][rows].astype(np.intp) * LEVELS + run.marks["level"][rows]
        self.counts += sign * np.bincount(cells, minlength=STATES * LEVELS).reshape(STATES, LEVELS)
        self.counts[GONE] = 0

    def find(self, probe: Probe, since: int = NEVER) -> Rows:
        """The rows that may have one of these ids; callers compare them.

        Rows from before `since` may be left out.
        """
        return stacked(
            self._rows_of(n, run.find(probe))
            for n, run in enumerate(self._runs)
            if run.times[-1] >= since
        )

    def sweep(self, name: str, until: int) -> Ints:
        """The places of the rows up to a moment that this sweep has not passed; maybe others."""
        if until < self._next.get(name, NEVER):
            return NOWHERE
        places, upcoming = [NOWHERE], FOREVER
        for n, run in enumerate(self._runs):
            start = end = run.swept.get(name, 0)
            if start < len(run.times) and run.times[start] <= until:
                end = run.swept[name] = int(run.times.searchsorted(until, "right"))
                places.append(np.flatnonzero(run.marks["state"][start:end]) + (start | n << 32))
            if end < len(run.times):
                upcoming = min(upcoming, int(run.times[end]))
        self._next[name] = upcoming
        return np.concatenate(places)

    def rewind(self) -> None:
        """Start every sweep again."""
        self._next.clear()
        for run in self._runs:
            run.swept.clear()

    def _by_run(self, places: Ints) -> Iterator[tuple[int, Ints]]:
        if len(places):
            edges = (places >> 32).searchsorted(np.arange(len(self._runs) + 1)).tolist()
            for n, (start, end) in enumerate(pairwise(edges)):
                if start < end:
                    yield n, places[start:end] & 0xFFFFFFFF

    def rows(self, places: Ints) -> Rows:
        return stacked(self._rows_of(n, rows) for n, rows in self._by_run(places))

    def _rows_of(self, n: int, rows: Ints) -> Rows:
        if not len(rows):
            return NO_ROWS
        run = self._runs[n]
        marks = {name: run.marks[name][rows] for name in _MARKS}
        return run.rows.take(rows).having(at=rows | n << 32, **marks)

    def read(self, name: str, places: Ints) -> Marks:
        marks = [self._runs[n].read(name)[rows] for n, rows in self._by_run(places)]
        return np.concatenate([np.empty(0, np.uint8), *marks])

    def mark(self, name: str, places: Ints, value: int) -> None:
        for n, rows in self._by_run(places):
            if name in _MARKS:
                self._recount(self._runs[n], name, rows, value)
            else:
                self._runs[n].write(name, rows, value)

    def _recount(self, run: Run, name: str, rows: Ints, value: int) -> None:
        self._count(run, rows, -1)
        run.write(name, rows, value)
        self._count(run, rows, 1)
        if (name, value) == ("state", GONE):
            run.live -= len(rows)

    def replace(self, name: str, old: int, new: int, until: int = FOREVER) -> None:
        """Change a mark in all the rows, up to a moment, that have it."""
        for n, run in enumerate(self._runs):
            rows = np.flatnonzero(run.read(name)[: run.times.searchsorted(until, "right")] == old)
            self.mark(name, rows | n << 32, new)

    def erase(self, name: str) -> None:
        for run in self._runs:
            run.erase(name)

    def values(self, column: str, places: Ints) -> Ints:
        values = (self._runs[n].rows[column][rows] for n, rows in self._by_run(places))
        return np.concatenate([NOWHERE, *values])

    def times_in(self, state: int) -> Iterator[Ints]:
        return (run.times[run.marks["state"] == state] for run in self._runs)

    def rows_by_rank(self) -> Ints:
        counts = np.zeros(LEVELS, np.int64)
        for run in self._runs:
            ranks = run.rows["rank"][run.marks["state"] != GONE]
            counts += np.bincount(ranks, minlength=LEVELS)
        return counts

    def thin(self, level: int) -> None:
        """Keep only the sample of this level."""
        for run in self._runs:
            below = (run.marks["state"] != GONE) & (run.marks["level"] < level)
            stays = run.rows["rank"] >= level
            if below.any():
                self._recount(run, "state", np.flatnonzero(below & ~stays), GONE)
                self._recount(run, "level", np.flatnonzero(below & stays), level)

    def release(self) -> None:
        """Free the runs of which nothing is left."""
        self._runs = [run for run in self._runs if run.live]

    def tidy(self) -> None:
        """Merge the small runs at the end, and rewrite at most one run for its dead rows."""
        self.release()
        runs = self._runs
        start, size = len(runs) - 1, runs[-1].live if runs else 0
        while start > 0 and runs[start - 1].live <= min(2 * size, RUN_ROWS - size):
            start -= 1
            size += runs[start].live
        if start < len(runs) - 1:
            runs[start:] = [Run.merged(runs[start:])]
        if sum(len(run.times) for run in runs) > 1.125 * len(self) + TOLERATED_WASTE:
            worst = max(range(len(runs)), key=lambda n: len(runs[n].times) - runs[n].live)
            fits = worst > 0 and runs[worst - 1].live + runs[worst].live <= RUN_ROWS
            runs[worst - fits : worst + 1] = [Run.merged(runs[worst - fits : worst + 1])]
