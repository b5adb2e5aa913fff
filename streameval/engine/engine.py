"""Events in, state forward, reports out."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Self, cast

import polars as pl

from streameval.alerts import Alert, Monitor
from streameval.config import Config
from streameval.engine.changes import describe_change
from streameval.engine.counters import Counters
from streameval.engine.report import Report, window_results
from streameval.engine.screening import Screen, arriving_at
from streameval.engine.summaries import Streams, SummaryBatch, SummaryScreen
from streameval.events.batch import REJECTS, Batch
from streameval.histogram import Ints
from streameval.join import Delivery, Join
from streameval.state import Key, Part, State, by_prefix, under
from streameval.times import SECOND
from streameval.trends import Trends
from streameval.windows import ModelWindows, SeriesBudget, Span
from streameval.windows.partial import merge_into

References = Mapping[str | None, pl.DataFrame]
"""The events of each model's reference file; under None, those for any unlisted model."""

UNBINNED = 1 << 18
UNBINNED_IN_REPLAY = 1 << 21
"""How many scores may wait to be binned. In a replay, most leave the short windows meanwhile."""


class Engine:
    """In a `replay` there is an `all` window, nothing is too old, and rules are backtested."""

    def __init__(
        self,
        config: Config,
        now: int,
        *,
        references: References | None = None,
        replay: bool = False,
    ) -> None:
        self.config, self.now, self._replay = config, now, replay
        self.models: dict[str, ModelWindows] = {}
        self._references = references or {}
        self._counters = Counters()
        self.streams = Streams()
        self._join = Join(config, now, replay=replay)
        self._monitor = Monitor(config, now, replay=replay)
        self._budget = SeriesBudget(config.limits, self._series_used, self._reclaim_series)
        self._trends = Trends(replay=replay)
        self._reclaimed: dict[str, int] = {}
        self._add_listed_models()

    @classmethod
    def restore(cls, config: Config, state: State, *, references: References | None = None) -> Self:
        """`config` is the one that the state was saved under; `reconfigure` leads to another."""
        parts = by_prefix(state)
        now = json.loads(cast(str, state["clock",]))
        engine = cls(config, now, references=references)
        engine._counters = Counters(cast(str, state["counters",]))
        engine.streams = Streams(cast(str | None, state.get(("streams",))))
        engine._join = Join.restore(config, parts.get("join", {}))
        engine._monitor = Monitor(config, now, state=parts.get("alerts"))
        engine._trends = Trends(parts.get("trends"))
        for name, saved in by_prefix(parts.get("models", {})).items():
            engine.models[name] = engine._open_model(name, now, saved)
        return engine

    def state(self) -> State:
        state: dict[Key, Part] = {
            ("clock",): json.dumps(self.now),
            ("counters",): self._counters.saved(),
            ("streams",): self.streams.saved(),
            **under(("join",), self._join.state()),
            **under(("trends",), self._trends.state()),
            **self.alert_state(),
        }
        for name, windows in self.models.items():
            state |= under(("models", name), windows.state())
        return state

    def alert_state(self) -> State:
        return under(("alerts",), self._monitor.state())

    def ingest(self, batch: Batch, now: int, read_up_to: int | None = None) -> pl.DataFrame:
        """Count a batch. Returns the events that the engine rejects on top of the decoder's."""
        self.advance(now, read_up_to, mature=not self._replay)
        if isinstance(batch, SummaryBatch):
            return self._merge(batch)
        screen = Screen()
        screened = {
            name: self._screen(name, rows, screen) for name, rows in batch.predictions.items()
        }
        predictions = {name: rows for name, rows in screened.items() if rows is not None}
        labels = screen.not_future(batch.labels, self.now)
        if labels.height and not self._replay:
            oldest = self._join.oldest_usable(None)
            labels = screen.not_too_old(arriving_at(labels, self.now), oldest, oldest)

        self._deliver(self._join.ingest(predictions, labels, self.now))
        self._mature(read_up_to)
        unbinned = UNBINNED_IN_REPLAY if self._replay else UNBINNED
        for name in predictions:
            self.models[name].flush(leave=unbinned // len(self.models))

        rejects = screen.rejects()
        self._counters.count(batch, rejects)
        return rejects

    def advance(self, now: int, read_up_to: int | None = None, *, mature: bool = True) -> None:
        """Let time pass. Cohorts mature only up to `read_up_to`, where every source has got to.

        A replay's batch spans the time that passes, so its labels go in before anything matures.
        """
        self.now = max(self.now, now)
        for windows in self.models.values():
            self._age(windows)
        if mature:
            self._mature(read_up_to)

    def _age(self, windows: ModelWindows) -> None:
        windows.advance(self.now, self._monitor.unevaluated_from if self._replay else None)

    def _mature(self, read_up_to: int | None) -> None:
        self._deliver(self._join.advance(self.now, self.now if read_up_to is None else read_up_to))

    def _deliver(self, deliveries: Iterable[Delivery]) -> None:
        for delivery in deliveries:
            if delivery.rows.height and delivery.model in self.models:
                self.models[delivery.model].add(delivery.rows, delivery.delay)

    def _screen(self, name: str, rows: pl.DataFrame, screen: Screen) -> pl.DataFrame | None:
        """The rows that count, if any. A model begins with its first such row."""
        rows = arriving_at(screen.not_future(rows, self.now), self.now)
        if rows.is_empty():
            return None
        windows = self.models.get(name) or self._new_model(name, cast(int, rows["time"].min()))
        if windows is None:
            screen.no_room_for_model(rows, name, self.config.limits.max_models)
            return None
        if not self._replay:
            rows = screen.not_too_old(rows, windows.oldest_usable(), self._join.oldest_usable(name))
        if rows.is_empty():
            return None
        self.models[name] = windows
        return rows

    def _merge(self, summary: SummaryBatch) -> pl.DataFrame:
        """The summary must have passed `check_fits`. Each reject has a `count` of events."""
        screen = SummaryScreen(summary)
        for name, whole in summary.partials.items():
            windows = self.models.get(name) or self._new_model(name, whole.cells[0].first)
            if windows is None:
                screen.no_room_for_model(name, self.config.limits.max_models)
            elif partial := screen.not_too_old(name, windows.oldest_usable()):
                self.models[name] = windows
                merge_into(windows, partial)
        if summary.move:
            self.streams.move(summary.move)
        self._counters.count(screen.counted(), REJECTS.to_frame())
        return screen.rejects()

    def time_spans(self, name: str) -> list[Span]:
        """The spans that a summary of this model would go into, whether or not it has begun."""
        windows = self.models.get(name) or ModelWindows(
            self.config.model(name),
            self._budget,
            self.now,
            watched=self._monitor.watched(name),
            replay=self._replay,
        )
        return [ring.span for ring in windows.plain_rings()]

    def _new_model(self, name: str, first_event: int) -> ModelWindows | None:
        if not self._room_for_model():
            return None
        self._age(windows := self._open_model(name, first_event if self._replay else self.now))
        return windows

    def _open_model(self, name: str, now: int, state: State | None = None) -> ModelWindows:
        model, watched = self.config.model(name), self._monitor.watched(name)
        windows = ModelWindows(
            model, self._budget, now, watched=watched, replay=self._replay, state=state
        )
        windows.use_reference(self._reference_of(name))
        return windows

    def _reference_of(self, name: str) -> pl.DataFrame | None:
        unlisted = None if name in self.config.models else self._references.get(None)
        return self._references.get(name, unlisted)

    def _add_listed_models(self) -> None:
        """A listed model is watched from the start, so that one that never reports can alert."""
        for name in self.config.models:
            if name not in self.models:
                self.models[name] = self._open_model(name, self.now)

    def _series_used(self) -> int:
        return sum(windows.segments.cost for windows in self.models.values())

    def _reclaim_series(self) -> None:
        if self._may_reclaim("series"):
            for windows in self.models.values():
                windows.reclaim()

    def _room_for_model(self) -> bool:
        """At the limit, unlisted models of which nothing is left make way."""
        limit = self.config.limits.max_models
        if len(self.models) >= limit and self._may_reclaim("models"):
            waiting = {name: stats.waiting for name, stats in self._join.stats().models.items()}
            for name, windows in list(self.models.items()):
                old = windows.born < self.now
                if (
                    name not in self.config.models
                    and old
                    and not waiting.get(name)
                    and windows.reclaim()
                ):
                    del self.models[name]
            self._trends.keep(self.models)
        return len(self.models) < limit

    def _may_reclaim(self, what: str) -> bool:
        """Once a second, since a flood of new names would ask with every batch."""
        due = self._reclaimed.get(what) != self.now // SECOND
        self._reclaimed[what] = self.now // SECOND
        return due

    def evaluate_alerts(self, *, ranking: bool = True) -> list[Alert]:
        """Returns the alerts whose state changed. Only `ranking` tries rules on histograms."""
        return self._monitor.evaluate(self.models, self.now, ranking=ranking)

    def trends_due(self, *, ranking: bool) -> list[Callable[[], None]]:
        """A call for each due point of the trends, the most urgent first, of the metrics that need
        histograms or of the others. Make those that there is time for, before the engine changes.
        """
        self._trends.record_pipeline(self.now, self._counters.accepted, self._counters.rejected)
        return self._trends.due(self.config, self.models, self.now, ranking=ranking)

    def backtest(self) -> None:
        """In a replay, evaluate the rules at each step that has ended since the last call."""
        self._monitor.backtest(self.models, self.now)

    def backtest_cuts(self, batch: Batch) -> Ints:
        """The moments after which a replay must pause this batch and call `backtest`."""
        return self._monitor.cuts(self.models, batch.predictions)

    def reconfigure(self, config: Config, references: References | None = None) -> list[str]:
        """Move to another config, keeping all that it leaves unchanged. Returns what it did."""
        self.config, self._references, self._budget.limits = config, references or {}, config.limits
        self._join.reconfigure(config)
        self._monitor.reconfigure(config)
        changes, continued = [], dict(self.models)
        for name, windows in self.models.items():
            model = config.model(name)
            changes.append(describe_change(name, windows.model, model))
            if model.meaning == windows.model.meaning:
                windows.configure(model, self._monitor.watched(name))
                windows.use_reference(self._reference_of(name))
            else:
                del continued[name]
                self.models[name] = self._open_model(name, self.now)
        self._trends.keep(continued)
        changes += [f"Model {name!r} is new." for name in config.models if name not in self.models]
        self._add_listed_models()
        return changes

    def report(self) -> Report:
        models = sorted(self.models.items())
        return Report(
            time=self.now,
            windows=tuple(result for pair in models for result in window_results(*pair)),
            alerts=self._monitor.alerts(),
            episodes=self._monitor.episodes() if self._replay else None,
            accepted=dict.fromkeys(self.config.named_sources, 0) | self._counters.accepted,
            filtered=+self._counters.filtered,
            rejected=dict(self._counters.rejected),
            folded={
                (name, ",".join(fields)): windows.segments.folded[",".join(fields)]
                for name, windows in models
                for fields in windows.model.slices
            },
            lifetime={name: windows.lifetime() for name, windows in models},
            join=self._join.stats(),
            trends=self._trends.tracks(),
        )
