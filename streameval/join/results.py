"""What the join hands out: rows for the windows, and figures about itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import polars as pl

from streameval.times import DAY, HOUR, MINUTE, SECOND

DELAY_BUCKETS = (
    *(SECOND, 10 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR),
    *(days * DAY for days in (1, 3, 7, 14, 30, 60, 90, 180)),
)
"""The upper bounds, inclusive, of the label delay's histogram."""


@dataclass(frozen=True)
class Delivery:
    """Rows for those windows of a model that judge predictions at the age `delay`; 0 is at once.

    `rows` has the prediction columns of `streameval.events.batch`, with `time` filled in, though
    `line` and `id` may be absent. A row with a label is judged at its `time`, with its `weight`.
    Two more Float64 columns are optional, and never null:

    | column | what the row adds to | when absent |
    |---|---|---|
    | `served` | `predictions`, and whatever else is counted without labels | 1 |
    | `covered` | the numerator of `label_coverage` | 1 if it has a label, else 0 |
    """

    model: str
    delay: int
    rows: pl.DataFrame


class LabelResult(StrEnum):
    """What became of a label that came alone. Each gets exactly one result, once it is known."""

    MATCHED = "matched"
    """It found a prediction."""
    UNMATCHED = "unmatched"
    """It waited for `join.wait`, and no prediction came that could use it."""
    DUPLICATE = "duplicate"
    """It repeats the label before it with its id and model."""
    CORRECTION = "correction"
    """It differs from the label before it with its id and model."""
    SAMPLED_OUT = "sampled_out"
    """It, or maybe its prediction, was outside the sample kept at `limits.max_pending`."""


@dataclass(frozen=True)
class ModelStats:
    """One model's side of the join. Counts are of rows seen, never scaled up by the sample."""

    waiting: int
    """Gauge: predictions that have no label yet, and are younger than `join.wait`."""
    sample_fraction: float
    """Gauge: the share of new predictions that is kept to wait; 1 below `limits.max_pending`."""
    repeated: int
    """Counter: predictions left out as repeats of one that is held."""
    defaulted: int
    """Counter: how often `default_label` was given; each cohort age counts for itself."""
    missed: int
    """Counter: how often a label that was dated in time came after the default had been given."""
    delay_counts: tuple[int, ...]
    """Counter: pairs by how long after its prediction the first label is dated.

    One count for each of `DELAY_BUCKETS`, then one for longer delays; they are not cumulative.
    A label dated before its prediction has a delay of 0.
    """
    delay_seconds: float
    """Counter: the sum of those delays."""

    @property
    def pairs(self) -> int:
        """Counter: predictions that were joined to a label; the histogram's count."""
        return sum(self.delay_counts)


@dataclass(frozen=True)
class JoinStats:
    """Counters outlast restarts and reloads, and never fall.

    Labels are not told by model, since one that names no model joins them all. The labels received
    are `sum(labels.values()) + waiting_labels`.
    """

    models: Mapping[str, ModelStats]
    """The models that have a cohort or have had a prediction wait."""
    labels: Mapping[LabelResult, int]
    """Counter: labels by result, with every result present."""
    waiting_labels: int
    """Gauge: labels that have found no prediction yet."""
    held: int
    """Gauge: all predictions and labels in memory, which `limits.max_pending` bounds."""
    sample_fraction: float
    """Gauge: the share of ids whose new labels are kept; 1 below `limits.max_pending`."""
