"""CSV as records."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from streameval.config import Limits
from streameval.events.batch import Reason
from streameval.events.columns import match_columns
from streameval.events.csv_header import Header
from streameval.events.csv_rows import Dialect, join_rows
from streameval.events.lines import count_bytes, join_lines, pieces, reject_unreadable, split_lines
from streameval.events.paths import Wanted, by_key
from streameval.events.records import Records
from streameval.events.rejects import Ints, Mask, Rejects, Sieve
from streameval.events.values import holds


class CsvReader:
    def __init__(self, header: Header, wanted: Wanted, limits: Limits, rejects: Rejects) -> None:
        self._header = header
        self._dialect = Dialect(header.separator)
        self._columns = match_columns(header.names, by_key(wanted))
        self._wanted = wanted
        self._limits = limits
        self._rejects = rejects

    def read(self, data: bytes, first_line: int) -> Iterator[Records]:
        """`data` holds the header too, and `first_line` is the number of its very first line."""
        header = self._header
        heading = data[header.start : header.end].decode("utf-8-sig", "replace").strip("\r\n")
        line = first_line + count_bytes(data[: header.end], b"\n")
        row_names = self._has_row_names(data, heading)
        for rows, lines, not_text, quoted in self._rows(data[header.end :], line):
            sieve = Sieve(lines, self._rejects)
            # Files that were joined end to end repeat their header.
            repeated = (rows == heading) | (rows == f"\ufeff{heading}")
            sieve.good &= ~holds(rows.str.contains(self._dialect.empty) | repeated)
            sizes = rows.str.len_bytes().to_numpy()
            reject_unreadable(sieve, sizes, not_text, self._limits)
            rows = self._strict(rows, sieve) if quoted else rows
            if sieve.good.any():
                yield self._records(rows.filter(sieve.good), lines[sieve.good], row_names)

    def _rows(self, data: bytes, line: int) -> Iterator[tuple[pl.Series, Ints, Mask, bool]]:
        """Pieces of rows, with their lines, which are not text, and whether any has quotes."""
        held, held_not_text = pl.Series(dtype=pl.String), np.zeros(0, np.bool_)
        left = len(data)
        for piece, _ in pieces(data):
            left -= len(piece)
            text, not_text = split_lines(piece)
            if len(held):
                text, not_text = pl.concat([held, text]), np.append(held_not_text, not_text)
            starts, end = np.ones(len(text), np.bool_), None
            if quoted := len(held) > 0 or b'"' in piece:
                starts, end = self._dialect.row_starts(text)
            if end is None or left <= 3 or self._is_too_long(text[end:]):  # 3: a byte-order mark
                end = len(text)
            held, held_not_text = text[end:], not_text[end:]
            if end:
                firsts = np.flatnonzero(starts[:end])
                rows = join_rows(text[:end], starts[:end])
                rows = rows.str.strip_suffix("\r") if quoted or b"\r" in piece else rows
                not_text = not_text[:end]
                if len(firsts) < end:
                    not_text = np.logical_or.reduceat(not_text, firsts)
                yield rows, line + firsts, not_text, quoted
            line += end

    def _is_too_long(self, lines: pl.Series) -> bool:
        return int(lines.str.len_bytes().sum()) + len(lines) > self._limits.max_record_bytes

    def _has_row_names(self, data: bytes, heading: str) -> bool:
        """R's `write.table` starts each row with a quoted name that has no header."""
        end = data.find(b"\n", self._header.end)
        row = data[self._header.end : end if end > 0 else None].rstrip()
        separator = self._header.separator
        if not (heading.startswith('"') and row.startswith(b'"')):
            return False
        cells = b"".join(row.split(b'"')[::2]).split(separator.encode())
        name = row.split(b'"')[1]
        return len(cells) == len(self._header.names) + 1 and name.isdigit()

    def _strict(self, rows: pl.Series, sieve: Sieve) -> pl.Series:
        """The rows as Polars can read them, less those whose quotes make no sense."""
        odd = np.flatnonzero(sieve.good & ~holds(rows.str.contains(self._dialect.strict)))
        if not len(odd):
            return rows
        broken = np.zeros(len(rows), np.bool_)
        broken[odd] = ~holds(rows.gather(odd).str.contains(self._dialect.loose))
        message = "a quoted cell is not closed, or has text after its end, in {}"
        sieve.reject(broken, Reason.MALFORMED, message, rows)
        odd = odd[~broken[odd]]
        return rows.clone().scatter(odd, self._dialect.requote(rows.gather(odd)))

    def _records(self, rows: pl.Series, lines: Ints, row_names: bool) -> Records:
        names, separator = self._header.names, self._header.separator
        # One column more than the header has catches rows that are too long.
        numbers = [str(at) for at in range(-row_names, len(names) + 1)]
        frame = pl.read_csv(
            f"{separator.join(numbers)}\n".encode() + join_lines(rows),
            separator=separator,
            columns=[*{str(at) for at in self._columns.values()}, numbers[-1]],
            infer_schema=False,
            truncate_ragged_lines=True,
        ).rechunk()
        extra = frame[numbers[-1]]
        if extra.null_count() < len(extra):
            sieve = Sieve(lines, self._rejects)
            message = (
                f"the row {{}} has more cells than the header's {len(names)}; "
                f"put quotes around a cell that holds {separator!r}"
            )
            sieve.reject(holds(extra.str.strip_chars() != ""), Reason.MALFORMED, message, rows)
            frame, lines = frame.filter(sieve.good), lines[sieve.good]
        columns = {key: frame[str(at)].alias(key) for key, at in self._columns.items()}
        limit = self._limits.max_nesting
        records = Records.find(columns, lines, self._wanted, self._rejects, limit)
        return replace(records, seen=names, columns=columns.keys(), decimal_comma=separator == ";")
