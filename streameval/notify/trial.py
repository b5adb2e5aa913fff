"""The test alert of `check --notify`."""

import asyncio
import time

from streameval.config import Config
from streameval.errors import UserError
from streameval.notify.notice import Notice
from streameval.notify.receiver import Failure, Receiver, open_session, receivers

_ANNOTATIONS = {
    "summary": "TEST: this is only a test",
    "description": "Sent by `streameval check --notify`. No model has a problem.",
}


def send_test_alert(config: Config) -> list[str]:
    """Try each receiver once. Returns a line for each, or raises with them all if any failed."""
    targets = receivers(config)
    if not targets:
        raise config.error(("notify",), "there is no receiver to send a test alert to")
    labels = {"alertname": "StreamevalTest", "severity": "info", "test": "true"}
    page = f"{(config.external_url or 'http://127.0.0.1:19797').rstrip('/')}/"
    failures = asyncio.run(
        _send(targets, Notice(labels, _ANNOTATIONS, page, time.time_ns() // 1000))
    )
    lines = [
        f"{target.name}: " + (f"failed: {failure.reason}" if failure else "took the test alert")
        for target, failure in zip(targets, failures, strict=True)
    ]
    if any(failures):
        raise UserError("\n".join(["the test alert did not reach every receiver", *lines]))
    return lines


async def _send(targets: list[Receiver], notice: Notice) -> list[Failure | None]:
    async with open_session() as session:
        return await asyncio.gather(*(target.post(session, [notice]) for target in targets))
