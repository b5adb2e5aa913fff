"""A rule's window beside its baseline at some moments, with the evidence for each.

Values are multiplied by the plan's sign, so that higher is always worse. Arrays run by moment and
then by cell.
"""

from functools import cached_property
from statistics import NormalDist

import numpy as np

from streameval.alerts.plan import Plan
from streameval.alerts.sample import Sample, Sampler
from streameval.histogram import Bools, Floats, Ints
from streameval.metrics import Interval, Tally
from streameval.windows import STEPS, ModelWindows

BUSY = 10
"""With so many events in a step, a run of empty ones is no chance."""
_WHOLE = np.zeros(1, np.int64)


class Readings:
    """`models` is, by moment, how many models share the rule's chance of a false alarm."""

    def __init__(
        self,
        plan: Plan,
        sampler: Sampler,
        windows: ModelWindows,
        times: Ints,
        series: Ints,
        models: Ints,
    ) -> None:
        self.plan, self.sampler, self.windows = plan, sampler, windows
        self.times, self.series, self._models = times, series, models

    @cached_property
    def window(self) -> Sample:
        return self.sampler.at(self.windows, self.plan.span, self.times, self.series)

    @cached_property
    def value(self) -> Floats:
        return self.plan.sign * self.window.value

    @cached_property
    def model_is_idle(self) -> Bools:
        """By moment, whether the window holds nothing of any segment."""
        whole = self.windows.tallies(self.plan.span, self.times, _WHOLE)
        idle: Bools = _events(whole) == 0
        return idle

    @cached_property
    def z(self) -> Floats:
        """By moment. Each model has an equal part of the error, and shares it among its cells."""
        tests = self._models * np.maximum((~np.isnan(self.value)).sum(1), 1)
        distinct, which = np.unique(tests, return_inverse=True)
        error = 1 - (self.plan.rule.confidence or 0.975)
        return np.array([-NormalDist().inv_cdf(error / n) for n in distinct.tolist()])[which]

    @cached_property
    def interval(self) -> Interval | None:
        return self.window.interval(self.z)

    @cached_property
    def at_best(self) -> Floats:
        """The best that the window's true value can be."""
        return self._end(self.window, self.value, self.interval, -1)

    def _end(self, sample: Sample, value: Floats, interval: Interval | None, side: int) -> Floats:
        """The far end of what the evidence allows, on the worse (1) or the better (-1) side."""
        plan = self.plan
        if interval and plan.rule.confidence:
            value = plan.sign * (interval.high if side * plan.sign > 0 else interval.low)
        if plan.min_events and not plan.metric.is_count:
            value = np.where(sample.support >= plan.min_events, value, side * np.inf)
        return value

    @cached_property
    def filled(self) -> Bools:
        """By moment, whether a low count can be believed: the window has collected throughout."""
        span = self.plan.span
        if not self.plan.watches_silence:
            return np.ones(len(self.times), bool)
        if span.events:
            whole = self.windows.tallies(span, self.times, _WHOLE)
            full: Bools = whole["rows"].sum((1, 2)) >= span.events * (STEPS - 1) // STEPS
            return full
        return span.start(span.first(self.times)) >= self.collecting_since(0)

    def collecting_since(self, which: int) -> int:
        """Of the window (0) or the baseline (1). A slice's series all began together."""
        return int(self.windows.since(self.plan.spans[which])[self.series.max(initial=0)])

    @cached_property
    def scale(self) -> Floats:
        """By moment, what turns a baseline into the window's units: for a count, its duration."""
        span = self.plan.span
        if not (self.plan.metric.is_count and self.plan.is_relative):
            return np.ones((len(self.times), 1))
        elapsed = self.times + 1 - span.delay - span.start(span.first(self.times))
        return elapsed.astype(np.float64)[:, None]

    @cached_property
    def baseline_sample(self) -> Sample:
        span, sampler = self.plan.baseline_span, self.sampler
        if span is None:
            return sampler.of_reference(self.windows, len(self.times), self.series)
        if self.plan.metric.is_count:
            return sampler.between(self.windows, span, *self._collected_steps, self.series)
        return sampler.at(self.windows, span, self.times, self.series)

    @cached_property
    def _collected_steps(self) -> tuple[Ints, Ints]:
        """The baseline's steps since collecting began. Earlier ones hold only what came late."""
        span = self.plan.spans[1]
        whole_from = span.step(self.collecting_since(1) - 1) + 1
        return np.maximum(span.first(self.times), whole_from), span.last(self.times)

    @cached_property
    def baseline(self) -> Floats:
        """Its own, unless `cycles.repeat` has replaced that."""
        return self.own_baseline

    @cached_property
    def baseline_at_worst(self) -> Floats:
        return self.own_baseline_at_worst

    @cached_property
    def own_baseline(self) -> Floats:
        """As it is at each moment, whether or not an alert has frozen an earlier one."""
        plan = self.plan
        if not plan.is_relative:
            return np.zeros(self.value.shape)
        value = plan.sign * self.baseline_sample.value
        if not plan.metric.is_count:
            return np.where(self._spans_a_day(), value, np.nan) if plan.steps_in_a_day else value
        span, (firsts, lasts) = plan.spans[1], self._collected_steps
        needed = self._steps_in_a_window
        if plan.sign > 0 and not plan.is_cyclic:
            firsts = firsts + self._outage_steps(needed)
        covered = span.start(lasts + 1) - span.start(firsts)
        return value / np.where(lasts - firsts + 1 >= needed, covered, np.nan)[:, None]

    def _outage_steps(self, shortest: int) -> Ints:
        """By moment, the baseline's steps that a busy model's long silences cover or cut short.

        Counting them would make the return to normal a rise.
        """
        span, (firsts, lasts) = self.plan.spans[1], self._collected_steps
        before, after = firsts[:, None] - 1, np.maximum(lasts + 1, firsts)[:, None]
        edges = np.hstack([before, self.windows.step_numbers(span).clip(before, after), after])
        inside, gaps = (edges > before) & (edges < after), np.diff(edges) - 1
        lost = np.where(gaps >= shortest, gaps + inside[:, :-1] + inside[:, 1:], 0).sum(1)
        events = _events(self.windows.ring(span).tallies(firsts, lasts, _WHOLE))
        return np.where(events >= BUSY * np.maximum(inside.sum(1), 1), lost, 0)

    def _spans_a_day(self) -> Bools:
        """Whether history goes back a day from the baseline's end, as collected or as sent late."""
        span, (collected, lasts) = self.plan.spans[1], self._collected_steps
        a_day_back = lasts + 1 - self.plan.steps_in_a_day
        old = self.sampler.between(
            self.windows, span, span.first(self.times), a_day_back, self.series
        )
        return (collected <= a_day_back)[:, None] | old.occupied

    @cached_property
    def own_baseline_at_worst(self) -> Floats:
        sample = self.baseline_sample
        return self._end(sample, self.own_baseline, sample.interval(self.z), 1)

    @cached_property
    def baseline_is_full(self) -> Bools:
        """Whether the series' history reaches back to the baseline's oldest step."""
        span = self.plan.spans[1]
        oldest = span.first(self.times)
        return self.sampler.between(self.windows, span, oldest, oldest, self.series).occupied

    @cached_property
    def baseline_ends_in_gap(self) -> Bools:
        """Whether the baseline holds nothing to judge by in its last window's length."""
        span = self.plan.spans[1]
        lasts = span.last(self.times)
        firsts = lasts + 1 - self._steps_in_a_window
        return self.sampler.between(self.windows, span, firsts, lasts, self.series).events <= 0

    @property
    def _steps_in_a_window(self) -> int:
        """Of the baseline."""
        span = self.plan.spans[1]
        return min(span.steps, -(-self.plan.span.length * STEPS // span.length))

    def limit(self, baseline: Floats, at: slice) -> Floats:
        """The value past which the plain condition holds."""
        plan = self.plan
        if plan.is_relative:
            return baseline * self.scale[at] + plan.rule.threshold
        return baseline + plan.sign * plan.rule.threshold


def _events(tally: Tally) -> Floats:
    events: Floats = np.maximum(tally["predictions"], tally["rows"].sum((1, 2)))
    return events
