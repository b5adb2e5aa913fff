"""Any metric of a summary, by name."""

from collections.abc import Callable

import numpy as np

from streameval.histogram import Floats
from streameval.lazy import lazy
from streameval.metrics.arithmetic import mean_of_defined
from streameval.metrics.catalogue import CATALOGUE
from streameval.metrics.intervals import Z_95, Interval
from streameval.metrics.summary import Summary


class Measures:
    """Arrays run by series, then by scored class where that is asked for, then by decile."""

    def __init__(self, summary: Summary, whole: Callable[[], Summary] | None = None) -> None:
        self.summary, self._whole = summary, whole
        self._values: dict[str, Floats] = {}
        self._by_class: dict[str, Floats] = {}

    @property
    def whole(self) -> "Measures":
        """For a reader of series 0 alone, the whole model: it need not pay for the segments."""
        return self._alone or self

    @lazy
    def _alone(self) -> "Measures | None":
        # Never `self`: a cycle would keep large arrays until the collector next runs.
        return Measures(self._whole()) if self._whole and len(self.summary.tally) > 1 else None

    def value(self, name: str) -> Floats:
        """The model's own value: the mean over its classes, unless the metric has a true one."""
        if name not in self._values:
            overall = CATALOGUE[name].overall
            values = overall(self.summary) if overall else mean_of_defined(self.by_class(name))
            self._values[name] = values
        return self._values[name]

    def by_class(self, name: str) -> Floats:
        if name not in self._by_class:
            metric = CATALOGUE[name]
            if metric.by_class is None:
                values = self.value(name)[:, None].repeat(self._shape[1], 1)
            else:
                values = metric.by_class(self.summary)
            self._by_class[name] = values.reshape(self._shape + (10,) * metric.by_decile)
        return self._by_class[name]

    def interval(self, name: str, z: float = Z_95) -> Interval | None:
        """None for a metric without one. Of a mean over classes, the mean of their ends.

        That is wide enough however the classes' errors are correlated.
        """
        if overall := CATALOGUE[name].overall_interval:
            return overall(self.summary, z)
        ends = self.class_interval(name, z)
        return ends and Interval(*map(mean_of_defined, ends))

    def class_interval(self, name: str, z: float = Z_95) -> Interval | None:
        formula = CATALOGUE[name].class_interval
        return formula and Interval(*(end.reshape(self._shape) for end in formula(self.summary, z)))

    def support(self, name: str) -> Floats:
        """By class, the number of events of the scarcest kind that the metric uses."""
        metric, tally = CATALOGUE[name], self.summary.tally
        scored = metric.from_scores or metric.uses == "scored events"
        by_truth = tally["scored_rows"] if scored else tally["rows"].sum(2)
        if metric.uses == "both classes":
            return np.minimum(*self.summary.confusion.split(by_truth))
        events = by_truth.sum(1) if metric.needs_labels else tally["predictions"]
        return events[:, None].repeat(self._shape[1], 1)

    @property
    def _shape(self) -> tuple[int, ...]:
        return len(self.summary.tally), len(self.summary.model.scored_classes)
