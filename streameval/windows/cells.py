"""Adding rows to several time rings while counting and sorting them only once.

A cell is a stretch of time that lies within one step of every ring.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from streameval.config import Model
from streameval.histogram import Ints
from streameval.windows.rows import Rows
from streameval.windows.span import STEPS
from streameval.windows.step import bin_limits, fine_limits
from streameval.windows.summarise import bin_rows, tally_rows
from streameval.windows.time_ring import TimeRing

WORTH_POOLING = 3
"""Up to this many scores a bin, the scores themselves cost less to keep than the bins."""


class Cells:
    def __init__(self, time: Ints, rings: Sequence[TimeRing], oldest: Sequence[int]) -> None:
        self._rings, self._oldest = rings, np.array(oldest)[:, None]
        common = math.gcd(*(ring.span.length for ring in rings))
        ticks = time * STEPS // common if common else time * 0
        starts = np.append(0, np.flatnonzero(ticks[1:] != ticks[:-1]) + 1)
        if in_order := (np.diff(ticks[starts]) > 0).all():
            moments = time[starts]
        else:
            distinct, tick = np.unique(ticks, return_inverse=True)
            moments = -(-distinct * common // STEPS)
        steps = np.maximum([ring.span.step(moments) for ring in rings], self._oldest - 1)
        wanted = (steps >= self._oldest).any(0)
        opens = np.append(True, (steps[:, 1:] != steps[:, :-1]).any(0)) & wanted
        self._steps = steps[:, opens]
        self.count = int(opens.sum())
        cell = np.where(wanted, np.cumsum(opens) - 1, self.count)
        self._cell = cell.repeat(np.diff(starts, append=len(time))) if in_order else cell[tick]

    def levels(self, rows: Rows, series: int) -> list[Ints]:
        """Each row's group, which is its cell and series."""
        first = self._cell * series
        return [first, *(first + segment for segment in rows.segments)]

    def steps(self) -> Iterator[tuple[TimeRing, int, int, int]]:
        """Each step that takes rows: its ring, its number and its range of cells."""
        for ring, numbers, oldest in zip(self._rings, self._steps, self._oldest, strict=True):
            distinct, firsts = np.unique(numbers, return_index=True)
            stops = np.append(firsts[1:], self.count)
            for number, first, stop in np.stack([distinct, firsts, stops], 1)[
                distinct >= oldest
            ].tolist():
                yield ring, number, first, stop


def add_tallies(rows: Rows, model: Model, series: int, rings: Sequence[TimeRing]) -> None:
    cells = Cells(rows.time, rings, [ring.oldest_tally for ring in rings])
    if cells.count:
        whole, *by_slice = cells.levels(rows, series)
        tallies = tally_rows(rows, model, by_slice or [whole], cells.count * series)
        tallies = tallies.reshape(cells.count, series, -1)
        if by_slice:  # Any one slice's segments add up to the whole, which spares counting it.
            tallies[:, 0] = tallies[:, np.flatnonzero(np.bincount(rows.segments[0]))].sum(1)
        for ring, number, first, stop in cells.steps():
            ring.add_tally(
                number, tallies[first] if stop == first + 1 else tallies[first:stop].sum(0)
            )


def add_scores(rows: Rows, model: Model, series: int, rings: Sequence[TimeRing]) -> None:
    rings = [ring for ring in rings if ring.span.scores]
    cells = Cells(rows.time, rings, [ring.oldest_scores for ring in rings])
    if not cells.count:
        return
    limits = bin_limits(model, series)
    fine = np.tile(fine_limits(limits), cells.count)
    by_level = bin_rows(rows, model, cells.levels(rows, series), fine, WORTH_POOLING)
    judged, served = (
        [
            [bins.between(at, at + len(limits)) for bins in kind]
            for at in range(0, len(fine), len(limits))
        ]
        for kind in zip(*by_level, strict=True)
    )
    for ring, number, first, stop in cells.steps():
        own_judged, own_served = (tuple(chain(*kind[first:stop])) for kind in (judged, served))
        ring.add_scores(number, own_judged, own_served, limits)
