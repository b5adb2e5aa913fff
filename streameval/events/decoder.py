"""The decoder: bytes or a table from one source in, a batch out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import polars as pl

from streameval.config import DEFAULT_MODEL, HTTP_SOURCE, Config
from streameval.events import missing
from streameval.events.batch import LABELS, Batch, Reason
from streameval.events.columns import match_columns
from streameval.events.csv_records import CsvReader
from streameval.events.csv_rows import with_newlines
from streameval.events.formats import Format
from streameval.events.json_document import as_json_lines, is_json_lines
from streameval.events.json_records import JsonReader
from streameval.events.judge import Harvest, Judge
from streameval.events.layout import Layout
from streameval.events.lines import PIECE_ROWS
from streameval.events.records import Records
from streameval.events.rejects import Ints, Rejects, Sieve
from streameval.events.routing import route
from streameval.events.tables import TableError, read_arrow, read_parquet
from streameval.events.values import holds, nulls, read_names
from streameval.events.walk import Found

_NO_HEADERS: Mapping[str, str] = MappingProxyType({})
_NO_LABELS = LABELS.to_frame()


class Decoder:
    """Never raises for bad input, and keeps nothing between calls, so threads may share it."""

    def __init__(self, config: Config, source: str = HTTP_SOURCE) -> None:
        self.config = config
        self.source = source
        self.layout = Layout(config, source)
        self.uses_headers = bool(self.layout.headers)

    def decode(
        self,
        data: bytes,
        format: Format,
        *,
        headers: Mapping[str, str] = _NO_HEADERS,
        first_line: int = 1,
    ) -> Batch:
        harvest = Harvest()
        records = self._read(bytes(data), Format(format), first_line, harvest)
        return self._batch(records, headers, harvest)

    def decode_frame(
        self, frame: pl.DataFrame, *, first_line: int = 1, names: Sequence[str] = ()
    ) -> Batch:
        """Decode typed columns, each row as a line. `names` has all columns, if some were cut."""
        harvest = Harvest(seen=tuple(names))
        return self._batch(self._read_frame(frame, first_line, harvest), _NO_HEADERS, harvest)

    def decode_numbered(self, json_lines: bytes, lines: Ints) -> Batch:
        """Decode a piece that `as_json_lines` gave."""
        harvest = Harvest()
        records = self._json(harvest.rejects).read(json_lines, lines)
        return self._batch(records, _NO_HEADERS, harvest)

    def _json(self, rejects: Rejects) -> JsonReader:
        return JsonReader(self.layout.wanted, self.config.limits, rejects)

    def _read(self, data: bytes, format: Format, line: int, harvest: Harvest) -> Iterator[Records]:
        limits, rejects = self.config.limits, harvest.rejects
        if format is Format.JSON and not is_json_lines(data):
            for piece, lines in as_json_lines([data], line, limits.max_record_bytes):
                yield from self._json(rejects).read(piece, lines)
        elif format in (Format.JSON, Format.JSON_LINES):
            yield from self._json(rejects).read(data, line)
        elif format is Format.CSV:
            data = with_newlines(data)
            if header := self.layout.find_header(data):
                harvest.seen = header.names
                yield from CsvReader(header, self.layout.wanted, limits, rejects).read(data, line)
        elif data:
            try:
                frame = (read_arrow if format is Format.ARROW else read_parquet)(data, limits)
            except TableError as error:
                rejects.add(np.array([line]), error.reason, str(error))
            else:
                yield from self._read_frame(frame, line, harvest)

    def _read_frame(self, frame: pl.DataFrame, line: int, harvest: Harvest) -> Iterator[Records]:
        harvest.seen = names = harvest.seen or tuple(frame.columns)
        matched = match_columns(frame.columns, self.layout.keys)
        for start in range(0, frame.height, PIECE_ROWS):
            piece = frame.slice(start, PIECE_ROWS)
            columns = {key: piece.to_series(at).rechunk() for key, at in matched.items()}
            lines = np.arange(line + start, line + start + piece.height)
            limit = self.config.limits.max_nesting
            records = Records.find(columns, lines, self.layout.wanted, harvest.rejects, limit)
            yield replace(records, seen=names, columns=columns.keys())

    def _batch(
        self, pieces: Iterable[Records], headers: Mapping[str, str], harvest: Harvest
    ) -> Batch:
        constants = dict(self.layout.constants)
        if self.uses_headers:
            sent = {name.lower(): value for name, value in headers.items()}
            constants |= {p: sent[name] for p, name in self.layout.headers.items() if name in sent}
        for records in pieces:
            harvest.seen = harvest.seen or records.seen
            if not len(records):
                continue
            if constants:
                filled = {p: Found(_repeated(text, len(records))) for p, text in constants.items()}
                records = replace(records, found={**records.found, **filled})
            self._judge(self._select(records, harvest), harvest)
        return Batch(
            self.source,
            {name: _in_order(parts) for name, parts in harvest.predictions.items()},
            _in_order(harvest.labels) if harvest.labels else _NO_LABELS,
            harvest.rejects.frame(),
            harvest.filtered,
            dict(harvest.rejects.unlisted),
            harvest.seen,
        )

    def _select(self, records: Records, harvest: Harvest) -> Records:
        """The records that pass the source's `where`."""
        if not self.layout.where:
            return records
        keep = np.ones(len(records), np.bool_)
        if message := missing.absent_filter(records, self.layout):
            harvest.rejects.add(records.lines, Reason.MISSING_FIELD, message)
            return records.filter(~keep)
        for path, allowed in self.layout.where.items():
            values = records.values(path)
            names = nulls(len(records)) if values is None else read_names(values)
            keep &= holds(names.fill_null("").is_in(allowed))
        harvest.filtered += len(records) - int(keep.sum())
        return records.filter(keep)

    def _judge(self, records: Records, harvest: Harvest) -> None:
        if not len(records):
            return
        layout = self.layout
        sieve = Sieve(records.lines, harvest.rejects)
        routes = route(records, layout, sieve)
        unlisted = layout.by_model[None]
        readings = [layout.by_model.get(name or DEFAULT_MODEL, unlisted) for name in routes.names]
        for reading in dict.fromkeys(readings):
            rows = sieve.good
            if not all(own := [other is reading for other in readings]):
                rows = rows & np.array(own).take(routes.codes)
            if message := missing.absent_column(records, reading, layout):
                harvest.rejects.add(records.lines[rows], Reason.MISSING_FIELD, message)
            else:
                Judge(records.filter(rows), routes.filter(rows), reading, layout, harvest).run()


def _repeated(text: str, count: int) -> pl.Series:
    # A header may hold bytes that are not text.
    return pl.Series([text.encode(errors="replace").decode()]).new_from_index(0, count)


def _in_order(parts: list[pl.DataFrame]) -> pl.DataFrame:
    if len(parts) == 1:
        return parts[0]
    whole = pl.concat(parts, how="diagonal")
    return whole if whole["line"].is_sorted() else whole.sort("line", maintain_order=True)
