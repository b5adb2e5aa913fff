"""A ring of steps on the clock."""

from collections.abc import Callable, Mapping

import numpy as np

from streameval.config import Model
from streameval.histogram import Bins, Floats, Ints
from streameval.metrics import Tally
from streameval.times import SECOND
from streameval.windows.span import STEPS, Span
from streameval.windows.step import Parts, Stack, Step, bin_limits

QUIET = 5 * SECOND
"""A past step closes after this long without events, so that a backlog closes it only once."""


class TimeRing:
    def __init__(self, span: Span, model: Model, now: int, since: int) -> None:
        self.span, self.model, self.now, self.since = span, model, now, since
        self.keeps_served = True
        self.steps: dict[int, Step] = {}
        self.oldest_tally = self.oldest_scores = span.first(now)
        self._open: dict[int, int] = {}
        """The steps whose histograms are still fine, and when each last took events."""
        self._stacks: dict[object, Stack] = {}

    def advance(self, now: int, tallies_from: int, scores_from: int) -> None:
        """Move the clock, keeping what the span held at the two earlier moments."""
        self.now = now
        self.oldest_scores = max(self.oldest_scores, self.span.first(scores_from))
        if (oldest := self.span.first(tallies_from)) > self.oldest_tally:
            self.oldest_tally = oldest
            self.steps = {number: step for number, step in self.steps.items() if number >= oldest}
            self._open = {number: at for number, at in self._open.items() if number >= oldest}
            self._stacks.clear()

    def close_steps(self, before: int, series: int) -> None:
        """Close the quiet steps that ended by a moment."""
        quiet_since = self.now - min(QUIET, self.span.length // STEPS)
        current = self.span.step(before)
        for number, touched in list(self._open.items()):
            if number < current and touched <= quiet_since:
                del self._open[number]
                self.steps[number] = self.steps[number].close(bin_limits(self.model, series))

    def add_tally(self, number: int, tally: Floats) -> None:
        step = self.steps.get(number)
        self.steps[number] = step.plus_tally(tally) if step else Step(tally.copy())

    def add_scores(self, number: int, judged: Parts, served: Parts, limits: Ints) -> None:
        """The step's tally must have been added."""
        if not self.keeps_served:
            served = (Bins.empty(),) * len(judged)
        self.steps[number] = self.steps[number].plus_scores(judged, served, limits)
        self._open[number] = self.now

    def restore(self, number: int, step: Step) -> None:
        self.steps[number] = step
        if not step.closed:
            self._open[number] = self.now

    def rewrite(self, change: Callable[[Step], Step]) -> None:
        self.steps = {number: change(step) for number, step in self.steps.items()}

    def saved(self, series: int) -> Mapping[int, Step]:
        limits = bin_limits(self.model, series)
        self.rewrite(lambda step: step.compacted(limits))
        return self.steps

    def held(self, series: int) -> Floats:
        """The sum of every step kept, whether or not the span shows it yet."""
        return Stack(self.model, series, tuple(self.steps.values())).tally.numbers

    def stack(self, series: int, at: int) -> Stack:
        """What the span holds at a moment that the ring has kept."""
        first, last = self.span.first(at), self.span.last(at)
        numbers = [number for number in range(first, last + 1) if number in self.steps]
        closed = [number for number in numbers if number < last and number not in self._open]
        base = self._stack("closed", series, closed, None)
        return self._stack("open", series, sorted(set(numbers) - set(closed)), base)

    def stack_before(self, series: int, moment: int) -> Stack:
        """The steps that ended by `moment`."""
        stop = self.span.step(moment)
        numbers = sorted(number for number in self.steps if number < stop)
        return self._stack(len(numbers), series, numbers, None)

    def _stack(self, use: object, series: int, numbers: list[int], base: Stack | None) -> Stack:
        steps = tuple(self.steps[number] for number in numbers)
        old = self._stacks.get(use)
        if not old or (old.model, old.series, old.steps, old.base) != (
            self.model,
            series,
            steps,
            base,
        ):
            self._stacks[use] = Stack(self.model, series, steps, base)
        return self._stacks[use]

    def tallies(self, firsts: Ints, lasts: Ints, series: Ints) -> Tally:
        """The sums over many ranges of steps, for some series; the series varies fastest."""
        first, last = int(firsts.min()), int(lasts.max())
        numbers = np.array([number for number in self.steps if first <= number <= last], np.int64)
        width = Tally.width(self.model)
        chosen = np.zeros((len(numbers), len(series), width))
        needed = int(series.max(initial=0))
        for index, number in enumerate(numbers.tolist()):
            tally = self.steps[number].tally
            known = slice(None) if needed < len(tally) else series < len(tally)
            chosen[index, known] = tally[series[known]]
        # A product, not a difference of running sums, which would leave specks of weight behind.
        inside = (numbers >= firsts[:, None]) & (numbers <= lasts[:, None])
        sums = inside.astype(np.float64) @ chosen.reshape(len(numbers), len(series) * width)
        return Tally(self.model, sums.reshape(-1, width))
