"""The formats that events come in, and where a stream of them can be cut."""

from enum import StrEnum
from typing import TYPE_CHECKING

from streameval.events.csv_rows import Dialect
from streameval.events.lines import split_lines

if TYPE_CHECKING:
    from streameval.events.decoder import Decoder

_LONGEST_OPEN_ROW = 1 << 20
_ANY_DIALECT = Dialect(",;\t|")


class Format(StrEnum):
    JSON_LINES = "json_lines"
    JSON = "json"
    """One object or an array of them, maybe over several lines."""
    CSV = "csv"
    ARROW = "arrow"
    PARQUET = "parquet"


def header_end(data: bytes, decoder: "Decoder") -> int | None:
    """Where a CSV's title rows and header end; None until enough of it is there to tell.

    A later piece of the file is decoded as these bytes and then the piece.
    """
    header = decoder.layout.find_header(data[: whole_records_end(data, Format.CSV)])
    return header.end if header and header.settled else None


def whole_records_end(data: bytes, format: Format) -> int:
    """The end of the last complete record, in data that begins with a record.

    >>> whole_records_end(b'1,a\\n2,"b\\nc', Format.CSV)
    4
    """
    if format not in (Format.CSV, Format.JSON_LINES):
        return len(data)
    end = data.rfind(b"\n") + 1
    if format is Format.JSON_LINES or data.find(b'"', max(0, end - _LONGEST_OPEN_ROW), end) < 0:
        return end
    lines, _ = split_lines(data[:end])
    _, unfinished = _ANY_DIALECT.row_starts(lines)
    if unfinished is None:
        return end
    start = len(data[:end].rsplit(b"\n", len(lines) - unfinished + 1)[0]) + 1 if unfinished else 0
    return start if end - start <= _LONGEST_OPEN_ROW else end
