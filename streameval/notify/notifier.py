"""Turns each evaluation's alerts into news for every receiver."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import fields, replace

from prometheus_client import CollectorRegistry

from streameval.alerts import Alert
from streameval.config import Config
from streameval.notify.notice import Notice, notice_of
from streameval.notify.outbox import Meters, Outbox
from streameval.notify.receiver import receivers


class Notifier:
    """Lives on the asyncio loop. `link` is the status page, unless there is an `external_url`."""

    def __init__(
        self, config: Config, state: str | None, *, link: str, registry: CollectorRegistry
    ) -> None:
        saved = json.loads(state) if state else {"active": [], "queues": {}}
        self._own_page, self._meters = link, Meters(registry)
        self._active = {n.identity: n for n in (Notice(**each) for each in saved["active"])}
        self._outboxes: dict[str, Outbox] = {}
        self._seen: Sequence[Alert] | None = None
        self._state: str | None = None
        self._reconfigured, self._stopped, self._closing = asyncio.Event(), asyncio.Event(), False
        self._stopped.set()
        queues = {name: [Notice(**n) for n in queue] for name, queue in saved["queues"].items()}
        self._open(config, queues)

    def reconfigure(self, config: Config) -> None:
        self._open(config, {})

    def _open(self, config: Config, queues: dict[str, list[Notice]]) -> None:
        """A new address hears what fires now, after whatever its name was still owed."""
        self._page, self._seen = config.external_url or self._own_page, None
        old, self._outboxes = self._outboxes, {}
        for receiver in receivers(config):
            before = old.pop(receiver.name, None)
            if before and before.receiver == receiver:
                self._outboxes[receiver.name] = before
                continue
            outbox = Outbox(receiver, self._meters, lambda: self._active, self._forget_state)
            owed = before.queue if before else queues.get(receiver.name, [])
            outbox.add(owed)
            if receiver.name not in queues:
                told = {notice.identity for notice in owed}
                outbox.add(n for identity, n in self._active.items() if identity not in told)
            self._outboxes[receiver.name] = outbox
        for name in old:
            self._meters.forget(name)
        self._forget_state()
        self._reconfigured.set()

    async def run(self) -> None:
        """Deliver until `close`."""
        self._stopped.clear()
        tasks: dict[Outbox, asyncio.Task[None]] = {}
        try:
            async with asyncio.TaskGroup() as group:
                while True:
                    self._reconfigured.clear()
                    wanted = set() if self._closing else set(self._outboxes.values())
                    for outbox in tasks.keys() - wanted:
                        tasks.pop(outbox).cancel()
                    tasks |= {box: group.create_task(box.run()) for box in wanted - tasks.keys()}
                    if self._closing:
                        return
                    await self._reconfigured.wait()
        finally:
            self._stopped.set()

    async def close(self) -> None:
        """Stop at once. What is undelivered stays in `state`."""
        self._closing = True
        self._reconfigured.set()
        await self._stopped.wait()

    def update(self, alerts: Sequence[Alert], now: int) -> None:
        """Take every alert as it is now. One that was sent and no longer would be has resolved."""
        if alerts is self._seen:
            return
        self._seen, old, self._active = alerts, self._active, {}
        for notice in (notice_of(alert, self._page) for alert in alerts if alert.is_sent):
            before = old.get(notice.identity, notice)
            self._active[notice.identity] = replace(notice, started=before.started)
        news = [notice for identity, notice in self._active.items() if identity not in old]
        if ended := [notice for identity, notice in old.items() if identity not in self._active]:
            news += self._resolutions(ended, alerts, now)
        if news:
            self._forget_state()
            for outbox in self._outboxes.values():
                outbox.add(news)

    def _resolutions(self, ended: list[Notice], alerts: Sequence[Alert], now: int) -> list[Notice]:
        """Each with its alert's latest words and figures, or else with its last."""
        told = [alert for alert in alerts if alert.explanation]
        # A warning of no data goes by another name than the alert that has since found some.
        told += [replace(alert, state="no_data") for alert in told if not alert.series.slice]
        current = (notice_of(alert, self._page) for alert in told)
        latest = {notice.identity: notice.annotations for notice in current}
        return [
            replace(n, annotations=latest.get(n.identity, n.annotations), ended=max(now, n.started))
            for n in ended
        ]

    def state(self) -> str:
        """What receivers have been told and are owed. The same object while that is unchanged."""
        if self._state is None:
            queues = {name: outbox.queue for name, outbox in self._outboxes.items()}
            saved = {"active": list(self._active.values()), "queues": queues}
            self._state = json.dumps(saved, default=_fields)
        return self._state

    def _forget_state(self) -> None:
        self._state = None


def _fields(notice: Notice) -> dict[str, object]:
    return {field.name: getattr(notice, field.name) for field in fields(notice)}
