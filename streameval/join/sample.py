"""The sample of ids that is kept when more would wait than `limits.max_pending`.

Each id has a rank, from its hash, and the sample at a level is the ids of at least that rank. So
samples nest, and a prediction and its label are kept or dropped together. Each held row remembers
the highest level that it has lived through; weighting it by one over that level's fraction keeps
every sum unbiased, however the level moves.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from streameval.join.columns import Ints
from streameval.join.hashing import Hashes

LEVELS = 256
_LEVELS_A_HALVING = 8
FRACTIONS = 0.5 ** (np.arange(LEVELS) / _LEVELS_A_HALVING)


def ranks_of(hashes: Hashes) -> NDArray[np.uint8]:
    uniform = ((hashes >> np.uint64(32)) + 1.0) / 2.0**32
    ranks: NDArray[np.float64] = np.log2(uniform) * -_LEVELS_A_HALVING
    return np.minimum(ranks, LEVELS - 2).astype(np.uint8)


Losses = list[list[int]]
"""Levels, highest first, each with the last moment at which it may have dropped a row."""


def note(losses: Losses, level: int, now: int) -> None:
    if level:
        losses[:] = [*(loss for loss in losses if loss[0] > level), [level, now]]


def highest_since(losses: Losses, moments: Ints) -> Ints:
    """For each moment, the lowest level whose ids have lost nothing since.

    >>> highest_since([[9, 100], [4, 200]], np.array([100, 101, 201])).tolist()
    [9, 4, 0]
    """
    levels = np.array([*(level for level, _ in losses), 0])
    return levels[np.searchsorted([last for _, last in losses], moments)]


@dataclass
class Sample:
    level: int = 0
    lost_labels: Losses = field(default_factory=list)
    lost_predictions: Losses = field(default_factory=list)

    def tighten(self, rows_by_rank: Ints, room: float) -> None:
        """Rise to the first level at which these rows fit."""
        kept = np.cumsum(rows_by_rank[::-1])[::-1]
        self.level = max(self.level, int(np.argmax(kept <= room)))

    def relax(self, rows_by_level: Ints, room: float) -> None:
        """Fall to the first level at which all that these rows stand for would fit."""
        demand = (rows_by_level / FRACTIONS).sum()
        self.level = min(self.level, int(np.count_nonzero(demand * FRACTIONS > room)))
