"""The HTTP routes, each behind the access check."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import cache
from typing import TYPE_CHECKING

from aiohttp import web
from aiohttp.typedefs import Handler

from streameval.config import HTTP_SOURCE, suggest
from streameval.config.sources import HttpSource
from streameval.daemon.access import OPEN_PATHS
from streameval.daemon.body import Body, declared_format
from streameval.daemon.page import Page
from streameval.daemon.refusal import Refusal
from streameval.daemon.summaries import SummaryRoutes
from streameval.daemon.worker import InternalError
from streameval.errors import UserError
from streameval.outputs.json_report import report_json
from streameval.store import Answer, StoreError

if TYPE_CHECKING:
    from streameval.daemon.lifecycle import Daemon

Destination = Callable[[bytes], Awaitable[Answer]]


class Routes:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._posts = cache(daemon.health.posts.labels)
        self._summaries = SummaryRoutes(daemon)
        self._reporting = asyncio.Lock()

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._guard])
        application.add_routes(
            [
                web.post("/v1/events", self._events),
                web.post("/v1/events/{source}", self._events),
                web.post("/v1/summaries", self._summary),
                web.get("/v1/summaries", self._summaries.terms),
                web.get("/metrics", self._daemon.scrapes.handle),
                web.get("/v1/report", self._report),
                web.get("/v1/rejects", self._rejects),
                web.get("/-/healthy", self._healthy),
                web.get("/-/ready", self._ready),
                web.post("/-/reload", self._reload),
                *Page(self._daemon).routes(),
            ]
        )
        return application

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        daemon, connection = self._daemon, request.protocol
        try:
            daemon.access.check(request.method, request.path, request.headers)
            daemon.listener.used(connection)
            if not daemon.ready and request.path not in OPEN_PATHS:
                raise Refusal(503, "the daemon is starting or stopping")
            daemon.listener.busy.add(connection)
            return await handler(request)
        except Refusal as refusal:
            return refusal.response()
        except StoreError as error:
            return Refusal(503, f"nothing was changed or counted: {error}").response()
        except UserError as error:
            return Refusal(400, str(error)).response()
        except InternalError as error:
            return Refusal(500, str(error)).response()
        finally:
            daemon.listener.busy.discard(connection)

    async def _events(self, request: web.Request) -> web.Response:
        def destination() -> Destination:
            source = self._source(request.match_info.get("source", HTTP_SOURCE))
            format = declared_format(request.headers.get("Content-Type", ""))
            return lambda data: self._daemon.intake.submit(source, data, format, request.headers)

        return await self._post(request, destination)

    async def _summary(self, request: web.Request) -> web.Response:
        return await self._post(request, lambda: self._summaries.take)

    async def _post(self, request: web.Request, choose: Callable[[], Destination]) -> web.Response:
        """Read a body within the limits, and hand it on. `choose` may refuse before it is read."""
        daemon, listener, status = self._daemon, self._daemon.listener, 500
        try:
            destination = choose()
            if len(listener.busy) > listener.limit:
                raise Refusal(429, "limits.max_connections requests are under way already")
            with Body(daemon.room, daemon.config.limits.max_request_bytes) as body:
                listener.busy.discard(request.protocol)
                data = await body.read(request)
                listener.busy.add(request.protocol)
                status, answer = await destination(data)
            return web.Response(body=answer, status=status, content_type="application/json")
        except (Refusal, StoreError) as error:
            status = error.status if isinstance(error, Refusal) else 503
            raise
        finally:
            self._posts(status).inc()

    def _source(self, name: str) -> str:
        sources = self._daemon.config.named_sources
        if name != HTTP_SOURCE and not isinstance(sources.get(name), HttpSource):
            names = [other for other, source in sources.items() if isinstance(source, HttpSource)]
            raise Refusal(404, f"no HTTP source is named {name!r}{suggest(name, names)}")
        return name

    async def _report(self, request: web.Request) -> web.Response:
        model, window = request.query.get("model"), request.query.get("window")
        async with self._reporting:  # a large report takes much memory
            report = await self._daemon.report()
            text = await asyncio.to_thread(
                lambda: json.dumps(report_json(report, model=model, window=window))
            )
        return web.json_response(text=text)

    async def _rejects(self, _: web.Request) -> web.Response:
        return web.json_response({"rejects": self._daemon.rejects.latest()})

    async def _healthy(self, _: web.Request) -> web.Response:
        return web.Response(text="healthy\n")

    async def _ready(self, _: web.Request) -> web.Response:
        if not self._daemon.ready:
            raise Refusal(503, "the daemon is starting or stopping")
        if self._daemon.worker.ledger.failure:
            raise Refusal(503, "the store cannot be written; the daemon's log has the details")
        return web.Response(text="ready\n")

    async def _reload(self, _: web.Request) -> web.Response:
        return web.json_response({"changes": await self._daemon.reload()})
