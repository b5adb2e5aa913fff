"""All that is kept for one model: its series, and a ring for each window and baseline."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from typing import cast

import numpy as np
import polars as pl

from streameval.config import ALL, Model, Window
from streameval.histogram import Bools, Ints
from streameval.metrics import Measures, Reference, Summary, Tally
from streameval.state import Arrays, Key, Part, State
from streameval.windows import cells
from streameval.windows.backlog import RUN, Backlog
from streameval.windows.count_ring import CountRing
from streameval.windows.rows import read_rows
from streameval.windows.segments import Segments, SeriesBudget
from streameval.windows.span import Span
from streameval.windows.step import Stack, Step
from streameval.windows.time_ring import TimeRing

BEGINNING = -(1 << 62)


class ModelWindows:
    """`watched` are the spans that alert rules read, each with whether they need its histograms."""

    def __init__(
        self,
        model: Model,
        budget: SeriesBudget,
        now: int,
        *,
        watched: Mapping[Span, bool] | None = None,
        replay: bool = False,
        state: State | None = None,
    ) -> None:
        self.now, self._replay = now, replay
        self.segments = Segments(model, budget, cast(str, state["segments",]) if state else None)
        self.model = model
        self._time_rings: dict[Span, TimeRing] = {}
        self._count_rings: dict[Span, CountRing] = {}
        self._slice_since: dict[str, int] = {}
        self._untallied: dict[int, Backlog] = defaultdict(Backlog)
        self._unbinned: dict[int, Backlog] = defaultdict(Backlog)
        self._measures: dict[Window, tuple[object, Measures]] = {}
        self._reference: ModelWindows | None = None
        self._aligned_reference: tuple[object, Stack] | None = None
        if state:
            self._restore(state)
        self.configure(model, watched or {})

    def configure(self, model: Model, watched: Mapping[Span, bool]) -> None:
        """Take new settings of the same meaning, keeping the rings and slices that they share."""
        self.flush()
        self.model = self.segments.model = model
        self._watched = watched
        self.windows = (*model.windows, ALL) if self._replay else model.windows
        self._shown = {self.span(w, labels) for w in self.windows for labels in (True, False)}
        spans = self._shown | set(watched) | set(self._history()) | {self._lifetime()}
        self._time_rings = {
            span: self._time_rings.get(span) or TimeRing(span, model, self.now, self.now)
            for span in sorted(spans)
            if not span.events
        }
        self._count_rings = {
            span: self._count_rings.get(span) or CountRing(span, model, self.now)
            for span in sorted(spans)
            if span.events
        }
        for ring in self._rings():
            ring.model = model
        for span, timed in self._time_rings.items():
            # Served scores are of use only beside a reference, and history is one itself.
            has_reference = bool(span.length or model.reference)
            timed.keeps_served = has_reference and (span in self._shown or span in watched)
        slices = [",".join(fields) for fields in ((), *model.slices)]
        self._slice_since = {name: self._slice_since.get(name, self.now) for name in slices}
        self._drop(
            np.array([bool(n and n.slice not in ((), *model.slices)) for n in self.segments.names])
        )
        self._measures.clear()

    def use_reference(self, events: pl.DataFrame | None) -> None:
        """Take a reference file's labelled events, or None to go by the model's own history."""
        self._reference = self._aligned_reference = None
        if events is not None:
            plain = self.model.model_copy(update={"windows": (), "join": Model().join})
            budget = SeriesBudget(self.segments.budget.limits)
            self._reference = ModelWindows(plain, budget, 0, replay=True)
            self._reference.add(events.with_columns(time=pl.lit(0, pl.Int64)), 0)

    def span(self, window: Window, needs_labels: bool = True) -> Span:
        """What a window really holds. With a default label, that depends on the metric."""
        return Span.of(window, self.model.label_delay(window) if needs_labels else window.delay)

    def _history(self) -> Iterator[Span]:
        """Without a reference file, the longest window needs labelled history from before it."""
        timed = [window for window in self.model.windows if window.length]
        if timed and not self.model.reference:
            longest = max(timed, key=lambda window: window.length)
            yield Span(30 * longest.length, delay=self.model.label_delay(longest), steps=14)

    def _lifetime(self) -> Span:
        """Everything ever judged. With a default label, by the cohort that knows most."""
        defaulted = self.model.join.default_label is not None
        delays = [self.model.label_delay(window) for window in self.windows if defaulted]
        return Span(delay=max(delays, default=0), scores=False)

    def lifetime(self) -> Tally:
        """The whole model's tally since it began."""
        return self.tallies(self._lifetime(), np.array([self.now]), np.array([0]))

    def _rings(self) -> list[TimeRing | CountRing]:
        return [*self._time_rings.values(), *self._count_rings.values()]

    def oldest_usable(self) -> int:
        """The earliest time that a window or a baseline still takes."""
        spans = self._shown | set(self._watched)
        starts = (s.start(s.first(self.now)) if s.length else BEGINNING for s in spans)
        return min(starts, default=self.now)

    def add(self, frame: pl.DataFrame, delay: int) -> None:
        """Take the rows of a delivery from the join."""
        most = RUN // len(self.model.scored_classes)
        for piece in frame.iter_slices(most) if frame.height > most else [frame]:
            served = piece["served"].to_numpy() > 0 if "served" in piece else True
            segments = self.segments.assign(piece, served & (delay == 0))
            self._untallied[delay].add(read_rows(piece, self.model, segments))
            if self._untallied[delay].scores >= RUN:
                self._flush_tallies()

    def flush(self, leave: int = 0) -> None:
        """Bring the rings up to date or, given `leave`, bin all but about that many scores."""
        if not leave:
            self._flush_tallies()
        for delay, backlog in self._unbinned.items():
            while backlog.scores > leave:
                rows = backlog.take_run(self.model)
                cells.add_scores(rows, self.model, len(self.segments), self._fed_at(delay))

    def _flush_tallies(self) -> None:
        for delay, backlog in self._untallied.items():
            while backlog.scores:
                rows = backlog.take_run(self.model)
                if rings := self._fed_at(delay):
                    cells.add_tallies(rows, self.model, len(self.segments), rings)
                    self._unbinned[delay].add(rows)
                if self._count_rings and not delay:
                    in_order = rows.take(rows.time.argsort(kind="stable")) if self._replay else rows
                    for ring in self._count_rings.values():
                        ring.add(in_order, len(self.segments))

    def plain_rings(self) -> list[TimeRing]:
        """The time rings that take events as they come."""
        return self._fed_at(0)

    def _fed_at(self, delay: int) -> list[TimeRing]:
        return [ring for span, ring in self._time_rings.items() if span.delay == delay]

    def advance(self, now: int, unevaluated_from: int | None = None) -> None:
        """Age the rings. Watched spans stay readable from `unevaluated_from`, for a backtest."""
        self.now = now
        binned_until: dict[int, int] = {}
        for delay, backlog in (*self._untallied.items(), *self._unbinned.items()):
            if backlog.scores:
                binned_until[delay] = min(binned_until.get(delay, now - delay), backlog.earliest)
        for span, ring in self._time_rings.items():
            held = (
                unevaluated_from if unevaluated_from is not None and span in self._watched else now
            )
            ring.advance(now, held, held if self._watched.get(span) else now)
            ring.close_steps(binned_until.get(span.delay, now - span.delay), len(self.segments))

    def reclaim(self) -> bool:
        """Free the segments that no window or baseline holds anything of; true if all is empty."""
        self.flush()
        series = len(self.segments)
        used = np.zeros(series, np.bool_)
        for span in self._shown | set(self._watched):
            ring = self._time_rings.get(span)
            held = ring.held(series) if ring else self._stack(span, self.now).tally.numbers
            used |= held.any(1)
        self._drop(~used & np.array([bool(name and name.slice) for name in self.segments.names]))
        return not used.any()

    def _drop(self, series: Bools) -> None:
        if series.any():
            kept = np.where(series, -1, np.arange(len(series)))
            for ring in self._time_rings.values():
                ring.rewrite(
                    lambda step: (
                        step.rearranged(kept, self.model)
                        if step.tally[series[: len(step.tally)]].any()
                        else step
                    )
                )
            for count_ring in self._count_rings.values():
                count_ring.clear(series)
            self.segments.free(np.flatnonzero(series).tolist())

    def since(self, span: Span) -> Ints:
        """For each series, since when the span has been collecting."""
        ring = self._time_rings.get(span) or self._count_rings[span]
        by_series = [self._slice_since[n.slice_name if n else ""] for n in self.segments.names]
        return np.maximum(np.array(by_series, np.int64), ring.since)

    def measures(self, window: Window) -> Measures:
        """A window as it is now. The same object while nothing in it has changed."""
        self.flush()
        plain = self.span(window, needs_labels=False)
        judged, served = self._stack(self.span(window), self.now), self._stack(plain, self.now)
        parts = judged, served, self._reference_stack(plain, self.now)
        if window not in self._measures or self._measures[window][0] != parts:
            self._measures[window] = (
                parts,
                Measures(_summary(*parts), partial(_whole_summary, *parts)),
            )
        return self._measures[window][1]

    def summary(self, span: Span, at: int) -> Summary:
        """A span with its histograms, now or at a moment that a backtest has yet to evaluate."""
        self.flush()
        stack = self._stack(span, at)
        return _summary(stack, stack, self._reference_stack(span, at))

    def stacks(self, span: Span, at: int) -> tuple[Stack, Stack | None]:
        """A span and its reference, now or at a moment that a backtest has yet to evaluate."""
        self.flush()
        return self._stack(span, at), self._reference_stack(span, at)

    def ring(self, span: Span) -> TimeRing:
        """A time span's ring, to read its steps from, with their tallies up to date."""
        self._flush_tallies()
        return self._time_rings[span]

    def tallies(self, span: Span, times: Ints, series: Ints) -> Tally:
        """A span's tallies at many such moments at once, the series varying fastest."""
        self._flush_tallies()
        if span.events or len(times) == 1:
            numbers = self._stack(span, int(times[0])).tally.numbers[series]
            return Tally(self.model, np.tile(numbers, (len(times), 1)))
        return self._time_rings[span].tallies(span.first(times), span.last(times), series)

    def step_numbers(self, span: Span) -> Ints:
        """The steps of a time span that hold anything, in order."""
        self._flush_tallies()
        return np.array(sorted(self._time_rings[span].steps), np.int64)

    def step_tallies(self, span: Span, steps: Ints, series: Ints) -> Tally:
        """The tallies of single steps of a time span, the series varying fastest."""
        self._flush_tallies()
        return self._time_rings[span].tallies(steps, steps, series)

    def reference_summary(self) -> Summary | None:
        """The reference file's events, by this model's series numbers."""
        stack = self._file_reference()
        return _summary(stack, stack, stack) if stack else None

    def _stack(self, span: Span, at: int) -> Stack:
        ring = self._time_rings.get(span) or self._count_rings[span]
        return ring.stack(len(self.segments), at)

    def _reference_stack(self, span: Span, at: int) -> Stack | None:
        """The reference file, or else the ring with the most labelled events before the span."""
        if self._reference or not span.length:
            return self._file_reference()
        start = span.start(span.first(at))
        trusted = {self.span(window) for window in self.model.windows} | set(self._history())
        stacks = [
            ring.stack_before(len(self.segments), start)
            for other, ring in self._time_rings.items()
            if other in trusted and other.length > span.length - other.delay + span.delay
        ]
        return max(stacks, key=lambda stack: stack.tally["scored_rows"][0].sum(), default=None)

    def _file_reference(self) -> Stack | None:
        if not self._reference:
            return None
        names = self.segments.names
        if not self._aligned_reference or self._aligned_reference[0] is not names:
            self._reference.flush()
            theirs = {name: number for number, name in enumerate(self._reference.segments.names)}
            series = np.array([theirs.get(name, -1) for name in names])
            steps = self._reference._stack(Span(), 0).steps
            aligned = tuple(step.rearranged(series, self.model) for step in steps)
            self._aligned_reference = names, Stack(self.model, len(names), aligned)
        return self._aligned_reference[1]

    def state(self) -> State:
        self.flush()
        since = {"slices": self._slice_since, "rings": {r.span.key: r.since for r in self._rings()}}
        state: dict[Key, Part] = {
            ("segments",): self.segments.saved(),
            ("since",): json.dumps(since),
        }
        for span, ring in self._time_rings.items():
            for number, step in ring.saved(len(self.segments)).items():
                state["step", span.key, str(number)] = step.to_arrays()
        for span, count_ring in self._count_rings.items():
            state["slots", span.key] = count_ring.saved()
        return state

    def _restore(self, state: State) -> None:
        since = json.loads(cast(str, state["since",]))
        self._slice_since = since["slices"]
        for key, moment in since["rings"].items():
            if (span := Span.from_key(key)).events:
                saved = cast(Arrays, state["slots", key])
                self._count_rings[span] = CountRing(span, self.model, moment, saved)
            else:
                self._time_rings[span] = TimeRing(span, self.model, self.now, moment)
        for (kind, *place), part in state.items():
            if kind == "step":
                ring = self._time_rings[Span.from_key(place[0])]
                ring.restore(int(place[1]), Step.from_arrays(cast(Arrays, part)))


def _summary(judged: Stack, served: Stack, reference: Stack | None) -> Summary:
    tally = judged.tally if served is judged else judged.tally.with_predictions_of(served.tally)
    of_reference = Reference(reference.tally, reference.judged) if reference else None
    return Summary(tally, judged.judged, served.served, of_reference)


def _whole_summary(judged: Stack, served: Stack, reference: Stack | None) -> Summary:
    return _summary(judged.whole, served.whole, reference and reference.whole)
