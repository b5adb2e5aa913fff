"""A batch: decoded events as columns, with what was rejected on the way.

A model's predictions have these columns. One marked optional may be left out when it would be null
throughout.

| column | type | |
|---|---|---|
| `line` | Int64 | where the record was in its input, from 1 |
| `time` | Int64 | microseconds since the epoch; null means arrival time |
| `score:N` | Float64 | one for each of `Model.scored_classes`; finite, or null in all of them |
| `prediction` | Int8 | index into `Model.class_names`, with the threshold applied; or null |
| `label` | Int8 | likewise |
| `weight` | Float64 | optional; null means 1 |
| `id` | String | optional; null on an event that carries its label, since that never waits |
| `field:NAME` | String | optional; one for each field in `slices` or `join.default_unless` |
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import polars as pl

from streameval.config import Model


class Reason(StrEnum):
    """Why an event was rejected. Nothing is dropped without one of these."""

    MALFORMED = "malformed"
    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"
    MISSING_FIELD = "missing_field"
    BAD_SCORE = "bad_score"
    BAD_PREDICTION = "bad_prediction"
    BAD_LABEL = "bad_label"
    BAD_TIMESTAMP = "bad_timestamp"
    BAD_WEIGHT = "bad_weight"
    BAD_NAME = "bad_name"
    TOO_OLD = "too_old"
    FUTURE = "future"
    TOO_MANY_MODELS = "too_many_models"


REJECTS = pl.Schema({"line": pl.Int64, "reason": pl.String, "message": pl.String})
MAX_LISTED_REJECTS = 1_000_000

LABELS = pl.Schema(
    {
        "line": pl.Int64,
        "time": pl.Int64,
        "model": pl.String,
        "id": pl.String,
        "label": pl.String,
        "weight": pl.Float64,
    }
)
"""Labels that came alone. They stay text, since each model they join reads them its own way."""


@dataclass(frozen=True)
class Batch:
    source: str
    predictions: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """By model, each in the order of its lines."""
    labels: pl.DataFrame = field(default_factory=LABELS.to_frame)
    rejects: pl.DataFrame = field(default_factory=REJECTS.to_frame)
    filtered: int = 0
    """How many records the source's `where` left out."""
    unlisted: Mapping[str, int] = field(default_factory=dict)
    """By reason, the rejects past `MAX_LISTED_REJECTS`, which have no row in `rejects`."""
    fields_seen: tuple[str, ...] = ()
    """For hints: a table's columns, or the paths in the first JSON record."""

    @property
    def rejected(self) -> dict[str, int]:
        """How many events were rejected for each reason, listed or not."""
        counts = Counter(self.unlisted)
        if self.rejects.height:
            counts.update(dict(self.rejects["reason"].value_counts().iter_rows()))
        return dict(counts)

    @property
    def size(self) -> int:
        """The number of events, rejects aside."""
        return self.labels.height + sum(frame.height for frame in self.predictions.values())


def score_columns(model: Model) -> list[str]:
    return [f"score:{index}" for index in model.scored_classes]


def field_column(name: str) -> str:
    return f"field:{name}"
