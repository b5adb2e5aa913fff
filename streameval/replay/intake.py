"""Reading a replay's inputs ahead of the engine, and keeping account of what is left out."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from streameval.engine.hints import Hints
from streameval.engine.screening import Screen
from streameval.events.batch import Batch
from streameval.replay.ordering import each_in_order
from streameval.replay.pieces import changed

SOURCE = "replay"
EXAMPLES = 3


@dataclass(frozen=True)
class Input:
    name: str
    batches: Callable[[], Iterator[Batch]]
    """Reads it from the start, each time it is called."""


@dataclass
class Intake:
    wall_clock: int
    rejected: Counter[str] = field(default_factory=Counter)
    examples: dict[str, dict[str, str]] = field(default_factory=dict)
    """By reason, the first few messages that differ, each with its first place."""
    filtered: int = 0
    hints: Hints | None = None

    def read(self, source: Input, reader: Executor) -> Iterator[Batch]:
        """The input's batches, each in time order; the next is decoded while one is in use."""
        batches = each_in_order(self.screened(source))
        batch = reader.submit(next, batches, None).result()
        # Nothing is read ahead of the first, since a merge takes that from every input at once.
        if batch:
            yield batch
        coming = reader.submit(next, batches, None)
        while batch := coming.result():
            coming = reader.submit(next, batches, None)
            yield batch

    def screened(self, source: Input) -> Iterator[Batch]:
        for batch in source.batches():
            screen = Screen()
            kept = changed(batch, partial(screen.not_future, now=self.wall_clock))
            self.filtered += batch.filtered
            self.rejected.update(batch.unlisted)
            if self.hints:
                self.hints.consider(batch)
            self.note(source.name, batch.rejects)
            self.note(source.name, screen.rejects())
            yield Batch(SOURCE, kept.predictions, kept.labels)

    def note(self, name: str, rejects: pl.DataFrame) -> None:
        if rejects.is_empty():
            return
        for (reason,), group in rejects.group_by("reason", maintain_order=True):
            self.rejected[reason] += group.height
            examples = self.examples.setdefault(reason, {})
            distinct = group.unique("message", keep="first", maintain_order=True)
            for line, _, message in distinct.head(EXAMPLES).iter_rows():
                if len(examples) < EXAMPLES:
                    examples.setdefault(message, f"{name}:{line}" if name else f"line {line}")

    def summary(self) -> list[str]:
        lines = []
        for reason, count in self.rejected.most_common():
            examples = self.examples.get(reason, {})
            lines.append(f"{count:,} rejected as {reason}{', such as' * (count > len(examples))}:")
            lines += [f"  {place}: {message}" for message, place in examples.items()]
        if self.filtered:
            lines.append(f"{self.filtered:,} left out by `where`")
        return lines + (self.hints.lines() if self.hints else [])
