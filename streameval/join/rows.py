"""Held predictions as the rows of a `Delivery`."""

import numpy as np
import polars as pl

from streameval.config import Model
from streameval.events.batch import score_columns
from streameval.events.classes import class_column
from streameval.join.columns import Array, Ints, Rows, stacked
from streameval.join.sample import FRACTIONS

_NOT_KEPT = ("hash", "check", "code", "rank", "at", "state", "level")


def labelled(predictions: Rows, labels: Rows, chosen: Ints) -> Rows:
    """Each prediction with its row of `labels` (-1 for none), weighted up for the sample.

    `served` and `covered` are those of a prediction that a cohort sees for the first time.
    """

    def of_label(name: str, otherwise: Array) -> Array:
        return np.where(chosen >= 0, labels[name][chosen], otherwise) if labels else otherwise

    levels = predictions["level"]
    scale = 1 / FRACTIONS[np.maximum(levels, of_label("level", levels))]
    classes = of_label("label", predictions["label"])
    own = np.where(np.isnan(predictions["weight"]), 1, predictions["weight"])
    weights = of_label("weight", own)
    return predictions.without(*_NOT_KEPT).having(
        label=classes,
        weight=np.where(np.isnan(weights), own, weights) * scale,
        served=1 / FRACTIONS[levels],
        covered=scale * (classes >= 0),
    )


def with_pairs(events: Rows, pairs: Rows, joined_at: Ints) -> Rows:
    """A batch's events and the pairs that it completed, for the plain windows.

    A pair is two rows: one judged when it was joined, one that covers its prediction when made.
    """
    zero, covered = np.zeros(len(pairs)), (events["label"] >= 0).astype(np.float64)
    return stacked(
        [
            events.without("id").having(served=np.ones(len(events)), covered=covered),
            pairs.having(time=joined_at, served=zero, covered=zero),
            pairs.without("label").having(served=zero),
        ]
    )


def as_frame(rows: Rows, model: Model) -> pl.DataFrame:
    """With the columns that events/batch.py requires, and real nulls."""
    return pl.DataFrame(
        [
            *(pl.Series(name, rows[name]) for name in ("line", "time", "served", "covered")),
            *(
                pl.Series(name, rows[name], nan_to_null=True)
                for name in (*score_columns(model), "weight")
            ),
            *(class_column(rows[name]).alias(name) for name in ("prediction", "label")),
            *map(rows.text, rows.texts),
        ]
    )
