"""Arrow streams and Parquet files that arrive as bytes."""

import struct
import subprocess
import sys
from typing import IO

import polars as pl

from streameval.config import Limits
from streameval.events import parquet_to_arrow
from streameval.events.arrow_layout import measure
from streameval.events.batch import Reason
from streameval.events.json_syntax import too_deep_message
from streameval.events.rejects import quote
from streameval.events.values import POLARS_FAILURES

_PARQUET_SECONDS = 30
_ROW_BYTES = 8
"""The least that a row counts for, since a column of nulls or booleans takes next to no room."""
_SHARING = 4
"""How far past the limit text may reach by rows that point to the same bytes."""


class TableError(Exception):
    """Why a whole table is refused."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def read_arrow(data: bytes, limits: Limits) -> pl.DataFrame:
    try:
        extent = measure(data)
        if extent.depth > limits.max_nesting:
            raise TableError(Reason.TOO_DEEP, too_deep_message("the table", limits.max_nesting))
        _check_size(max(extent.size, extent.values, extent.rows * _ROW_BYTES), limits)
        frame = pl.read_ipc_stream(data)
        if extent.shares:
            _check_size(sum(map(_text_bytes, frame)) // _SHARING, limits)
    except (struct.error, *POLARS_FAILURES) as error:
        message = f"this is not one whole Arrow IPC stream: {quote(str(error))}"
        raise TableError(Reason.MALFORMED, message) from error
    return frame


def read_parquet(data: bytes, limits: Limits) -> pl.DataFrame:
    """A page may unpack to any size, whatever the footer says, so another process opens it."""
    command = [sys.executable, "-P", parquet_to_arrow.__file__, str(int(limits.max_request_bytes))]
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=_PARQUET_SECONDS)
    except (subprocess.TimeoutExpired, OSError) as error:
        message = f"the Parquet file could not be opened ({type(error).__name__}); send Arrow"
        raise TableError(Reason.TOO_LARGE, message) from error
    if done.returncode == parquet_to_arrow.TOO_LARGE or done.returncode < 0:  # or out of memory
        raise _too_large(limits)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise TableError(Reason.MALFORMED, f"this is not a whole Parquet file: {quote(cause)}")
    return read_arrow(done.stdout, limits)


def crashes_polars(parquet: IO[bytes]) -> bool:
    """Whether reading this file would end the process, as some damaged pages do."""
    trial = (
        "import sys, polars\nfor _ in polars.scan_parquet(sys.stdin.buffer).collect_batches(): 0"
    )
    done = subprocess.run([sys.executable, "-Pc", trial], stdin=parquet, capture_output=True)
    parquet.seek(0)
    return done.returncode < 0


def _check_size(size: int, limits: Limits) -> None:
    if size > limits.max_request_bytes:
        raise _too_large(limits)


def _too_large(limits: Limits) -> TableError:
    limit = int(limits.max_request_bytes)
    message = f"unpacked, the table is larger than limits.max_request_bytes, {limit:,}"
    return TableError(Reason.TOO_LARGE, message)


def _text_bytes(column: pl.Series) -> int:
    dtype = column.dtype
    if dtype == pl.Struct:
        return sum(map(_text_bytes, column.struct.unnest()))
    if isinstance(dtype, pl.List | pl.Array):
        return _text_bytes(column.explode())
    if dtype == pl.String:
        sizes = column.str.len_bytes()
    elif dtype == pl.Binary:
        sizes = column.bin.size()
    elif isinstance(dtype, pl.Categorical | pl.Enum):
        sizes = column.cat.len_bytes()
    else:
        return 0
    return int(sizes.cast(pl.Int64).sum())
