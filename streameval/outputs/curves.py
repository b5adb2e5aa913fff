"""The tables and curves in a report's entry. One that is undefined is an empty list."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streameval.histogram import Floats
from streameval.metrics import CATALOGUE, Measures
from streameval.metrics.cutoff import value_by_threshold

Json = dict[str, Any]


def plain(values: Floats) -> Any:
    """Nested lists, with None for what is undefined."""
    defined = np.isfinite(values)
    if defined.all():
        return values.tolist()
    cells = values.astype(object)
    cells[~defined] = None
    return cells.tolist()


def _records(columns: Mapping[str, Floats]) -> list[Json]:
    rows = plain(np.stack(list(columns.values()), 1))
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _points(x: Floats, y: Floats, *, from_origin: bool) -> list[list[float]]:
    points = np.stack([x, y], 1)
    if not len(points) or np.isnan(points).any():
        return []
    return [[0, 0], *points.tolist()] if from_origin else points.tolist()


def _numbered(deciles: Mapping[str, Floats]) -> list[Json]:
    if np.isnan(deciles["response"]).all():
        return []
    return [{"decile": number, **row} for number, row in enumerate(_records(deciles), 1)]


class Curves:
    """A row is a series and scored class, as in a histogram."""

    def __init__(self, measures: Measures) -> None:
        self._measures, self._summary = measures, measures.summary
        self._curve = curve = self._summary.curve
        self._thresholds = curve.falling(curve.bins.low)
        self._values = value_by_threshold(curve, self._summary.model.value)

    def of_row(self, row: int, points: int) -> Json:
        curve, at = self._curve, self._curve.vertices(row, points)
        recall, precision = curve.tpr[at], curve.precision[at]
        flagged = np.minimum(curve.flagged[at] / (curve.positives[row] + curve.negatives[row]), 1)
        bands = {name: column[row] for name, column in vars(self._summary.reliability).items()}
        return {
            "deciles": _numbered({name: d[row] for name, d in vars(self._summary.deciles).items()}),
            "roc": _points(curve.fpr[at], recall, from_origin=True),
            "precision_recall": _points(recall, precision, from_origin=False),
            "gains": _points(flagged, recall, from_origin=True),
            "thresholds": _records(
                {
                    "threshold": self._thresholds[at],
                    "flagged": flagged,
                    "precision": precision,
                    "recall": recall,
                    "value": self._values[at],
                }
            ),
            "reliability": [band for band in _records(bands) if band["weight"]],
        }

    def mean_deciles(self, series: int) -> list[Json]:
        """A multiclass model's own deciles: the mean over its classes."""
        names = [name for name, metric in CATALOGUE.items() if metric.by_decile]
        return _numbered(
            {n.removeprefix("decile_"): self._measures.value(n)[series] for n in names}
        )
