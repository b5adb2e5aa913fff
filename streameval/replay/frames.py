"""`evaluate`: a replay of a table in memory."""

import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from streameval.errors import UserError
from streameval.events import Decoder
from streameval.events.batch import Batch
from streameval.outputs.json_report import report_json
from streameval.replay.intake import SOURCE, Input
from streameval.replay.run import replay
from streameval.startup import ConfigSource, load_setup

ROWS_A_BATCH = 1 << 19


def evaluate(frame: object, config: ConfigSource = None) -> dict[str, Any]:
    """The report that `streameval replay --format json` would give for these events.

    `frame` is a pandas or Polars data frame, or an Arrow table. `config` is a path or a mapping.
    Bad rows are left out, counted under "rejected" and described in a warning, with the first row
    as line 1. Raises `UserError` for a bad config, or when no row is accepted.

    >>> report = evaluate(pl.DataFrame({"score": [0.9, 0.4, 0.2], "label": [1, 1, 0]}))
    >>> report["results"][0]["metrics"]["recall"]
    0.5
    """
    setup, table = load_setup(config), _as_polars(frame)
    decoder = Decoder(setup.config, SOURCE)

    def batches() -> Iterator[Batch]:
        for first in range(0, table.height, ROWS_A_BATCH):
            yield decoder.decode_frame(table.slice(first, ROWS_A_BATCH), first_line=first + 1)

    outcome = replay([Input("", batches)], setup, time.time_ns() // 1000)
    if outcome.notes:
        warnings.warn("\n".join(outcome.notes), stacklevel=2)
    return report_json(outcome.report)


def _as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if (pandas := sys.modules.get("pandas")) and isinstance(frame, pandas.DataFrame):
        return _from_pandas(frame)
    if hasattr(frame, "__arrow_c_stream__"):
        return pl.DataFrame(frame)
    raise UserError(f"expected a pandas, Polars or Arrow table, not {type(frame).__name__}")


def _from_pandas(frame: Any) -> pl.DataFrame:
    """NaN is how pandas spells a missing value. It can mix types in a column, as text can."""
    if any(frame.index.names):
        frame = frame.reset_index(level=[n for n in frame.index.names if n and n not in frame])
    columns: dict[str, pl.Series] = {}
    for name, column in frame.items():
        columns.setdefault(str(name), _from_column(column))
    return pl.DataFrame(columns)


def _from_column(column: Any) -> pl.Series:
    if column.dtype.kind in "mM" and "[s" in str(column.dtype):  # Polars has no unit of seconds.
        column = column.dt.as_unit("ms")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if column.dtype != object and "pyarrow" in sys.modules:
        return pl.Series(column)
    cells = column.astype(object).where(column.notna(), None).tolist()
    plain = [cell.tolist() if isinstance(cell, np.ndarray | np.generic) else cell for cell in cells]
    return pl.Series(plain, strict=False)
