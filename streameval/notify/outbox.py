"""What one receiver has yet to hear, and the task that tells it. No outbox waits for another."""

import asyncio
import contextlib
import logging
import random
import time
from collections.abc import Callable, Iterable, Mapping

import aiohttp
from prometheus_client import CollectorRegistry, Counter, Gauge

from streameval.notify.notice import Identity, Notice
from streameval.notify.receiver import Failure, Receiver, open_session

log = logging.getLogger(__name__)

MOST_QUEUED = 10_000
MOST_A_REQUEST = 200
RESEND_SECONDS = 30.0
"""How often Alertmanager hears again of what still fires."""
FIRST_RETRY_SECONDS = 1.0
LONGEST_RETRY_SECONDS = 60.0
LONGEST_RETRY_AFTER_SECONDS = 3600.0
SLACK_PAUSE_SECONDS = 1.0
"""Slack takes one message a second."""


class Meters:
    def __init__(self, registry: CollectorRegistry) -> None:
        self.requests = Counter(
            "streameval_notifications",
            "Requests to a receiver, by whether it took them.",
            ["receiver", "result"],
            registry=registry,
        )
        self.dropped = Counter(
            "streameval_notifications_dropped",
            "Alerts given up on: the receiver refused their body, or its queue was full.",
            ["receiver"],
            registry=registry,
        )
        self.queued = Gauge(
            "streameval_notifications_queued",
            "Alerts and resolutions that a receiver has yet to take.",
            ["receiver"],
            registry=registry,
        )
        self.up = Gauge(
            "streameval_receiver_up",
            "0 while the latest request to a receiver has failed.",
            ["receiver"],
            registry=registry,
        )

    def forget(self, receiver: str) -> None:
        for meter in (self.requests, self.dropped, self.queued, self.up):
            meter.remove_by_labels({"receiver": receiver})


class Outbox:
    """`active` gives what fires now, and `changed` is called whenever the queue changes."""

    def __init__(
        self,
        receiver: Receiver,
        meters: Meters,
        active: Callable[[], Mapping[Identity, Notice]],
        changed: Callable[[], None],
    ) -> None:
        self.receiver, self._active, self._changed = receiver, active, changed
        self.queue: list[Notice] = []
        self._sent, self._failed = (
            meters.requests.labels(receiver.name, result) for result in ("sent", "failed")
        )
        self._dropped = meters.dropped.labels(receiver.name)
        self._queued, self._up = (
            meters.queued.labels(receiver.name),
            meters.up.labels(receiver.name),
        )
        self._up.set(1)
        self._wake = asyncio.Event()
        self._failure: Failure | None = None

    def add(self, notices: Iterable[Notice]) -> None:
        queue = [*self.queue, *notices]
        if len(queue) > MOST_QUEUED:
            # What has happened since makes an alert's earlier news the least worth keeping.
            latest = {notice.identity: notice for notice in queue}
            kept = [notice for notice in queue if latest[notice.identity] is notice]
            self._dropped.inc(len(queue) - min(len(kept), MOST_QUEUED))
            queue = kept[-MOST_QUEUED:]
        self._hold(queue)
        self._wake.set()

    def _hold(self, queue: list[Notice]) -> None:
        self.queue = queue
        self._queued.set(len(queue))
        self._changed()

    async def run(self) -> None:
        resend_at, pause = 0.0, FIRST_RETRY_SECONDS
        async with open_session() as session:
            while True:
                self._wake.clear()
                if self.queue:
                    failure = await self._send_queued(session)
                elif self.receiver.type == "alertmanager" and time.monotonic() >= resend_at:
                    if not (failure := await self._resend(session)):
                        resend_at = time.monotonic() + RESEND_SECONDS
                else:
                    await self._rest(resend_at - time.monotonic() if resend_at else None)
                    continue
                if failure and not failure.final:
                    asked = min(failure.retry_after, LONGEST_RETRY_AFTER_SECONDS)
                    await asyncio.sleep(max(pause * random.uniform(0.75, 1), asked))
                    pause = min(2 * pause, LONGEST_RETRY_SECONDS)
                else:
                    pause = FIRST_RETRY_SECONDS
                    await asyncio.sleep(SLACK_PAUSE_SECONDS * (self.receiver.type == "slack"))

    async def _rest(self, seconds: float | None) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._wake.wait()

    async def _send_queued(self, session: aiohttp.ClientSession) -> Failure | None:
        """The oldest news, with more of the same rule's, but never two of one alert."""
        batch: dict[Identity, Notice] = {}
        for notice in (notice for notice in self.queue if notice.name == self.queue[0].name):
            if notice.identity in batch or len(batch) == MOST_A_REQUEST:
                break
            batch[notice.identity] = notice
        failure = await self._post(session, list(batch.values()))
        if not failure or failure.final:
            self._dropped.inc(len(batch) if failure else 0)
            self._hold(
                [notice for notice in self.queue if batch.get(notice.identity) is not notice]
            )
        return failure

    async def _resend(self, session: aiohttp.ClientSession) -> Failure | None:
        """A failure only if trying again could help."""
        notices = list(self._active().values())
        for first in range(0, len(notices), MOST_A_REQUEST):
            failure = await self._post(session, notices[first : first + MOST_A_REQUEST])
            if failure and not failure.final:
                return failure
        return None

    async def _post(self, session: aiohttp.ClientSession, notices: list[Notice]) -> Failure | None:
        failure = await self.receiver.post(session, notices)
        (self._failed if failure else self._sent).inc()
        self._up.set(not failure)
        if failure and (failure.final or failure != self._failure):
            outlook = "they are dropped" if failure.final else "retrying"
            name = self.receiver.name
            log.warning("cannot send alerts to receiver %s: %s; %s", name, failure.reason, outlook)
        elif self._failure and not failure:
            log.info("receiver %s takes alerts again", self.receiver.name)
        self._failure = failure
        return failure
