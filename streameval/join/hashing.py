"""The 128 bits that stand for an id: its `hash`, and a `check` that tells equal hashes apart.

Two ids are less likely to share them than two random UUIDs are to be the same. They are stored, and
choose the sample, so unlike the hashes of Polars and Python they must be the same in every version.
"""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streameval.join.columns import Bools, Ints, Rows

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


def hash_ids(ids: pl.Series) -> tuple[Hashes, Hashes]:
    """Mix each 8 bytes of an id with their place in it, and then their sum with its length.

    The check is made in the same way from the mixed words. No id may be null.
    """
    encoded = ids.cast(pl.Binary).to_list()
    lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
    text = b"".join(encoded) + bytes(8)
    word_at = np.ndarray(len(text) - 7, "<u8", text, strides=1)
    counts = (lengths >> 3) + 1
    ends = counts.cumsum()
    starts = ends - counts
    place = np.arange(counts.sum()) - starts.repeat(counts)
    words = word_at[(lengths.cumsum() - lengths).repeat(counts) + 8 * place]
    words[ends - 1] &= ((1 << 8 * (lengths & 7)) - 1).view(np.uint64)
    salt = place.view(np.uint64) * _GOLDEN
    once = hash_numbers(words + salt)
    twice = hash_numbers(once + salt)
    sums = np.array([np.add.reduceat(mixed, starts) for mixed in (once, twice)])
    hashes, checks = hash_numbers(sums + lengths.view(np.uint64))
    return hashes, checks


def identified(rows: Rows) -> Rows:
    """The rows with `hash` and `check` in place of `id`."""
    hashes, checks = hash_ids(rows.text("id"))
    return rows.without("id").having(hash=hashes, check=checks)


def keys_of(hashes: Hashes) -> Keys:
    """The half of a hash that indexes use. The sample uses the other half."""
    return hashes.astype(np.uint32)


def sharing_a_hash(hashes: Hashes) -> Ints:
    """The positions of the hashes that occur more than once: only there can an id be repeated."""
    ordered = np.sort(hashes)
    shared = ordered[1:][ordered[1:] == ordered[:-1]]
    return np.flatnonzero(np.isin(hashes, shared)) if len(shared) else np.empty(0, np.int64)


def coded(parts: Sequence[Rows]) -> list[Rows]:
    """Add `code`, a small number that rows share only if they have the same id."""
    hashes, checks = (
        np.concatenate([part[name] for part in parts if part]) for name in ("hash", "check")
    )
    order = hashes.argsort()
    is_next = _changes(hashes[order])
    if (_changes(checks[order]) & ~is_next).any():
        order = np.lexsort((checks, hashes))
        is_next |= _changes(checks[order])
    codes = np.zeros(len(order), np.int64)
    codes[order[1:]] = is_next.cumsum()
    ends = accumulate(map(len, parts))
    return [p.having(code=codes[end - len(p) : end]) for p, end in zip(parts, ends, strict=True)]


def _changes(values: Hashes) -> Bools:
    changes: Bools = values[1:] != values[:-1]
    return changes
