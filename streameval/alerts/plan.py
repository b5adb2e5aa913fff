"""What a rule comes to for one model: the spans that it reads, and its timers."""

import json
from dataclasses import dataclass
from functools import cached_property

from streameval.alerts.alert import Alert
from streameval.config import Model, Rule
from streameval.metrics import CATALOGUE, Metric
from streameval.times import DAY, HOUR, format_duration
from streameval.windows import STEPS, Series, Span

EVERY_CLASS = "*"


def compares_scores_with_history(rule: Rule, model: Model) -> bool:
    metric = CATALOGUE[rule.metric]
    return metric.from_scores and not metric.needs_labels and model.reference is None


@dataclass(frozen=True)
class Plan:
    rule: Rule
    model_name: str
    model: Model

    def alert(self, series: Series, class_: str | None, threshold: float | None = None) -> Alert:
        """The alert of one cell, when all is well."""
        model, window = self.model_name, self.window_name
        return Alert(self.rule, model, window, series, class_, threshold=threshold)

    @cached_property
    def metric(self) -> Metric:
        return CATALOGUE[self.rule.metric]

    @cached_property
    def sign(self) -> int:
        """Multiplied by this, a higher value is a worse one."""
        return 1 if self.rule.condition in ("above", "rise") else -1

    @cached_property
    def is_relative(self) -> bool:
        return self.rule.condition in ("drop", "rise")

    @property
    def watches_silence(self) -> bool:
        """Whether an empty window can fire it."""
        return self.metric.is_count and self.sign < 0

    @property
    def may_lag(self) -> bool:
        """Whether it reads histograms, and only ones that a backtest keeps for it."""
        kept = self.span.length and not compares_scores_with_history(self.rule, self.model)
        return bool(self.metric.from_scores and kept)

    @cached_property
    def window_name(self) -> str:
        """As the model spells it, which is how its results are labelled."""
        return next(window.name for window in self.model.windows if window == self.rule.window)

    @cached_property
    def span(self) -> Span:
        window = self.rule.window
        judges = self.metric.needs_labels
        return Span.of(window, self.model.label_delay(window) if judges else window.delay)

    @cached_property
    def implied_delay(self) -> str:
        """What `default_label` adds to the window's name, if anything."""
        implied = self.span.delay != self.rule.window.delay
        return f" after {format_duration(self.span.delay)}" if implied else ""

    @cached_property
    def baseline_span(self) -> Span | None:
        """None for a fixed threshold, and for the reference file."""
        baseline = self.rule.baseline
        if not self.is_relative or baseline.kind == "reference":
            return None
        shift = self.span.before if baseline.kind == "before" else self.span.ago
        return shift(baseline.duration, scores=self.metric.from_scores)

    @cached_property
    def spans(self) -> tuple[Span, ...]:
        return (self.span, self.baseline_span) if self.baseline_span else (self.span,)

    @cached_property
    def classes(self) -> tuple[str | None, ...]:
        return self.model.classes if self.rule.class_ == EVERY_CLASS else (self.rule.class_,)

    @cached_property
    def min_events(self) -> int | None:
        """None where it is left to the interval, or the rule asks for no evidence."""
        if "min_events" in self.rule.model_fields_set:
            return self.rule.min_events
        return None if self.has_interval or not self.rule.confidence else self.rule.min_events

    @property
    def has_interval(self) -> bool:
        return bool(self.metric.class_interval) or self.metric.name == "gini"

    @property
    def patience(self) -> int:
        """How long the metric may be undefined before that is `no_data`."""
        return self.span.length or HOUR

    @cached_property
    def linger(self) -> int:
        """How long a segment's window may be empty before the segment counts as gone."""
        longest = max(window.length for window in self.model.windows)
        return max(longest, self.patience) + self.rule.for_

    @cached_property
    def steps_in_a_day(self) -> int:
        """Of the baseline, if it must span a day; else 0.

        A window of whole days cancels a daily cycle, and the first hours of history would not.
        """
        span = self.baseline_span
        if (
            span
            and self.rule.baseline.kind == "before"
            and min(self.span.length, span.length) >= DAY
        ):
            return -(-DAY * STEPS // span.length)
        return 0

    @cached_property
    def is_cyclic(self) -> bool:
        return self.is_relative and self.rule.baseline.kind == "ago"

    @property
    def untainted(self) -> int:
        """For how long after an alert begins an `ago` baseline lies before its window."""
        return self.rule.baseline.duration - self.span.length

    @cached_property
    def aftermath(self) -> int:
        """How long after an episode its baseline may still be held."""
        if self.is_cyclic:
            # With a whole period, one odd hour in the held cycle would fire again every period.
            return self.rule.baseline.duration // 2
        span = self.baseline_span
        return span.lag + span.duration if span else 0

    @property
    def grace(self) -> int:
        """How long a segment has to come back after its whole model has."""
        return self.patience // 2

    @property
    def waits(self) -> tuple[int, ...]:
        rule = self.rule
        return rule.for_, rule.keep_firing_for, self.patience, self.linger, self.aftermath

    @cached_property
    def key(self) -> str:
        """What must stay the same for alerts to outlast a reload; a threshold need not."""
        rule, model = self.rule, self.model
        meaning = model.classes, sorted(model.positive), sorted(model.negative), model.score_type
        what = rule.name, rule.severity, rule.metric, rule.condition, rule.slice, rule.class_
        return json.dumps([what, self.span.key, rule.window.delay, str(rule.baseline), meaning])
