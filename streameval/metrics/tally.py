"""The sums that are kept exactly: one row of numbers a series, which adds across steps."""

from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Self

import numpy as np

from streameval.config import Model
from streameval.histogram import Floats


@lru_cache
def _layout(classes: int, scored: int) -> dict[str, tuple[slice, tuple[int, ...]]]:
    # The order is part of the store's format and of the summary format.
    shapes: dict[str, tuple[int, ...]] = {
        "predictions": (),
        "covered": (),
        "rows": (classes, classes + 1),
        "weights": (classes, classes + 1),
        "squares": (classes, classes + 1),
        "scored_rows": (classes,),
        "scored_weights": (classes,),
        "scored_squares": (classes,),
        "log_loss": (),
        "class_log_loss": (scored,),
        "squared_error": (scored,),
    }
    layout, start = {}, 0
    for name, shape in shapes.items():
        layout[name] = slice(start, start + prod(shape)), shape
        start += prod(shape)
    return layout


@dataclass(frozen=True, eq=False)
class Tally:
    """Named views of `numbers`, each with the series as its first axis.

    | name | holds |
    |---|---|
    | `predictions`, `covered` | predictions made, and those of them that have a label by now |
    | `rows`, `weights`, `squares` | labelled events, their weights and squared weights, by truth and then by prediction; the last column is for events without a prediction |
    | `scored_rows`, `scored_weights`, `scored_squares` | the same by truth, of events with a score |
    | `log_loss`; `class_log_loss`, `squared_error` | weighted sums; the last two by scored class |
    """  # noqa: E501

    model: Model
    numbers: Floats

    @classmethod
    def zeros(cls, model: Model, series: int) -> Self:
        return cls(model, np.zeros((series, cls.width(model))))

    @staticmethod
    def width(model: Model) -> int:
        layout = _layout(len(model.class_names), len(model.scored_classes))
        return max(int(columns.stop) for columns, _ in layout.values())

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, name: str) -> Floats:
        columns, shape = _layout(len(self.model.class_names), len(self.model.scored_classes))[name]
        return self.numbers[:, columns].reshape((len(self), *shape), copy=False)

    def with_predictions_of(self, served: "Tally") -> "Tally":
        """This tally, but with what needs no labels taken from another."""
        mixed = Tally(self.model, self.numbers.copy())
        for name in ("predictions", "covered"):
            mixed[name][:] = served[name]
        return mixed
