"""Following paths down columns of structs, of lists, and of text that holds JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import cast

import numpy as np
import polars as pl

from streameval.events.batch import Reason
from streameval.events.json_columns import (
    NotJsonError,
    first_record,
    guess_type,
    parse_objects,
    parse_valid,
)
from streameval.events.json_syntax import check_objects, too_deep, too_deep_message
from streameval.events.lines import join_lines
from streameval.events.paths import Path, Wanted, by_key, by_position, first_keys
from streameval.events.rejects import Ints, Mask, Sieve, quote
from streameval.events.values import as_text, blank, holds, present


@dataclass(frozen=True)
class Found:
    """What a path leads to: a value for each record, or any number of them after a `[*]`."""

    values: pl.Series
    records: Ints | None = None
    """After a `[*]`, the record that each value is from, in order."""


class Walker:
    """Rejects, through `sieve`, the records in which a path leads into broken JSON."""

    def __init__(self, sieve: Sieve, max_nesting: int) -> None:
        self._sieve = sieve
        self._max_nesting = max_nesting

    def in_columns(
        self, columns: dict[str, pl.Series], wanted: Wanted, records: Ints | None = None
    ) -> dict[Path, Found]:
        """The wanted paths that lead to any value."""
        under = {
            key: self._within(Found(columns[key], records), rests)
            for key, rests in by_key(wanted).items()
            if key in columns
        }
        found: dict[Path, Found] = {}
        for path in wanted:
            for key, rest in first_keys(path):
                if rest in under.get(key, ()):
                    found[path] = _either(found.get(path), under[key][rest])
        return found

    def _within(self, node: Found, wanted: Wanted) -> dict[Path, Found]:
        values = node.values
        if values.null_count() == len(values):
            return {}
        dtype = values.dtype
        if isinstance(dtype, (pl.Categorical, pl.Enum, pl.Binary)):
            node = Found(as_text(values), node.records)
        elif isinstance(dtype, pl.Array):
            node = Found(values.arr.to_list(), node.records)
        found: dict[Path, Found] = {(): node} if () in wanted else {}
        if len(found) == len(wanted):
            return found
        if keyed := {path: kind for path, kind in wanted.items() if first_keys(path)}:
            found |= self.in_columns(self._members(node, keyed), keyed, node.records)
        if indexed := {path: kind for path, kind in wanted.items() if path and path not in keyed}:
            lists = self._parsed(node, indexed, "[", pl.List(pl.String))
            for position, rests in by_position(indexed).items() if lists.dtype == pl.List else ():
                inner = self._within(_elements(lists, position, node.records), rests)
                found |= {(position, *rest): value for rest, value in inner.items()}
        return found

    def _members(self, node: Found, wanted: Wanted) -> dict[str, pl.Series]:
        keys = list(by_key(wanted))
        values = self._parsed(node, wanted, "{", pl.Struct(dict.fromkeys(keys, pl.String)))
        if isinstance(values.dtype, pl.Map):
            return members(values, keys)
        return values.struct.unnest().to_dict() if values.dtype == pl.Struct else {}

    def _parsed(self, node: Found, wanted: Wanted, opening: str, loose: pl.DataType) -> pl.Series:
        if node.values.dtype != pl.String:
            return node.values
        values, faults = parse_inner(node.values, wanted, opening, loose, self._max_nesting)
        for (reason, message), bad in faults.items():
            if node.records is not None:
                bad = np.bincount(node.records[bad], minlength=len(self._sieve.lines)) > 0
            self._sieve.reject(bad, reason, message.replace("{}", quote(values.name)))
        return values


def parse_inner(
    text: pl.Series, wanted: Wanted, opening: str, loose: pl.DataType, max_nesting: int
) -> tuple[pl.Series, dict[tuple[Reason, str], Mask]]:
    """Parse the rows that start with `opening`, leaving the others null; and tell their faults.

    `loose` is the type to fall back on, with text in place of all that is inside.
    """
    name, text = text.name, text.str.strip_chars_start()
    deep = too_deep(text, max_nesting)
    text = blank(text, deep | ~holds(text.str.starts_with(opening)))
    if text.null_count() < len(text):
        lines = '{"v":' + text.str.replace_all(r"[\x00-\x1f]", " ").fill_null("null") + "}"
        values, valid = _parse_wrapped(lines, present(text), wanted, loose)
    else:
        values, valid = pl.Series(dtype=loose).clear(len(text)), np.ones(len(text), np.bool_)
    return values.alias(name), {
        (Reason.TOO_DEEP, too_deep_message("the JSON in {}", max_nesting)): deep,
        (Reason.MALFORMED, "the text in {} is not valid JSON"): ~valid,
    }


def _parse_wrapped(
    lines: pl.Series, given: Mask, wanted: Wanted, loose: pl.DataType
) -> tuple[pl.Series, Mask]:
    sample = first_record(lines[int(given.argmax())].encode())
    typed = guess_type(sample["v"], wanted) if sample else loose
    schemas = [{"v": loose if typed == pl.String else typed}, {"v": loose}]
    try:
        frame = parse_objects(join_lines(lines), schemas)
        return frame.to_series(), np.ones(len(lines), np.bool_)
    except NotJsonError:
        lines, valid = check_objects(lines)
        frame, parsed = parse_valid(lines.filter(valid), schemas)
        valid[valid] = parsed
        return frame.to_series().gather(blank(pl.Series(valid.cumsum() - 1), ~valid)), valid


def members(maps: pl.Series, keys: Sequence[str]) -> dict[str, pl.Series]:
    """The value under each key, in a column of maps."""
    maps = maps.cast(pl.Map(pl.String, cast(pl.Map, maps.dtype).value))
    values = (pl.first().map.get(pl.lit(key)).alias(key) for key in keys)
    return maps.to_frame().select(values).to_dict()


def _elements(lists: pl.Series, position: int | EllipsisType, records: Ints | None) -> Found:
    if isinstance(position, int):
        return Found(lists.list.get(position, null_on_oob=True), records)
    counts = lists.list.len().fill_null(0).to_numpy()
    records = np.arange(len(lists)) if records is None else records
    return Found(lists.filter(counts > 0).explode(), records.repeat(counts))


def _either(first: Found | None, second: Found) -> Found:
    """One path, found under two spellings. Each record takes the first that it has."""
    if first is None:
        return second
    values, others = first.values, second.values
    if values.dtype != others.dtype:
        values, others = as_text(values), as_text(others)
    if first.records is None or second.records is None:
        return Found(values.zip_with(values.is_not_null(), others))
    further = ~np.isin(second.records, first.records)
    records = np.concatenate([first.records, second.records[further]])
    order = records.argsort(kind="stable")
    return Found(pl.concat([values, others.filter(further)]).gather(order), records[order])
