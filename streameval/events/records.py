"""Records as columns: what every format is read into, before any value is judged."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from streameval.events.batch import Reason
from streameval.events.paths import Path, Wanted, spell
from streameval.events.rejects import Ints, Mask, Rejects, Sieve, quote_all
from streameval.events.values import blank
from streameval.events.walk import Found, Walker


@dataclass(frozen=True)
class Records:
    lines: Ints
    found: Mapping[Path, Found]
    """The wanted paths that lead to any value."""
    seen: tuple[str, ...]
    """The names in the input, for messages."""
    columns: Collection[str] | None = None
    """For a table, the wanted keys that it has a column for. JSON records may each differ."""
    decimal_comma: bool = False

    @classmethod
    def find(
        cls,
        columns: dict[str, pl.Series],
        lines: Ints,
        wanted: Wanted,
        rejects: Rejects,
        max_nesting: int,
    ) -> Self:
        sieve = Sieve(lines, rejects)
        found = Walker(sieve, max_nesting).in_columns(columns, wanted)
        return cls(lines, found, ()).filter(sieve.good)

    def __len__(self) -> int:
        return len(self.lines)

    def values(self, path: Path) -> pl.Series | None:
        return self.found[path].values if path in self.found else None

    def filter(self, keep: Mask) -> Self:
        if keep.all():
            return self
        mask, renumbered = pl.Series(keep), keep.cumsum() - 1
        found = {}
        for path, old in self.found.items():
            if old.records is None:
                found[path] = Found(old.values.filter(mask))
            else:
                kept = keep[old.records]
                found[path] = Found(old.values.filter(kept), renumbered[old.records[kept]])
        return replace(self, lines=self.lines[keep], found=found)

    def spread(
        self, paths: Collection[Path], rejects: Rejects
    ) -> tuple[Self, pl.Series | None, Ints | None]:
        """Make a record of each row that `[*]` finds in `paths`.

        Also gives each row's number, and the record that it is from. A record without rows stays
        one record, with no number.
        """
        found = {path: self.found[path] for path in paths if path in self.found}
        counts = {
            path: np.bincount(some.records, minlength=len(self))
            for path, some in found.items()
            if some.records is not None
        }
        if not counts:
            return self, None, None
        rows = np.maximum.reduce(list(counts.values()))
        uneven = np.logical_or.reduce([(count > 0) & (count < rows) for count in counts.values()])
        message = f"these have different numbers of rows: {quote_all(map(spell, counts))}"
        rejects.add(self.lines[uneven], Reason.MALFORMED, message)
        repeats = np.maximum(rows, 1) * ~uneven
        record = np.arange(len(self)).repeat(repeats)
        row = np.arange(len(record)) - (repeats.cumsum() - repeats)[record]
        for path, some in found.items():
            index = pl.Series(record)
            if (count := counts.get(path)) is not None:
                index = blank(pl.Series((count.cumsum() - count)[record] + row), count[record] == 0)
            found[path] = Found(some.values.gather(index))
        numbers = blank(pl.Series(row), rows[record] == 0)
        return replace(self, lines=self.lines[record], found=found), numbers, record
