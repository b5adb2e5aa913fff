"""Reading a replay's inputs ahead of the engine, and keeping account of what is left out."""

from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial

import polars as pl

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
    examples: dict[str, list[str]] = field(default_factory=dict)
    """By reason, the first few rejects with their places."""
    filtered: int = 0
    fields_seen: dict[str, None] = field(default_factory=dict)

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
            self.note(source.name, batch.rejects)
            self.note(source.name, screen.rejects())
            yield Batch(SOURCE, kept.predictions, kept.labels)

    def note(self, name: str, rejects: pl.DataFrame) -> None:
        if rejects.is_empty():
            return
        for (reason,), group in rejects.group_by("reason", maintain_order=True):
            self.rejected[reason] += group.height
            examples = self.examples.setdefault(reason, [])
            for line, _, message in group.head(EXAMPLES - len(examples)).iter_rows():
                examples.append(f"{name}:{line}: {message}" if name else f"line {line}: {message}")

    def summary(self) -> list[str]:
        lines = []
        for reason, count in self.rejected.most_common():
            lines.append(
                f"{count:,} rejected as {reason}" + (", such as:" if count > EXAMPLES else ":")
            )
            lines += [f"  {example}" for example in self.examples[reason]]
        return lines + [f"{self.filtered:,} left out by `where`"] * bool(self.filtered)
