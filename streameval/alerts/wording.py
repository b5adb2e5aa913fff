"""Alerts for some of a rule's cells, each explaining itself."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from streameval.alerts.alert import Alert
from streameval.alerts.cause import spell_time
from streameval.alerts.plan import Plan, compares_scores_with_history
from streameval.alerts.readings import Readings
from streameval.alerts.tracker import FIRING, NEVER, OK, STATUSES, Memory
from streameval.histogram import Ints
from streameval.times import format_duration
from streameval.windows import STEPS, Series

Cell = tuple[Series, str | None]
_DENOMINATORS = {
    "recall": "positive",
    "false_negative_rate": "positive",
    "precision": "predicted positive",
    "specificity": "negative",
    "false_positive_rate": "negative",
    "negative_predictive_value": "predicted negative",
}


def worded(
    readings: Readings, at: int, memory: Memory, numbers: Ints, cells: Sequence[Cell]
) -> Iterator[Alert]:
    """The alerts of the cells with these numbers, as of one of the readings' moments."""
    if not len(numbers):
        return
    plan, row = readings.plan, slice(at, at + 1)
    baselines = memory.baselines(readings, row)
    low, high = readings.interval or (np.full(readings.value.shape, np.nan),) * 2
    columns = (
        numbers,
        memory.state[numbers],
        memory.since[numbers],
        readings.window.value[at, numbers],
        low[at, numbers],
        high[at, numbers],
        plan.sign * readings.limit(baselines, row)[0, numbers],
        plan.sign * (baselines * readings.scale[row])[0, numbers],
        readings.window.events[at, numbers],
    )
    for number, state, since, value, low_end, high_end, limit, baseline, events in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        interval = None if math.isnan(low_end) else (low_end, high_end)
        alert = plan.alert(*cells[number])
        subject = alert.subject + plan.implied_delay
        if math.isnan(value):
            text = f"{subject} is undefined: {_why_blind(readings, at, number)}."
            text += " It keeps firing until it can be judged." if state == FIRING else ""
        else:
            text = f"{subject} is {_number(value)}{_basis(plan, interval, events)}, "
            held_for = readings.times[at] - memory.frozen_at[number]
            frozen = memory.frozen_at[number] != NEVER
            frozen &= not plan.is_cyclic or held_for > plan.untainted
            text += _comparison(plan, value, limit, baseline, frozen)
            text += _outlook(readings, at, memory, number) if not math.isnan(limit) else ""
        yield replace(
            alert,
            state=STATUSES[state],
            value=defined(value),
            interval=interval,
            threshold=defined(limit),
            baseline=defined(baseline) if plan.is_relative else None,
            started=None if STATUSES[state] == STATUSES[OK] else since,
            explanation=text,
        )


def defined(value: float) -> float | None:
    return None if math.isnan(value) else value + 0.0  # Adding 0 drops the sign of a -0.


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value + 0.0:.4g}"


def _unit(plan: Plan) -> str:
    if not plan.metric.needs_labels:
        return "prediction"
    one_class = plan.rule.class_ is not None or not plan.model.classes
    return _DENOMINATORS.get(plan.metric.name, "labelled event") if one_class else "labelled event"


def _basis(plan: Plan, interval: tuple[float, float] | None, events: float) -> str:
    if plan.metric.is_count:
        return ""
    count = f"{events:,.0f} {_unit(plan)}{'' if events == 1 else 's'}"
    if interval is None:
        return f" (on {count})"
    return f" (between {_number(interval[0])} and {_number(interval[1])}, on {count})"


def _comparison(plan: Plan, value: float, limit: float, baseline: float, frozen: bool) -> str:
    rule = plan.rule
    side = "above" if plan.sign > 0 else "below"
    past = plan.sign * (value - limit) > 0
    if not plan.is_relative:
        return f"{'' if past else 'not '}{side} the threshold of {_number(limit)}."
    source = {
        "before": f"the {rule.baseline} before",
        "ago": str(rule.baseline),
        "reference": "the reference file",
    }[rule.baseline.kind]
    if math.isnan(baseline):
        lack = "too little history" if plan.baseline_span else "nothing"
        return f"but there is {lack} to compare it with ({source})."
    source += ", held since it moved" if frozen else ""
    margin = f"{'more' if past else 'no more'} than {rule.threshold:g} {side}"
    return f"{margin} its baseline of {_number(baseline)} ({source})."


def _outlook(readings: Readings, at: int, memory: Memory, number: int) -> str:
    """Why a rule whose plain condition says one thing is in another state."""
    plan, state = readings.plan, STATUSES[memory.state[number]]
    if state == "pending":
        return f" It fires if this lasts {format_duration(plan.rule.for_)}."
    if memory.clear_since[number] != NEVER:
        return f" It resolves if this lasts {format_duration(plan.rule.keep_firing_for)}."
    if state != "uncertain":
        return ""
    if plan.metric.is_count:
        return " Collecting began too recently to be sure."
    if plan.min_events and readings.window.support[at, number] < plan.min_events:
        return f" It takes {plan.min_events:,} events of each kind that it uses to be sure."
    return " That may still be chance."


def _why_blind(readings: Readings, at: int, number: int) -> str:
    plan, span = readings.plan, readings.plan.span
    due = readings.collecting_since(0) + span.delay
    if not readings.window.occupied[at, number]:
        if span.delay and readings.times[at] < due:
            age, first = format_duration(span.delay), spell_time(due, span.length // STEPS)
            return (
                f"the window judges predictions once they are {age} old, so expect none by {first}"
            )
        return "the window is empty"
    if plan.metric.needs_labels:
        return f"the window lacks the {_needs(plan)} that it needs"
    if compares_scores_with_history(plan.rule, plan.model):
        return "it needs scores, and more labelled history than there is or a reference file"
    return "the window or the reference file has too few scores"


def _needs(plan: Plan) -> str:
    if plan.metric.from_scores or plan.metric.uses == "scored events":
        return "labelled scores of each class"
    return f"{_unit(plan)}s"
