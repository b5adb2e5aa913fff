"""A model's series: the whole, and a segment for each value of each slice, within the limits."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streameval.config import Limits, Model
from streameval.events.batch import field_column

MISSING = "__missing__"
OTHER = "__other__"
Slice = tuple[str, ...]


class Series(NamedTuple):
    slice: Slice
    segment: str
    """For a slice on several fields, their values joined by commas, with `,` and `\\` escaped."""

    @property
    def slice_name(self) -> str:
        return ",".join(self.slice)

    def by_field(self) -> dict[str, str]:
        r"""The segment's value of each field.

        >>> Series(("city", "os"), r"Paris\, TX,ios").by_field()
        {'city': 'Paris, TX', 'os': 'ios'}
        """
        if len(self.slice) < 2 or self.segment == OTHER:
            return dict.fromkeys(self.slice, self.segment)
        values = re.findall(r"((?:\\.|[^\\,])*),", self.segment + ",", re.DOTALL)
        plain = (re.sub(r"\\([\\,])", r"\1", value) for value in values)
        return dict(zip(self.slice, plain, strict=True))


WHOLE = Series((), "")


@dataclass
class SeriesBudget:
    """The limits on series, which all models share."""

    limits: Limits
    used: Callable[[], int] = lambda: 0
    reclaim: Callable[[], None] = lambda: None
    """Asks every model to give up its empty series."""


class Segments:
    def __init__(self, model: Model, budget: SeriesBudget, saved: str | None = None) -> None:
        self.model, self.budget = model, budget
        self.names: tuple[Series | None, ...] = (WHOLE,)
        """By series number. None marks a number that is free."""
        self.folded: Counter[str] = Counter()
        """By slice, how many predictions went to `__other__`."""
        self._lookups: dict[Slice, tuple[pl.Enum, NDArray[np.int32]]] = {}
        if saved:
            names, folded = json.loads(saved)
            self.names = tuple(name and Series(tuple(name[0]), name[1]) for name in names)
            self.folded.update(folded)

    def __len__(self) -> int:
        return len(self.names)

    def saved(self) -> str:
        return json.dumps([self.names, self.folded])

    @property
    def cost(self) -> int:
        """The series counted against the limit, with an `__other__` held ready for each slice."""
        named = sum(1 for name in self.names if name and name.segment != OTHER)
        return (named + len(self.model.slices)) * len(self.model.scored_classes)

    def of_slice(self, fields: Slice) -> NDArray[np.int64]:
        """The numbers of a slice's series; of the whole model for no fields."""
        return np.array(
            [n for n, name in enumerate(self.names) if name and name.slice == fields], np.int64
        )

    def free(self, numbers: Iterable[int]) -> None:
        freed = set(numbers)
        self.names = tuple(None if n in freed else name for n, name in enumerate(self.names))
        self._lookups.clear()

    def assign(self, frame: pl.DataFrame, served: NDArray[np.bool_] | bool) -> NDArray[np.int32]:
        """The series of each row in each slice. New segments are taken in the order of arrival."""
        values = {fields: segment_names(frame, fields) for fields in self.model.slices}
        return self.assign_names(values, frame.height, served)

    def assign_names(
        self,
        values: dict[Slice, pl.Series],
        count: int,
        served: NDArray[np.bool_] | NDArray[np.float64] | bool,
    ) -> NDArray[np.int32]:
        numbers = self._look_up(values, count)
        if numbers.all():
            return numbers
        if any(len(new) > self._room(fields) for fields, new in self._unknown(values, numbers)):
            self.budget.reclaim()
            numbers = self._look_up(values, count)
        for fields, new in self._unknown(values, numbers):
            admitted = new.head(self._room(fields)).to_list()
            if len(admitted) < len(new) and Series(fields, OTHER) not in (
                *self.names,
                *(Series(fields, a) for a in admitted),
            ):
                admitted.append(OTHER)
            self._admit([Series(fields, segment) for segment in admitted])
        numbers = self._look_up(values, count)
        for fields, level in zip(values, numbers, strict=True):
            if not level.all():
                self.folded[",".join(fields)] += int(((level == 0) * served).sum())
                level[level == 0] = self.names.index(Series(fields, OTHER))
        return numbers

    def _look_up(self, values: dict[Slice, pl.Series], count: int) -> NDArray[np.int32]:
        """Series numbers, with 0 for a segment that has none."""
        numbers = np.empty((len(values), count), np.int32)
        for level, (fields, column) in zip(numbers, values.items(), strict=True):
            if fields not in self._lookups:
                known = {
                    name.segment: n
                    for n, name in enumerate(self.names)
                    if name and name.slice == fields
                }
                self._lookups[fields] = (
                    pl.Enum(list(known)),
                    np.array([*known.values(), 0], np.int32),
                )
            segments, series = self._lookups[fields]
            codes = column.cast(segments, strict=False).to_physical()
            if codes.has_nulls():
                codes = codes.cast(pl.Int32).fill_null(len(series) - 1)
            series.take(codes.to_numpy(), out=level, mode="clip")
        return numbers

    def _unknown(
        self, values: dict[Slice, pl.Series], numbers: NDArray[np.int32]
    ) -> Iterable[tuple[Slice, pl.Series]]:
        for (fields, column), level in zip(values.items(), numbers, strict=True):
            # One more than could be admitted is all that need be known.
            most = self.budget.limits.max_segments + 1
            yield fields, column.filter(level == 0).unique(maintain_order=True).head(most)

    def _room(self, fields: Slice) -> int:
        limits = self.budget.limits
        named = sum(1 for n in self.names if n and n.slice == fields and n.segment != OTHER)
        affordable = (limits.max_series - self.budget.used()) // len(self.model.scored_classes)
        return max(min(limits.max_segments - named, affordable), 0)

    def _admit(self, new: list[Series]) -> None:
        if new:
            waiting = iter(new)
            self.names = (*(name or next(waiting, None) for name in self.names), *waiting)
            self._lookups.pop(new[0].slice, None)


def segment_names(frame: pl.DataFrame, fields: Slice) -> pl.Series:
    columns = []
    for name in map(field_column, fields):
        column = frame[name] if name in frame else pl.repeat(MISSING, frame.height, eager=True)
        columns.append(column.fill_null(MISSING) if column.has_nulls() else column)
    if len(columns) == 1:
        return columns[0]
    escaped = (column.str.replace_many(["\\", ","], ["\\\\", "\\,"]) for column in columns)
    return pl.select(pl.concat_str(escaped, separator=",")).to_series()
