"""Labels and predictions, as indexes into a model's classes."""

from collections import Counter
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streameval.config import Model
from streameval.events.rejects import quote_all
from streameval.events.values import NO_VALUE, as_text, blank, factorize, read_names

Classes = NDArray[np.int8]

EMPTY = -1
UNKNOWN = -2

_BINARY = (("0", "false", "no"), ("1", "true", "yes"))


class Vocabulary:
    """The spellings of each class. Letter case matters only where it tells two of them apart."""

    def __init__(self, spellings: tuple[tuple[str, ...], ...]) -> None:
        written = [(name, index) for index, names in enumerate(spellings) for name in names]
        tidy = read_names(pl.Series([name for name, _ in written]))
        self._exact: dict[str | None, int] = dict.fromkeys(NO_VALUE, EMPTY)
        self._exact |= {name: index for name, (_, index) in zip(tidy, written, strict=True)}
        self._exact[None] = EMPTY
        self._written = dict(written)
        folded = {(name.casefold(), index) for name, index in written}
        meanings = Counter(name for name, _ in folded)
        self._folded = {name: index for name, index in folded if meanings[name] == 1}
        self._by_number = np.array([self._index(str(n)) for n in range(128)], np.int8)

    def read(self, values: pl.Series) -> Classes:
        """Each value's class, or else EMPTY or UNKNOWN."""
        if values.null_count() == len(values):
            return np.full(len(values), EMPTY, np.int8)
        if values.dtype.is_integer() and values.dtype != pl.Int128 and not values.has_nulls():
            numbers = values.to_numpy()
            if numbers.min() >= 0 and numbers.max() < len(self._by_number):
                return self._by_number.take(numbers)
        distinct, codes = factorize(values)
        spelled = zip(as_text(distinct), read_names(distinct), strict=True)
        classes = [self._written.get(text, self._index(name)) for text, name in spelled]
        return np.array(classes, np.int8).take(codes)

    def _index(self, name: str | None) -> int:
        index = self._exact.get(name)
        return self._folded.get(str(name).casefold(), UNKNOWN) if index is None else index


def spellings(model: Model) -> tuple[tuple[str, ...], ...]:
    if model.classes:
        return tuple((name,) for name in model.classes)
    return (model.negative, model.positive) if model.positive else _BINARY


_vocabulary = lru_cache(maxsize=1024)(Vocabulary)


def vocabulary(model: Model) -> Vocabulary:
    return _vocabulary(spellings(model))


def read_classes(text: pl.Series, model: Model) -> pl.Series:
    """The Int8 index of each value's class, null where the model does not know it.

    >>> read_classes(pl.Series(["Yes", "0.0", "-1"]), Model()).to_list()
    [1, 0, None]
    """
    return class_column(vocabulary(model).read(text)).alias(text.name)


def class_column(classes: Classes) -> pl.Series:
    return blank(pl.Series(classes), classes < 0)


def expected(model: Model) -> str:
    """The end of a message about a value that is no class."""
    if model.classes:
        return f"is not one of the classes: {quote_all(model.classes)}"
    if model.positive:
        return (
            f"is in neither positive ({quote_all(model.positive)}) "
            f"nor negative ({quote_all(model.negative)})"
        )
    return (
        "is not 1/0, true/false or yes/no; "
        "set positive and negative (--positive, --negative), or classes"
    )
