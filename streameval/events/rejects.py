"""Collecting rejects, so that a bad row is told of once and its neighbours go on."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streameval.events.batch import MAX_LISTED_REJECTS, REJECTS, Reason

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

_MOST_QUOTED = 1000
_LONGEST_QUOTE = 60
_MOST_NAMES = 20
_NO_REJECTS = REJECTS.to_frame()


def quote(value: object) -> str:
    """A user's value, fit for a message: short, and with control characters escaped.

    >>> print(quote("a\\nb"), quote(1.5), quote(None))
    'a\\nb' 1.5 null
    """
    if isinstance(value, str):
        return repr(value[:_LONGEST_QUOTE]) + ("..." if len(value) > _LONGEST_QUOTE else "")
    text = "null" if value is None else str(value)
    return text[:_LONGEST_QUOTE] + ("..." if len(text) > _LONGEST_QUOTE else "")


def quote_all(names: Iterable[str]) -> str:
    """
    >>> print(quote_all(["a", "b"]), quote_all([]))
    'a', 'b' none
    """
    shown = [quote(name) for name in islice(names, _MOST_NAMES + 1)]
    return ", ".join(shown[:_MOST_NAMES] + ["..."] * (len(shown) > _MOST_NAMES)) or "none"


def _quotes(seen: pl.Series) -> tuple[list[str], Ints]:
    """A bounded number of quotes, and which is each value's. A name that repeats counts once."""
    if seen.dtype.is_temporal() or seen.dtype.is_nested():
        seen = seen.to_physical()  # a date may lie beyond the years that Python has
    shown, chosen = seen.head(_MOST_QUOTED), np.arange(len(seen)).clip(max=_MOST_QUOTED)
    if len(seen) > _MOST_QUOTED and (seen.dtype == pl.String or seen.dtype.is_integer()):
        shown = seen.unique(maintain_order=True).head(_MOST_QUOTED)
        chosen = seen.replace_strict(shown, chosen[: len(shown)], default=len(shown)).to_numpy()
    return [*map(quote, shown), "(not shown)"], chosen


class Rejects:
    """The rejects of one batch. A flood of them costs neither a message nor, in the end, a row."""

    def __init__(self) -> None:
        self._frames: list[pl.DataFrame] = []
        self._room = MAX_LISTED_REJECTS
        self.unlisted: Counter[str] = Counter()

    def add(self, lines: Ints, reason: Reason, message: str, seen: pl.Series | None = None) -> None:
        """Reject `lines`. With `seen`, each line's value takes the place of `{}` in the message."""
        if len(lines) > self._room:
            self.unlisted[reason.value] += len(lines) - self._room
            lines = lines[: self._room]
        if not len(lines):
            return
        self._room -= len(lines)
        if seen is None:
            messages = pl.Series([message]).new_from_index(0, len(lines))
        else:
            quotes, chosen = _quotes(seen.head(len(lines)))
            messages = pl.Series([message.replace("{}", text, 1) for text in quotes]).gather(chosen)
        reasons = pl.Series([reason.value]).new_from_index(0, len(lines))
        self._frames.append(pl.DataFrame({"line": lines, "reason": reasons, "message": messages}))

    def frame(self) -> pl.DataFrame:
        if len(self._frames) > 1:
            return pl.concat(self._frames).sort("line", maintain_order=True)
        return self._frames[0] if self._frames else _NO_REJECTS


class Sieve:
    """Rows going through checks. Each is rejected for the first one that it fails."""

    def __init__(self, lines: Ints, rejects: Rejects) -> None:
        self.lines = lines
        self.rejects = rejects
        self.good: Mask = np.ones(len(lines), np.bool_)

    def reject(
        self, bad: Mask, reason: Reason, message: str, seen: pl.Series | None = None
    ) -> None:
        if not bad.any():
            return
        rows = np.flatnonzero(bad & self.good)
        self.good[rows] = False
        seen = None if seen is None else seen.gather(rows)
        self.rejects.add(self.lines[rows], reason, message, seen)
