"""All that is kept for one model: its series, and a ring for each window and baseline."""

import json
from collections.abc import Mapping
from functools import partial
from typing import cast

import numpy as np
import polars as pl

from streameval.config import ALL, Model, Window
from streameval.histogram import Bools, Ints
from streameval.metrics import Measures, Summary, Tally
from streameval.state import State
from streameval.windows.reference import FileReference, history_spans, own_history
from streameval.windows.rings import Rings
from streameval.windows.rows import read_rows
from streameval.windows.segments import Segments, SeriesBudget
from streameval.windows.span import Span
from streameval.windows.step import Stack, summary_of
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
        self._rings = Rings(self.segments, replay=replay)
        self._slice_since: dict[str, int] = {}
        self._measures: dict[Window, tuple[object, Measures]] = {}
        self._reference: FileReference | None = None
        if state:
            since = json.loads(cast(str, state["since",]))
            self._slice_since = since["slices"]
            by_span = {Span.from_key(key): moment for key, moment in since["rings"].items()}
            self._rings.restore(by_span, state, now)
        self.configure(model, watched or {})

    def state(self) -> State:
        self.flush()
        by_span = {span.key: ring.since for span, ring in self._rings.all().items()}
        since = json.dumps({"slices": self._slice_since, "rings": by_span})
        return {("segments",): self.segments.saved(), ("since",): since, **self._rings.state()}

    def configure(self, model: Model, watched: Mapping[Span, bool]) -> None:
        """Take new settings of the same meaning, keeping the rings and slices that they share."""
        self.flush()
        self.model = self.segments.model = model
        self.windows = (*model.windows, ALL) if self._replay else model.windows
        self._watched = watched
        self._read = {self.span(w, labels) for w in self.windows for labels in (True, False)}
        self._read |= set(watched)
        self._rings.keep({*self._read, *history_spans(model), self._lifetime()}, self.now)
        for span, ring in self._rings.timed.items():
            # Served scores are of use only beside a reference, and history is one itself.
            ring.keeps_served = span in self._read and bool(span.length or model.reference)
        slices = ((), *model.slices)
        self._slice_since = {n: self._slice_since.get(n, self.now) for n in map(",".join, slices)}
        self._drop(np.array([bool(n and n.slice not in slices) for n in self.segments.names]))
        self._measures.clear()

    def use_reference(self, events: pl.DataFrame | None) -> None:
        """Take a reference file's labelled events, or None to go by the model's own history."""
        limits = self.segments.budget.limits
        self._reference = None if events is None else FileReference(events, self.model, limits)

    def span(self, window: Window, needs_labels: bool = True) -> Span:
        """What a window really holds. With a default label, that depends on the metric."""
        return Span.of(window, self.model.label_delay(window) if needs_labels else window.delay)

    def _lifetime(self) -> Span:
        """Everything ever judged. With a default label, by the cohort that knows most."""
        defaulted = self.model.join.default_label is not None
        delays = [self.model.label_delay(window) for window in self.windows if defaulted]
        return Span(delay=max(delays, default=0), scores=False)

    def oldest_usable(self) -> int:
        """The earliest time that a window or a baseline still takes."""
        starts = (s.start(s.first(self.now)) if s.length else BEGINNING for s in self._read)
        return min(starts, default=self.now)

    def add(self, frame: pl.DataFrame, delay: int) -> None:
        """Take the rows of a delivery from the join."""
        most = self._rings.run
        for piece in frame.iter_slices(most) if frame.height > most else [frame]:
            served = piece["served"].to_numpy() > 0 if "served" in piece else True
            segments = self.segments.assign(piece, served & (delay == 0))
            self._rings.add(read_rows(piece, self.model, segments), delay)

    @property
    def unbinned(self) -> int:
        """How many scores wait to be binned."""
        return self._rings.unbinned

    def flush(self, leave: int = 0) -> None:
        """Bring the rings up to date, but for the histograms of about `leave` scores."""
        self._rings.flush_tallies()
        self._rings.flush_scores(leave)

    def advance(self, now: int, unevaluated_from: int | None = None) -> None:
        """Age the rings. Watched spans stay readable from `unevaluated_from`, for a backtest."""
        self.now = now
        self._rings.advance(
            now, self._watched, now if unevaluated_from is None else unevaluated_from
        )

    def reclaim(self) -> bool:
        """Free the segments that no window or baseline holds anything of; true if all is empty."""
        self.flush()
        used = np.zeros(len(self.segments), np.bool_)
        for span in self._read:
            ring = self._rings.timed.get(span)
            held = ring.held(len(used)) if ring else self._rings.stack(span, self.now).tally.numbers
            used |= held.any(1)
        self._drop(~used & np.array([bool(name and name.slice) for name in self.segments.names]))
        return not used.any()

    def _drop(self, series: Bools) -> None:
        if series.any():
            self._rings.clear(series)
            self.segments.free(np.flatnonzero(series).tolist())

    def since(self, span: Span) -> Ints:
        """For each series, since when the span has been collecting."""
        by_series = [self._slice_since[n.slice_name if n else ""] for n in self.segments.names]
        return np.maximum(np.array(by_series, np.int64), self._rings.all()[span].since)

    def measures(self, window: Window) -> Measures:
        """A window as it is now. The same object while nothing in it has changed."""
        served, reference = self.stacks(self.span(window, needs_labels=False), self.now)
        parts = self._rings.stack(self.span(window), self.now), served, reference
        if window not in self._measures or self._measures[window][0] != parts:
            self._measures[window] = parts, Measures(summary_of(*parts), partial(_whole, *parts))
        return self._measures[window][1]

    def stacks(self, span: Span, at: int) -> tuple[Stack, Stack | None]:
        """A span and its reference, now or at a moment that a backtest has yet to evaluate."""
        self.flush()
        reference = self._reference.aligned(self.segments.names) if self._reference else None
        if span.length and not reference:
            reference = own_history(self._rings, self.model, len(self.segments), span, at)
        return self._rings.stack(span, at), reference

    def tallies(self, span: Span, times: Ints, series: Ints) -> Tally:
        """A span's tallies at many such moments at once, the series varying fastest."""
        self._rings.flush_tallies()
        if span.events or len(times) == 1:
            numbers = self._rings.stack(span, int(times[0])).tally.numbers[series]
            return Tally(self.model, np.tile(numbers, (len(times), 1)))
        return self._rings.timed[span].tallies(span.first(times), span.last(times), series)

    def lifetime(self) -> Tally:
        """The whole model's tally since it began."""
        return self.tallies(self._lifetime(), np.array([self.now]), np.array([0]))

    def reference_summary(self) -> Summary | None:
        """The reference file's events, by this model's series numbers."""
        stack = self._reference.aligned(self.segments.names) if self._reference else None
        return summary_of(stack, stack, stack) if stack else None

    def ring(self, span: Span) -> TimeRing:
        """A time span's ring, to read its steps from, with their tallies up to date."""
        self._rings.flush_tallies()
        return self._rings.timed[span]

    def step_numbers(self, span: Span) -> Ints:
        """The steps of a time span that hold anything, in order."""
        return np.array(sorted(self.ring(span).steps), np.int64)

    def plain_rings(self) -> list[TimeRing]:
        """The time rings that take events as they come."""
        return self._rings.fed_at(0)


def _whole(judged: Stack, served: Stack, reference: Stack | None) -> Summary:
    return summary_of(judged.whole, served.whole, reference and reference.whole)
