"""Held predictions as the rows of a `Delivery`."""

import numpy as np
import polars as pl

from streameval.join.sample import FRACTIONS, Ints

_OWN = ("id", "code", "key", "rank", "at", "state", "level")


def labelled(predictions: pl.DataFrame, labels: pl.DataFrame, chosen: Ints) -> pl.DataFrame:
    """Each prediction with its row of `labels` (-1 for none), weighted up for the sample.

    `served` and `covered` are those of a prediction that a cohort sees for the first time.
    """
    label = labels.select("label", "weight", "level")
    label = pl.concat([label, label.clear(1)])[chosen]
    levels = predictions["level"].to_numpy()
    scale = 1 / FRACTIONS[np.maximum(levels, label["level"].fill_null(0).to_numpy())]
    classes = label["label"].fill_null(predictions["label"])
    weights = label["weight"].fill_null(predictions["weight"]).fill_null(1.0)
    return predictions.drop(*_OWN, "label", "weight", strict=False).hstack(
        [
            classes,
            pl.Series("weight", weights.to_numpy() * scale),
            pl.Series("served", 1 / FRACTIONS[levels]),
            pl.Series("covered", scale * classes.is_not_null().to_numpy()),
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
