"""Parsing JSON Lines into just the columns that are wanted."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from streameval.events.lines import join_lines
from streameval.events.paths import Kind, Wanted, by_key, by_position
from streameval.events.rejects import Mask

Schema = Mapping[str, pl.DataType]

_TEXT = pl.String()
_LONGEST_PATTERN = 20_000


class NotJsonError(Exception):
    """Some line is not a JSON object."""


def first_record(data: bytes) -> Any:
    """The first line as Python reads it, or None."""
    end = data.find(b"\n")
    try:
        return json.loads(data if end < 0 else data[:end])
    except (ValueError, RecursionError):
        return None


def parse_objects(data: bytes, schemas: Sequence[Schema]) -> pl.DataFrame:
    """Parse with the first of the schemas that fits every record. Tighter ones are quicker.

    Read as text, an object or a list stays JSON. `data` must not nest too deeply.
    """
    for schema, looser in pairwise(schemas):
        if schema != looser:
            with contextlib.suppress(pl.exceptions.PolarsError):
                return _parse(data, schema)
    try:
        return _parse(data, schemas[-1])
    except pl.exceptions.PolarsError as error:
        raise NotJsonError from error


def parse_valid(text: pl.Series, schemas: Sequence[Schema]) -> tuple[pl.DataFrame, Mask]:
    """Parse lines that `check_objects` has passed; and tell which of them Polars agreed to."""
    loose = schemas[-1]
    if not len(text):
        return pl.DataFrame(schema=loose), np.ones(0, np.bool_)
    try:
        return parse_objects(join_lines(text), schemas), np.ones(len(text), np.bool_)
    except NotJsonError:
        if len(text) == 1:
            return pl.DataFrame(schema=loose), np.zeros(1, np.bool_)
    half = len(text) // 2
    halves = [parse_valid(part, [loose]) for part in (text[:half], text[half:])]
    return pl.concat(frame for frame, _ in halves), np.concatenate([kept for _, kept in halves])


def _parse(data: bytes, schema: Schema) -> pl.DataFrame:
    # Polars would take other first bytes for the mark of a compressed file.
    if not data.startswith((b"{", b" ", b"\t", b"\r", b"\n")):
        raise NotJsonError
    try:
        return pl.read_ndjson(data, schema=schema).rechunk()
    except pl.exceptions.ComputeError as error:
        if str(error).startswith(("error parsing line", "NDJSON line expected")):
            raise NotJsonError from error  # other types would fail just the same
        raise


def guess_schema(sample: dict[str, Any], wanted: Wanted) -> Schema:
    """A column for each key that `wanted` may start with, typed as in the `sample` record."""
    return {key: guess_type(sample.get(key), under) for key, under in by_key(wanted).items()}


def with_structs(schema: Schema, sample: dict[str, Any], data: bytes, records: int) -> Schema:
    """Turn each map into a struct, if all the records in `data` have just the sample's keys.

    A struct parses several times quicker, but would hide a key that it does not expect.
    """
    structs = {}
    for key in (key for key, dtype in schema.items() if isinstance(dtype, pl.Map)):
        if not all(name.isprintable() for name in sample[key]):  # such as half a character
            continue
        members = ", ?".join(f'"{pl.escape_regex(name)}": ?[-+.0-9eE]+' for name in sample[key])
        pattern = rf'"{pl.escape_regex(key)}": ?\{{{members}\}}'
        if 0 < len(members) < _LONGEST_PATTERN:
            text = pl.Series([data.decode(errors="replace")])
            if text.str.count_matches(pattern).item() == records:
                structs[key] = pl.Struct(dict.fromkeys(sample[key], pl.Float64))
    return {**schema, **structs}


def guess_type(sample: Any, wanted: Wanted) -> pl.DataType:
    kind = wanted.get(())
    if kind is not None:
        return _leaf(sample, kind) if len(wanted) == 1 else _TEXT
    if isinstance(sample, dict) and not by_position(wanted):
        return pl.Struct(guess_schema(sample, wanted))
    if isinstance(sample, list) and sample and not by_key(wanted):
        inner = {path: kind for at in by_position(wanted).values() for path, kind in at.items()}
        return pl.List(guess_type(sample[0], inner))
    return _TEXT


def _leaf(sample: Any, kind: Kind) -> pl.DataType:
    if kind is Kind.NUMBERS and isinstance(sample, list | dict):
        return pl.List(pl.Float64) if isinstance(sample, list) else pl.Map(_TEXT, pl.Float64)
    if kind in (Kind.NUMBER, Kind.NUMBERS) and type(sample) in (int, float):
        return pl.Float64()
    return pl.Int64() if kind is Kind.CODE and type(sample) is int else _TEXT
