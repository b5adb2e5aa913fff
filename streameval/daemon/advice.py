"""Saying in the log, once for each source, that a field seems to go by another name."""

import logging
from dataclasses import dataclass

from streameval.config import Config
from streameval.engine.hints import Hints
from streameval.events.batch import Batch

ENOUGH_BATCHES = 20
ENOUGH_EVENTS = 100
"""A few events may well lack a field that the next ones have."""

log = logging.getLogger(__name__)


@dataclass
class _Suspicion:
    hints: Hints
    batches: int = 0
    events: int = 0

    @property
    def is_settled(self) -> bool:
        return self.batches >= ENOUGH_BATCHES or self.events >= ENOUGH_EVENTS


class Advice:
    """Looks at a source's first batches under one config, and then no more."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._by_source: dict[str, _Suspicion] = {}

    def consider(self, batch: Batch) -> None:
        so_far = self._by_source.setdefault(batch.source, _Suspicion(Hints(self._config)))
        if so_far.is_settled or not batch.size:
            return
        so_far.hints.consider(batch)
        so_far.batches += 1
        so_far.events += batch.size
        if so_far.is_settled:
            for hint in so_far.hints.lines():
                log.warning("source %s: %s", batch.source, hint)
