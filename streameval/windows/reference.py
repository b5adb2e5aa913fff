"""What a window's scores are compared with: a reference file, or the model's own history."""

import numpy as np
import polars as pl

from streameval.config import Limits, Model
from streameval.windows.rings import Rings
from streameval.windows.rows import read_rows
from streameval.windows.segments import Segments, Series, SeriesBudget
from streameval.windows.span import Span
from streameval.windows.step import Stack


class FileReference:
    def __init__(self, events: pl.DataFrame, model: Model, limits: Limits) -> None:
        self._segments = Segments(model, SeriesBudget(limits))
        rings = Rings(self._segments, replay=True)
        rings.keep([Span()], 0)
        untimed = events.with_columns(time=pl.lit(0, pl.Int64))
        rings.add(read_rows(untimed, model, self._segments.assign(untimed, served=True)), 0)
        rings.flush_tallies()
        rings.flush_scores(0)
        self._steps = rings.stack(Span(), 0).steps
        self._aligned: tuple[object, Stack] | None = None

    def aligned(self, names: tuple[Series | None, ...]) -> Stack:
        """The events, by another numbering of the series."""
        if not self._aligned or self._aligned[0] is not names:
            model = self._segments.model
            ours = {name: number for number, name in enumerate(self._segments.names)}
            series = np.array([ours.get(name, -1) for name in names])
            steps = tuple(step.rearranged(series, model) for step in self._steps)
            self._aligned = names, Stack(model, len(names), steps)
        return self._aligned[1]


def history_spans(model: Model) -> set[Span]:
    """Without a file, the longest window at each delay needs labelled history from before it."""
    longest: dict[int, int] = {}
    for window in () if model.reference else model.windows:
        delay = model.label_delay(window)
        longest[delay] = max(longest.get(delay, 0), window.length)
    return {Span(30 * length, delay=delay, steps=14) for delay, length in longest.items() if length}


def own_history(rings: Rings, model: Model, series: int, span: Span, at: int) -> Stack | None:
    """Of the rings that reach further back than a span, the most labelled events before it."""
    start = span.start(span.first(at))
    judged = {Span.of(window, model.label_delay(window)) for window in model.windows}
    stacks = [
        rings.timed[other].stack_before(series, start)
        for other in sorted(judged | history_spans(model))
        if other.duration + other.delay > span.duration + span.delay
    ]
    return max(stacks, key=lambda stack: stack.tally["scored_rows"][0].sum(), default=None)
