"""The status page's routes. Views are computed off the worker's thread, from its latest report."""

import asyncio
import gzip
import time
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from aiohttp import web
from prometheus_client.exposition import gzip_accepted

from streameval.daemon.budget import Budget
from streameval.daemon.refusal import Refusal
from streameval.outputs.curves import Json
from streameval.outputs.json_report import POINTS
from streameval.outputs.page.document import PLOTLY_PATH, gzipped, live_document, plotly_js
from streameval.outputs.page.overview import overview
from streameval.outputs.page.window import WindowViews

if TYPE_CHECKING:
    from streameval.daemon.lifecycle import Daemon

SHARE = 0.015
"""Of the time, for refreshing all open pages; and as much again for refreshing their curves."""
KEPT_CURVES = 4
STALEST_SECONDS = 120
SHOWN_REJECTS = 20
_OF_A_FEED = "streameval_source_"
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Page:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._turn, self._curves_turn = asyncio.Lock(), asyncio.Lock()
        self._budget, self._curves_budget = Budget(SHARE), Budget(SHARE)
        self._ranked: dict[tuple[str, str], tuple[float, WindowViews]] = {}
        """The windows whose histograms were merged last, and when. That is done for all of a
        window's series at once, so going from one segment to the next costs nothing more."""

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._document),
            web.get(f"/{PLOTLY_PATH}", self._plotly),
            web.get("/page/overview", self._overview),
            web.get("/page/series", self._series),
            web.get("/page/segments", self._segments),
            web.get("/page/curves", self._curves),
        ]

    async def _document(self, _: web.Request) -> web.Response:
        html, policy = live_document()
        headers = _HEADERS | {"Content-Security-Policy": f"{policy}; frame-ancestors 'none'"}
        return web.Response(text=html, content_type="text/html", headers=headers)

    async def _plotly(self, request: web.Request) -> web.Response:
        response = _response(request, await asyncio.to_thread(_gzipped_plotly), "text/javascript")
        response.headers["Cache-Control"] = "private, max-age=31536000, immutable"
        return response

    async def _overview(self, request: web.Request) -> web.Response:
        daemon, latest = self._daemon, self._daemon.worker.latest
        own = {
            "age": time.monotonic() - latest.taken,
            "wait": self._budget.wait(),
            "store_failing": daemon.worker.ledger.failure is not None,
            "feeds": self._feeds(),
            "rejects": daemon.rejects.latest()[::-1][:SHOWN_REJECTS],
        }
        return await self._answer(request, lambda: overview(latest.report, daemon.config) | own)

    def _feeds(self) -> dict[str, Json]:
        """By source, its gauges: `up`, `lag_seconds`, and `lag_bytes` or `lag_messages`."""
        feeds: dict[str, Json] = {}
        for family in self._daemon.health.registry.collect():
            for sample in family.samples if family.name.startswith(_OF_A_FEED) else ():
                gauges = feeds.setdefault(sample.labels["source"], {})
                gauges[family.name.removeprefix(_OF_A_FEED)] = float(sample.value)
        return feeds

    async def _series(self, request: web.Request) -> web.Response:
        views = self._window(request)

        def view() -> Json:
            number = _number(request, views)
            histories = views.histories([views.result.shown[number]])
            return views.series(number, _column(request, views), histories, 0)

        return await self._answer(request, view)

    async def _segments(self, request: web.Request) -> web.Response:
        views = self._window(request)
        return await self._answer(request, lambda: views.segments(_column(request, views)))

    async def _curves(self, request: web.Request) -> web.Response:
        def view(views: WindowViews) -> bytes:
            return gzipped(views.curves(_number(request, views), _column(request, views), POINTS))

        async with self._curves_turn:
            fresh = self._window(request)
            key = fresh.result.model, fresh.result.window.name
            series = fresh.result.shown[_number(request, fresh)]
            kept = self._ranked.get(key, (0, None))[1]
            usable = (
                kept
                and kept.result.settings is fresh.result.settings
                and series in kept.result.shown.values()
            )
            if (
                kept
                and usable
                and (self._curves_budget.wait() or kept.result.measures is fresh.result.measures)
            ):
                if kept.result.measures is fresh.result.measures:
                    kept.time = fresh.time
                body = await asyncio.to_thread(view, kept)
            else:
                with self._curves_budget.spending():
                    body = await asyncio.to_thread(view, fresh)
                self._keep(key, fresh)
        return _response(request, body, "application/json")

    def _keep(self, key: tuple[str, str], views: WindowViews) -> None:
        self._ranked.pop(key, None)
        self._ranked[key] = (kept_at := time.monotonic()), views
        self._ranked = dict(list(self._ranked.items())[-KEPT_CURVES:])
        asyncio.get_running_loop().call_later(STALEST_SECONDS, self._forget, kept_at)

    def _forget(self, until: float) -> None:
        self._ranked = {key: kept for key, kept in self._ranked.items() if kept[0] > until}

    def _window(self, request: web.Request) -> WindowViews:
        report = self._daemon.worker.latest.report
        model, window = request.query.get("model", ""), request.query.get("window", "")
        for result in report.windows:
            if (result.model, result.window.name) == (model, window):
                return WindowViews(report, result)
        raise Refusal(404, f"there is no model {model!r} with a window {window!r}")

    async def _answer(self, request: web.Request, view: Callable[[], Json]) -> web.Response:
        async with self._turn:
            with self._budget.spending():
                body = await asyncio.to_thread(lambda: gzipped(view()))
        return _response(request, body, "application/json")


def _number(request: web.Request, views: WindowViews) -> int:
    fields, segment = request.query.get("slice", ""), request.query.get("segment", "")
    for number, series in views.result.shown.items():
        if (series.slice_name, series.segment) == (fields, segment):
            return number
    raise Refusal(404, f"no window of {views.result.model!r} holds {fields} {segment!r}")


def _column(request: web.Request, views: WindowViews) -> int:
    if (name := request.query.get("class", "")) not in views.columns:
        raise Refusal(404, f"{views.result.model!r} has no class {name!r}")
    return views.columns.index(name)


@cache
def _gzipped_plotly() -> bytes:
    return gzip.compress(plotly_js(), 3)


def _response(request: web.Request, packed: bytes, content_type: str) -> web.Response:
    headers = _HEADERS | {"Vary": "Accept-Encoding"}
    if gzip_accepted(request.headers.get("Accept-Encoding", "")):
        headers["Content-Encoding"] = "gzip"
    else:
        packed = gzip.decompress(packed)
    return web.Response(body=packed, content_type=content_type, charset="utf-8", headers=headers)
