"""Rows as the join works on them: NumPy arrays by name, and a Polars series for each text.

A call into Polars costs as much as twenty into NumPy, and a batch takes hundreds of calls however
small it is. Null is NaN in a float, -1 in a class and 0 in `line`. A column that would be null
throughout may be left out.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[Any]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

NUMBERED_FROM = 1 << 17
"""Smaller runs are soon merged, so numbering their text would not pay."""

_NULLS: dict[str, np.generic] = {
    **dict.fromkeys(("prediction", "label"), np.int8(-1)),
    **dict.fromkeys(("score", "weight"), np.float64("nan")),
}
_ZERO = np.int64(0)


def _null(name: str) -> np.generic:
    return _NULLS.get(name.partition(":")[0], _ZERO)


@dataclass(frozen=True, slots=True)
class Rows:
    height: int
    numbers: Mapping[str, Array]
    texts: Mapping[str, pl.Series]

    @staticmethod
    def of(frame: pl.DataFrame) -> "Rows":
        """Columns without nulls are shared with the frame, not copied."""
        numbers, texts = {}, {}
        for column in frame.get_columns():
            name, nulls = column.name, column.null_count()
            if nulls == frame.height:
                continue
            if not column.dtype.is_numeric():
                texts[name] = column
            elif nulls and column.dtype.is_integer():
                numbers[name] = column.fill_null(_null(name).item()).to_numpy()
            else:
                numbers[name] = column.to_numpy()
        return Rows(frame.height, numbers, texts)

    def frame(self) -> pl.DataFrame:
        """The columns as they are here, without a copy."""
        numbers = [pl.Series(name, values) for name, values in self.numbers.items()]
        return pl.DataFrame([*numbers, *self.texts.values()])

    def __len__(self) -> int:
        return self.height

    def __getitem__(self, name: str) -> Array:
        values = self.numbers.get(name)
        return np.full(self.height, _null(name)) if values is None else values

    def text(self, name: str) -> pl.Series:
        if name not in self.texts:
            return pl.Series(name, [], pl.String).clear(self.height)
        text = self.texts[name]
        return text if text.dtype == pl.String else text.cast(pl.String)

    def having(self, **numbers: Array) -> "Rows":
        return Rows(self.height, {**self.numbers, **numbers}, self.texts)

    def without(self, *names: str) -> "Rows":
        numbers = {name: values for name, values in self.numbers.items() if name not in names}
        texts = {name: text for name, text in self.texts.items() if name not in names}
        return Rows(self.height, numbers, texts)

    def take(self, rows: Ints) -> "Rows":
        numbers = {name: values.take(rows) for name, values in self.numbers.items()}
        if not self.texts or not len(rows):
            return Rows(len(rows), numbers, {})
        index = pl.Series(rows.astype(np.uint32))
        return Rows(len(rows), numbers, {name: text[index] for name, text in self.texts.items()})

    def filter(self, keep: Bools) -> "Rows":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def sorted_by(self, name: str) -> "Rows":
        """Rows that are equal in this column stay in their order."""
        values = self[name]
        if (values[1:] >= values[:-1]).all():
            return self
        return self.take(values.argsort(kind="stable"))

    def compact(self) -> "Rows":
        """Number the text that repeats. Copy the rest, lest it keep other rows' buffers alive."""

        def own(text: pl.Series) -> pl.Series:
            if len(text) >= NUMBERED_FROM and len(values := text.drop_nulls().unique()) <= 1 << 16:
                return text.cast(pl.Enum(values + ""))
            return (text + "").rechunk()

        return Rows(self.height, self.numbers, {name: own(self.text(name)) for name in self.texts})


NO_ROWS = Rows(0, {}, {})


def stacked(parts: Iterable[Rows]) -> Rows:
    """One after the other, with all the columns that any of them has."""
    parts = [part for part in parts if part.height]
    if len(parts) <= 1:
        return parts[0] if parts else NO_ROWS
    numbers = dict.fromkeys(name for part in parts for name in part.numbers)
    texts = dict.fromkeys(name for part in parts for name in part.texts)
    return Rows(
        sum(part.height for part in parts),
        {name: np.concatenate([part[name] for part in parts]) for name in numbers},
        {name: pl.concat([part.text(name) for part in parts]) for name in texts},
    )
