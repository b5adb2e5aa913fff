"""JSON Lines as records."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from streameval.config import Limits
from streameval.events.batch import Reason
from streameval.events.json_columns import (
    NotJsonError,
    Schema,
    first_record,
    guess_schema,
    parse_objects,
    parse_valid,
    with_structs,
)
from streameval.events.json_syntax import check_objects, too_deep, too_deep_message
from streameval.events.lines import (
    join_lines,
    opening_brackets,
    pieces,
    reject_unreadable,
    split_lines,
)
from streameval.events.paths import Wanted, paths_in
from streameval.events.records import Records
from streameval.events.rejects import Ints, Rejects, Sieve
from streameval.events.values import holds

_MOST_SEEN = 1000


class JsonReader:
    def __init__(self, wanted: Wanted, limits: Limits, rejects: Rejects) -> None:
        self._wanted = wanted
        self._limits = limits
        self._rejects = rejects

    def read(self, data: bytes, first_line: int | Ints) -> Iterator[Records]:
        """Lines are numbered from `first_line`, or else it gives the number of each."""
        done = 0
        for piece, sizes in pieces(data):
            if isinstance(first_line, int):
                lines = np.arange(first_line + done, first_line + done + len(sizes))
            else:
                lines = first_line[done : done + len(sizes)]
            done += len(sizes)
            records = self._read_if_clean(piece, lines, sizes)
            yield self._read_with_care(piece, lines, sizes) if records is None else records

    def _read_if_clean(self, data: bytes, lines: Ints, sizes: Ints) -> Records | None:
        """Parse the bytes as they are, if no line can be past a limit and all turn out valid."""
        longest, limit = sizes.max(), self._limits.max_nesting
        if longest > self._limits.max_record_bytes:
            return None
        if longest > 2 * limit and not _is_shallow(data, sizes, limit):
            return None
        sample, schemas = self._schemas(data)
        lines = lines[sizes > 1]  # a shorter line is blank
        schemas[0] = with_structs(schemas[0], sample, data, len(lines))
        try:
            frame = parse_objects(data, schemas)
        except NotJsonError:
            return None
        # Polars passes over a line of spaces too, which leaves the numbers in doubt.
        return self._records(frame, lines, sample) if frame.height == len(lines) else None

    def _read_with_care(self, data: bytes, lines: Ints, sizes: Ints) -> Records:
        text, not_text = split_lines(data)
        sieve = Sieve(lines, self._rejects)
        sieve.good &= holds(text.str.contains(r"[^\s\x{FEFF}]"))
        reject_unreadable(sieve, sizes, not_text, self._limits)
        text, sieve = text.filter(sieve.good), Sieve(lines[sieve.good], self._rejects)
        limit = self._limits.max_nesting
        sieve.reject(too_deep(text, limit), Reason.TOO_DEEP, too_deep_message("the record", limit))
        mended, valid = check_objects(text)
        valid &= sieve.good
        mended = mended.filter(valid)
        sample, schemas = self._schemas(join_lines(mended.head(1)))
        frame, parsed = parse_valid(mended, schemas)
        valid[valid] = parsed
        sieve.reject(~valid, Reason.MALFORMED, "{} is not a JSON object on one line", text)
        return self._records(frame, sieve.lines[valid], sample)

    def _schemas(self, data: bytes) -> tuple[dict[str, Any], list[Schema]]:
        """The first record, and schemas from just what it has to one that fits any record."""
        sample = first_record(data)
        sample = sample if isinstance(sample, dict) else {}
        typed = guess_schema(sample, self._wanted)
        tight = {key: dtype if key in sample else pl.Null() for key, dtype in typed.items()}
        return sample, [tight, typed, dict.fromkeys(typed, pl.String())]

    def _records(self, frame: pl.DataFrame, lines: Ints, sample: dict[str, Any]) -> Records:
        limit = self._limits.max_nesting
        records = Records.find(frame.to_dict(), lines, self._wanted, self._rejects, limit)
        return replace(records, seen=tuple(islice(paths_in(sample), _MOST_SEEN)))


def _is_shallow(data: bytes, sizes: Ints, limit: int) -> bool:
    """Whether no line has over `limit` opening brackets, so that none can nest deeper."""
    opened = opening_brackets(data)
    starts = (sizes + 1).cumsum() - sizes - 1
    return bool(np.diff(opened.searchsorted(starts), append=len(opened)).max() <= limit)
