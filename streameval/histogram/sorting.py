"""Sorting scores within rows, which is most of what a histogram costs."""

import numpy as np

from streameval.histogram.ragged import Floats, Ints, Ragged


def sort_by_row(rows: Ints, count: int, scores: Floats) -> tuple[Ragged, Ints, Floats]:
    """Sort by row, then score. Gives the layout of `count` rows, the order and the sorted scores.

    NumPy sorts plain integers several times faster than it finds an order. So the row, the score's
    leading bits and the position are packed into one integer each, and the few scores that differ
    only in their other bits are put right afterwards.
    """
    if not len(scores):
        return Ragged(np.zeros(count + 1, np.int64)), np.zeros(0, np.int64), scores
    position_bits = len(scores).bit_length()
    row_shift = 63 - count.bit_length()
    keys = _leading_bits(scores, row_shift - position_bits)
    keys <<= position_bits
    keys |= np.arange(len(scores))
    if count > 1:
        keys |= rows << row_shift
    keys.sort()
    layout = Ragged(keys.searchsorted(np.arange(count + 1) << row_shift))
    order = keys & ((1 << position_bits) - 1)
    ordered = scores.take(order)

    falls = np.flatnonzero(ordered[1:] < ordered[:-1])
    prefixes = keys[falls] >> position_bits
    prefixes = np.unique(prefixes[prefixes == keys[falls + 1] >> position_bits])
    if len(prefixes):
        edges = keys.searchsorted(np.stack([prefixes, prefixes + 1], 1).ravel() << position_bits)
        runs, tangled = Ragged(edges).take(np.arange(0, len(edges), 2))
        untangled = tangled[np.lexsort((ordered[tangled], runs.row_of_entries()))]
        order[tangled], ordered[tangled] = order[untangled], ordered[untangled]
    return layout, order, ordered


def _leading_bits(scores: Floats, bits: int) -> Ints:
    """Integers of at most `bits` bits that never fall as the score rises."""
    keys = (scores + 0.0).view(np.int64)  # Adding zero copies, and turns -0.0 into 0.0.
    if keys.min() < 0:
        keys ^= (keys >> 63) & np.iinfo(np.int64).max
    lowest, highest = int(keys.min()), int(keys.max())
    shift = max((highest - lowest).bit_length() + 1 - bits, 0)
    keys >>= shift
    keys -= lowest >> shift
    return keys
