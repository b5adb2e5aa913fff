"""Reducing a DataFrame to a partial for each model."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import polars as pl

from streameval.config import Limits
from streameval.engine.hints import Hints
from streameval.engine.summaries import SOURCE, SummaryBatch
from streameval.events.batch import REJECTS, Batch, Reason
from streameval.histogram import Ints
from streameval.replay.intake import EXAMPLES, Intake
from streameval.spark.reading import Reader
from streameval.spark.shuffling import add_up
from streameval.windows.partial import Names, Partial, Reducer, chosen, most_segments

if TYPE_CHECKING:
    from pyarrow import RecordBatch
    from pyspark.sql import DataFrame

Placer = Callable[[Iterator[Batch]], Iterator[tuple[str, pl.DataFrame]]]
"""From a partition's batches to the rows of each model that count, every one with a time."""
_LONE_LABEL = "a label came without a score or prediction; join labels to predictions in Spark"


@dataclass(frozen=True, eq=False)
class Plan:
    """What every executor must do alike."""

    reader: Reader
    now: int
    edges: Ints
    known: Mapping[str, Names]
    """The models and series that must be kept apart."""
    limits: Limits | None = None
    """The daemon's, which say how many others could be admitted. None: no others."""


class Reduction:
    """The sum of some partitions."""

    def __init__(self, plan: Plan) -> None:
        self.partials: dict[str, Partial] = {}
        self.intake = Intake(plan.now, hints=Hints(plan.reader.config()))
        self._plan, self._config = plan, plan.reader.config()

    def read(self, arrow: Iterator["RecordBatch"], placer: Placer) -> "Reduction":
        self.take(self._plan.reader.batches(arrow, self.intake), placer)
        return self

    def take(self, batches: Iterator[Batch], placer: Placer) -> None:
        for name, rows in placer(map(self._without_labels, batches)):
            for partial in self._reducer(name).reduce(rows):
                self.add((name, partial))

    def add(self, part: tuple[str, Partial] | Intake) -> None:
        if isinstance(part, Intake):
            self._add_intake(part)
            return
        name, partial = part
        if held := self.partials.get(name):
            self.partials[name] = self._reducer(name).add(held, partial)
            return
        self.partials[name] = partial
        limits = self._plan.limits
        kept = chosen(self.partials, list(self._plan.known), limits.max_models if limits else 0)
        for other in self.partials.keys() - kept:
            why = f"model {other!r} would be more than `limits.max_models` allows"
            self._reject(Reason.TOO_MANY_MODELS, self.partials[other].events, why)
        self.partials = {name: self.partials[name] for name in kept}

    def parts(self) -> Iterator[tuple[str, object]]:
        yield "", self.intake
        for name, partial in self.partials.items():
            for cell in partial.compacted().cells:
                place = self._reducer(name).place(cell)
                yield f"{place} {name}", (name, replace(partial, cells=(cell,)))

    def summary(self) -> SummaryBatch:
        examples = [
            (None, reason, message)
            for reason, messages in self.intake.examples.items()
            for message in messages
        ]
        return SummaryBatch(
            SOURCE,
            rejects=pl.DataFrame(examples, REJECTS, orient="row"),
            unlisted=self.intake.rejected - Counter(reason for _, reason, _ in examples),
            partials={name: partial.compacted() for name, partial in self.partials.items()},
        )

    def _reducer(self, name: str) -> Reducer:
        plan, model = self._plan, self._config.model(name)
        room = most_segments(model, plan.limits) if plan.limits else 0
        return Reducer(model, plan.edges, plan.known.get(name, ()), room)

    def _without_labels(self, batch: Batch) -> Batch:
        if batch.labels.height:
            self._reject(Reason.MISSING_FIELD, batch.labels.height, _LONE_LABEL)
        return Batch(batch.source, batch.predictions)

    def _reject(self, reason: Reason, count: int, message: str) -> None:
        examples = {reason.value: {message: "in all"}}
        self._add_intake(Intake(self._plan.now, Counter({reason.value: count}), examples))

    def _add_intake(self, other: Intake) -> None:
        own = self.intake
        own.rejected += other.rejected
        for reason, examples in other.examples.items():
            both = own.examples.get(reason, {}) | examples
            own.examples[reason] = dict(list(both.items())[:EXAMPLES])
        if own.hints and other.hints:
            own.hints.add(other.hints)


def reduce(frame: "DataFrame", partitions: int, plan: Plan, placer: Placer) -> Reduction:
    """`frame` comes from the plan's `reader.select`."""
    return add_up(
        frame,
        partitions,
        lambda arrow: Reduction(plan).read(arrow, placer),
        lambda: Reduction(plan),
    )
