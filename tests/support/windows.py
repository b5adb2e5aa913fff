"""A model's windows fed directly, below the decoder and the engine."""

import numpy as np
import polars as pl

from streameval.config import load_config
from streameval.events.batch import score_columns
from streameval.windows import ModelWindows, SeriesBudget


def open_windows(now=0, *, replay=True, **settings):
    config = load_config({"defaults": settings})
    return ModelWindows(config.model(None), SeriesBudget(config.limits), now, replay=replay)


def rows_of(model, score, label, *, weight=None, time=0, prediction=None, **fields):
    """Decoded events. A label of -1 and a score of NaN are absent."""
    score = np.asarray(score, np.float64).reshape(len(label), -1)
    if prediction is None:
        prediction = score.argmax(1) if model.classes else score[:, 0] >= (model.cut_off or 0)
    columns = {
        "time": np.broadcast_to(np.int64(time), len(label)).copy(),
        **dict(zip(score_columns(model), score.T, strict=True)),
        "prediction": np.asarray(prediction, np.int8),
        "label": np.asarray(label, np.int8),
        **{f"field:{name}": list(values) for name, values in fields.items()},
    }
    if weight is not None:
        columns["weight"] = np.asarray(weight, np.float64)
    return pl.DataFrame(columns, nan_to_null=True).with_columns(
        pl.col("label", "prediction").replace(-1, None)
    )
