"""Events as NumPy columns, with their series found."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streameval.config import Model
from streameval.events.batch import score_columns
from streameval.histogram import Floats, Ints

Classes = NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class Rows:
    """The last axis of every array is the event. The number of classes stands for no class."""

    time: Ints
    segments: NDArray[np.int32]
    """For each slice, the series that the event is in besides the whole model's."""
    score: Floats
    """By scored class; NaN where there is none."""
    prediction: Classes
    label: Classes
    weight: Floats | None
    """None where all are 1."""
    served: Floats | None
    """What each adds to `predictions`; None where all add 1."""
    covered: Floats | None
    """What each adds to the predictions that have a label; None where the labelled add 1."""

    def __len__(self) -> int:
        return len(self.time)

    def take(self, events: Ints) -> "Rows":
        columns = {name: column for name, column in vars(self).items() if column is not None}
        return replace(self, **{name: c.take(events, axis=-1) for name, c in columns.items()})


def read_rows(frame: pl.DataFrame, model: Model, segments: NDArray[np.int32]) -> Rows:
    def optional(name: str) -> Floats | None:
        if name not in frame or frame[name].null_count() == frame.height:
            return None
        return frame[name].fill_null(1.0).to_numpy()

    def classes(name: str) -> Classes:
        column = frame[name]
        return (
            column.fill_null(len(model.class_names)) if column.has_nulls() else column
        ).to_numpy()

    score = np.stack([frame[name].to_numpy() for name in score_columns(model)])
    if model.classes and model.score_type == "logit":
        score = np.exp(score - score.max(0))
        score /= score.sum(0)
    weight, served, covered = map(optional, ("weight", "served", "covered"))
    if weight is not None and (weight == 1).all():
        weight = None
    time, prediction, label = frame["time"].to_numpy(), classes("prediction"), classes("label")
    return Rows(time, segments, score, prediction, label, weight, served, covered)


def concatenate(pieces: Sequence[Rows], model: Model) -> Rows:
    if len(pieces) == 1:
        return pieces[0]

    def joined(name: str) -> Any:
        columns = [getattr(piece, name) for piece in pieces]
        if all(column is None for column in columns):
            return None
        for index, piece in enumerate(pieces):
            if columns[index] is None:
                ones = (piece.label < len(model.class_names)) | (name != "covered")
                columns[index] = ones.astype(np.float64)
        return np.concatenate(columns, axis=-1)

    return Rows(*(joined(field.name) for field in fields(Rows)))
