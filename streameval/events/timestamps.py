"""Timestamps, as microseconds since the epoch."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from streameval.events.batch import Reason
from streameval.events.rejects import Ints, Sieve
from streameval.events.values import NO_VALUE, as_text, blank, holds, present, read_numbers
from streameval.events.written_times import (
    AMBIGUOUS,
    EMPTY,
    EXACT,
    LOCAL,
    LONGEST,
    SERIAL,
    UNREAD,
    Status,
    read_one_shape,
    read_spellings,
    status_of,
)
from streameval.times import DAY, SECOND

_SERIAL_DAYS = (40_179, 51_136)  # 2010 to 2040, as spreadsheets count days
_FIRST, _LAST = -62_135_596_800 * SECOND, 253_402_300_800 * SECOND  # the years 1 and 10000


@dataclass(frozen=True)
class Clock:
    """How a source writes its times."""

    timezone: str = "UTC"
    format: str | None = None


def read_times(values: pl.Series, clock: Clock, sieve: Sieve) -> pl.Series:
    """Int64 microseconds, null where the cell is empty. Rows that cannot be read are rejected."""
    dtype = values.dtype
    if isinstance(dtype, pl.Datetime | pl.Date):
        times, status = _from_typed(values)
    elif dtype.is_numeric() and clock.format is None:
        times, status = _from_numbers(values)
    else:
        times, status = _from_text(as_text(values), clock.format)
    if clock.timezone != "UTC" and (local := status == LOCAL).any():
        moments = pl.Series(times * local).cast(pl.Datetime("us"))
        moments = moments.dt.replace_time_zone(
            clock.timezone, ambiguous="earliest", non_existent="null"
        )
        message = f"timestamp {{}} was skipped by a clock change in {clock.timezone}; set timezone"
        sieve.reject(local & ~present(moments), Reason.BAD_TIMESTAMP, message, values)
        times = np.where(local, moments.to_physical().fill_null(0).to_numpy(), times)
    if status.max() >= UNREAD:
        _reject(values, status, clock, sieve)
    return blank(pl.Series(times), status == EMPTY)


def _reject(values: pl.Series, status: Status, clock: Clock, sieve: Sieve) -> None:
    message = (
        "timestamp {} could have the day or the month first; set timestamp_format, "
        "starting with '%d/%m/%Y' or '%m/%d/%Y'"
    )
    sieve.reject(status == AMBIGUOUS, Reason.BAD_TIMESTAMP, message, values)
    message = (
        "timestamp {} looks like a spreadsheet's day number; save the column as dates, "
        "or for seconds set timestamp_format: '%s'"
    )
    sieve.reject(status == SERIAL, Reason.BAD_TIMESTAMP, message, values)
    message = "timestamp {} is not a date, a time like 2027-01-04T10:00:00Z or epoch time; " + (
        f"nor does it fit timestamp_format, {clock.format!r}"
        if clock.format
        else "set timestamp_format, or fields.timestamp (--timestamp)"
    )
    sieve.reject(status == UNREAD, Reason.BAD_TIMESTAMP, message, values)


def _from_typed(values: pl.Series) -> tuple[Ints, Status]:
    raw = values.to_physical().cast(pl.Int64)
    ticks = (raw.fill_null(0) if raw.has_nulls() else raw).to_numpy()
    unit = getattr(values.dtype, "time_unit", "day")
    if unit == "ns":
        ticks = ticks // 1000
    scale = {"day": DAY, "ms": 1000}.get(unit, 1)
    valid = (ticks >= _FIRST // scale) & (ticks < _LAST // scale)
    known = EXACT if getattr(values.dtype, "time_zone", None) else LOCAL
    times = ticks if scale == 1 and valid.all() else ticks * valid * scale
    return times, status_of(present(values), valid, known)


def _from_numbers(values: pl.Series) -> tuple[Ints, Status]:
    """Epoch time, in the unit that puts it before the year 5138; or a date written as a number."""
    numbers, given = read_numbers(values)
    given &= ~np.isnan(numbers) if values.dtype.is_float() else True
    valid = (numbers >= 0) & (numbers < 9e18)
    if not valid.all():
        numbers = np.where(valid, numbers, 0)
    scale = np.where(numbers < 1e11, SECOND, np.where(numbers < 1e14, 1000, 1))
    times = np.rint(numbers * scale).astype(np.int64)
    if (large := numbers > 2**53).any():  # past what a float holds exactly
        whole = values.cast(pl.Int64, strict=False)
        times = np.where(large & present(whole), whole.fill_null(0).to_numpy(), times)
        times[numbers >= 1e17] //= 1000
    status = status_of(given, valid, EXACT)
    for first, last, format in ((1970e4, 2100e4, "%Y%m%d"), (1970e10, 2100e10, "%Y%m%d%H%M%S")):
        if len(rows := np.flatnonzero((numbers > first) & (numbers < last))):
            dates, read = _from_format(as_text(pl.Series(numbers[rows])), format)
            rows, dates = rows[read == LOCAL], dates[read == LOCAL]
            times[rows], status[rows] = dates, LOCAL
    return times, status


def _from_format(text: pl.Series, format: str) -> tuple[Ints, Status]:
    format = format.replace(".%f", "%.f")  # Python's spelling of the fraction
    try:
        moments = text.str.to_datetime(format, time_unit="us", strict=False, cache=False)
    except pl.exceptions.PolarsError:  # the format itself is at fault, and the message names it
        return np.zeros(len(text), np.int64), present(text) * np.int8(UNREAD)
    times, status = _from_typed(moments)
    if "%s" in format:
        status[status == LOCAL] = EXACT
    status[present(text) & (status == EMPTY)] = UNREAD
    return times.copy(), status


def _from_text(text: pl.Series, format: str | None) -> tuple[Ints, Status]:
    if format is None and (alike := read_one_shape(text)) is not None:
        return alike
    text = text.str.strip_chars()
    text = blank(text, holds(text.is_in(NO_VALUE)))
    times, status = np.zeros(len(text), np.int64), present(text) * np.int8(UNREAD)
    if format is not None:
        times, status = _from_format(text, format)
    rows = np.flatnonzero((status == UNREAD) & holds(text.str.len_bytes() <= LONGEST))
    numeric = holds(text.gather(rows).str.contains(r"^[0-9]+([.,][0-9]+)?([eE]\+?[0-9]+)?$"))
    if numeric.any() and (format in (None, "%s") or not str(format).replace("%", "").isalpha()):
        epochs, read = _from_numbers(text.gather(rows[numeric]))
        first, last = _SERIAL_DAYS
        if format is None and first * SECOND <= epochs.min() <= epochs.max() < last * SECOND:
            read[:] = SERIAL
        times[rows[numeric]], status[rows[numeric]] = epochs, read
    for group, moments, read in read_spellings(text, rows[~numeric], either_order=format is None):
        times[group], status[group] = moments, read
    return times, status
