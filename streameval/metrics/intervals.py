"""Confidence intervals that weights cannot make narrower than the events allow."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streameval.histogram import Floats
from streameval.metrics.arithmetic import ratio

Z_95 = 1.959963984540054


class Interval(NamedTuple):
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Amount:
    """The weight of a group of events, with what it takes to judge its noise."""

    weight: Floats
    squares: Floats
    unseen: Floats
    """What an event of this group would weigh, for when there is none yet; may be NaN."""

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(
            self.weight + other.weight,
            self.squares + other.squares,
            np.fmax(self.unseen, other.unseen),
        )

    @property
    def typical(self) -> Floats:
        return np.where(self.weight > 0, ratio(self.squares, self.weight), self.unseen)

    @property
    def count(self) -> Floats:
        return effective_count(self.weight, self.squares)


def effective_count(weight: Floats, squares: Floats) -> Floats:
    """Kish's count: how many events of equal weight would be as informative."""
    return np.nan_to_num(ratio(weight, squares)) * weight


def wilson(share: Floats, count: Floats, z: float | Floats) -> Interval:
    """Wilson's score interval for a share of `count` events.

    >>> [round(float(end), 4) for end in wilson(np.array(0.8), np.array(100.0), Z_95)]
    [0.7112, 0.8666]
    """
    centre = share * count + z * z / 2
    reach = z * np.sqrt(np.maximum(share * (1 - share) * count, 0) + z * z / 4)
    low, high = ratio(centre - reach, count + z * z), ratio(centre + reach, count + z * z)
    return Interval(np.clip(low, 0, share), np.clip(high, share, 1))


def proportion(hits: Amount, misses: Amount, z: float | Floats) -> Interval:
    """The interval of hits / (hits + misses); Wilson's own when all weights are equal.

    It is found for the effective counts and then carried over to weights. So ten false positives
    that were sampled at 1 in 100 are as uncertain as ten, however many hits stand beside them.
    """
    count = hits.count + misses.count
    hit = np.where(np.isnan(hits.typical), misses.typical, hits.typical)
    miss = np.where(np.isnan(misses.typical), hit, misses.typical)
    ends = wilson(ratio(hits.count, count), count, z)
    return Interval(*(ratio(end * hit, end * hit + (1 - end) * miss) for end in ends))
