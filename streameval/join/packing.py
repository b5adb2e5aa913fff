"""The compact form in which runs keep their rows."""

import binascii
from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

NUMBERED_FROM = 1 << 17
"""Smaller runs are soon merged, so numbering their text would not pay."""

_BYTES = pl.List(pl.UInt8)
_UUID = pl.Array(pl.UInt64, 2)
_GROUPS = [(str(n), f"V{digits}") for n, digits in enumerate((8, 4, 4, 4, 12))]
_WITHOUT_DASHES = np.dtype(_GROUPS)
_WITH_DASHES = np.dtype(
    {
        "names": [name for name, _ in _GROUPS],
        "formats": [size for _, size in _GROUPS],
        "offsets": [0, 9, 14, 19, 24],
    }
)


def packed(ids: pl.Series) -> pl.Series:
    """Ids as lists of bytes, which share no buffer with other rows; UUIDs as 16 bytes each."""
    as_bytes = ids.cast(pl.Binary).cast(_BYTES)
    if ids.has_nulls() or (ids.str.len_bytes().to_numpy() != _WITH_DASHES.itemsize).any():
        return as_bytes
    text = as_bytes.explode().to_numpy()
    try:
        numbers = binascii.unhexlify(text.view(_WITH_DASHES).astype(_WITHOUT_DASHES).tobytes())
    except binascii.Error:
        return as_bytes
    if not np.array_equal(_spelled(numbers), text):
        return as_bytes
    return pl.Series(ids.name, np.frombuffer(numbers, "<u8").reshape(-1, 2))


def unpacked(ids: pl.Series) -> pl.Series:
    return _as_bytes(ids).cast(pl.Binary).cast(pl.String)


def _as_bytes(ids: pl.Series) -> pl.Series:
    if ids.dtype != _UUID:
        return ids
    text = _spelled(ids.to_numpy().tobytes()).reshape(-1, _WITH_DASHES.itemsize)
    return pl.Series(ids.name, text).cast(_BYTES)


def _spelled(uuids: bytes) -> NDArray[np.uint8]:
    digits = np.frombuffer(binascii.hexlify(uuids), _WITHOUT_DASHES)
    text = np.full(len(digits) * _WITH_DASHES.itemsize, ord("-"), np.uint8)
    for name, _ in _GROUPS:
        text.view(_WITH_DASHES)[name] = digits[name]
    return text


def compact(rows: pl.DataFrame) -> pl.DataFrame:
    """Number the text that repeats. Copy the rest, lest it keep alive the buffers of other rows."""

    def own(text: pl.Series) -> pl.Series:
        if len(text) >= NUMBERED_FROM and len(values := text.drop_nulls().unique()) <= 1 << 16:
            return text.cast(pl.Enum(values + ""))
        return text + ""

    return pl.DataFrame([own(c) if c.dtype == pl.String else c for c in rows]).rechunk()


def stacked(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The rows of several runs, which may each have their own columns and forms, as one frame."""
    frames = list(frames)
    has_mixed_ids = len({frame["id"].dtype for frame in frames}) > 1

    def common(frame: pl.DataFrame) -> pl.DataFrame:
        changed = [c.cast(pl.String) for c in frame if isinstance(c.dtype, pl.Enum)]
        changed += [_as_bytes(frame["id"])] if has_mixed_ids else []
        return frame.drop([c.name for c in changed]).hstack(changed) if changed else frame

    return pl.concat(map(common, frames), how="diagonal")
