"""Summaries as bytes, for the wire and for the log. docs/scaling.md describes the layout."""

import struct
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from streameval.config import Model
from streameval.engine.summaries import SOURCE, Move, SummaryBatch, settings_of
from streameval.engine.summary_checks import MOST_EVENTS, Malformed, check_sound, require
from streameval.events.batch import REJECTS, Reason
from streameval.histogram import Bins, Ragged
from streameval.histogram.bins import COLUMNS
from streameval.metrics import Tally
from streameval.times import SECOND
from streameval.windows import Series
from streameval.windows.partial import Cell, Partial
from streameval.windows.step import Step

MAGIC = b"SEsummry"
VERSION = 1
CONTENT_TYPE = "application/vnd.streameval.summary"
MOST_CELLS = 1000
MOST_HEADER_BYTES = 32 << 20
LONGEST_MESSAGE = 1000
_PREFIX = struct.Struct("<8sII")

_Count = Annotated[int, Field(ge=0, le=MOST_EVENTS)]
_Moment = Annotated[int, Field(ge=-62_135_596_800 * SECOND, lt=253_402_300_800 * SECOND)]
_Name = Annotated[str, StringConstraints(min_length=1)]
_Position = Annotated[str, StringConstraints(min_length=1, max_length=1000)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class _Settings(_Strict):
    classes: tuple[str, ...] = Field(max_length=100)
    positive: tuple[str, ...]
    negative: tuple[str, ...]
    score_type: Literal["probability", "logit", "raw"]
    threshold: float | None
    slices: tuple[tuple[str, ...], ...] = Field(max_length=1000)
    bins: int
    slice_bins: int


class _Model(_Strict):
    settings: _Settings
    series: list[tuple[tuple[str, ...], str]] = Field(min_length=1)
    cells: list[tuple[_Moment, _Moment]] = Field(min_length=1)


class _Header(_Strict):
    stream: _Position
    before: _Position | None
    after: _Position
    rejected: dict[Reason, _Count]
    examples: list[tuple[Reason, Annotated[str, Field(max_length=LONGEST_MESSAGE)]]] = Field(
        max_length=100
    )
    models: dict[_Name, _Model]


def pack_summary(summary: SummaryBatch, *, examples: bool = True) -> bytes:
    """Its partials must be compacted. The log leaves out `examples`, which quote users' records."""
    assert summary.move
    listed = summary.rejects.select("reason", "message").rows() if examples else []
    models = {
        name: {
            "settings": settings_of(partial.model),
            "series": partial.names,
            "cells": [(cell.first, cell.last) for cell in partial.cells],
        }
        for name, partial in summary.partials.items()
    }
    header = _Header.model_validate(
        summary.move._asdict()
        | {
            "rejected": summary.rejected,
            "examples": [(reason, message[:LONGEST_MESSAGE]) for reason, message in listed],
            "models": models,
        }
    )
    text = header.model_dump_json().encode()
    text += b" " * (-len(text) % 8)
    cells = (cell for partial in summary.partials.values() for cell in partial.cells)
    arrays = (array.tobytes() for cell in cells for array in _arrays(cell))
    return b"".join([_PREFIX.pack(MAGIC, VERSION, len(text)), text, *arrays])


def packed_size(cell: Cell) -> int:
    return sum(array.nbytes for array in _arrays(cell))


def _arrays(cell: Cell) -> Iterator[NDArray[Any]]:
    yield cell.step.tally.astype("<f8", copy=False)
    for (bins,) in (cell.step.judged, cell.step.served):
        yield bins.rows.sizes.astype("<i8", copy=False)
        yield from (getattr(bins, name).astype("<f8", copy=False) for name in COLUMNS)


def unpack_summary(data: bytes) -> SummaryBatch:
    """Raises `Malformed` unless all of it is sound."""
    header, body = _split(data)
    cells = sum(len(model.cells) for model in header.models.values())
    require(cells <= MOST_CELLS, f"it has over {MOST_CELLS} cells; send it in parts")
    partials = {}
    for name, model in header.models.items():
        try:
            partials[name] = body.partial(model)
            check_sound(partials[name])
        except Malformed as error:
            raise Malformed(f"model {name[:200]!r}: {error}") from None
    require(body.at == len(data), "it goes on after its last cell")

    unlisted = {reason.value: count for reason, count in header.rejected.items()}
    for reason, _ in header.examples:
        unlisted[reason] = unlisted.get(reason, 0) - 1
        require(unlisted[reason] >= 0, f"it has more examples of {reason} than rejects")
    examples = [(None, reason.value, message) for reason, message in header.examples]
    return SummaryBatch(
        SOURCE,
        rejects=pl.DataFrame(examples, REJECTS, orient="row"),
        unlisted=unlisted,
        partials=partials,
        move=Move(header.stream, header.before, header.after),
    )


def _split(data: bytes) -> tuple[_Header, "_Body"]:
    require(data.startswith(MAGIC) and len(data) >= _PREFIX.size, "it is not a streameval summary")
    _, version, length = _PREFIX.unpack_from(data)
    require(
        version == VERSION,
        f"it has format version {version}, and this streameval reads version {VERSION}; "
        "run the same release on the sender and the daemon",
    )
    require(length <= MOST_HEADER_BYTES, f"its header is over {MOST_HEADER_BYTES} bytes")
    end = _PREFIX.size + length
    require(end <= len(data), "it is cut short")
    try:
        return _Header.model_validate_json(data[_PREFIX.size : end], strict=True), _Body(data, end)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, ("header", *first["loc"])))
        raise Malformed(f"{place[:300]!r}: {first['msg']}") from None


class _Body:
    def __init__(self, data: bytes, at: int) -> None:
        self._data, self.at = data, at

    def partial(self, header: _Model) -> Partial:
        model = Model.model_construct(**dict(header.settings))
        series, width = len(header.series), Tally.width(model)
        cells = []
        for first, last in header.cells:
            tally = self._take(series * width, "<f8").reshape(series, width)
            judged, served = (self._bins(series * len(model.scored_classes)) for _ in range(2))
            cells.append(Cell(first, last, Step(tally, (judged,), (served,))))
        return Partial(model, tuple(Series(*name) for name in header.series), tuple(cells))

    def _bins(self, rows: int) -> Bins:
        sizes = self._take(rows, "<i8")
        require(sizes.min() >= 0 and sizes.max() <= len(self._data), "a row has an impossible size")
        layout = Ragged.of_sizes(sizes)
        return Bins(layout, *(self._take(layout.entries, "<f8") for _ in COLUMNS))

    def _take(self, count: int, dtype: str) -> NDArray[Any]:
        start, self.at = self.at, self.at + 8 * count
        require(self.at <= len(self._data), "it is cut short")
        return np.frombuffer(self._data, dtype, count, start)
