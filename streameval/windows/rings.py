"""A model's rings, and the rows on their way into them."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from math import isqrt
from typing import cast

import numpy as np

from streameval.config import Model
from streameval.histogram import Bools
from streameval.state import Arrays, Key, Part, State
from streameval.windows import cells
from streameval.windows.backlog import Backlog, run_length
from streameval.windows.count_ring import CountRing
from streameval.windows.rows import Rows
from streameval.windows.segments import Segments
from streameval.windows.span import Span
from streameval.windows.step import Stack, Step
from streameval.windows.time_ring import TimeRing


class Rings:
    """In a `replay`, count windows take rows in order of time and not of arrival."""

    def __init__(self, segments: Segments, *, replay: bool) -> None:
        self.timed: dict[Span, TimeRing] = {}
        self._counted: dict[Span, CountRing] = {}
        self._segments, self._replay = segments, replay
        self.run = run_length(segments.model, replay=replay)
        self._row_size = isqrt(len(segments.model.scored_classes))
        """How much a row counts towards what may wait, in step with the length of a run."""
        self._untallied: dict[int, Backlog] = defaultdict(Backlog)
        self._unbinned: dict[int, Backlog] = defaultdict(Backlog)

    @property
    def _model(self) -> Model:
        return self._segments.model

    def all(self) -> dict[Span, TimeRing | CountRing]:
        return {**self.timed, **self._counted}

    def keep(self, spans: Collection[Span], now: int) -> None:
        """Have a ring for just these spans. Those that are new begin now."""
        self.timed = {
            span: self.timed.get(span) or TimeRing(span, self._model, now, now)
            for span in sorted(spans)
            if not span.events
        }
        self._counted = {
            span: self._counted.get(span) or CountRing(span, self._model, now)
            for span in sorted(spans)
            if span.events
        }
        for ring in self.all().values():
            ring.model = self._model

    def fed_at(self, delay: int) -> list[TimeRing]:
        return [ring for span, ring in self.timed.items() if span.delay == delay]

    def add(self, rows: Rows, delay: int) -> None:
        self._untallied[delay].add(rows)
        if self._untallied[delay].size >= self.run:
            self.flush_tallies()

    @property
    def unbinned(self) -> int:
        return self._row_size * sum(
            b.size for b in (*self._untallied.values(), *self._unbinned.values())
        )

    def flush_tallies(self) -> None:
        for delay, backlog in self._untallied.items():
            while backlog.size:
                rows = backlog.take(self.run, self._model)
                if rings := self.fed_at(delay):
                    cells.add_tallies(rows, self._model, len(self._segments), rings)
                    self._unbinned[delay].add(rows)
                if self._counted and not delay:
                    ordered = rows.take(rows.time.argsort(kind="stable")) if self._replay else rows
                    for ring in self._counted.values():
                        ring.add(ordered, len(self._segments))

    def flush_scores(self, leave: int) -> None:
        """Bin the tallied rows, but for about so many of the newest scores."""
        for delay, backlog in self._unbinned.items():
            while backlog.size * self._row_size > leave:
                rows = backlog.take(self.run, self._model)
                cells.add_scores(rows, self._model, len(self._segments), self.fed_at(delay))

    def advance(self, now: int, held: Mapping[Span, bool], held_from: int) -> None:
        """The `held` spans stay readable from an earlier moment; if true, their histograms too."""
        binned_until: dict[int, int] = {}
        for delay, backlog in (*self._untallied.items(), *self._unbinned.items()):
            if backlog.size:
                binned_until[delay] = min(binned_until.get(delay, now - delay), backlog.earliest)
        for span, ring in self.timed.items():
            tallies_from = held_from if span in held else now
            ring.advance(now, tallies_from, held_from if held.get(span) else now)
            ring.close_steps(binned_until.get(span.delay, now - span.delay), len(self._segments))

    def stack(self, span: Span, at: int) -> Stack:
        return (self.timed.get(span) or self._counted[span]).stack(len(self._segments), at)

    def clear(self, series: Bools) -> None:
        """Forget all that is held of some series."""
        kept = np.where(series, -1, np.arange(len(series)))

        def without_them(step: Step) -> Step:
            holds_any = step.tally[series[: len(step.tally)]].any()
            return step.rearranged(kept, self._model) if holds_any else step

        for ring in self.timed.values():
            ring.rewrite(without_them)
        for count_ring in self._counted.values():
            count_ring.clear(series)

    def state(self) -> State:
        state: dict[Key, Part] = {}
        for span, ring in self.timed.items():
            for number, step in ring.saved(len(self._segments)).items():
                state["step", span.key, str(number)] = step.to_arrays()
        for span, count_ring in self._counted.items():
            state["slots", span.key] = count_ring.saved()
        return state

    def restore(self, since: Mapping[Span, int], state: State, now: int) -> None:
        for span, moment in since.items():
            if span.events:
                saved = cast(Arrays, state["slots", span.key])
                self._counted[span] = CountRing(span, self._model, moment, saved)
            else:
                self.timed[span] = TimeRing(span, self._model, now, moment)
        for (kind, *place), part in state.items():
            if kind == "step":
                ring = self.timed[Span.from_key(place[0])]
                ring.restore(int(place[1]), Step.from_arrays(cast(Arrays, part)))
