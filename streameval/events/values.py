"""Names and numbers, read the same way from JSON, from CSV text and from typed columns."""

import re
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streameval.events.rejects import Mask

Floats = NDArray[np.float64]

POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)

NO_NUMBER = ("", "NA", "null", "NULL", "None", "<NA>", "\\N")
"""How R, pandas and databases write an empty cell."""
NO_VALUE = (*NO_NUMBER, "NaN", "nan", "NaT", "N/A", "n/a", "#N/A")
"""Where no number is expected, these are no failed computation but an empty cell too."""

_UNTIDY = r"^\s|[\s\x00]$|[^\x00-\x7f]|^$|^NaN$|^(?:True|TRUE|False|FALSE)$|^-?[0-9]+[.,]00?$"
_SAME_NAME = {"": None, "NaN": None, "True": "true", "TRUE": "true"}
_SAME_NAME |= {"False": "false", "FALSE": "false"}
_FEW = 4
SMALL = 200
"""Python gets through this many values in the time that Polars takes to plan a query."""


def present(values: pl.Series) -> Mask:
    nulls = values.null_count()
    if nulls in (0, len(values)):
        return np.full(len(values), not nulls)
    return values.is_not_null().to_numpy()


def holds(condition: pl.Series) -> Mask:
    """Where a condition is true; null is not."""
    return (condition.fill_null(False) if condition.has_nulls() else condition).to_numpy()


def nulls(count: int) -> pl.Series:
    return pl.Series([None], dtype=pl.String).new_from_index(0, count)


def blank(values: pl.Series, where: Mask) -> pl.Series:
    """The values, with null where the mask is true."""
    return values.set(pl.Series(where), None) if where.any() else values


def as_text(values: pl.Series) -> pl.Series:
    """Any column as JSON would spell it, with whole numbers in full and text unquoted."""
    if values.dtype == pl.String:
        return values
    try:
        return _spelled(values)
    except POLARS_FAILURES:  # Python objects, bytes within a list, or a date beyond the calendar
        cells = (None if cell is None else str(cell) for cell in values.to_physical().to_list())
        return pl.Series(cells, dtype=pl.String)


def _spelled(values: pl.Series) -> pl.Series:
    dtype = values.dtype
    if dtype.is_nested():
        wrapped = values.alias("").to_frame().to_struct().struct.json_encode()
        return blank(wrapped.str.strip_prefix('{"":').str.strip_suffix("}"), ~present(values))
    if dtype.is_float():
        whole = values.cast(pl.Int64, strict=False)
        return whole.cast(pl.String).zip_with(whole.eq_missing(values), values.cast(pl.String))
    if dtype == pl.Binary:
        try:
            return values.cast(pl.String)
        except pl.exceptions.ComputeError:  # raw bytes, such as a UUID
            return values.bin.encode("hex")
    return values.dt.to_string() if dtype == pl.Duration else values.cast(pl.String)


def read_names(values: pl.Series, *, repeated: bool = True) -> pl.Series:
    """One spelling for each value, whichever tool wrote it. `repeated` only affects speed.

    >>> read_names(pl.Series([" DE", "TRUE", "2016.0", "1.10", "NA", ""])).to_list()
    ['DE', 'true', '2016', '1.10', 'NA', None]
    """
    if values.dtype.is_integer() or values.dtype == pl.Boolean:
        return values.cast(pl.String)
    text = as_text(values)
    distinct = text.unique() if repeated and len(text) > SMALL else text
    if not _any_untidy(distinct):
        return text
    tidy = distinct.str.strip_chars_end("\0").str.strip_chars().str.normalize("NFC")
    tidy = tidy.str.replace(r"^(-?[0-9]+)[.,]00?$", "$1").replace(_SAME_NAME)
    return tidy if distinct is text else text.replace_strict(distinct, tidy)


def _any_untidy(text: pl.Series) -> bool:
    if len(text) > SMALL:
        return text.str.contains(_UNTIDY).any()
    return any(map(re.compile(_UNTIDY).search, set(text.to_list()) - {None}))


def none_longer(text: pl.Series, characters: int) -> bool:
    """True only if no value is longer than this. It may be false of some that are not ASCII."""
    if len(text) > SMALL:
        return cast(int, text.str.len_bytes().max() or 0) <= characters
    return max(map(len, filter(None, text.to_list())), default=0) <= characters


def factorize(values: pl.Series) -> tuple[pl.Series, NDArray[np.uint32]]:
    """The distinct values, null among them, and each row's position in those."""
    if len(values) <= SMALL and values.dtype == pl.String:
        places: dict[str | None, int] = {}
        found = [places.setdefault(value, len(places)) for value in values.to_list()]
        return pl.Series(list(places), dtype=pl.String), np.array(found, np.uint32)
    distinct = values.unique()
    codes = np.zeros(len(values), np.uint32)
    if len(distinct) > _FEW:
        positions = pl.Series(np.arange(len(distinct), dtype=np.uint32))
        return distinct, values.replace_strict(distinct, positions).to_numpy()
    for code in range(1, len(distinct)):
        codes += values.eq_missing(distinct.slice(code, 1)).to_numpy() * np.uint32(code)
    return distinct, codes


def read_numbers(values: pl.Series, *, decimal_comma: bool = False) -> tuple[Floats, Mask]:
    """The numbers, NaN where there is none; and which cells are filled in.

    `1,234` is read only in a table that is known to use a `decimal_comma`.

    >>> numbers, given = read_numbers(pl.Series(["0,5", " 93%", "1,234.5", "1,234", "NA"]))
    >>> numbers.tolist(), given.tolist()
    ([0.5, 0.93, 1234.5, nan, nan], [True, True, True, True, False])
    """
    if values.dtype.is_numeric():
        return values.cast(pl.Float64).to_numpy(), present(values)
    text = as_text(values)
    parsed = text.cast(pl.Float64, strict=False)
    given = present(text)
    if parsed.null_count() == text.null_count():
        return parsed.to_numpy(), given
    numbers = parsed.to_numpy(writable=True)
    rows = np.flatnonzero(given & ~present(parsed))
    rest = text.gather(rows).str.strip_chars()
    given[rows] = ~holds(rest.is_in(NO_NUMBER))
    numbers[rows] = _as_people_write(rest, decimal_comma).to_numpy()
    return numbers, given


def _as_people_write(text: pl.Series, decimal_comma: bool) -> pl.Series:
    cell = pl.first()
    comma = cell.str.contains(
        r"^[-+]?([0-9]*|[1-9][0-9]{0,2}(\.[0-9]{3})+),[0-9]+([eE][-+]?[0-9]+)?$"
    )
    if not decimal_comma:
        comma &= ~cell.str.contains(r"^[-+]?[1-9][0-9]{0,2},[0-9]{3}$")
    grouped = cell.str.contains(r"^[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+(,[0-9]{3}|\.[0-9]+)$")
    percent = text.str.ends_with("%")
    plain = (
        text.str.strip_suffix("%")
        .str.strip_chars_end()
        .str.replace_all(r"[\u{a0}\u{202f}']([0-9]{3})", "$1")  # between thousands
        .str.replace("\N{MINUS SIGN}", "-", literal=True)
        .to_frame()
        .select(
            pl.when(comma)
            .then(cell.str.replace_many([".", ","], ["", "."]))
            .when(grouped)
            .then(cell.str.replace_all(",", "", literal=True))
            .otherwise(cell)
        )
        .to_series()
    )
    # An exponent rounds as the same value written as a fraction does; a division might not.
    return (plain + "e-2").zip_with(percent, plain).cast(pl.Float64, strict=False)
