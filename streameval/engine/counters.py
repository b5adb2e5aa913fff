"""What became of every record received."""

import json
from collections import Counter

import polars as pl

from streameval.events.batch import Batch


class Counters:
    def __init__(self, saved: str | None = None) -> None:
        accepted, filtered, rejected = json.loads(saved) if saved else ({}, {}, [])
        self.accepted: Counter[str] = Counter(accepted)
        self.filtered: Counter[str] = Counter(filtered)
        self.rejected = Counter({(source, reason): n for source, reason, n in rejected})

    def count(self, batch: Batch, by_engine: pl.DataFrame) -> None:
        """Count a batch, of whose events the engine rejected these."""
        self.accepted[batch.source] += batch.size - by_engine.height
        self.filtered[batch.source] += batch.filtered
        for rejected in (batch.rejected, Counter(by_engine["reason"])):
            self.rejected.update({(batch.source, reason): n for reason, n in rejected.items()})

    def saved(self) -> str:
        rejected = [[*key, count] for key, count in self.rejected.items()]
        return json.dumps([self.accepted, self.filtered, rejected])
