"""Ids: one text for each event, whatever its parts and their types."""

from collections.abc import Sequence

import polars as pl

from streameval.events.values import NO_VALUE, blank, holds, read_names

SEPARATOR = "#"


def read_id_part(values: pl.Series) -> pl.Series:
    text = read_names(values, repeated=False)
    return text if values.dtype.is_integer() else blank(text, holds(text.is_in(NO_VALUE)))


def compose(parts: Sequence[pl.Series], row: pl.Series | None) -> pl.Series:
    """Join the parts, and then the row's number where there is one. Null if any part is.

    >>> compose([pl.Series(["a#b", "a"]), pl.Series(["c", "b#c"])], None).to_list()
    ['a\\\\#b#c', 'a#b\\\\#c']
    """
    if len(parts) == 1 and row is None:
        return parts[0]
    escaped = [
        part.str.replace_many(["\\", SEPARATOR], ["\\\\", f"\\{SEPARATOR}"]) for part in parts
    ]
    whole = escaped[0]
    for part in escaped[1:]:
        whole = whole + SEPARATOR + part
    if row is None:
        return whole
    numbered = whole + SEPARATOR + row.cast(pl.String)
    return numbered.zip_with(row.is_not_null(), whole if len(parts) > 1 else parts[0])
