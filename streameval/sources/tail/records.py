"""The next whole records of one followed file."""

import json
from dataclasses import dataclass

from streameval.events import Decoder, Format, header_end, whole_records_end
from streameval.sources.base import CHUNK_BYTES
from streameval.sources.files import guess_format
from streameval.sources.tail.content import Content, Replaced
from streameval.sources.tail.cursor import Position, mark
from streameval.sources.tail.listing import File
from streameval.times import MINUTE

SETTLED = MINUTE
"""A file that has not changed for this long is taken to be complete."""
_WRITE_BUFFER = 4096


@dataclass(frozen=True)
class Piece:
    data: bytes = b""
    format: Format = Format.JSON_LINES
    first_line: int = 1


def next_piece(
    at: Position, file: File, content: Content, decoder: Decoder, now: int, *, stuck: bool
) -> Piece | None:
    """Read on from `at` and move it. None, with `at` unmoved, if no whole record follows.

    `stuck` says that there has been none for long, though the file may be growing.
    """
    limit = decoder.config.limits.max_record_bytes
    size = max(CHUNK_BYTES, limit + 2)
    wanted = size if file.gzipped else min(size, max(file.size - at.offset, 0))
    before, data = content.read_around(at.offset, at.marked, wanted)
    if mark(before) != at.tail:
        raise Replaced("it was truncated")
    if not data:
        return None
    if passed := _to_pass_over(at, data):
        at.advance(before, data[:passed])
        return Piece()
    last = len(data) < size and not content.unfinished
    settled = last and _settled(file, now)
    if at.header is None:
        _learn_header(at, data, decoder)
        if at.body > at.offset:
            at.advance(before, data[: at.body - at.offset])
            return Piece()
        # A table in which no header shows goes to the decoder in the end, which says what it lacks.
        if at.header is None and not (settled or stuck or len(data) > limit):
            return None
    header = (at.header or "").encode("latin-1")
    format = Format.JSON_LINES if at.header == "" else Format.CSV
    end = whole_records_end(data, format)
    if not end and len(data) > limit:
        # Enough of it for the decoder to reject. After a stray quote, that is one line.
        end = data.find(b"\n") + 1 or limit + 1
        at.skipping = not data.endswith(b"\n", 0, end)
    elif data.find(b"\n", end) < 0:
        if settled or (last and format is Format.JSON_LINES and _is_object(data[end:])):
            end = len(data)
    elif not end and (settled or stuck):  # a stray quote
        end = data.find(b"\n") + 1
    if not end:
        return None
    records = data[:end]
    piece = Piece(header + records, format, at.line - header.count(b"\n"))
    at.advance(before, records)
    return piece


def _to_pass_over(at: Position, data: bytes) -> int:
    """The rest of an over-long line, or the hole that a writer leaves after a truncation."""
    if at.skipping:
        end = data.find(b"\n") + 1
        at.skipping = not end
        return end or len(data)
    if at.header is None and data.startswith(b"\0"):
        return len(data) - len(data.lstrip(b"\0"))
    return 0


def _learn_header(at: Position, data: bytes, decoder: Decoder) -> None:
    """Set the header, and so the format, if enough of the file has been written to tell."""
    format = guess_format(at.path, data)
    if format is Format.PARQUET:
        raise OSError("it is Parquet, which replay reads; a file source takes JSON Lines and CSV")
    if format is not Format.CSV:
        at.header = ""
    elif _continues_table(at.earlier_header.encode("latin-1"), data, decoder):
        at.header = at.earlier_header
    elif (end := header_end(data, decoder)) is not None:
        at.header, at.body = data[:end].decode("latin-1"), at.offset + end
    if at.header is not None:
        at.earlier_header = ""


def _continues_table(header: bytes, data: bytes, decoder: Decoder) -> bool:
    """Whether the data begins with a row that belongs under this header."""
    row = data[: data.find(b"\n") + 1]
    if not header or not row or row in header:
        return False
    return bool(decoder.decode(header + row, Format.CSV).size)


def _is_object(text: bytes) -> bool:
    try:
        return text.rstrip().endswith(b"}") and isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _settled(file: File, now: int) -> bool:
    """Whether a last line without a line end is all there will be.

    A writer's buffer may hold the rest for any length of time. It flushes in whole blocks.
    """
    return file.gzipped or (now - file.modified >= SETTLED and file.size % _WRITE_BUFFER != 0)
