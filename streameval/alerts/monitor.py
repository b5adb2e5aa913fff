"""Every rule on every model that it covers."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import cast

import numpy as np
import polars as pl

from streameval.alerts import moments
from streameval.alerts.alert import Alert
from streameval.alerts.plan import Plan
from streameval.alerts.rules import plans
from streameval.alerts.watch import Watch
from streameval.config import Config
from streameval.histogram import Ints
from streameval.state import State
from streameval.times import MINUTE
from streameval.windows import STEPS, ModelWindows, Span

Models = Mapping[str, ModelWindows]

SETTLING = 2 * MINUTE
"""After a restart, how long sources have to catch up before a low count is believed."""


class Monitor:
    def __init__(
        self, config: Config, now: int, *, state: State | None = None, replay: bool = False
    ) -> None:
        self._config, self._replay = config, replay
        self._backtested_to = self.unevaluated_from = now
        """In a replay, the earliest moment at which a span may yet be read."""
        self._restarted = state is not None
        self._first_evaluated: int | None = None
        self._watches: dict[str, list[Watch]] = {}
        self._closed: list[Watch] = []
        self._counted: Counter[str] = Counter()
        self._alerts: tuple[Alert, ...] = ()
        self._alerts_from: list[tuple[Alert, ...]] = []
        self._open(state or {})

    def _open(self, state: State) -> None:
        self._watches = {
            name: [
                Watch(plan, cast(str | None, state.get((name, plan.key))), replay=self._replay)
                for plan in plans(self._config, name)
            ]
            for name in sorted({name for name, _ in state})
        }

    def reconfigure(self, config: Config) -> None:
        """Alerts and frozen baselines carry over where the rule still watches the same thing."""
        old, state, self._config = list(self._all()), self.state(), config
        self._open(state)
        kept = {(watch.plan.model_name, watch.plan.key) for watch in self._all()}
        self._closed += [w for w in old if (w.plan.model_name, w.plan.key) not in kept]

    def state(self) -> State:
        return {(watch.plan.model_name, watch.plan.key): watch.saved() for watch in self._all()}

    def watched(self, model_name: str) -> Mapping[Span, bool]:
        """The spans that a model's rules read, each with whether they need its histograms."""
        spans: dict[Span, bool] = {}
        for plan in plans(self._config, model_name):
            for span in plan.spans:
                spans[span] = spans.get(span, False) or plan.metric.from_scores
        return spans

    def evaluate(self, models: Models, now: int, *, ranking: bool = True) -> list[Alert]:
        """Returns the alerts whose state changed. Without `ranking`, skips histograms."""
        self._follow(models)
        if self._replay:
            self._catch_up(models, self._backtested_to, lagging=True)
        changed = [alert for watch in self._closed for alert in watch.close(now)]
        self._closed.clear()
        if self._first_evaluated is None:
            self._first_evaluated = now
        awake = now - self._first_evaluated
        sharing = Counter(id(watch.plan.rule) for watch in self._all())
        for watch in self._all():
            plan = watch.plan
            if ranking or not plan.metric.from_scores:
                settling = self._restarted and awake < min(SETTLING, plan.patience)
                windows = models[plan.model_name]
                changed += watch.evaluate(windows, now, sharing[id(plan.rule)], settling)
        return changed

    def backtest(self, models: Models, until: int) -> None:
        """Evaluate each rule at the end of each step of its window, up to `until`.

        Reading histograms makes the windows bin every waiting score, so those rules lag behind
        for as long as memory allows. `evaluate` brings them up to date.
        """
        self._follow(models)
        lengths = [span.length for w in self._all() for span in w.plan.spans if span.length]
        lag = moments.PIECE * min(lengths, default=0) // STEPS
        self._catch_up(models, until, lagging=False)
        if until - self.unevaluated_from >= lag or not any(w.plan.may_lag for w in self._all()):
            self._catch_up(models, until, lagging=True)

    def _catch_up(self, models: Models, until: int, *, lagging: bool) -> None:
        after = self.unevaluated_from if lagging else self._backtested_to
        births = self._births(models)
        for watch in (watch for watch in self._all() if watch.plan.may_lag == lagging):
            watch.backtest(models[watch.plan.model_name], after, until, births[id(watch.plan.rule)])
        if lagging:
            self.unevaluated_from = until
        else:
            self._backtested_to = until

    def _births(self, models: Models) -> dict[int, Ints]:
        """By the id of each rule, when its models began, in order."""
        born: dict[int, list[int]] = {}
        for watch in self._all():
            since = models[watch.plan.model_name].since(watch.plan.span)[0]
            born.setdefault(id(watch.plan.rule), []).append(since)
        return {rule: np.sort(times) for rule, times in born.items()}

    def backtest_counts(self, models: Models, name: str, rows: pl.DataFrame) -> None:
        """Add a model's plain delivery, trying its count windows' rules as each step ends.

        A count window keeps no past, and many of its steps may end at one moment.
        """
        self._follow(models)
        windows, done, moment = models[name], 0, self._backtested_to
        if watches := [watch for watch in self._watches[name] if watch.plan.span.events]:
            spans, births = {watch.plan.span for watch in watches}, self._births(models)
            labelled = np.flatnonzero(rows["label"].is_not_null().to_numpy())
            for last in moments.count_step_ends(spans, labelled, self._counted[name]).tolist():
                windows.add(rows[done : last + 1], 0)
                done, moment = last + 1, max(moment, rows["time"][last])
                for watch in watches:
                    watch.backtest(windows, moment, moment, births[id(watch.plan.rule)])
            self._counted[name] += len(labelled)
        if done < rows.height:
            windows.add(rows[done:] if done else rows, 0)

    def cuts(self, models: Models, predictions: Mapping[str, pl.DataFrame]) -> Ints:
        """The moments after which a replay must pause a time-sorted batch and call `backtest`."""
        found = [np.zeros(0, np.int64)]
        for name in {*models, *predictions}:
            rows = predictions.get(name)
            found += [moments.cuts(plan, models.get(name), rows) for plan in self._plans(name)]
        return np.unique(np.concatenate(found))

    def alerts(self) -> tuple[Alert, ...]:
        """One for each series that a rule covers. The same object while none has changed."""
        parts = [watch.alerts for watch in self._all()]
        if list(map(id, parts)) != list(map(id, self._alerts_from)):
            self._alerts, self._alerts_from = tuple(chain.from_iterable(parts)), parts
        return self._alerts

    def episodes(self) -> tuple[Alert, ...]:
        """In a replay, each alert that fired, as it was then, in order of starting."""
        every = (alert for w in self._all() for alert in (*w.episodes, *w.fired.values()))
        return tuple(sorted(every, key=lambda a: (a.started or 0, a.model, a.name, a.series)))

    def _plans(self, name: str) -> list[Plan]:
        if name in self._watches:
            return [watch.plan for watch in self._watches[name]]
        return plans(self._config, name)

    def _all(self) -> Iterator[Watch]:
        return chain.from_iterable(self._watches.values())

    def _follow(self, models: Models) -> None:
        if models.keys() != self._watches.keys():
            for name in self._watches.keys() - models.keys():
                self._closed += self._watches[name]
            self._watches = {
                name: self._watches.get(name)
                or [Watch(plan, replay=self._replay) for plan in self._plans(name)]
                for name in sorted(models)
            }
