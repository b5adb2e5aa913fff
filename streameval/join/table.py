"""Held rows, found by id or by age, as a list of runs from the first to arrive to the last.

Rows come out as frames with three more columns: the marks `state` and `level`, and `at`, the row's
place. Places hold until the next `tidy`, and are handed back in the order in which they came out.
"""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import polars as pl

from streameval.join.hashing import Keys
from streameval.join.packing import compact, packed, stacked, unpacked
from streameval.join.run import GONE, STATES, Marks, Run
from streameval.join.sample import LEVELS, Ints
from streameval.state import Arrays, Key, Part, State

NEVER = -(1 << 62)
FOREVER = 1 << 62

RUN_ROWS = 1 << 19
"""The most rows in a run, which bounds the pause and the spare memory that a merge takes."""
TOLERATED_WASTE = 1 << 14

_NOWHERE: Ints = np.empty(0, np.int64)
_NOT_STORED = ("line", "key", "state", "level")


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
            state["rows", str(run.number)] = run.rows
            state["marks", str(run.number)] = run.saved_marks()
        return state

    def __len__(self) -> int:
        return sum(run.live for run in self._runs)

    def add(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Hold rows that have `id`, `time`, `key`, `rank` and the two marks; adds `at` to them."""
        places = [_NOWHERE]
        for piece in rows.iter_slices(RUN_ROWS):
            order = np.argsort(piece["time"].to_numpy(), kind="stable")
            places.append(np.argsort(order, kind="stable") | len(self._runs) << 32)
            piece = piece[order]
            stored = [
                packed(column) if column.name == "id" else column
                for column in piece.drop(_NOT_STORED)
                if column.name == "id" or column.null_count() < piece.height
            ]
            marks = {name: piece[name].to_numpy().copy() for name in ("state", "level")}
            number = self._runs[-1].number + 1 if self._runs else 0
            self._append(Run(number, compact(pl.DataFrame(stored)), piece["key"].to_numpy(), marks))
        return rows.hstack([pl.Series("at", np.concatenate(places))])

    def _append(self, run: Run) -> None:
        self._runs.append(run)
        self._count(run, slice(None), 1)
        self._next = {name: min(time, int(run.times[0])) for name, time in self._next.items()}

    def _count(self, run: Run, rows: Ints | slice, sign: int) -> None:
        cells = run.marks["state"][rows].astype(np.intp) * LEVELS + run.marks["level"][rows]
        self.counts += sign * np.bincount(cells, minlength=STATES * LEVELS).reshape(STATES, LEVELS)
        self.counts[GONE] = 0

    def find(self, keys: Keys, since: int = NEVER) -> Ints:
        """The places of rows whose id may have one of these keys; callers compare the ids.

        Rows from before `since` may be left out.
        """
        runs = [(n, run) for n, run in enumerate(self._runs) if run.times[-1] >= since]
        if not runs or not len(keys):
            return _NOWHERE
        keys = np.sort(keys)
        keys = keys[np.append(True, keys[1:] != keys[:-1])]
        return np.concatenate([run.find(keys) | n << 32 for n, run in runs])

    def sweep(self, name: str, until: int) -> Ints:
        """The places of the rows up to a moment that this sweep has not passed; maybe others."""
        if until < self._next.get(name, NEVER):
            return _NOWHERE
        places, upcoming = [_NOWHERE], FOREVER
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

    def _by_run(self, places: Ints) -> Iterator[tuple[Run, Ints]]:
        if len(places):
            edges = (places >> 32).searchsorted(np.arange(len(self._runs) + 1)).tolist()
            for run, start, end in zip(self._runs, edges, edges[1:], strict=False):
                if start < end:
                    yield run, places[start:end] & 0xFFFFFFFF

    def rows(self, places: Ints, like: pl.DataFrame) -> pl.DataFrame:
        """The rows at these places, with at least the columns of the empty frame `like`."""
        if not len(places):
            return like
        rows = stacked(run.rows[rows] for run, rows in self._by_run(places))
        marks = [pl.Series(name, self.read(name, places)) for name in ("state", "level")]
        rows = rows.drop("id").hstack([unpacked(rows["id"]), pl.Series("at", places), *marks])
        return pl.concat([like, rows], how="diagonal", rechunk=True)

    def read(self, name: str, places: Ints) -> Marks:
        marks = [run.read(name)[rows] for run, rows in self._by_run(places)]
        return np.concatenate([np.empty(0, np.uint8), *marks])

    def mark(self, name: str, places: Ints, value: int) -> None:
        for run, rows in self._by_run(places):
            if name in ("state", "level"):
                self._recount(run, name, rows, value)
            else:
                run.write(name, rows, value)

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
        values = (run.rows[column].to_numpy()[rows] for run, rows in self._by_run(places))
        return np.concatenate([_NOWHERE, *values])

    def times_in(self, state: int) -> Iterator[Ints]:
        return (run.times[run.marks["state"] == state] for run in self._runs)

    def rows_by_rank(self) -> Ints:
        counts = np.zeros(LEVELS, np.int64)
        for run in self._runs:
            ranks = run.rows["rank"].to_numpy()[run.marks["state"] != GONE]
            counts += np.bincount(ranks, minlength=LEVELS)
        return counts

    def thin(self, level: int) -> None:
        """Keep only the sample of this level."""
        for run in self._runs:
            below = (run.marks["state"] != GONE) & (run.marks["level"] < level)
            stays = run.rows["rank"].to_numpy() >= level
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


def held_like(columns: Sequence[tuple[str, pl.DataType]]) -> pl.DataFrame:
    """An empty frame of held rows that have these columns of their own."""
    shared = {"id": pl.String, "time": pl.Int64, "weight": pl.Float64, "line": pl.Int64}
    marks = {"at": pl.Int64, "state": pl.UInt8, "level": pl.UInt8}
    return pl.DataFrame(schema={**shared, **marks, **dict(columns)})
