"""A rule's metric, read from a model's windows.

Every array runs by moment and then by cell. A cell is one series and one of the rule's classes.
"""

from functools import cached_property
from typing import Any, cast

import numpy as np

from streameval.alerts.plan import Plan
from streameval.alerts.rare import minding_rare
from streameval.histogram import Bools, Floats, Ints
from streameval.metrics import Interval, Measures, Summary, Tally
from streameval.metrics.confusion import Confusion, Share
from streameval.windows import ModelWindows, Span
from streameval.windows.step import Stack, Step, summary_of

GONE = -1
"""In place of the number of a series that the windows no longer hold."""


class Sample:
    """`rows` gives, by moment and series, the row of `measures` to read, or GONE."""

    def __init__(self, plan: Plan, measures: Measures, rows: Ints) -> None:
        self.plan, self._measures, self._rows = plan, measures, rows
        self._name, self._tally = plan.metric.name, measures.summary.tally
        self._columns = [plan.model.classes.index(c) for c in plan.classes if c is not None]

    def _cells(self, by_row: Floats, when_gone: float = 0) -> Floats:
        """Pick from an array by row, or by row and scored class."""
        by_class = by_row[:, self._columns or [0]] if by_row.ndim > 1 else by_row[:, None]
        shape = (*self._rows.shape, len(self.plan.classes))
        picked = np.where(self._rows[:, :, None] == GONE, when_gone, by_class[self._rows])
        return np.broadcast_to(picked, shape).reshape(len(self._rows), -1)

    @cached_property
    def value(self) -> Floats:
        read = self._measures.by_class if self._columns else self._measures.value
        return self._cells(read(self._name), 0 if self.plan.metric.is_count else np.nan)

    @cached_property
    def occupied(self) -> Bools:
        """Whether the series has any event at all."""
        return self._cells(self._tally["predictions"] + self._tally["rows"].sum((1, 2))) > 0

    def interval(self, z: Floats) -> Interval | None:
        """`z` is by moment."""
        metric, confusion = self.plan.metric, self._measures.summary.confusion
        if not self.plan.has_interval:
            return None
        name = "roc_auc" if self._name == "gini" else self._name
        read = self._measures.class_interval if self._columns else self._measures.interval

        def at(level: Any) -> Interval:
            return cast(Interval, read(name, level))

        by_row = z.repeat(self._rows.shape[1])
        if metric.from_scores:
            ends = at(z[0])
        elif metric.overall_interval and not self._columns:
            ends = minding_rare(at, confusion.correct(), by_row)
        else:
            ends = minding_rare(at, (metric.share or _f1_share)(confusion), by_row[:, None])
        low, high = (self._cells(end, np.nan) for end in ends)
        return Interval(low, high) if name == self._name else Interval(2 * low - 1, 2 * high - 1)

    @cached_property
    def _is_share(self) -> bool:
        """Whether the value is one proportion, and not a mean over classes."""
        one_class = bool(self._columns) or not self.plan.model.classes
        return bool(self.plan.metric.share) and one_class

    @cached_property
    def events(self) -> Floats:
        """How many events the value rests on: for a proportion, those of its denominator."""
        metric = self.plan.metric
        if not metric.needs_labels:
            return self._cells(self._tally["predictions"])
        if self._is_share and metric.share:
            unweighted = Tally(self.plan.model, self._tally.numbers.copy())
            unweighted["weights"][:] = unweighted["squares"][:] = unweighted["rows"]
            return self._denominator(Summary(unweighted))
        if metric.from_scores or metric.uses == "scored events":
            return self._cells(self._tally["scored_rows"].sum(1))
        return self._cells(self._tally["rows"].sum((1, 2)))

    @cached_property
    def weight(self) -> Floats:
        """What the value counts for, in a mean over steps or over segments."""
        if self.plan.metric.is_count:
            return np.ones(self.value.shape)
        if self._is_share:
            return self._denominator(self._measures.summary)
        if self.plan.metric.needs_labels:
            return self._cells(self._tally["weights"].sum((1, 2)))
        return self.events

    def _denominator(self, summary: Summary) -> Floats:
        assert self.plan.metric.share
        share = self.plan.metric.share(summary.confusion)
        return self._cells(share.hits.weight + share.misses.weight)

    @cached_property
    def support(self) -> Floats:
        """The events that `min_events` is held against: those of the scarcest class in use."""
        if self._is_share:
            return self.events
        by_class = self._measures.support(self._name)
        if self._columns:
            return self._cells(by_class)
        scarcest = np.where(by_class > 0, by_class, np.inf).min(1)
        return self._cells(np.where(np.isinf(scarcest), 0, scarcest))


class Sampler:
    """Reads a plan's spans, remembering what came from histograms while they stay the same."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._measures: dict[Span, tuple[object, Measures]] = {}

    def at(self, windows: ModelWindows, span: Span, times: Ints, series: Ints) -> Sample:
        """A metric of histograms can be read at only one moment a call."""
        if not self._plan.metric.from_scores:
            return self._of_tally(windows.tallies(span, times, series.clip(0)), series)
        (moment,) = times.tolist()
        stack, reference = windows.stacks(span, moment)
        reference = None if self._plan.metric.needs_labels else reference
        if span.length and not series.any():
            stack, reference = stack.whole, reference and reference.whole
        if self._measures.get(span, (None,))[0] != (stack, reference):
            self._measures[span] = (stack, reference), _measures(stack, reference)
        return Sample(self._plan, self._measures[span][1], series[None])

    def between(
        self, windows: ModelWindows, span: Span, firsts: Ints, lasts: Ints, series: Ints
    ) -> Sample:
        """The tallies of ranges of steps."""
        return self._of_tally(windows.ring(span).tallies(firsts, lasts, series.clip(0)), series)

    def by_step(self, windows: ModelWindows, at: int, series: Ints) -> list[Sample]:
        """The window's steps, oldest first, along the samples' moments."""
        span, model = self._plan.span, self._plan.model
        numbers = np.arange(span.first(at), span.last(at) + 1)
        if not self._plan.metric.from_scores:
            return [self.between(windows, span, numbers, numbers, series)]

        def excerpt(steps: list[Step]) -> Stack:
            return Stack(model, len(series), tuple(s.rearranged(series, model) for s in steps))

        whole = None if self._plan.metric.needs_labels else windows.stacks(span, at)[1]
        reference = whole and excerpt(list(whole.steps))
        steps, empty = windows.ring(span).steps, Step(Tally.zeros(model, 0).numbers)
        stacks = (excerpt([steps.get(number, empty)]) for number in numbers.tolist())
        rows = np.arange(len(series))[None]
        return [Sample(self._plan, _measures(stack, reference), rows) for stack in stacks]

    def of_reference(self, windows: ModelWindows, moments: int, series: Ints) -> Sample:
        summary = windows.reference_summary()
        if summary is None:
            return self._of_tally(Tally.zeros(self._plan.model, moments * len(series)), series)
        if not self._plan.metric.from_scores:
            numbers = np.tile(summary.tally.numbers[series], (moments, 1))
            return self._of_tally(Tally(self._plan.model, numbers), series)
        if self._measures.get(Span(), (None,))[0] is not summary.tally:
            self._measures[Span()] = summary.tally, Measures(summary)
        return Sample(self._plan, self._measures[Span()][1], series[None])

    def _of_tally(self, tally: Tally, series: Ints) -> Sample:
        rows = np.arange(len(tally)).reshape(-1, len(series))
        return Sample(self._plan, Measures(Summary(tally)), np.where(series == GONE, GONE, rows))


def _measures(stack: Stack, reference: Stack | None) -> Measures:
    return Measures(summary_of(stack, stack, reference))


def _f1_share(confusion: Confusion) -> Share:
    """The proportion whose interval F1's is made from."""
    return Share(confusion.tp, confusion.fp + confusion.fn)
