"""The views of one window of one model. A `column` is 0 for the model, and then each class."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from statistics import NormalDist

import numpy as np

from streameval import trends
from streameval.alerts import Alert
from streameval.engine import Report, WindowResult
from streameval.metrics import CATALOGUE
from streameval.outputs.curves import Curves, Json, plain
from streameval.outputs.page.numbers import MILLISECOND, short, shortened
from streameval.outputs.page.overview import URGENCY, alert_view, urgency
from streameval.windows import Series

OF_TALLIES = [name for name, metric in CATALOGUE.items() if not metric.from_scores]
OF_SCORES = [
    name
    for name, metric in CATALOGUE.items()
    if metric.from_scores and metric.needs_labels and not metric.by_decile
]
COMPARED = ("f1", "recall", "precision", "accuracy")
FALSE_FLAG = 0.01
"""The chance that any of a window's segments is called worse than the whole by luck, a metric."""
MOST_EPISODES = 200


class WindowViews:
    """Each part is computed when first needed, for all series at once."""

    def __init__(self, report: Report, result: WindowResult) -> None:
        self.result, self.time = result, report.time
        self._tracks, self._episodes, self._alerts = report.trends, report.episodes, report.alerts
        self.columns = ("", *result.settings.classes)

    def histories(self, series: Sequence[Series]) -> list[trends.History]:
        model, result = self.result.settings, self.result
        keys = (
            trends.track_key(result.model, model, result.window, ranking=r) for r in (False, True)
        )
        return [trends.read(self._tracks.get(key, ()), series) for key in keys]

    def series(
        self,
        number: int,
        column: int,
        histories: list[trends.History],
        row: int,
        most: int | None = None,
    ) -> Json:
        """What needs no histograms. `row` is the series' place in the histories, which are
        thinned to at `most` so many points."""
        result, lines = self.result, {}
        for times, figures in histories:
            kept = np.flatnonzero(times >= result.since[number])
            if most and len(kept) > most:
                kept = kept[np.linspace(0, len(kept) - 1, most).astype(int)]
            for name, table in figures.items():
                if not np.isnan(ends := table[kept, row, column]).all():
                    lines[name] = [(times[kept] // MILLISECOND).tolist(), *short(ends.T)]
        alerts = self._alerts_of[result.shown[number], self.columns[column]]
        return {
            "time": self.time // MILLISECOND,
            "since": int(result.since[number]) // MILLISECOND,
            "note": result.note,
            "values": {name: short(table[number, column]) for name, table in self._tallied.items()},
            "classes": result.settings.class_names,
            "confusion": plain(result.measures.summary.confusion.matrix()[number]),
            "cut_off": None if result.settings.classes else result.settings.cut_off,
            "trends": lines,
            "alerts": [alert_view(alert) for alert in alerts[:MOST_EPISODES]],
        }

    def curves(self, number: int, column: int, points: int) -> Json:
        """What needs histograms. A multiclass model has curves only for its classes."""
        classes = len(self.result.settings.classes)
        if classes and not column:
            curves: Json = {"deciles": self._curves.mean_deciles(number)}
        else:
            curves = self._curves.of_row(
                number * classes + column - 1 if classes else number, points
            )
        values = {name: short(table[number, column]) for name, table in self._ranked.items()}
        values["best_threshold"] = plain(self._ranked["best_threshold"][number, column])
        return {key: shortened(curve) for key, curve in curves.items()} | {
            "time": self.time // MILLISECOND,
            "values": values,
        }

    def segments(self, column: int) -> Json:
        """For each metric, the segments in order of the best value that their evidence allows."""
        numbers = np.array(list(self.result.shown)[1:], np.int64)
        names = [self.result.shown[number] for number in numbers.tolist()]
        states = [self._state(name, self.columns[column]) for name in names]
        z = NormalDist().inv_cdf(1 - FALSE_FLAG / max(len(names), 1))
        measures, metrics = self.result.measures, {}
        for metric in COMPARED:
            ends = measures.class_interval(metric, z) if column else measures.interval(metric, z)
            assert ends
            at_best = (ends.high[:, column - 1] if column else ends.high)[numbers]
            table = self._tallied[metric][:, column]
            metrics[metric] = {
                "whole": short(table[0]),
                "values": short(table[numbers]),
                "worse": (at_best < table[0, 0]).tolist(),
                "order": at_best.argsort(kind="stable").tolist(),
            }
        return {
            "slices": [name.slice_name for name in names],
            "segments": [name.segment for name in names],
            "states": states,
            "events": short(self._tallied["events"][numbers, 0, 0]),
            "metrics": metrics,
        }

    def _state(self, series: Series, class_: str) -> str:
        return min(
            (a.state for a in self._alerts_of[series, class_]), key=URGENCY.index, default="ok"
        )

    @cached_property
    def _alerts_of(self) -> dict[tuple[Series, str], list[Alert]]:
        """Most urgent first. In a replay the episodes, and then each rule for its threshold."""
        alerts = self._alerts
        if self._episodes is not None:
            alerts = (
                *self._episodes,
                *(
                    Alert(a.rule, a.model, a.window, a.series, a.class_, threshold=a.threshold)
                    for a in alerts
                ),
            )
        place = self.result.model, self.result.window.name
        found = defaultdict(list)
        for alert in sorted((a for a in alerts if (a.model, a.window) == place), key=urgency):
            found[alert.series, alert.class_ or ""].append(alert)
        return found

    @cached_property
    def _tallied(self) -> trends.Figures:
        return trends.figures(self.result.measures, OF_TALLIES)

    @cached_property
    def _ranked(self) -> trends.Figures:
        return trends.figures(self.result.measures, OF_SCORES)

    @cached_property
    def _curves(self) -> Curves:
        return Curves(self.result.measures)
