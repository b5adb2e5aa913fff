"""Cutting CSV text into rows. A quoted cell may hold newlines; a stray quote spoils one line."""

import numpy as np
import polars as pl

from streameval.events.rejects import Mask
from streameval.events.values import holds

_INSIDE = r'(?:[^"]|"")*'
_QUOTED = f'"{_INSIDE}"'


class Dialect:
    """The patterns of rows whose cells are parted by any of `separators`."""

    def __init__(self, separators: str) -> None:
        self.separator = separators[0]
        parts = "".join(f"\\x{ord(separator):02x}" for separator in separators)
        gap = f"[{parts}]"
        strict = f'(?:{_QUOTED}|[^"{parts}]*)'
        # As people type them: spaces around the quotes, or a quote within a bare cell.
        self._cell = cell = f'(?: *{_QUOTED} *| *[^" {parts}][^{parts}]*| *)'
        self._gap = gap
        self.empty = f'^(?:[\\s{parts}]|"")*$'
        self.strict = f"^{strict}(?:{gap}{strict})*$"
        self.loose = f"^{cell}(?:{gap}{cell})*$"
        opened = f'(?:{cell}{gap})* *"{_INSIDE}$'
        self._opens = f"^{opened}"
        self._goes_on = f'^{_INSIDE}(?:$|" *{gap}{opened})'
        self._closes = f'^{_INSIDE}" *(?:{gap}{cell})*\r?$'

    def row_starts(self, lines: pl.Series) -> tuple[Mask, int | None]:
        """Which lines start a row; and the line of a last row that more text might complete."""
        starts = np.ones(len(lines), np.bool_)
        opens = np.flatnonzero(holds(lines.str.contains(self._opens)))
        if not len(opens):
            return starts, None
        stops = np.flatnonzero(~holds(lines.str.contains(self._goes_on)))
        closed = np.append(holds(lines.gather(stops).str.contains(self._closes)), False)
        following = stops.searchsorted(opens, "right")
        lasts, whole = np.append(stops, len(lines))[following], closed[following]
        done = -1
        for first, last in zip(opens[whole].tolist(), lasts[whole].tolist(), strict=True):
            if first > done:  # only rows of several lines come through here
                starts[first + 1 : last + 1] = False
                done = last
        unfinished = opens[(lasts == len(lines)) & (opens > done)]
        return starts, int(unfinished[0]) if len(unfinished) else None

    def requote(self, rows: pl.Series) -> pl.Series:
        """Loose rows, written strictly."""
        cell = pl.element().str.strip_suffix(self.separator).str.strip_chars(" ")
        quoted = '"' + cell.str.replace_all('"', '""', literal=True) + '"'
        cells = (rows + self.separator).str.extract_all(self._cell + self._gap)
        strict = pl.when(cell.str.starts_with('"')).then(cell).otherwise(quoted)
        return cells.list.eval(strict).list.join(self.separator)


def join_rows(lines: pl.Series, starts: Mask) -> pl.Series:
    if starts.all():
        return lines
    numbered = pl.DataFrame({"row": starts.cumsum(), "text": lines}).set_sorted("row")
    return numbered.group_by("row", maintain_order=True).agg("text")["text"].list.join("\n")


def with_newlines(data: bytes) -> bytes:
    """Excel for Mac ends lines with a carriage return alone."""
    return data if b"\n" in data else data.replace(b"\r", b"\n")
