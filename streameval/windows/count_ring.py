"""A ring on another clock: each series' own count of labelled events.

Series are at different steps, so the ring is one `Step` with 60 rows a series. Step `s` of a series
lies in its row `s % 60`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streameval.config import Model
from streameval.histogram import Bins, Bools, Ints, Ragged
from streameval.lazy import lazy
from streameval.metrics import Tally
from streameval.state import Arrays
from streameval.windows.rows import Rows
from streameval.windows.span import STEPS, Span
from streameval.windows.step import FINE, Stack, Step, bin_limits
from streameval.windows.summarise import bin_rows, tally_rows


class CountRing:
    def __init__(self, span: Span, model: Model, since: int, saved: Arrays | None = None) -> None:
        self.span, self.model, self.since = span, model, since
        self._seen: Ints = saved["seen"] if saved else np.zeros(0, np.int64)
        self._slots = Step.from_arrays(saved) if saved else Step(Tally.zeros(model, 0).numbers)
        self._saved: Arrays | None = None
        self._stack: Stack | None = None

    def add(self, rows: Rows, series: int) -> None:
        """A row without a label goes in the step of the labelled row before it."""
        before = np.pad(self._seen, (0, series - len(self._seen)))
        self._seen, levels = before.copy(), []
        labelled = (rows.label < len(self.model.class_names)).astype(np.float64)
        for level in np.vstack([np.zeros(len(rows), np.int64), rows.segments]):
            order = level.argsort(kind="stable")
            layout = Ragged.of_sizes(np.bincount(level, minlength=series))
            self._seen += layout.sum(labelled[order]).astype(np.int64)
            counted = np.empty(len(rows), np.int64)
            counted[order] = layout.running(labelled[order])
            step = self._step(before[level] + counted)
            live = step > self._step(self._seen)[level] - STEPS
            levels.append(np.where(live, level * STEPS + step % STEPS, series * STEPS))

        old, current = self._step(before)[:, None], self._step(self._seen)[:, None]
        self._keep((np.arange(STEPS) - old - 1) % STEPS >= current - old)
        closed = bin_limits(self.model, series).reshape(series, 1, -1)
        is_open = (np.arange(STEPS) == current % STEPS)[:, :, None]
        limits = (closed * np.where(is_open, FINE, 1)).ravel()
        judged, served = zip(*bin_rows(rows, self.model, levels, limits), strict=True)
        slots = self._slots.plus_tally(tally_rows(rows, self.model, levels, series * STEPS))
        self._slots = Step(slots.tally, slots.judged + judged, slots.served + served).merged(limits)

    def _step(self, seen: Ints) -> Ints:
        """The step of the last of so many labelled events."""
        steps: Ints = (seen - 1).clip(0) * STEPS // self.span.events
        return steps

    def _keep(self, slots: Bools) -> None:
        self._saved = self._stack = None
        if not slots.all():
            kept = np.where(slots.ravel(), np.arange(slots.size), -1)
            self._slots = self._slots.rearranged(kept, self.model)

    def clear(self, series: Bools) -> None:
        dropped = series[: len(self._seen)]
        self._seen = np.where(dropped, 0, self._seen)
        self._keep(~dropped[:, None].repeat(STEPS, 1))

    def saved(self) -> Arrays:
        self._saved = self._saved or {"seen": self._seen, **self._slots.to_arrays()}
        return self._saved

    def stack(self, series: int, at: int = 0) -> Stack:
        if not self._stack or (self._stack.model, self._stack.series) != (self.model, series):
            self._stack = _SlotStack(self.model, series, self._slots)
        return self._stack


class _SlotStack(Stack):
    """The sum over each series' 60 rows."""

    def __init__(self, model: Model, series: int, slots: Step) -> None:
        tally = slots.tally.reshape(-1, STEPS, slots.tally.shape[1]).sum(1)
        self._slots = slots
        super().__init__(model, series, (Step(tally, slots.judged, slots.served),))

    @lazy
    def _whole(self) -> Stack:
        return _SlotStack(self.model, 1, replace(self._slots, tally=self._slots.tally[:STEPS]))

    def _merge(self, parts: Sequence[Bins], share: int) -> Bins:
        scored = len(self.model.scored_classes)
        first = (np.arange(self.series)[:, None] * STEPS * scored + np.arange(scored)).ravel()
        by_slot = [part.take(first + slot * scored) for part in parts for slot in range(STEPS)]
        return super()._merge(by_slot, share)
