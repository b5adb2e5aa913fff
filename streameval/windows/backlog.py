"""Rows on their way into a model's rings.

Counting and sorting cost least in large runs, so rows wait until there are enough of them or
someone looks. Tallies and histograms wait apart, since most alert rules need only tallies.
"""

from collections import deque
from math import isqrt

from streameval.config import Model
from streameval.windows.rows import Rows, concatenate

RUN = 1 << 18
"""Scores in a run. Shorter ones make more bins to merge; longer ones fall out of the cache."""


class Backlog:
    def __init__(self) -> None:
        self._pieces: deque[Rows] = deque()
        self._starts: deque[int] = deque()
        self.scores = 0

    @property
    def earliest(self) -> int:
        """The earliest time of any row; there must be one."""
        return min(self._starts)

    def add(self, rows: Rows) -> None:
        self._pieces.append(rows)
        self._starts.append(int(rows.time.min()))
        self.scores += _cost(rows)

    def take_run(self, model: Model) -> Rows:
        """Remove the oldest rows, up to about a run of them."""
        taken, left = [], self.scores - RUN
        while self._pieces and self.scores > left:
            taken.append(self._pieces.popleft())
            self._starts.popleft()
            self.scores -= _cost(taken[-1])
        return concatenate(taken, model)


def run_length(model: Model) -> int:
    """Events in a run. Each class needs many to fill its bins, so it falls slowly with classes."""
    return RUN // isqrt(len(model.scored_classes))


def _cost(rows: Rows) -> int:
    """A piece counts as at least some scores, since a run of tiny ones would be mostly overhead."""
    return max(len(rows) * isqrt(len(rows.score)), 128)
