"""Events in, state forward, reports out."""

import json
from collections.abc import Callable, Collection, Iterable
from typing import Self, cast

import polars as pl

from streameval.alerts import Alert, Monitor
from streameval.config import Config
from streameval.engine.counters import Counters
from streameval.engine.report import Report, window_results
from streameval.engine.roster import UNBINNED, References, Roster
from streameval.engine.screening import Screen, arriving_at
from streameval.engine.summaries import Streams, SummaryBatch, SummaryScreen
from streameval.events.batch import REJECTS, Batch
from streameval.histogram import Ints
from streameval.join import Delivery, Join
from streameval.state import Key, Part, State, by_prefix, under
from streameval.trends import Trends
from streameval.windows import ModelWindows, Span
from streameval.windows.partial import merge_into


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
        self.config, self._replay = config, replay
        self.streams = Streams()
        self._counters = Counters()
        self._join = Join(config, now, replay=replay)
        self._monitor = Monitor(config, now, replay=replay)
        self._roster = Roster(config, references or {}, self._monitor, now, replay=replay)
        self._trends = Trends(replay=replay)

    @property
    def now(self) -> int:
        return self._roster.now

    @property
    def models(self) -> dict[str, ModelWindows]:
        return self._roster.models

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
        engine._roster = Roster(config, references or {}, engine._monitor, now, replay=False)
        engine._trends = Trends(parts.get("trends"))
        for name, saved in by_prefix(parts.get("models", {})).items():
            engine.models[name] = engine._roster.open(name, now, saved)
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
        for name, saved in self._roster.states().items():
            state |= under(("models", name), saved)
        return state

    def alert_state(self) -> State:
        return under(("alerts",), self._monitor.state())

    def ingest(self, batch: Batch, now: int, read_up_to: int | None = None) -> pl.DataFrame:
        """Count a batch. Returns the events that the engine rejects on top of the decoder's."""
        self.advance(now, read_up_to, mature=not self._replay)
        if isinstance(batch, SummaryBatch):
            return self._merge(batch)
        self._make_room(batch.predictions)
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
        self._roster.bin_scores(UNBINNED, leave=UNBINNED // 2)

        rejects = screen.rejects()
        self._counters.count(batch, rejects)
        return rejects

    def advance(self, now: int, read_up_to: int | None = None, *, mature: bool = True) -> None:
        """Let time pass. Cohorts mature only up to `read_up_to`, where every source has got to.

        A replay's batch spans the time that passes, so its labels go in before anything matures.
        """
        self._roster.advance(now)
        if mature:
            self._mature(read_up_to)

    def bin_scores(self, at_least: int) -> None:
        """If so many scores wait to be binned, do now what the next look would have to."""
        self._roster.bin_scores(at_least)

    def _make_room(self, arriving: Collection[str]) -> None:
        for name in self._roster.make_room(arriving, self._join.holds):
            self._join.remove(name)
            self._trends.keep(self.models)

    def _mature(self, read_up_to: int | None) -> None:
        self._deliver(self._join.advance(self.now, self.now if read_up_to is None else read_up_to))

    def _deliver(self, deliveries: Iterable[Delivery]) -> None:
        for delivery in deliveries:
            if not delivery.rows.height or delivery.model not in self.models:
                continue
            if self._replay and not delivery.delay:
                self._monitor.backtest_counts(self.models, delivery.model, delivery.rows)
            else:
                self.models[delivery.model].add(delivery.rows, delivery.delay)

    def _screen(self, name: str, rows: pl.DataFrame, screen: Screen) -> pl.DataFrame | None:
        """The rows that count, if any. A model begins with its first such row."""
        rows = arriving_at(screen.not_future(rows, self.now), self.now)
        if rows.is_empty():
            return None
        windows = self._roster.find_or_open(name, cast(int, rows["time"].min()))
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
        self._make_room(summary.partials)
        screen = SummaryScreen(summary)
        for name, whole in summary.partials.items():
            windows = self._roster.find_or_open(name, whole.cells[0].first)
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
        windows = self.models.get(name) or self._roster.open(name, self.now)
        return [ring.span for ring in windows.plain_rings()]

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
        self.config, before = config, dict(self.models)
        self._join.reconfigure(config)
        self._monitor.reconfigure(config)
        changes = self._roster.reconfigure(config, references or {})
        self._trends.keep({name: old for name, old in before.items() if self.models[name] is old})
        return changes

    def report(self) -> Report:
        self._roster.bin_scores(0)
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
