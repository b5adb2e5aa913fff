"""Rows on their way into a model's rings.

Counting and sorting cost least in large runs, so rows wait until there are enough of them or
someone looks. Tallies and histograms wait apart, since most alert rules need only tallies.
"""

from collections import deque
from math import isqrt

from streameval.config import Model
from streameval.windows.rows import Rows, concatenate

SMALLEST_PIECE = 128
"""A piece counts as at least so many rows, since a run of tiny ones would be mostly overhead."""


def run_length(model: Model, *, replay: bool) -> int:
    """Rows in a run. Longer ones leave fewer bins to merge, but fall out of the processor's cache.

    A replay's runs span many steps, so their length saves nothing. Each class needs many events
    to fill its bins, so the length falls only slowly with classes.
    """
    return (1 << 17 if replay else 1 << 18) // isqrt(len(model.scored_classes))


class Backlog:
    def __init__(self) -> None:
        self._pieces: deque[Rows] = deque()
        self._starts: deque[int] = deque()
        self.size = 0

    @property
    def earliest(self) -> int:
        """The earliest time of any row; there must be one."""
        return min(self._starts)

    def add(self, rows: Rows) -> None:
        self._pieces.append(rows)
        self._starts.append(int(rows.time.min()))
        self.size += max(len(rows), SMALLEST_PIECE)

    def take(self, about: int, model: Model) -> Rows:
        """Remove the oldest rows."""
        taken, left = [], self.size - about
        while self._pieces and self.size > left:
            taken.append(self._pieces.popleft())
            self._starts.popleft()
            self.size -= max(len(taken[-1]), SMALLEST_PIECE)
        return concatenate(taken, model)
