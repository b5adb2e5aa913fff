"""Dates and times that are written out, in their everyday spellings.

Text is read a shape at a time. The shape is the text with 0 for each digit, so one match of a
pattern tells where the year, the month and the rest are in every row that has it.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streameval.events.lines import join_lines
from streameval.events.rejects import Ints, Mask
from streameval.times import DAY, SECOND

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:size]: number for number, name in enumerate(_MONTHS.split(), 1) for size in (3, 4, 9)
}
_NAME = r"(?P<name>[a-z]{3,9})\.?"
_DAY = r"(?P<day>00?)(?:st|nd|rd|th)?"
_YEAR = "(?P<year>0000|00)"
_TIME = (
    r"(?P<hour>00?)[:.](?P<minute>00)(?:[:.](?P<second>00)(?:[.,](?P<fraction>0{1,12}))?)?"
    r"(?:\s?(?P<half>[ap])\.?m\.?)?"
)
_ZONE = r" ?(?P<utc>z|utc|gmt)?(?: ?(?P<sign>[-+])(?P<zone_hour>00?)(?::?(?P<zone_minute>00))?)?"
_THEN = rf"(?:(?:t|,? {{1,2}}| at |[_:]){_TIME}{_ZONE}(?: utc| \([a-z ]+\))?)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_SPELLINGS = [
    rf"(?P<year>0000)[-/.](?P<month>00?)[-/.]{_DAY}{_THEN}",
    rf"(?P<year>0000)(?P<month>00)(?P<day>00)[t ](?P<hour>00):?(?P<minute>00):?(?P<second>00)?"
    rf"(?:\.(?P<fraction>0{{1,12}}))?{_ZONE}",
    rf"{_DAY}\. ?(?P<month>00?)\. ?{_YEAR}{_THEN}",
    rf"(?P<either>00?)[-/](?P<other>00?)[-/]{_YEAR}{_THEN}",
    rf"{_WEEKDAY}{_DAY}\.?[-/ ]?{_NAME}[-/ ,]{{0,2}}{_YEAR}{_THEN}",
    rf"{_WEEKDAY}{_NAME}[- ]{_DAY},?[- ]{_YEAR}{_THEN}",
    rf"{_WEEKDAY}{_NAME}  ?{_DAY} {_TIME}{_ZONE} (?P<year>0000)",
]
_ANY_SPELLING = "(?i)^(?:" + re.sub(r"\?P<\w+>", "?:", "|".join(_SPELLINGS)) + ")$"
_TO_SHAPE = bytes.maketrans(b"123456789", b"0" * 9)
_MOST_SHAPES = 2000
LONGEST = 80

# What is known of each row.
EMPTY, EXACT, LOCAL, UNREAD, AMBIGUOUS, SERIAL = range(6)
Status = NDArray[np.int8]


def status_of(given: Mask, valid: Mask, known: int) -> Status:
    status: Status = given.astype(np.int8)
    status *= known if valid.all() else np.where(valid, np.int8(known), np.int8(UNREAD))
    return status


def read_spellings(
    text: pl.Series, rows: Ints, *, either_order: bool
) -> Iterator[tuple[Ints, Ints, Status]]:
    """Groups of those `rows` that have a known spelling, with their times and status.

    Without `either_order`, dates like 13/02/2027 are left out: they have failed a set format.
    """
    groups = _by_shape(text, rows)
    day_first = _day_first([parts for _, parts in groups])
    for group, parts in groups:
        if either_order or not parts.text("either"):
            yield group, *parts.read(day_first)


class _Parts:
    """Rows of one shape, with their bytes by position."""

    def __init__(self, match: re.Match[str], places: NDArray[np.uint8]) -> None:
        self.match = match
        self._places = places

    def text(self, name: str) -> str:
        return (self.match[name] if name in self.match.re.groupindex else None) or ""

    def number(self, name: str, digits: int = 4) -> NDArray[np.int32]:
        number = np.zeros(self._places.shape[1], np.int32)
        size = min(len(self.text(name)), digits)
        for place in self._places[self.match.start(name) :][:size] if size else ():
            number *= 10
            number += place
        number -= ord("0") * (10**size // 9)
        return number

    def read(self, day_first: bool | None) -> tuple[Ints, Status]:
        year, month, day = self.number("year"), self.number("month"), self.number("day")
        if len(self.text("year")) == 2:
            year += np.where(year < 69, 2000, 1900)
        if name := self.text("name"):
            month += _MONTH_NUMBERS.get(name, 0)
        unsure = None
        if self.text("either"):
            either, other = self.number("either"), self.number("other")
            swap = (either > 12) | ((other <= 12) & bool(day_first))
            month, day = np.where(swap, other, either), np.where(swap, either, other)
            unsure = (day <= 12) & (day != month) & (day_first is None)
        first_days, lengths = _months()
        months = (year * 12 + month - 1).clip(0, len(lengths) - 1)
        seconds, valid = self._seconds()
        valid &= (
            (year > 0) & (month > 0) & (month <= 12) & (day > 0) & (day <= lengths.take(months))
        )
        fraction = self.number("fraction", 6) * 10 ** max(0, 6 - len(self.text("fraction")))
        times = (first_days.take(months) + (day - 1)) * DAY + fraction + seconds * np.int64(SECOND)
        zoned = self.text("utc") or self.text("sign")
        status = status_of(np.ones(len(times), np.bool_), valid, EXACT if zoned else LOCAL)
        if unsure is not None:
            status[unsure & valid] = AMBIGUOUS
        return times, status

    def _seconds(self) -> tuple[NDArray[np.int32], Mask]:
        """Since the day's start in UTC."""
        hour, minute, second = self.number("hour"), self.number("minute"), self.number("second")
        valid = (hour < 24) & (minute < 60) & (second <= 60)
        if half := self.text("half"):
            valid &= hour <= 12
            hour = hour % 12 + (12 if half == "p" else 0)
        if sign := self.text("sign"):
            zone_hour, zone_minute = self.number("zone_hour"), self.number("zone_minute")
            valid &= (zone_hour < 24) & (zone_minute < 60)
            minute = minute - (zone_hour * 60 + zone_minute) * (1 if sign == "+" else -1)
        return (hour * 60 + minute) * 60 + second, valid


@cache
def _months() -> tuple[Ints, NDArray[np.int8]]:
    """The first day and the length of each month since the year 0."""
    months = np.arange("0000-01", "10000-02", dtype="datetime64[M]")
    days = months.astype("datetime64[D]").astype(np.int64)
    return days[:-1], np.diff(days).astype(np.int8)


@lru_cache(maxsize=_MOST_SHAPES)
def _match(shape: bytes) -> re.Match[str] | None:
    text = shape.decode("ascii", "replace").lower()
    return next(filter(None, (re.fullmatch(spelling, text) for spelling in _SPELLINGS)), None)


def _joined(text: pl.Series) -> bytes:
    return join_lines(text) + b"\n"


def _places(data: bytes, rows: int) -> NDArray[np.uint8]:
    return np.ascontiguousarray(np.frombuffer(data, np.uint8).reshape(rows, -1).T)


def read_one_shape(text: pl.Series) -> tuple[Ints, Status] | None:
    """The usual case, in which a program wrote every row alike."""
    first = text[0]
    if text.has_nulls() or len(first) > LONGEST:
        return None
    shape = first.encode().translate(_TO_SHAPE)
    match = _match(shape)
    if match is None or len(data := _joined(text)) != (len(shape) + 1) * len(text):
        return None
    places = _places(data, len(text))
    lowest = np.frombuffer(shape + b"\n", np.uint8)
    highest = lowest + (lowest == ord("0")) * np.uint8(9)
    if (places.min(axis=1) < lowest).any() or (places.max(axis=1) > highest).any():
        return None
    parts = _Parts(match, places)
    return parts.read(_day_first([parts]))


def _by_shape(text: pl.Series, rows: Ints) -> list[tuple[Ints, _Parts]]:
    """The rows that have a known spelling, in groups of one shape."""
    if not len(rows):
        return []
    text = text.gather(rows).str.replace_all(r"[\n\u{a0}\u{202f}]", " ")
    shapes = pl.Series([_joined(text).translate(_TO_SHAPE)[:-1].decode()]).str.split("\n")[0]
    groups = (
        pl.DataFrame({"shape": shapes.str.to_lowercase(), "at": np.arange(len(rows))})
        .group_by("shape")
        .agg("at")
        .filter(pl.col("shape").str.contains(_ANY_SPELLING))
        .sort(pl.col("at").list.len(), "shape", descending=True)
        .head(_MOST_SHAPES)
    )
    found = []
    for shape, members in zip(groups["shape"], groups["at"], strict=True):
        alike = text.gather(members)
        if (match := _match(shape.encode())) and (alike.str.len_bytes() == len(shape)).all():
            parts = _Parts(match, _places(_joined(alike), len(alike)))
            found.append((rows[members.to_numpy()], parts))
    return found


def _day_first(groups: list[_Parts]) -> bool | None:
    """What the dates that can be read only one way round agree on, if anything."""
    slashed = [parts for parts in groups if parts.text("either")]
    shown = set()
    for parts in slashed:
        either, other = parts.number("either"), parts.number("other")
        for is_day_first, day, month in ((True, either, other), (False, other, either)):
            if ((day > 12) & (day <= 31) & (month <= 12)).any():
                shown.add(is_day_first)
    return shown.pop() if len(shown) == 1 else None
