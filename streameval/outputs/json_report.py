"""A report as the JSON of `/v1/report` and `replay --format json`."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from streameval.alerts import Alert
from streameval.engine import Report, WindowResult
from streameval.histogram import Floats
from streameval.metrics import CATALOGUE, Interval
from streameval.outputs.curves import Curves, Json, plain
from streameval.times import format_time

POINTS = 200
SEGMENT_POINTS = 25
"""The most points in a curve of a whole model, and of a segment."""
SINGLE_VALUES = [metric for metric in CATALOGUE.values() if not metric.by_decile]


def report_json(report: Report, *, model: str | None = None, window: str | None = None) -> Json:
    def wanted(its_model: str, its_window: str) -> bool:
        return model in (None, its_model) and window in (None, its_window)

    rejected: Counter[str] = Counter()
    for (_, reason), count in report.rejected.items():
        rejected[reason] += count
    alerts: Iterable[Alert] = (alert for alert in report.alerts if alert.state != "ok")
    if report.episodes is not None:
        alerts = report.episodes
    return {
        "time": format_time(report.time),
        "accepted": sum(report.accepted.values()),
        "rejected": dict(rejected),
        "filtered": sum(report.filtered.values()),
        "results": [
            entry
            for result in report.windows
            if wanted(result.model, result.window.name)
            for entry in ResultJson(result).all_series()
        ],
        "alerts": [alert_json(alert) for alert in alerts if wanted(alert.model, alert.window)],
        "join": {
            "labels": {result.value: count for result, count in report.join.labels.items()},
            "waiting_labels": report.join.waiting_labels,
            "waiting_predictions": {name: of.waiting for name, of in report.join.models.items()},
            "sample_fraction": report.join.sample_fraction,
        },
    }


def alert_json(alert: Alert) -> Json:
    return {
        "name": alert.name,
        "model": alert.model,
        "window": alert.window,
        "slice": alert.series.by_field(),
        "class": alert.class_,
        "metric": alert.rule.metric,
        "severity": alert.rule.severity,
        "state": alert.state,
        "value": alert.value,
        "interval": list(alert.interval) if alert.interval else None,
        "threshold": alert.threshold,
        "baseline": alert.baseline,
        "started": None if alert.started is None else format_time(alert.started),
        "ended": None if alert.ended is None else format_time(alert.ended),
        "explanation": alert.explanation,
    }


class ResultJson:
    """The entries of `results` for one window of one model."""

    def __init__(self, result: WindowResult) -> None:
        self._result = result
        measures, names = result.measures, [metric.name for metric in SINGLE_VALUES]
        self._values = _Named({name: measures.value(name) for name in names})
        self._intervals = _Named.of_intervals({name: measures.interval(name) for name in names})
        self._curves = Curves(measures)
        if result.settings.classes:
            names = [metric.name for metric in SINGLE_VALUES if metric.by_class]
            self._class_values = _Named({name: measures.by_class(name) for name in names})
            intervals = {name: measures.class_interval(name) for name in names}
            self._class_intervals = _Named.of_intervals(intervals)

    def all_series(self) -> list[Json]:
        return [self.series(n, SEGMENT_POINTS if n else POINTS) for n in self._result.shown]

    def series(self, number: int, points: int = POINTS) -> Json:
        result, classes = self._result, self._result.settings.classes
        entry: Json = {
            "model": result.model,
            "window": result.window.name,
            "slice": result.shown[number].by_field(),
            "since": format_time(int(result.since[number])),
            "metrics": self._values.at(number),
            "intervals": self._intervals.at(number),
            "confusion": {
                "classes": list(result.settings.class_names),
                "matrix": plain(result.measures.summary.confusion.matrix()[number]),
            },
        }
        if note := result.note:
            entry["note"] = note
        if not classes:
            return entry | self._curves.of_row(number, points)
        entry["deciles"] = self._curves.mean_deciles(number)
        entry["classes"] = {
            name: self._class_values.at(number, at) for at, name in enumerate(classes)
        }
        entry["class_details"] = {
            name: {"intervals": self._class_intervals.at(number, at)}
            | self._curves.of_row(number * len(classes) + at, points)
            for at, name in enumerate(classes)
        }
        return entry


class _Named:
    """Arrays by metric, read one series or class at a time."""

    def __init__(self, arrays: dict[str, Floats], axis: int = -1) -> None:
        self._names = list(arrays)
        self._table = np.stack(list(arrays.values()), axis)

    @classmethod
    def of_intervals(cls, intervals: dict[str, Interval | None]) -> "_Named":
        return cls({name: np.stack(ends, -1) for name, ends in intervals.items() if ends}, -2)

    def at(self, *index: int) -> Json:
        values = plain(self._table[index])
        return {name: _tidy(name, value) for name, value in zip(self._names, values, strict=True)}


def _tidy(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return None if None in value else value
    return int(value) if CATALOGUE[name].is_count and value == int(value) < 2**53 else value
