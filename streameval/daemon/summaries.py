"""`/v1/summaries`: telling a sender how to make summaries, and taking each of them once."""

import asyncio
import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl
from aiohttp import web

from streameval.daemon.ledger import Ledger
from streameval.daemon.parcel import MAX_ERRORS, Decoders, Parcel
from streameval.daemon.refusal import Refusal
from streameval.engine import Engine
from streameval.engine.summaries import SOURCE, obstacle, settings_of, step_edges
from streameval.engine.summary_checks import Incompatible, Malformed, check_fits
from streameval.events import Format
from streameval.store import Answer, StoreError
from streameval.store.summary_codec import VERSION, pack_summary, unpack_summary

if TYPE_CHECKING:
    from streameval.daemon.lifecycle import Daemon

_REPEATED = Answer(200, b'{"accepted": 0, "rejected": 0, "errors": [], "repeated": true}\n')


@dataclass(eq=False)
class SummaryParcel(Parcel):
    def decode(self, decoders: Decoders) -> None:
        self.batch = self.summary = unpack_summary(self.data)
        self.packed = pack_summary(self.summary, examples=False) if decoders.durable else None
        self.decoders = decoders

    def rejects(self, by_engine: pl.DataFrame) -> pl.DataFrame:
        return pl.concat([self.batch.rejects, by_engine.drop("count")])

    def answers(self, rejects: pl.DataFrame, by_engine: pl.DataFrame) -> list[Answer]:
        dropped = int(by_engine["count"].sum())
        answer = {
            "accepted": self.batch.size - dropped,
            "rejected": sum(self.batch.rejected.values()) + dropped,
            "errors": rejects.head(MAX_ERRORS).to_dicts(),
        }
        return [Answer(200, f"{json.dumps(answer)}\n".encode())]


class SummaryRoutes:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon

    async def terms(self, request: web.Request) -> web.Response:
        worker, stream = self._daemon.worker, request.query.get("stream", "")

        def look() -> dict[str, Any]:
            _catch_up(worker.ledger)
            return _terms(worker.ledger.engine, stream)

        return web.json_response(await asyncio.wrap_future(worker.call(look)))

    async def take(self, data: bytes) -> Answer:
        worker = self._daemon.worker
        parcel = SummaryParcel(SOURCE, data, Format.ARROW)
        try:
            await asyncio.to_thread(parcel.decode, worker.ledger.decoders)
            return await asyncio.wrap_future(worker.call(lambda: _record(worker.ledger, parcel)))
        except (Malformed, Incompatible) as error:
            message = f"the summary was refused whole: {error}"
            self._daemon.rejects.add_problem(worker.ledger.engine.now, SOURCE, message)
            raise Refusal(400 if isinstance(error, Malformed) else 409, message) from None


def _catch_up(ledger: Ledger) -> None:
    """While the store fails, the engine may hold a position that is not on disk."""
    ledger.advance()
    if ledger.failure:
        raise StoreError(ledger.failure)


def _record(ledger: Ledger, parcel: SummaryParcel) -> Answer:
    """Runs on the worker's thread, so nothing comes between the checks and the commit."""
    _catch_up(ledger)
    move = parcel.summary.move
    assert move
    position = ledger.engine.streams.positions.get(move.stream)
    if position == move.after:
        return _REPEATED
    if position != move.before:
        raise Incompatible(f"it follows {move.before!r}, but its stream is at {position!r}")
    check_fits(parcel.summary, ledger.engine)
    return ledger.record([parcel])[0][0]


def _terms(engine: Engine, stream: str) -> dict[str, Any]:
    config = engine.config

    def of_model(name: str | None) -> dict[str, Any]:
        windows, found = engine.models.get(name or ""), obstacle(config.model(name))
        return {
            "settings": settings_of(config.model(name)),
            "obstacle": found and found[1],
            "series": [series for series in windows.segments.names if series] if windows else [],
        }

    # No model is named "", so that stands for any unlisted one.
    names = {"", *engine.models, *(rule.model or "" for rule in config.alerts)}
    spans = {span for name in names for span in engine.time_spans(name)}
    return {
        "version": VERSION,
        "now": engine.now,
        "position": engine.streams.positions.get(stream),
        "edges": step_edges(spans, engine.now).tolist(),
        "limits": config.limits.model_dump(mode="json"),
        "models": {name: of_model(name) for name in engine.models},
        "unlisted": of_model(None),
    }
