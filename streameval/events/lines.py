"""Bytes as lines of text, a bounded piece at a time."""

import codecs
from collections.abc import Iterator

import numpy as np
import polars as pl

from streameval.config import Limits
from streameval.events.batch import Reason
from streameval.events.rejects import Ints, Mask, Sieve
from streameval.events.values import SMALL, holds

PIECE_BYTES = 8 << 20
PIECE_ROWS = 250_000

_BLOCK = 1 << 17  # NumPy's temporaries stay in the cache
_REPLACEMENT = "\N{REPLACEMENT CHARACTER}"


def positions(data: bytes, byte: bytes, start: int = 0, end: int | None = None) -> Ints:
    """Where a byte occurs in `data[start:end]`; it stops soon after `PIECE_ROWS` finds."""
    view = np.frombuffer(data, np.uint8)[:end]
    found, count = [np.empty(0, np.int64)], 0
    for at in range(start, len(view), _BLOCK):
        found.append(np.flatnonzero(view[at : at + _BLOCK] == ord(byte)) + at)
        count += len(found[-1])
        if count >= PIECE_ROWS:
            break
    return np.concatenate(found)


def opening_brackets(data: bytes) -> Ints:
    """Where each [ and { is. They differ in one bit."""
    view = np.frombuffer(data, np.uint8)
    blocks = range(0, len(view), _BLOCK)
    return np.concatenate(
        [np.flatnonzero(view[at : at + _BLOCK] | 0x20 == ord("{")) + at for at in blocks]
    )


def count_bytes(data: bytes, byte: bytes) -> int:
    """Like `bytes.count`, several times quicker."""
    view = np.frombuffer(data, np.uint8)
    blocks = range(0, len(view), _BLOCK) if byte in data else ()
    return sum(int(np.count_nonzero(view[at : at + _BLOCK] == ord(byte))) for at in blocks)


def pieces(data: bytes) -> Iterator[tuple[bytes, Ints]]:
    """Runs of whole lines, each with the length of every line in it."""
    start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
    while start < len(data):
        end = data.find(b"\n", start + PIECE_BYTES) + 1 or len(data)
        breaks = positions(data, b"\n", start, end)
        if len(breaks) >= PIECE_ROWS:
            end = int(breaks[-1]) + 1
        elif not data.endswith(b"\n", start, end):
            breaks = np.append(breaks, end)
        lengths = breaks - start
        lengths[1:] = breaks[1:] - breaks[:-1] - 1
        yield data[start:end], lengths
        start = end


def split_lines(data: bytes) -> tuple[pl.Series, Mask]:
    """The lines, and which of them hold bytes that are not UTF-8."""
    try:
        text = _split(data.decode())
    except UnicodeDecodeError:
        masked = _split(data.replace(_REPLACEMENT.encode(), b"?").decode(errors="replace"))
        not_text = holds(masked.str.contains(_REPLACEMENT, literal=True))
        return _split(data.decode(errors="replace")), not_text
    return text, np.zeros(len(text), np.bool_)


def _split(text: str) -> pl.Series:
    lines: pl.Series = pl.Series([text]).str.split("\n")[0]
    return lines.head(-1) if text.endswith("\n") else lines


def join_lines(text: pl.Series) -> bytes:
    if len(text) <= SMALL and not text.has_nulls():
        return "\n".join(text.to_list()).encode()
    joined: bytes = text.str.join("\n").cast(pl.Binary).item()
    return joined


def reject_unreadable(sieve: Sieve, sizes: Ints, not_text: Mask, limits: Limits) -> None:
    limit = int(limits.max_record_bytes)
    message = f"the record is longer than limits.max_record_bytes, {limit:,}"
    sieve.reject(sizes > limit, Reason.TOO_LARGE, message)
    sieve.reject(not_text, Reason.MALFORMED, "this is not UTF-8 text; save or send it as UTF-8")
