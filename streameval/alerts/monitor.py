"""Evaluates `below` and `above` on every series that a rule covers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from streameval.alerts.alert import Alert, Status
from streameval.alerts.rules import covers
from streameval.config import Config, Rule
from streameval.histogram import Ints
from streameval.metrics import CATALOGUE, Z_95
from streameval.state import State
from streameval.windows import ModelWindows, Span


class Monitor:
    def __init__(
        self, config: Config, now: int, *, state: State | None = None, replay: bool = False
    ) -> None:
        self._config, self.unevaluated_from = config, now
        self._alerts: dict[object, Alert] = {}
        self._ended: list[Alert] = []

    def reconfigure(self, config: Config) -> None:
        self._config = config

    def state(self) -> State:
        return {}

    def watched(self, model_name: str) -> Mapping[Span, bool]:
        return {}

    def evaluate(
        self, models: Mapping[str, ModelWindows], now: int, *, ranking: bool = True
    ) -> list[Alert]:
        changed = []
        for at, rule in enumerate(self._config.alerts):
            for name, windows in models.items():
                if covers(rule, name, windows.model):
                    for alert in _judge(rule, name, windows, now):
                        old = self._alerts.get((at, name, alert.series))
                        if (old.state if old else "ok") != alert.state:
                            changed.append(alert)
                            if old and old.state == "firing":
                                self._ended.append(replace(old, ended=now))
                        elif old:
                            alert = replace(alert, started=old.started)
                        self._alerts[at, name, alert.series] = alert
        self.unevaluated_from = now
        return changed

    def backtest(self, models: Mapping[str, ModelWindows], until: int) -> None:
        self.unevaluated_from = until

    def cuts(
        self, models: Mapping[str, ModelWindows], predictions: Mapping[str, pl.DataFrame]
    ) -> Ints:
        return np.zeros(0, np.int64)

    def alerts(self) -> tuple[Alert, ...]:
        return tuple(self._alerts.values())

    def episodes(self) -> tuple[Alert, ...]:
        return (*self._ended, *(a for a in self._alerts.values() if a.state == "firing"))


def _judge(rule: Rule, name: str, windows: ModelWindows, now: int) -> Iterator[Alert]:
    if rule.condition not in ("below", "above"):
        return
    measures, sign = windows.measures(rule.window), 1 if rule.condition == "above" else -1
    values = measures.value(rule.metric)
    ends = measures.interval(rule.metric, Z_95) or (values, values)
    for number in windows.segments.of_slice(rule.slice).tolist():
        state: Status = "ok"
        if sign * (values[number] - rule.threshold) > 0:
            sure = all(sign * (end[number] - rule.threshold) > 0 for end in ends)
            state = "firing" if sure or CATALOGUE[rule.metric].is_count else "uncertain"
        value = None if np.isnan(values[number]) else float(values[number])
        if series := windows.segments.names[number]:
            window = rule.window.name
            yield Alert(
                rule, name, window, series, None, state, value, None, rule.threshold, None, now
            )
