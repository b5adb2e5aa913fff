"""A parcel: bytes from one source on their way to the engine, and the answers that go back."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streameval.config import Config
from streameval.daemon.rejects import Origin
from streameval.errors import UserError
from streameval.events import Decoder, Format
from streameval.events.batch import Batch, Reason
from streameval.store import Answer
from streameval.store.codec import pack_batch

MAX_ERRORS = 100
"""How many errors an answer spells out."""


class Decoders:
    """The decoders of one config, by source."""

    def __init__(self, config: Config, *, durable: bool) -> None:
        self.config = config
        self.durable = durable
        self.by_source = {name: Decoder(config, name) for name in config.named_sources}


@dataclass(eq=False)
class Parcel:
    source: str
    data: bytes
    format: Format
    headers: Mapping[str, str] = field(default_factory=dict)
    first_line: int = 1
    starts: Sequence[int] = (1,)
    """The line at which each request begins, when several were merged."""
    keys: Sequence[bytes | None] = (None,)
    """Each request's idempotency key."""
    origin: Origin = None
    positions: Mapping[tuple[str, str], str | None] = field(default_factory=dict)
    outcome: Future[list[Answer]] = field(default_factory=Future)
    """An answer for each request, once the parcel is on disk."""

    decoders: Decoders | None = field(default=None, init=False)
    batch: Batch = field(init=False)
    packed: bytes | None = field(init=False)
    _decoded: NDArray[np.intp] = field(init=False)

    def decode(self, decoders: Decoders) -> None:
        """Do all that needs no engine, so that it can happen off the worker's thread."""
        if (decoder := decoders.by_source.get(self.source)) is None:
            raise UserError(f"a reload has removed the source {self.source!r}")
        batch = self.batch = decoder.decode(
            self.data, self.format, headers=self.headers, first_line=self.first_line
        )
        counts = batch.size or batch.rejects.height or batch.filtered
        self.packed = pack_batch(batch) if decoders.durable and counts else None
        self._decoded = self._by_request(batch.labels, *batch.predictions.values())
        self.decoders = decoders

    def told_better_alone(self) -> set[int]:
        """The merged requests whose answers the merging would spoil."""
        rejects = self.batch.rejects
        if len(self.starts) == 1 or not rejects.height:
            return set()
        if self.batch.unlisted:
            return set(range(len(self.starts)))
        # This reason's message lists the fields of the body's first record.
        lines = rejects["line"].filter(rejects["reason"] == Reason.MISSING_FIELD.value)
        return set(self._request_of(lines.to_numpy()).tolist())

    def rejects(self, by_engine: pl.DataFrame) -> pl.DataFrame:
        """Every reject in order, with its `request` and its `line` within that."""
        rejects = self.batch.rejects
        if by_engine.height:
            rejects = pl.concat([rejects, by_engine])
        if not rejects.height:
            return rejects
        if not rejects["line"].is_sorted():
            rejects = rejects.sort("line", maintain_order=True)
        if len(self.starts) == 1:
            return rejects.with_columns(request=0)
        lines = rejects["line"].to_numpy()
        request = self._request_of(lines)
        return rejects.with_columns(request=request, line=lines - np.take(self.starts, request) + 1)

    def answers(self, rejects: pl.DataFrame, by_engine: pl.DataFrame) -> list[Answer]:
        accepted = (self._decoded - self._by_request(by_engine)).tolist()
        answers = [_all_accepted(count) for count in accepted]
        if rejects.height:
            start = 0
            unlisted = sum(self.batch.unlisted.values()) if len(answers) == 1 else 0
            for request, count in rejects["request"].rle().struct.unnest()[:, ::-1].iter_rows():
                errors = rejects.slice(start, min(count, MAX_ERRORS)).drop("request").to_dicts()
                answers[request] = _answer(accepted[request], count + unlisted, errors)
                start += count
        return answers

    def _by_request(self, *frames: pl.DataFrame) -> NDArray[np.intp]:
        """How many of the rows belong to each request."""
        lines = [frame["line"] for frame in frames if frame.height]
        if len(self.starts) == 1 or not lines:
            return np.full(len(self.starts), sum(map(len, lines)), np.intp)
        request = self._request_of(np.concatenate([some.to_numpy() for some in lines]))
        return np.bincount(request, minlength=len(self.starts))

    def _request_of(self, lines: NDArray[np.int64]) -> NDArray[np.intp]:
        return np.searchsorted(self.starts, lines, "right") - 1


def _answer(accepted: int, rejected: int, errors: list[dict[str, Any]]) -> Answer:
    body = json.dumps({"accepted": accepted, "rejected": rejected, "errors": errors})
    return Answer(400 if rejected and not accepted else 200, f"{body}\n".encode())


@lru_cache(maxsize=256)
def _all_accepted(count: int) -> Answer:
    return _answer(count, 0, [])
