"""Summaries: events that were reduced elsewhere, and the terms on which the engine takes them."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from streameval.config import Model
from streameval.events.batch import REJECTS, Batch, Reason
from streameval.histogram import Ints
from streameval.times import format_time
from streameval.windows import Span
from streameval.windows.partial import Partial

SOURCE = "spark"
"""The `source` that summaries are counted under."""
MOST_STREAMS = 10_000
NO_JOIN = (
    "streameval's own join needs single events and cannot be merged; "
    "join the labels in Spark first, as examples/spark_late_labels.py does"
)

Settings = dict[str, Any]


class Move(NamedTuple):
    """A summary takes its stream from one position to the next. The sender gives them meaning."""

    stream: str
    before: str | None
    after: str


@dataclass(frozen=True)
class SummaryBatch(Batch):
    """It has no rows. `rejects` has examples, and `unlisted` counts the other rejects."""

    partials: Mapping[str, Partial] = field(default_factory=dict)
    move: Move | None = None

    @property
    def size(self) -> int:
        return sum(partial.events for partial in self.partials.values())


class SummaryScreen:
    """Notes the parts of a summary that the engine rejects, as it would the events in them."""

    def __init__(self, summary: SummaryBatch) -> None:
        self._summary = summary
        self._kept: dict[str, Partial] = {}
        self._rejects: list[tuple[None, str, str, int]] = []

    def no_room_for_model(self, name: str, limit: int) -> None:
        why = f"would be one more model than `limits.max_models` ({limit})"
        self._reject(name, self._summary.partials[name], Reason.TOO_MANY_MODELS, why)

    def not_too_old(self, name: str, oldest: int) -> Partial | None:
        partial = self._summary.partials[name]
        old = sum(cell.last < oldest for cell in partial.cells)
        if old:
            why = (
                f"are older than any window holds, up to {format_time(partial.cells[old - 1].last)}"
            )
            self._reject(name, replace(partial, cells=partial.cells[:old]), Reason.TOO_OLD, why)
        if old < len(partial.cells):
            self._kept[name] = replace(partial, cells=partial.cells[old:])
        return self._kept.get(name)

    def _reject(self, name: str, partial: Partial, reason: Reason, why: str) -> None:
        message = f"{partial.events:,} events of model {name!r} {why}"
        self._rejects.append((None, reason.value, message, partial.events))

    def counted(self) -> SummaryBatch:
        """The summary with what was rejected here moved to its own rejects."""
        unlisted = Counter(self._summary.unlisted)
        for _, reason, _, count in self._rejects:
            unlisted[reason] += count
        return replace(self._summary, partials=self._kept, unlisted=+unlisted)

    def rejects(self) -> pl.DataFrame:
        return pl.DataFrame(self._rejects, {**REJECTS, "count": pl.Int64}, orient="row")


class Streams:
    """Where each stream of summaries has got to. Positions never expire with age."""

    def __init__(self, saved: str | None = None) -> None:
        self.positions: dict[str, str] = json.loads(saved or "{}")

    def move(self, move: Move) -> None:
        self.positions.pop(move.stream, None)
        self.positions[move.stream] = move.after
        if len(self.positions) > MOST_STREAMS:
            del self.positions[next(iter(self.positions))]

    def saved(self) -> str:
        return json.dumps(self.positions)


def settings_of(model: Model) -> Settings:
    """The settings that shape a model's partials, as JSON and under their config keys."""
    return {
        "classes": list(model.classes),
        "positive": sorted(set(model.positive)),
        "negative": sorted(set(model.negative)),
        "score_type": model.score_type,
        "threshold": None if model.classes else model.cut_off,
        "slices": sorted(map(list, model.slices)),
        "bins": model.bins,
        "slice_bins": model.slice_bins,
    }


def difference(senders: Settings, daemons: Settings) -> str | None:
    """Why partials made under the one cannot be merged under the other."""
    clauses = [
        f"`{key}` is {json.dumps(value)} at the sender but {json.dumps(daemons[key])} at the daemon"
        for key, value in senders.items()
        if value != daemons[key]
    ]
    return "; ".join(clauses) or None


def obstacle(model: Model) -> tuple[str, str] | None:
    """The key of a setting that needs single events, and why."""
    for window in model.windows:
        if window.events:
            why = "is a count window, which needs events in order and cannot be merged"
            return "windows", f"{window.name!r} {why}; use a time window"
        if window.delay:
            return "windows", f"{window.name!r} is a cohort, and {NO_JOIN}"
    return ("join", NO_JOIN) if dict(model.join) != dict(Model().join) else None


def step_edges(spans: Iterable[Span], now: int) -> Ints:
    """The first moment of every step that these spans keep at `now`."""
    starts = (s.start(np.arange(s.first(now), s.step(now) + 1)) for s in spans if s.length)
    return np.unique(np.concatenate([np.zeros(0, np.int64), *starts]))


def report_edges(spans: Iterable[Span], now: int) -> Ints:
    """The few edges that one report at `now` rests on: where each span and its reference end."""
    timed = [span for span in spans if span.length]
    starts = np.array([span.start(span.first(now)) for span in timed], np.int64)
    return np.unique(np.concatenate([starts, *(span.start(span.step(starts)) for span in timed)]))
