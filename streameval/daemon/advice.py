"""Saying in the log, once for each source, that a field seems to go by another name."""

import logging
from dataclasses import dataclass

from streameval.engine.hints import unread_fields
from streameval.events.batch import Batch

ENOUGH_BATCHES = 20
ENOUGH_EVENTS = 100
"""A few events may well lack a field that the next ones have."""

log = logging.getLogger(__name__)


@dataclass
class _Suspicion:
    hints: dict[str, str] | None = None
    """For the fields that every batch so far has lacked. Empty once there is no more to say."""
    batches: int = 0
    events: int = 0


class Advice:
    """Looks at a source's first batches under one config, and then no more."""

    def __init__(self) -> None:
        self._by_source: dict[str, _Suspicion] = {}

    def consider(self, batch: Batch) -> None:
        so_far = self._by_source.setdefault(batch.source, _Suspicion())
        if so_far.hints == {} or not batch.size:
            return
        hints = {} if batch.labels.height else unread_fields(batch)
        so_far.hints = {f: hint for f, hint in (so_far.hints or hints).items() if f in hints}
        so_far.batches += 1
        so_far.events += batch.size
        if so_far.batches >= ENOUGH_BATCHES or so_far.events >= ENOUGH_EVENTS:
            for hint in so_far.hints.values():
                log.warning("source %s: %s", batch.source, hint)
            so_far.hints = {}
