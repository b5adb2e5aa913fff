"""When a backtest must evaluate a rule, and where it must pause a batch to do so.

A rule is evaluated as each step of its window ends. A file may span millions of steps, so only
those are taken at which something can change.
"""

from collections.abc import Iterable
from itertools import product

import numpy as np
import polars as pl

from streameval.alerts.plan import Plan, compares_scores_with_history
from streameval.alerts.tracker import NEVER, Memory
from streameval.histogram import Ints
from streameval.windows import STEPS, ModelWindows, Span

PIECE = 480
"""How many occupied steps of a watched span may wait to be evaluated."""


def step_ends(plan: Plan, windows: ModelWindows, memory: Memory, after: int, until: int) -> Ints:
    """The moments in (after, until] at which a step has just ended and the rule may change."""
    span, rule = plan.span, plan.rule
    after = max(after, int(windows.since(span)[0]))
    first, stop = span.last(after), span.last(until)
    if first >= stop:
        return np.zeros(0, np.int64)
    if stop - first <= 16:
        return span.enters(np.arange(first, stop) + 1)

    clocks = np.concatenate([memory.since, *memory.clocks])
    steps = [np.array([first]), span.last(np.unique(clocks[clocks < NEVER]) - 1)]
    steps += [span.last(moments) for each in plan.spans for moments in _turns(plan, each, windows)]
    if plan.is_cyclic or compares_scores_with_history(rule, plan.model):
        # A held cycle, or that history, may move at any step.
        steps.append((windows.step_numbers(span)[:, None] + np.arange(STEPS)).ravel())
    pending, keeping, *others, aftermath = (-(-wait * STEPS // span.length) for wait in plan.waits)
    # An alert's end starts its aftermath, and the end of either may start it pending anew.
    chained = product((0, keeping), (0, aftermath), (0, pending))
    offsets = np.array([*others, -(-plan.grace * STEPS // span.length), *map(sum, chained)])
    if span.length % STEPS:  # Steps then differ by a microsecond, so a wait may take longer.
        offsets = np.concatenate([offsets, offsets + 1, offsets + 2])
    due = np.unique(np.unique(np.concatenate(steps))[:, None] + np.unique(offsets))
    ends: Ints = span.enters(due[(due >= first) & (due < stop)] + 1)
    return ends


def _turns(plan: Plan, span: Span, windows: ModelWindows) -> list[Ints]:
    """When an occupied step enters a span, is a day old, becomes its oldest, and leaves it."""
    steps = windows.step_numbers(span)
    if plan.metric.is_count or plan.steps_in_a_day:
        # The first steps count even when empty, as time spent collecting.
        began = np.unique(span.step(windows.since(span)))
        steps = np.append(steps, began[:, None] + np.arange(span.steps + 1))
    ages = {0, max(plan.steps_in_a_day - 1, 0), span.steps - 1, span.steps}
    return [span.enters(steps + age) for age in ages]


def cuts(plan: Plan, windows: ModelWindows | None, rows: pl.DataFrame | None) -> Ints:
    """The moments after which a batch must pause for this rule.

    `rows` are the model's in the batch, in time order.
    """
    span = plan.span
    times = np.zeros(0, np.int64) if rows is None else rows["time"].drop_nulls().to_numpy()
    if span.events:
        return times[:0]  # Its steps go by deliveries: see `count_step_ends`.
    if plan.metric.name == "label_coverage" and not span.delay:
        # A late label changes the step of its prediction, so the past cannot be read back.
        held = windows.step_numbers(span) if windows else times[:0]
        occupied = np.append(held, _occupied(span, times))
        return span.enters(np.unique(occupied[:, None] + np.arange(1, STEPS + 1)))
    if compares_scores_with_history(plan.rule, plan.model):
        # The history that it compares with moves on with the longest window, unheld.
        longest = Span(max(window.length for window in plan.model.windows))
        return longest.enters(_occupied(longest, times) + 1)
    pieces = (each.start(_occupied(each, times)[PIECE::PIECE]) for each in plan.spans)
    return np.concatenate(list(pieces))


def _occupied(span: Span, times: Ints) -> Ints:
    """The steps that these sorted times fall in."""
    if not len(times):
        return times
    first, last = span.step(int(times[0])), span.step(int(times[-1]))
    if last - first > len(times) // 16:
        return np.unique(span.step(times))
    steps = np.arange(first, last + 2)
    return steps[:-1][np.diff(times.searchsorted(span.start(steps))) > 0]


def count_step_ends(spans: Iterable[Span], labelled: Ints, counted: int) -> Ints:
    """Those of the `labelled` rows that end a step of a count span, after `counted` others."""
    seen = counted + np.arange(len(labelled) + 1)
    ends = [np.diff(seen * STEPS // span.events) > 0 for span in spans]
    return labelled[np.any(ends, 0)]
