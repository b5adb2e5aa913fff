"""Which model each record belongs to."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streameval.events.batch import Reason
from streameval.events.layout import Layout
from streameval.events.records import Records
from streameval.events.rejects import Mask, Sieve
from streameval.events.values import factorize, holds, nulls, read_names

Codes = NDArray[np.uint32]


@dataclass(frozen=True)
class Routes:
    names: list[str | None]
    """None for records that name no model."""
    codes: Codes
    """Each record's position in `names`."""

    def filter(self, keep: Mask) -> "Routes":
        return self if keep.all() else Routes(self.names, self.codes[keep])


def route(records: Records, layout: Layout, sieve: Sieve) -> Routes:
    values = _model_column(records, layout)
    if values is None:
        return Routes([None], np.zeros(len(records), np.uint32))
    distinct, codes = factorize(values)
    names = read_names(distinct)
    if names is not distinct:  # two spellings may have become one
        names, merged = factorize(names)
        codes = merged[codes]
    limits = layout.config.limits
    # The engine holds models to their limit. This only keeps a flood of names from reaching it.
    if len(names) > (most := 10 * limits.max_models):
        names, codes = _most_common(names, codes, most, layout, sieve)
    routes = Routes(names.to_list(), codes)
    long = np.array([len(name or "") > limits.max_name_length for name in routes.names])
    if long.any():
        message = too_long("the model's name", limits.max_name_length)
        sieve.reject(long[codes], Reason.BAD_NAME, message, values)
    return routes


def too_long(what: str, limit: int) -> str:
    return f"{what} {{}} is longer than limits.max_name_length, {limit}"


def _model_column(records: Records, layout: Layout) -> pl.Series | None:
    """A listed model that has its own `fields.model` claims the records that name it there."""
    usual = layout.by_model[None].roles["model"][0]
    values = records.values(usual)
    for name, reading in layout.by_model.items():
        path = reading.roles["model"][0]
        if path != usual and (own := records.values(path)) is not None:
            values = nulls(len(records)) if values is None else read_names(values)
            values = values.set(read_names(own).eq_missing(name), name)
    return values


def _most_common(
    names: pl.Series, codes: Codes, most: int, layout: Layout, sieve: Sieve
) -> tuple[pl.Series, Codes]:
    listed = holds(names.is_in(list(layout.config.models)) | names.is_null())
    order = np.lexsort((-np.bincount(codes), ~listed))
    ranks = order.argsort().astype(np.uint32)[codes]
    message = (
        f"model {{}} is one of {len(names):,} in this batch, far past limits.max_models; "
        "check fields.model"
    )
    sieve.reject(ranks >= most, Reason.TOO_MANY_MODELS, message, names.gather(codes))
    return names.gather(order[:most]), ranks * (ranks < most)
