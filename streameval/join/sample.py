"""The sample of ids that is kept when more would wait than `limits.max_pending`.

Each id has a rank, from its hash, and the sample at a level is the ids of at least that rank. So
samples nest, and a prediction and its label are kept or dropped together. Each held row remembers
the highest level that it has lived through; weighting it by one over that level's fraction keeps
every sum unbiased, however the level moves.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from streameval.join.hashing import Hashes

LEVELS = 256
_LEVELS_A_HALVING = 8
FRACTIONS = 0.5 ** (np.arange(LEVELS) / _LEVELS_A_HALVING)


def ranks_of(hashes: Hashes) -> NDArray[np.uint8]:
    uniform = ((hashes >> np.uint64(32)) + 1.0) / 2.0**32
    ranks: NDArray[np.float64] = np.log2(uniform) * -_LEVELS_A_HALVING
    return ranks.clip(max=LEVELS - 2).astype(np.uint8)


@dataclass
class Sample:
    level: int = 0
    losses: list[list[int]] = field(default_factory=list)
    """Levels, highest first, each with the last moment at which it may have dropped a label."""

    def note_loss(self, now: int) -> None:
        if self.level:
            higher = [loss for loss in self.losses if loss[0] > self.level]
            self.losses = [*higher, [self.level, now]]

    def level_since(self, moment: int) -> int:
        """The lowest level whose ids have all their labels from `moment` on."""
        return max([self.level, *(level for level, last in self.losses if last >= moment)])

    def tighten(self, rows_by_rank: NDArray[np.int64], room: float) -> None:
        """Rise to the first level at which these rows fit."""
        kept = np.cumsum(rows_by_rank[::-1])[::-1]
        self.level = max(self.level, int(np.argmax(kept <= room)))

    def relax(self, rows_by_level: NDArray[np.int64], room: float) -> None:
        """Fall to the first level at which all that these rows stand for would fit."""
        demand = (rows_by_level / FRACTIONS).sum()
        self.level = min(self.level, int(np.count_nonzero(demand * FRACTIONS > room)))
