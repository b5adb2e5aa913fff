"""Held predictions as the rows of a `Delivery`."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streameval.events.classes import class_column
from streameval.join.sample import FRACTIONS, Ints

Floats = NDArray[np.float64]

_NOT_KEPT = ("label", "weight", "id", "code", "key", "rank", "at", "state", "level")


def labelled(predictions: pl.DataFrame, labels: pl.DataFrame, chosen: Ints) -> pl.DataFrame:
    """Each prediction with its row of `labels` (-1 for none), weighted up for the sample.

    `served` and `covered` are those of a prediction that a cohort sees for the first time.
    """

    def of_label(name: str, own: Floats) -> Floats:
        """The label's value where it has one. Nulls are NaN here."""
        values = np.append(labels[name].to_numpy(), np.nan)[chosen]
        return np.where(np.isnan(values), own, values)

    levels = predictions["level"].to_numpy()
    scale = 1 / FRACTIONS[np.maximum(levels, np.append(labels["level"].to_numpy(), 0)[chosen])]
    classes = np.nan_to_num(of_label("label", predictions["label"].to_numpy()), nan=-1)
    weights = np.nan_to_num(of_label("weight", predictions["weight"].to_numpy()), nan=1)
    kept = [column for column in predictions if column.name not in _NOT_KEPT]
    return pl.DataFrame(
        [
            *kept,
            class_column(classes.astype(np.int8)).alias("label"),
            pl.Series("weight", weights * scale),
            pl.Series("served", 1 / FRACTIONS[levels]),
            pl.Series("covered", scale * (classes >= 0)),
        ]
    )


def with_pairs(events: pl.DataFrame | None, pairs: pl.DataFrame, joined_at: Ints) -> pl.DataFrame:
    """A batch's events and the pairs that it completed, for the plain windows.

    A pair is two rows: one judged when it was joined, one that covers its prediction when made.
    """
    zero = pl.lit(0.0)
    parts = [
        pairs.with_columns(time=joined_at, served=zero, covered=zero),
        pairs.with_columns(label=pl.lit(None, pl.Int8), served=zero),
    ]
    if events is not None:
        covered = pl.col("label").is_not_null().cast(pl.Float64)
        events = events.drop("id", strict=False)
        parts.insert(0, events.with_columns(served=pl.lit(1.0), covered=covered))
    return pl.concat(parts, how="diagonal", rechunk=True)
