"""Finding a CSV's header, below any title rows, and with it the separator."""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from streameval.events.columns import loosely

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 100
_LONGEST_HEAD = 4 << 20
_ROW = re.compile(rb'(?:(?<![^,;\t|\n\xbf])"[^"]{0,500}"|[^\n"]+|")*+(?:\n|\Z)')
_FILLED = re.compile(rb'[^\s,;|"]')
_NUMBER = re.compile(r"[-+]?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class Header:
    names: tuple[str, ...]
    separator: str
    start: int
    end: int
    settled: bool
    """Whether rows that are yet to be written could not show this one to be a title."""


def find_header(data: bytes, keys: Collection[str], main_keys: Collection[str]) -> Header | None:
    """The row that names the most `keys`. If none names one of `main_keys`, the likeliest row.

    >>> find_header(b"Model;fraud\\n\\n;Score;Label\\n", ["model", "score"], ["score"]).names
    ('', 'Score', 'Label')
    """
    known, main = set(map(loosely, keys)), set(map(loosely, main_keys))
    best: tuple[tuple[int, ...], tuple[str, ...], str, int, int] | None = None
    settled = False
    for count, (start, end) in enumerate(_rows(data), 1):
        row = data[start:end].decode("utf-8-sig", "replace")
        splits = {separator: _cells(row, separator) for separator in _SEPARATORS}
        numeric = False
        for separator, cells in splits.items():
            names = {loosely(cell) for cell in cells} - {""}
            has_number = any(_NUMBER.fullmatch(cell) for cell in cells)
            numeric |= has_number
            named = len(names & known) if names & main else 0
            rank = (named, bool(named) or not has_number, len(names))
            if best is None or rank > best[0]:
                best = (rank, cells, separator, start, end)
        assert best
        (named, is_text, _), names_found, *_, best_end = best
        below = best_end < end and numeric and is_text and len(names_found) > 1
        settled = settled or bool(named) or bool(below)
        if named > 1 or (named and below) or count == _MOST_TITLE_ROWS:
            settled = True
            break
    return best and Header(*best[1:], settled)


def _rows(data: bytes) -> Iterator[tuple[int, int]]:
    """Where each row that is not empty starts and ends."""
    at = 0
    while filled := _FILLED.search(data, at):
        start = max(at, data.rfind(b"\n", at, filled.start()) + 1)
        row = _ROW.match(data, start, start + _LONGEST_HEAD)
        assert row
        at = max(row.end(), filled.end())
        yield start, at
        if at > _LONGEST_HEAD:
            return


def _cells(row: str, separator: str) -> tuple[str, ...]:
    try:
        cells = next(csv.reader([row.strip("\r\n")], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        cells = row.split(separator)
    return tuple(cell.strip() for cell in cells)
