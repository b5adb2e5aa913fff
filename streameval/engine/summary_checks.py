"""All that a summary must pass. It is checked whole, so that a refusal leaves nothing behind."""

import numpy as np

from streameval.engine.engine import Engine
from streameval.engine.summaries import SummaryBatch, difference, obstacle, settings_of
from streameval.errors import UserError
from streameval.histogram import Bins, Floats
from streameval.metrics import Tally
from streameval.times import format_duration, format_time
from streameval.windows import MISSING, STEPS, WHOLE
from streameval.windows.partial import Partial
from streameval.windows.step import Step

MOST_EVENTS = 2**53
LARGEST_SUM = 1e250
"""Far above any sum of squared weights, and far enough below infinity to be added for ever."""


class Malformed(UserError):
    """No daemon could take this summary."""


class Incompatible(UserError):
    """This summary does not fit this daemon's config, clock or position."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Malformed(otherwise)


def check_sound(partial: Partial) -> None:
    """Hold a partial from outside to what every partial that is made from events satisfies."""
    names, slices = partial.names, partial.model.slices
    require(names[0] == WHOLE, "the first series must be the whole model")
    require(len(set(names)) == len(names), "a series is named twice")
    require({n.slice for n in names[1:]} == set(slices), "its series do not match its slices")
    try:
        for name in names:
            name.by_field()
    except ValueError:
        raise Malformed("a segment must have one value for each field of its slice") from None
    members = np.array([[name.slice == fields for name in names] for fields in ((), *slices)])
    previous = None
    for cell in partial.cells:
        in_order = cell.first <= cell.last and (previous is None or previous < cell.first)
        require(in_order, "cells must be in time order, and not overlap")
        previous = cell.last
        _check_step(cell.step, Tally(partial.model, cell.step.tally), members.astype(np.float64))


def _check_step(step: Step, tally: Tally, members: Floats) -> None:
    require(_within(tally.numbers, 0, LARGEST_SUM), "a tally must be finite and not negative")
    predictions, labelled = tally["predictions"], tally["rows"].sum((1, 2))
    counts = np.concatenate([predictions, tally["rows"].ravel(), tally["scored_rows"].ravel()])
    require(_within(counts, 0, MOST_EVENTS) and not (counts % 1).any(), "counts must be whole")
    require(predictions[0], "a cell holds no events")
    require(
        (labelled <= predictions).all()
        and (labelled == tally["covered"]).all()
        and (tally["scored_rows"] <= tally["rows"].sum(2)).all(),
        "a tally's counts contradict each other",
    )
    require(
        _close(members @ tally.numbers, tally.numbers[0]), "a slice does not add up to the whole"
    )

    (judged,), (served,) = step.judged, step.served
    for bins in (judged, served):
        _check_bins(bins, probabilities=tally.model.score_type == "probability")
    weights, scored = tally["scored_weights"], list(tally.model.scored_classes)
    require(
        _close(judged.rows.sum(judged.positive), weights[:, scored].ravel())
        and _close(
            judged.rows.sum(judged.positive + judged.negative), weights.sum(1).repeat(len(scored))
        ),
        "a histogram's weights differ from its tally's",
    )


def _check_bins(bins: Bins, *, probabilities: bool) -> None:
    largest = float(np.finfo(np.float64).max)
    lowest, highest = (0, 1) if probabilities else (-largest, largest)
    require(
        all(_within(scores, lowest, highest) for scores in (bins.low, bins.mean, bins.high)),
        "scores must be " + ("from 0 to 1" if probabilities else "finite"),
    )
    require(
        (bins.low <= bins.mean).all() and (bins.mean <= bins.high).all(),
        "a bin's mean must lie between its lowest and highest score",
    )
    falls = np.flatnonzero(bins.mean[1:] < bins.mean[:-1]) + 1
    require(np.isin(falls, bins.rows.offsets).all(), "bins must be in rising order of score")
    require(
        all(_within(weights, 0, LARGEST_SUM) for weights in (bins.positive, bins.negative))
        and (bins.positive + bins.negative).all(),
        "a bin's weights must be finite, not negative, and not both 0",
    )


def _within(numbers: Floats, lowest: float, highest: float) -> bool:
    return bool(((numbers >= lowest) & (numbers <= highest)).all())


def _close(one: Floats, other: Floats) -> bool:
    return np.allclose(one, other, rtol=1e-6, atol=1e-300)


def check_fits(summary: SummaryBatch, engine: Engine) -> None:
    """Raise unless the engine, as it is now, can merge all of a sound summary."""
    for name, partial in summary.partials.items():
        if problem := _misfit(name, partial, engine):
            raise Incompatible(f"model {name[:200]!r}: {problem}")


def _misfit(name: str, partial: Partial, engine: Engine) -> str | None:
    model, longest = engine.config.model(name), engine.config.limits.max_name_length
    if found := obstacle(model):
        return f"at the daemon, {found[1]}"
    if problem := difference(settings_of(partial.model), settings_of(model)):
        return problem
    values = {value for series in partial.names for value in series.by_field().values()}
    if len(name) > longest or max(map(len, values), default=0) > max(longest, len(MISSING)):
        return f"a name is longer than the daemon's limits.max_name_length, {longest}"
    if (latest := partial.cells[-1].last) > engine.now:
        return f"it holds events of {format_time(latest)}, which is in the daemon's future"
    for span in engine.time_spans(name):
        for cell in partial.cells:
            step = span.step(cell.last)
            if step >= span.first(engine.now) and span.step(cell.first) != step:
                return (
                    f"the cell from {format_time(cell.first)} to {format_time(cell.last)} crosses "
                    f"an edge of the daemon's steps of {format_duration(span.length // STEPS)}"
                )
    return None
