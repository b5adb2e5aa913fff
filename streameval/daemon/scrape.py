"""/metrics: fresh counts and rates, ranking metrics as fresh as their budget allows, and health."""

import asyncio
import gzip
import logging
import time
from contextlib import suppress

from aiohttp import web
from prometheus_client.exposition import choose_encoder, gzip_accepted

from streameval.daemon.budget import RANKING_SHARE, Budget
from streameval.daemon.health import Health
from streameval.daemon.worker import Snapshot, Worker
from streameval.outputs.exposition import quick_families, ranking_families

WAIT_SECONDS = 0.5
"""How long a scrape waits for the worker, and then for ranking metrics."""
WATCHED_SECONDS = 150
"""For how long after a scrape the ranking metrics are kept fresh for the next."""

log = logging.getLogger(__name__)


class Ranking:
    """The exposition of the ranking metrics, refreshed in a thread, within a budget."""

    def __init__(self, worker: Worker) -> None:
        self.text = b""
        self._worker = worker
        self._budget = Budget(RANKING_SHARE)
        self._version: object = None
        self._true_at = time.monotonic()
        self._scraped = -float("inf")
        self._refresh: asyncio.Task[None] | None = None

    def age(self) -> float:
        """Seconds since `text` was last known to be up to date."""
        return 0 if self._is_current() else time.monotonic() - self._true_at

    async def for_scrape(self) -> bytes:
        self._scraped = time.monotonic()
        cheap = self._budget.wait() + self._budget.last_cost < WAIT_SECONDS
        if cheap:
            with suppress(TimeoutError):
                async with asyncio.timeout(2 * WAIT_SECONDS):
                    if self._refresh:  # it began before this scrape, so it may not be enough
                        await asyncio.shield(self._refresh)
                    if refresh := self._begin():
                        await asyncio.shield(refresh)
        return self.text

    def tick(self) -> None:
        """What is too slow for a scrape to wait for is refreshed between scrapes."""
        watched = time.monotonic() - self._scraped < WATCHED_SECONDS
        slow = self._budget.wait() + self._budget.last_cost >= WAIT_SECONDS
        if not self._is_current() and watched and slow:
            self._begin()

    def _is_current(self) -> bool:
        latest = self._worker.latest
        if current := latest.version == self._version:
            self._true_at = latest.taken
        return current

    def _begin(self) -> asyncio.Task[None] | None:
        if self._refresh is None and not self._is_current():
            self._refresh = asyncio.create_task(self._refreshed())
        return self._refresh

    async def _refreshed(self) -> None:
        try:
            await asyncio.sleep(self._budget.wait())
            snapshot = self._worker.latest
            with self._budget.spending():
                self.text = await asyncio.to_thread(ranking_families, snapshot.report)
            self._version, self._true_at = snapshot.version, snapshot.taken
        except Exception:
            log.exception("internal error in the ranking metrics")
        finally:
            self._refresh = None


class Scrapes:
    def __init__(self, worker: Worker, health: Health) -> None:
        self.ranking = Ranking(worker)
        self._worker = worker
        self._health = health
        self._turns = asyncio.Semaphore(2)

    async def handle(self, request: web.Request) -> web.Response:
        encoder, content_type = choose_encoder(request.headers.get("Accept", ""))
        openmetrics = "openmetrics" in content_type
        headers = {"Content-Type": content_type, "Vary": "Accept, Accept-Encoding"}
        snapshot = await self._snapshot()
        ranking = await self.ranking.for_scrape()
        async with self._turns:
            self._health.ranking_age.set(self.ranking.age())
            self._health.report_age.set(time.monotonic() - snapshot.taken)
            quick = await asyncio.to_thread(quick_families, snapshot.report, openmetrics)
            # The health metrics come last, since in OpenMetrics they bring the "# EOF".
            body = b"".join([quick, ranking, encoder(self._health.registry)])
            if gzip_accepted(request.headers.get("Accept-Encoding", "")):
                body = await asyncio.to_thread(gzip.compress, body, 1)
                headers["Content-Encoding"] = "gzip"
        return web.Response(body=body, headers=headers)

    async def _snapshot(self) -> Snapshot:
        """A fresh one, or the last if the worker is held up, say by a disk that hangs."""
        with suppress(TimeoutError):
            async with asyncio.timeout(WAIT_SECONDS):
                await asyncio.wrap_future(self._worker.call(self._worker.snapshot))
        return self._worker.latest
