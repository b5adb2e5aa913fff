"""Keeping a proportion's evidence honest when one of its outcomes is rare.

Wilson's interval leans on a normal curve, whose far tail is much too thin for a handful of rare
events: at 0.999 it takes 1 error in 20 as proof of a rate above 0.4%, which chance gives 8% of the
time. There, the end on the rare side is moved out to the exact binomial one.
"""

from collections.abc import Callable

import numpy as np

from streameval.histogram import Floats
from streameval.metrics import Interval
from streameval.metrics.confusion import Share
from streameval.metrics.intervals import wilson

RARE = 0.1
FEW = 10


def minding_rare(interval: Callable[[Floats], Interval], share: Share, z: Floats) -> Interval:
    """`interval` gives the Wilson interval of `share`, or of a metric that rises with it."""
    hits, misses = share.hits.count, share.misses.count
    for_low, for_high = (_z_to_reach_exact(some, hits + misses, z) for some in (hits, misses))
    if for_low is for_high:
        return interval(z)
    return Interval(interval(for_low).low, interval(for_high).high)


def _z_to_reach_exact(some: Floats, count: Floats, z: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        least = wilson(some / count, count, z).low
    rare = (some > 0) & (least < RARE) & (least * count < FEW)
    if not rare.any():
        return z
    from scipy.special import betaincinv, ndtr

    z, k, n = np.broadcast_to(z, some.shape).copy(), some[rare], count[rare]
    exact = betaincinv(k, np.maximum(n - k, 0) + 1, ndtr(-z[rare]))
    z[rare] = np.maximum(z[rare], (k / n - exact) / np.sqrt(exact * (1 - exact) / n))
    return z
