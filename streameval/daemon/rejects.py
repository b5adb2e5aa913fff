"""The latest rejects, for /v1/rejects, and a note of them in the log that cannot flood it."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from typing import Any

import polars as pl

from streameval.events.batch import Batch
from streameval.logs import Throttle
from streameval.times import format_time

KEPT = 100

Origin = str | Callable[[int], str] | None
"""The file that a feed read from or, where lines mean nothing, what names a line's message."""

log = logging.getLogger(__name__)


class Rejects:
    def __init__(self) -> None:
        self._latest: deque[dict[str, Any]] = deque(maxlen=KEPT)
        self._throttle = Throttle()
        self._lock = threading.Lock()

    def add(self, now: int, batch: Batch, origin: Origin, rejects: pl.DataFrame) -> None:
        """`rejects` are the batch's and the engine's, with lines as their senders know them."""
        source = batch.source
        rejects = rejects.select("line", "reason", "message")
        shared = {"time": format_time(now), "source": source}
        with self._lock:
            for row in rejects.tail(KEPT).to_dicts():
                self._latest.append(shared | row | _place(origin, row["line"]))
            for reason, count in rejects["reason"].value_counts().iter_rows():
                count += batch.unlisted.get(reason, 0)
                if total := self._throttle.admit((source, reason), count):
                    line, _, message = rejects.row((rejects["reason"] == reason).arg_max() or 0)
                    name, line = _place(origin, line).values()
                    place = ", ".join(filter(None, [name, line and f"line {line}"]))
                    log.warning(
                        "source %s: %d rejected as %s, such as %s: %s",
                        *(source, total, reason, place, message),
                    )

    def add_problem(self, now: int, source: str, message: str) -> None:
        """Note trouble with a source itself, such as a missing file or a broker that is down."""
        problem = {"time": format_time(now), "source": source, "origin": None, "line": None}
        with self._lock:
            self._latest.append(problem | {"reason": "source_error", "message": message})
            if self._throttle.admit(source):
                log.warning("source %s: %s", source, message)

    def latest(self) -> list[dict[str, Any]]:
        """Oldest first."""
        with self._lock:
            return list(self._latest)


def _place(origin: Origin, line: int) -> dict[str, Any]:
    if callable(origin):
        return {"origin": origin(line), "line": None}
    return {"origin": origin, "line": line}
