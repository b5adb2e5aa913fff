"""What became of every record received."""

import json
from collections import Counter

import polars as pl


class Counters:
    def __init__(self, saved: str | None = None) -> None:
        accepted, filtered, rejected = json.loads(saved) if saved else ({}, {}, [])
        self.accepted: Counter[str] = Counter(accepted)
        self.filtered: Counter[str] = Counter(filtered)
        self.rejected = Counter({(source, reason): n for source, reason, n in rejected})

    def reject(self, source: str, rejects: pl.DataFrame) -> None:
        if rejects.height:
            for reason, count in rejects["reason"].value_counts().iter_rows():
                self.rejected[source, reason] += count

    def saved(self) -> str:
        rejected = [[*key, count] for key, count in self.rejected.items()]
        return json.dumps([self.accepted, self.filtered, rejected])
