"""Ranking metrics over the latest observations, for River's `progressive_val_score`.

They are exact, on scores of any range, and NaN while undefined. An update only keeps the
observation; `get` sorts the window.
"""

import abc
import math
from collections import deque
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
from river import base
from river.base.estimator import unwrap_estimator
from river.metrics.base import BinaryMetric

from streameval.histogram import Bins, Floats, bin_sorted, sort_by_row
from streameval.metrics.curve import Curve
from streameval.metrics.lift import cumulative_lift
from streameval.metrics.ranking import roc_auc

__all__ = ["RollingLift", "RollingROCAUC"]

_Observation = tuple[float, float, float]
"""The score, then the weight as a positive and as a negative."""


class _RollingRanking(BinaryMetric):
    def __init__(self, window_size: int = 1000, pos_val: Any = True) -> None:
        if window_size < 1:
            raise ValueError("window_size must be at least 1")
        super().__init__(pos_val=pos_val)
        self.window_size = window_size
        self._window: deque[_Observation] = deque(maxlen=window_size)

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Add an observation. `y_pred` is a score, or probabilities by class."""
        self._window.append(self._observation(y_true, y_pred, w))

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        """Forget the oldest such observation, unless it has already left the window."""
        observation = self._observation(y_true, y_pred, w)
        with suppress(ValueError):
            self._window.remove(observation)

    def get(self) -> float:
        values = np.fromiter(chain.from_iterable(self._window), np.float64).reshape(-1, 3)
        rows, order, scores = sort_by_row(np.zeros(len(values), np.int64), 1, values[:, 0])
        positive, negative = values[order, 1], values[order, 2]
        points = Bins.of_points(rows, scores, positive, negative).where(positive + negative > 0)
        return float(self._measure(Curve(bin_sorted(points, limits=rows.sizes))).item())

    @abc.abstractmethod
    def _measure(self, curve: Curve) -> Floats: ...

    @property
    def requires_labels(self) -> bool:
        return False

    def works_with(self, model: base.Estimator) -> bool:
        scorers = base.Classifier, base.AnomalyDetector, base.AnomalyFilter
        return isinstance(unwrap_estimator(model), scorers)

    def __repr__(self) -> str:
        # River's own strips trailing zeros, which would print a lift of 10.00 as "10."
        value = "undefined" if math.isnan(number := self.get()) else format(number, self._fmt)
        return f"{type(self).__name__}: {value}"

    def _observation(self, y_true: Any, y_pred: Any, w: float) -> _Observation:
        score = y_pred.get(self.pos_val, 0.0) if isinstance(y_pred, dict) else y_pred
        if not (math.isfinite(score) and 0 <= w < math.inf):
            raise ValueError(f"need a finite score and a weight of at least 0, not {score} and {w}")
        return (score, w, 0.0) if y_true == self.pos_val else (score, 0.0, w)


class RollingROCAUC(_RollingRanking):
    """ROC AUC of the last `window_size` observations; `pos_val` is the positive class.

    >>> metric = RollingROCAUC(window_size=4)
    >>> for label, score in [(1, 0.0), (0, 0.1), (0, 0.4), (1, 0.35), (1, 0.8)]:
    ...     metric.update(label, score)
    >>> metric
    RollingROCAUC: 75.00%
    """

    def _measure(self, curve: Curve) -> Floats:
        return roc_auc(curve)


class RollingLift(_RollingRanking):
    """How much denser positives are in the `top` share of scores than in the whole window.

    >>> metric = RollingLift(top=0.25)
    >>> for label, score in [(0, 0.1), (0, 0.4), (1, 0.35), (1, 0.8)]:
    ...     metric.update(label, score)
    >>> metric
    RollingLift: 2.00
    """

    _fmt = ".2f"

    def __init__(self, window_size: int = 1000, pos_val: Any = True, top: float = 0.1) -> None:
        if not 0 < top <= 1:
            raise ValueError("top is a share of the window, above 0 and at most 1")
        super().__init__(window_size, pos_val)
        self.top = top

    def _measure(self, curve: Curve) -> Floats:
        return cumulative_lift(curve, np.array([100.0 * self.top]))
