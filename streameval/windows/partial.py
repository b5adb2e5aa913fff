"""Part of a model's stream, reduced away from its rings so that it can be merged into them.

Series go by name here, since each process numbers them its own way. Time is cut into cells at edges
that the owner of the rings chooses, so that no cell spans two steps of any ring.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import polars as pl

from streameval.config import Limits, Model
from streameval.histogram import Bins, Floats, Ints, bin_sorted, sort_by_row
from streameval.metrics import Tally
from streameval.windows.backlog import run_length
from streameval.windows.model_windows import ModelWindows
from streameval.windows.rows import read_rows
from streameval.windows.segments import OTHER, WHOLE, Series, segment_names
from streameval.windows.step import Step, bin_limits, fine_limits
from streameval.windows.summarise import bin_rows, tally_rows

Names = tuple[Series, ...]


@dataclass(frozen=True, eq=False)
class Cell:
    first: int
    last: int
    """The times of its earliest and latest event."""
    step: Step


@dataclass(frozen=True, eq=False)
class Partial:
    model: Model
    names: Names
    """The series of each row of a cell; the whole model comes first."""
    cells: tuple[Cell, ...]
    """In time order."""

    @property
    def events(self) -> int:
        return int(sum(Tally(self.model, c.step.tally)["predictions"][0] for c in self.cells))

    def compacted(self) -> "Partial":
        """With one histogram of each kind a cell, as fine as an open step's."""
        limits = fine_limits(bin_limits(self.model, len(self.names)))
        return replace(
            self, cells=tuple(replace(c, step=c.step.merged(limits)) for c in self.cells)
        )


def most_segments(model: Model, limits: Limits) -> int:
    """How many segments of one slice could be admitted, were there no other series."""
    return min(limits.max_segments, limits.max_series // len(model.scored_classes))


def chosen(found: Iterable[str], known: Sequence[str], room: int) -> list[str]:
    """The known names, and as many others as there is room for.

    Those are the lowest, since a name that is among the lowest of the whole stream is among the
    lowest of every part. So a name that is kept at the end was kept everywhere, and lost nothing.

    >>> chosen(["d", "b", "z", "c"], known=["z", "y"], room=2)
    ['z', 'b', 'c']
    """
    found = set(found)
    return [name for name in known if name in found] + sorted(found.difference(known))[:room]


@dataclass(frozen=True, eq=False)
class Reducer:
    """Makes and adds the partials of one model."""

    model: Model
    edges: Ints
    """Where a new cell begins, in rising order."""
    known: Names
    """The segments that must be kept apart."""
    room: int
    """How many more of each slice are kept apart. The rest fold into `__other__`."""

    def reduce(self, frame: pl.DataFrame) -> Iterator[Partial]:
        """`frame` is a model's predictions from a batch, each with a time."""
        for piece in frame.iter_slices(run_length(self.model, replay=True)):
            yield self._reduce(piece)

    def add(self, one: Partial, other: Partial) -> Partial:
        names = one.names if one.names == other.names else self._kept({*one.names, *other.names})
        limits = bin_limits(self.model, len(names))
        cells: dict[int, Cell] = {}
        for cell in (*_renamed(one, names), *_renamed(other, names)):
            if held := cells.get(place := self.place(cell)):
                step = held.step.plus_tally(cell.step.tally)
                step = step.plus_scores(cell.step.judged, cell.step.served, limits)
                cell = Cell(min(held.first, cell.first), max(held.last, cell.last), step)
            cells[place] = cell
        return Partial(self.model, names, tuple(cells[place] for place in sorted(cells)))

    def place(self, cell: Cell) -> int:
        return int(self.edges.searchsorted(cell.first, "right"))

    def _kept(self, found: set[Series]) -> Names:
        names = [WHOLE]
        for fields in self.model.slices:
            segments = {name.segment for name in found if name.slice == fields}
            known = [name.segment for name in self.known if name.slice == fields]
            kept = chosen(segments - {OTHER}, known, self.room)
            names += [Series(fields, s) for s in kept + [OTHER] * (len(kept) < len(segments))]
        return tuple(names)

    def _reduce(self, frame: pl.DataFrame) -> Partial:
        model = self.model
        names, segments = self._segments(frame)
        rows = read_rows(frame, model, segments.astype(np.int32))
        place = self.edges.searchsorted(rows.time, "right")
        used = np.bincount(place) > 0
        cell, count = (np.cumsum(used) - 1)[place], int(used.sum())
        first, last = np.full(count, rows.time.max()), np.full(count, rows.time.min())
        np.minimum.at(first, cell, rows.time)
        np.maximum.at(last, cell, rows.time)

        whole = cell * len(names)
        levels = [whole, *(whole + series for series in segments)]
        tallies = np.split(tally_rows(rows, model, levels, count * len(names)), count)
        limits = bin_limits(model, len(names))
        kinds = list(
            zip(*bin_rows(rows, model, levels, np.tile(fine_limits(limits), count)), strict=True)
        )
        cells = []
        for at, tally in enumerate(tallies):
            own = at * len(limits), (at + 1) * len(limits)
            judged, served = (tuple(bins.between(*own) for bins in kind) for kind in kinds)
            cells.append(Cell(int(first[at]), int(last[at]), Step(tally.copy(), judged, served)))
        return Partial(model, names, tuple(cells))

    def _segments(self, frame: pl.DataFrame) -> tuple[Names, Ints]:
        """The series that are kept, and for each slice the one that each row is in."""
        columns = {fields: segment_names(frame, fields) for fields in self.model.slices}
        names = self._kept({Series(f, s) for f, column in columns.items() for s in column.unique()})
        segments = np.empty((len(columns), frame.height), np.int64)
        for level, (fields, column) in zip(segments, columns.items(), strict=True):
            kept = [name.segment for name in names if name.slice == fields]
            codes = column.cast(pl.Enum(kept), strict=False).to_physical().cast(pl.Int64)
            level[:] = codes.fill_null(len(kept) - 1).to_numpy()
            level += names.index(Series(fields, kept[0]))
        return names, segments


def merge_into(windows: ModelWindows, partial: Partial) -> None:
    """Add a partial to a model's rings, admitting or folding its segments as events would be."""
    model, rings = windows.model, windows.plain_rings()
    series = _admit(windows, partial)
    limits = bin_limits(model, len(windows.segments))
    for cell in partial.cells:
        step = _regrouped(cell.step, series, len(windows.segments), model)
        for ring in rings:
            number = ring.span.step(min(cell.first, windows.now))
            if number >= ring.oldest_tally:
                ring.add_tally(number, step.tally)
                if ring.span.scores and number >= ring.oldest_scores:
                    ring.add_scores(number, step.judged, step.served, limits)


def _admit(windows: ModelWindows, partial: Partial) -> Ints:
    """The model's number for each of the partial's series."""
    segments, slices = windows.segments, windows.model.slices
    rows = [[n for n, name in enumerate(partial.names) if name.slice == f] for f in slices]
    # All slices go in one call, or making room for one could free the new segments of another.
    longest = max(map(len, rows), default=0)
    padded = np.array([np.resize(own, longest) for own in rows], np.int64)
    names = pl.Series([name.segment for name in partial.names])
    values = {fields: names.gather(own) for fields, own in zip(slices, padded, strict=True)}
    series = np.zeros(len(partial.names), np.int64)
    if slices:
        series[padded] = segments.assign_names(values, longest, served=False)
    total = cast(Floats, sum(cell.step.tally for cell in partial.cells))
    for number, count in zip(series, Tally(partial.model, total)["predictions"], strict=True):
        if (name := segments.names[number]) and name.segment == OTHER:
            segments.folded[name.slice_name] += int(count)
    return series


def _renamed(partial: Partial, names: Names) -> Sequence[Cell]:
    if partial.names == names:
        return partial.cells
    numbers = {name: number for number, name in enumerate(names)}
    series = np.array(
        [numbers[n if n in numbers else Series(n.slice, OTHER)] for n in partial.names]
    )
    return [
        replace(cell, step=_regrouped(cell.step, series, len(names), partial.model))
        for cell in partial.cells
    ]


def _regrouped(step: Step, series: Ints, count: int, model: Model) -> Step:
    """The step with its series `i` moved to `series[i]`. Those that meet there are added."""
    if len(np.unique(series)) == len(series):
        source = np.full(count, -1)
        source[series] = np.arange(len(series))
        return step.rearranged(source, model)
    tally = np.zeros((count, step.tally.shape[1]))
    np.add.at(tally, series, step.tally)
    scored, limits = len(model.scored_classes), fine_limits(bin_limits(model, count))
    rows = (series[:, None] * scored + np.arange(scored)).ravel()

    def moved(bins: Bins) -> Bins:
        layout, order, mean = sort_by_row(bins.rows.spread(rows), len(limits), bins.mean)
        others = (c.take(order) for c in (bins.low, bins.high, bins.positive, bins.negative))
        return bin_sorted(Bins(layout, mean, *others), limits, slack=2)

    return Step(tally, tuple(map(moved, step.judged)), tuple(map(moved, step.served)))
