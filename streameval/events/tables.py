"""Arrow streams and Parquet files that arrive as bytes."""

import io

import polars as pl

from streameval.config import Limits
from streameval.events.batch import Reason
from streameval.events.rejects import quote

POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


class TableError(Exception):
    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def read_arrow(data: bytes, limits: Limits) -> pl.DataFrame:
    try:
        return pl.read_ipc_stream(io.BytesIO(data))
    except POLARS_FAILURES as error:
        raise TableError(Reason.MALFORMED, f"not an Arrow stream: {quote(error)}") from error


def read_parquet(data: bytes, limits: Limits) -> pl.DataFrame:
    try:
        return pl.read_parquet(io.BytesIO(data))
    except POLARS_FAILURES as error:
        raise TableError(Reason.MALFORMED, f"not a Parquet file: {quote(error)}") from error
