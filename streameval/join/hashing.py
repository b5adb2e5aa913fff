"""A hash of ids that is the same in every version, unlike those of Polars and Python.

The sample is chosen by it. Were it to change, the predictions kept before an upgrade and the labels
kept after it would be different samples, and most pairs would be lost.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]
Keys = NDArray[np.uint32]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def hash_numbers(numbers: Hashes) -> Hashes:
    """The output function of SplitMix64."""
    mixed = numbers + _GOLDEN
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def hash_ids(ids: pl.Series) -> Hashes:
    """Mix each 8 bytes of an id with their place in it, and then their sum with its length."""
    if ids.is_empty():
        return np.empty(0, np.uint64)
    lengths = ids.str.len_bytes().fill_null(0).to_numpy().astype(np.int64)
    text = ids.str.join("").cast(pl.Binary).item() + bytes(8)
    word_at = np.ndarray(len(text) - 7, "<u8", text, strides=1)
    counts = lengths // 8 + 1
    ends = np.cumsum(counts)
    place = np.arange(ends[-1]) - np.repeat(ends - counts, counts)
    words = word_at[np.repeat(np.cumsum(lengths) - lengths, counts) + 8 * place]
    words[ends - 1] &= ((1 << 8 * (lengths % 8)) - 1).view(np.uint64)
    words += place.view(np.uint64) * _GOLDEN
    sums = np.add.reduceat(hash_numbers(words), ends - counts)
    return hash_numbers(sums + lengths.view(np.uint64))


def keys_of(hashes: Hashes) -> Keys:
    """The half of a hash that indexes use. The sample uses the other half."""
    return hashes.astype(np.uint32)


def sharing_a_key(keys: Keys) -> NDArray[np.intp]:
    """The positions of the keys that occur more than once: only there can an id be repeated."""
    ordered = np.sort(keys)
    return np.flatnonzero(np.isin(keys, ordered[1:][ordered[1:] == ordered[:-1]]))
