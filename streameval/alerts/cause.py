"""When a change began and which segments made it, worked out once as an alert starts firing."""

import numpy as np

from streameval.alerts.readings import Readings
from streameval.histogram import Floats, Ints
from streameval.metrics.arithmetic import ratio
from streameval.times import MINUTE, SECOND, format_time
from streameval.windows import STEPS, Series

MOST_NAMED = 3
_STANDS_OUT = 3.0
"""How many standard errors a change must be to be named."""


def causes(readings: Readings, at: int, cells: Ints, limits: Floats) -> list[str]:
    """A sentence or two for each of these cells. `limits` are what their values have passed."""
    plan = readings.plan
    onsets = _onsets(readings, at, cells, limits) if plan.span.length else [""] * len(cells)
    if plan.rule.slice or not plan.model.slices:
        return onsets
    blamed = _blame(readings, at, cells)
    return [" ".join(filter(None, pair)) for pair in zip(onsets, blamed, strict=True)]


def spell_time(moment: int, step: int) -> str:
    """No finer than the step that it was found to."""
    text = format_time(moment // SECOND * SECOND).replace("T", " ")
    return f"{text[:16] if step >= MINUTE else text[:19]} UTC"


def _onsets(readings: Readings, at: int, cells: Ints, limits: Floats) -> list[str]:
    """Split each window where its steps before and after differ most, for their weight."""
    plan, span, moment = readings.plan, readings.plan.span, int(readings.times[at])
    series, classes = np.divmod(cells, len(plan.classes))
    steps = readings.sampler.by_step(readings.windows, moment, readings.series[series])
    own = np.arange(len(cells)) * len(plan.classes) + classes
    values = plan.sign * np.vstack([step.value for step in steps])[:, own]
    weights = np.vstack([step.weight for step in steps])[:, own] * ~np.isnan(values)
    if plan.metric.is_count:
        weights[-1] = span.last(moment + 1) > span.last(moment)  # An open step counts too few.
        limits = limits / STEPS
    sums = np.nan_to_num(values) * weights
    early, late = weights.cumsum(0)[:-1], weights[::-1].cumsum(0)[-2::-1]
    before, after = ratio(sums.cumsum(0)[:-1], early), ratio(sums[::-1].cumsum(0)[-2::-1], late)
    contrast = np.nan_to_num((after - before) * np.sqrt(ratio(early * late, early + late)))
    split, each = contrast.argmax(0), np.arange(len(cells))

    # The noise of one step of weight 1, from the scatter around the two means.
    means = np.where(np.arange(STEPS)[:, None] <= split, before[split, each], after[split, each])
    scatter = np.nansum(ratio((sums - means * weights) ** 2, weights), 0)
    noise = np.sqrt(ratio(scatter, (weights > 0).sum(0) - 2.0))
    found = (contrast[split, each] > _STANDS_OUT * noise) & (before[split, each] <= limits)
    step, first = span.length // STEPS, span.first(moment)
    began = span.start(first + 1 + np.where(found, split, (weights > 0).argmax(0)))
    words = np.where(found, "about", np.where(noise > 0, "gradually, or by", "by"))
    return [
        f"It began {word} {spell_time(when, step)}."
        for word, when in zip(words.tolist(), began.tolist(), strict=True)
    ]


def _blame(whole: Readings, at: int, cells: Ints) -> list[str]:
    """For cells of the whole model, the slice whose few worst segments explain the most."""
    plan, windows = whole.plan, whole.windows
    best = [(0.0, "")] * len(cells)
    for fields in plan.model.slices:
        series = windows.segments.of_slice(fields)
        if len(series) < 2 or (plan.watches_silence and not plan.is_relative):
            continue
        moment = whole.times[at : at + 1]
        parts = Readings(plan, whole.sampler, windows, moment, series, np.ones(1, np.int64))
        names = [name for number in series.tolist() if (name := windows.segments.names[number])]
        for place, cell in enumerate(cells.tolist()):
            usual = whole.baseline[at, cell] * (not plan.metric.is_count)
            best[place] = max(best[place], _suspects(parts, cell, usual, names))
    return [sentence for _, sentence in best]


def _suspects(parts: Readings, class_: int, usual: float, names: list[Series]) -> tuple[float, str]:
    """How far the worst segments' share of the harm exceeds that of events, and who they are.

    `usual` stands in for the baseline of a segment that has none.
    """
    plan, own = parts.plan, np.s_[0, class_ :: len(parts.plan.classes)]
    level = np.nan_to_num(parts.baseline[own], nan=usual) * parts.scale[0]
    if not plan.is_relative and not plan.metric.is_count:
        level = parts.limit(level, slice(None))
    change = parts.value[own] - level
    weight = parts.window.weight[own] * ~np.isnan(change)
    harm = np.nan_to_num(change) * weight
    worse = harm > 0
    if not plan.metric.is_count:
        others = ratio(harm.sum() - harm, weight.sum() - weight)
        worse &= parts.at_best[own] - level > others
    order = np.argsort(np.where(worse, -harm, np.inf), kind="stable")[
        : min(worse.sum(), MOST_NAMED)
    ]
    named = order[harm[order] >= harm[order].max(initial=0) / 5]
    if not len(named):
        return 0.0, ""
    share = harm[named].sum() / max(harm.sum(), harm[worse].sum())
    size = np.abs(level) if plan.metric.is_count and plan.is_relative else parts.window.events[own]
    traffic = float(
        np.nan_to_num(ratio(size[named].sum(keepdims=True), size.sum(keepdims=True)))[0]
    )
    if share <= 0.5 or share < min(1.2 * traffic, (1 + traffic) / 2):
        return 0.0, ""
    if plan.metric.is_count:
        # Were the change even, counting noise alone would still put some segments ahead.
        noise = np.sqrt(traffic * (1 - traffic) * (np.abs(parts.value[own]) + np.abs(level)).sum())
        if harm[named].sum() - traffic * harm.sum() <= _STANDS_OUT * noise:
            return 0.0, ""
    listed = ", ".join(repr(names[number].segment) for number in named.tolist())
    what = "the extra errors" if plan.metric.share else "the change"
    return share - traffic, (
        f"When it fired, {names[0].slice_name} {listed} accounted for {share:.0%} of {what},"
        f" with {traffic:.0%} of the events."
    )
