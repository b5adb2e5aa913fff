"""One rule on one model: its cells, what it remembers of them, and their alerts."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from streameval.alerts import cycles, moments, tracker
from streameval.alerts.alert import Alert
from streameval.alerts.cause import causes
from streameval.alerts.plan import Plan, compares_scores_with_history
from streameval.alerts.readings import Readings
from streameval.alerts.sample import GONE, Sampler
from streameval.alerts.tracker import ABSENT, FIRING, NEVER, OK, PENDING, STATUSES, Memory
from streameval.alerts.wording import Cell, defined, worded
from streameval.histogram import Bools, Ints
from streameval.metrics import Tally
from streameval.windows import ModelWindows, Series

MOMENTS_AT_ONCE = 240
NUMBERS_AT_ONCE = 1 << 22


class Watch:
    def __init__(self, plan: Plan, saved: str | None = None, *, replay: bool = False) -> None:
        self.plan, self._replay = plan, replay
        self._sampler = Sampler(plan)
        self._names: object = None
        """The model's series as they were when the cells were last matched to them."""
        self._series: list[Series] = []
        self._numbers: Ints = np.zeros(0, np.int64)
        """The number of each of `_series` in the model's windows."""
        self._cells: list[Cell] = []
        self._memory = Memory.fresh(0, OK)
        self._causes: dict[Cell, str] = {}
        self._cycles: dict[Cell, cycles.Cycle] = {}
        self._shown: dict[Cell, Alert] = {}
        self._shown_figures = np.zeros((0, 0))
        self.alerts: tuple[Alert, ...] = ()
        self.episodes: list[Alert] = []
        """In a replay, those that have ended."""
        self.fired: dict[Cell, Alert] = {}
        """In a replay, the firing alerts as they were when they began."""
        self._last_inputs: object = None
        self._next_timer = NEVER
        self._saved: str | None = None
        if saved:
            self._restore(saved)

    def evaluate(self, windows: ModelWindows, now: int, models: int, settling: bool) -> list[Alert]:
        """Returns the alerts whose state changed."""
        inputs = self._inputs(windows, now), windows.segments.names, models, settling
        if inputs == self._last_inputs and now < self._next_timer:
            return []
        old, times = self._shown, np.array([now])
        self._match_series(windows)
        if self._cells:
            readings = self._read(windows, times, np.array([models]))
            self._track(readings, times, settling and self.plan.watches_silence)
            self._show(readings)
        elif old:
            self._shown, self.alerts = {}, ()
        self._last_inputs, self._next_timer = inputs, self._memory.next_timer(self.plan, now)
        return [] if self._shown is old else list(self._changes(old, now))

    def _inputs(self, windows: ModelWindows, now: int) -> object:
        """Equal for two moments only if the windows give the same readings at both."""
        plan = self.plan
        scaled = plan.metric.is_count and plan.is_relative
        if plan.span.events or scaled or compares_scores_with_history(plan.rule, plan.model):
            return object()
        return [(span.last(now), *windows.ring(span).steps.values()) for span in plan.spans]

    def backtest(self, windows: ModelWindows, after: int, until: int, births: Ints) -> None:
        """`births` are the moments at which the rule's models began, in order."""
        self._match_series(windows)
        if not self._cells:
            return
        if self.plan.span.events:
            runs = [(np.array([until]), np.array([until]))]
        else:
            ends = moments.step_ends(self.plan, windows, self._memory, after, until)
            affordable = NUMBERS_AT_ONCE // (len(self._numbers) * Tally.width(self.plan.model))
            size = 1 if self.plan.metric.from_scores else min(max(affordable, 1), MOMENTS_AT_ONCE)
            # A step is read at its last moment, and what it shows is dated to its end.
            runs = [(ends[n : n + size] - 1, ends[n : n + size]) for n in range(0, len(ends), size)]
        for times, clock in runs:
            models = births.searchsorted(times, "right").clip(1)
            self._track(self._read(windows, times, models), clock, settling=False)

    def close(self, now: int) -> list[Alert]:
        """End every alert, as the rule or the model is no more. Returns those that change."""
        gone = (alert for alert in self.alerts if alert.state != "ok")
        return [_ended(alert, now, "Its rule or its model has changed or gone.") for alert in gone]

    def _read(self, windows: ModelWindows, times: Ints, models: Ints) -> Readings:
        return Readings(self.plan, self._sampler, windows, times, self._numbers, models)

    def _match_series(self, windows: ModelWindows) -> None:
        """Follow the segments as they come and go. One that has gone stays while it can alert."""
        names, classes = windows.segments.names, len(self.plan.classes)
        if names is not self._names:
            self._names, wanted = names, self.plan.rule.slice
            number_of = {name: n for n, name in enumerate(names) if name and name.slice == wanted}
            known = set(self._series)
            new = [name for name in number_of if name not in known]
            self._series += new
            self._numbers = np.array([number_of.get(name, GONE) for name in self._series], np.int64)
            # Until its window holds something, a segment may lie in a backtest's future, or be
            # too young for a cohort, whose count of 0 would then mean nothing.
            unproven = wanted and (self._replay or self.plan.metric.is_count)
            fresh = Memory.fresh(len(new) * classes, ABSENT if unproven else OK)
            self._memory = Memory._make(map(np.concatenate, zip(self._memory, fresh, strict=True)))
            self._keep(np.ones(len(self._series), bool))
        if (gone := self._numbers == GONE).any():
            state = self._memory.state.reshape(-1, classes)
            busy = (
                state != ABSENT if self.plan.watches_silence else np.isin(state, (PENDING, FIRING))
            )
            if not (kept := ~gone | busy.any(1)).all():
                self._keep(kept)

    def _keep(self, kept: Bools) -> None:
        self._series = [name for name, keep in zip(self._series, kept, strict=True) if keep]
        self._cells = [(name, class_) for name in self._series for class_ in self.plan.classes]
        self._numbers = self._numbers[kept]
        self._memory = Memory._make(
            part[kept.repeat(len(self.plan.classes))] for part in self._memory
        )
        self._shown_figures, self._saved = np.zeros((0, 0)), None

    def _track(self, readings: Readings, clock: Ints, settling: bool) -> None:
        if self._cycles:
            self._repeat_cycles(readings)
        for at, memory in tracker.changes(self._memory, readings, clock, settling=settling):
            was_firing, firing = self._memory.state == FIRING, memory.state == FIRING
            refrozen = memory.frozen_at != self._memory.frozen_at
            self._memory, self._saved = memory, None
            if self.plan.is_cyclic and refrozen.any():
                self._note_cycles(readings, at, np.flatnonzero(refrozen))
            if (was_firing == firing).all():
                continue
            for number in np.flatnonzero(was_firing & ~firing).tolist():
                self._causes.pop(self._cells[number], None)
                if episode := self.fired.pop(self._cells[number], None):
                    self.episodes.append(replace(episode, ended=int(clock[at])))
            if len(began := np.flatnonzero(firing & ~was_firing)):
                self._begin(readings, at, began)

    def _note_cycles(self, readings: Readings, at: int, changed: Ints) -> None:
        if len(numbers := changed[self._memory.frozen_at[changed] != NEVER]):
            cells = (self._cells[number] for number in numbers.tolist())
            self._cycles.update(zip(cells, cycles.noted(readings, at, numbers), strict=True))
        self._repeat_cycles(readings)

    def _repeat_cycles(self, readings: Readings) -> None:
        """For the cells that hold their baseline. The others' cycles are forgotten."""
        frozen = np.flatnonzero(self._memory.frozen_at != NEVER).tolist()
        held = {n: cycle for n in frozen if (cycle := self._cycles.get(self._cells[n]))}
        self._cycles = {self._cells[number]: cycle for number, cycle in held.items()}
        cycles.repeat(readings, held)

    def _begin(self, readings: Readings, at: int, numbers: Ints) -> None:
        row, cells = slice(at, at + 1), [self._cells[number] for number in numbers.tolist()]
        limits = readings.limit(self._memory.baselines(readings, row), row)[0, numbers]
        self._causes.update(zip(cells, causes(readings, at, numbers, limits), strict=True))
        if self._replay:
            self.fired.update(self._explained(readings, at, numbers))

    def _explained(
        self, readings: Readings, at: int, numbers: Ints
    ) -> Iterator[tuple[Cell, Alert]]:
        for alert in worded(readings, at, self._memory, numbers, self._cells):
            cell = alert.series, alert.class_
            if cause := self._causes.get(cell):
                yield cell, replace(alert, explanation=f"{alert.explanation} {cause}")
            else:
                yield cell, alert

    def _show(self, readings: Readings) -> None:
        """Make new alerts for the cells whose figures have changed, and keep the others."""
        plan, memory, row = self.plan, self._memory, slice(1)
        limits = plan.sign * readings.limit(memory.baselines(readings, row), row)[0]
        calm = (memory.state == OK) | (memory.state == ABSENT)
        figures = np.zeros((5, len(calm)))
        figures[:3] = memory.state, limits, memory.clear_since
        if not calm.all():
            figures[3:] = np.where(calm, 0, [readings.value[0], readings.window.events[0]])
        stale = np.ones(len(calm), bool)
        if figures.shape == self._shown_figures.shape:
            stale = (figures.view(np.int64) != self._shown_figures.view(np.int64)).any(0)
            if not stale.any():
                return
        self._shown_figures, old = figures, self._shown
        new: dict[Cell, Alert] = {}
        for number in np.flatnonzero(stale & (memory.state == OK)).tolist():
            cell, limit = self._cells[number], defined(float(limits[number]))
            new[cell] = plan.alert(*cell, threshold=limit)
            if cell in old and old[cell].state != "ok":
                calm[number] = False  # So that its last word is the value that cleared it.
        new.update(self._explained(readings, 0, np.flatnonzero(stale & ~calm)))
        present = (self._cells[n] for n in np.flatnonzero(memory.state != ABSENT).tolist())
        self._shown = {cell: new.get(cell) or old[cell] for cell in present}
        self.alerts = tuple(self._shown.values())

    def _changes(self, old: dict[Cell, Alert], now: int) -> Iterator[Alert]:
        for cell, alert in self._shown.items():
            before = old.get(cell)
            if alert is not before and alert.state != (before.state if before else "ok"):
                if before and before.state == "firing":
                    yield replace(alert, started=before.started, ended=now)
                else:
                    yield alert
        for cell in old.keys() - self._shown.keys():
            if old[cell].state != "ok":
                yield _ended(old[cell], now, "The segment has gone.")

    def saved(self) -> str:
        """The same object until something that must outlast a restart changes.

        It is written at every change of state, so it says nothing of a cell that is simply `ok`.
        """
        if self._saved is None:
            memory, rows = self._memory, []
            numbers = np.flatnonzero((memory.state != OK) | (np.min(memory.clocks, 0) != NEVER))
            fields = zip(*(part[numbers].tolist() for part in memory), strict=True)
            for number, remembered in zip(numbers.tolist(), fields, strict=True):
                alert, shown = self._shown.get(self._cells[number]), None
                if alert and alert.state in ("firing", "no_data"):
                    shown = alert.value, alert.threshold, alert.explanation
                cause, cycle = (of.get(self._cells[number]) for of in (self._causes, self._cycles))
                rows.append([number, remembered, cause, shown, cycle])
            self._saved = json.dumps([[name.segment for name in self._series], rows])
        return self._saved

    def _restore(self, text: str) -> None:
        """The alerts come back at once, so that nobody takes them for resolved meanwhile."""
        (segments, rows), plan = json.loads(text), self.plan
        self._series = [Series(plan.rule.slice, segment) for segment in segments]
        self._numbers = np.full(len(segments), GONE)
        self._memory = Memory.fresh(len(segments) * len(plan.classes), OK)
        self._keep(np.ones(len(segments), bool))
        fixed = None if plan.is_relative else plan.rule.threshold
        self._shown = {cell: plan.alert(*cell, threshold=fixed) for cell in self._cells}
        for number, remembered, cause, shown, cycle in rows:
            for part, value in zip(self._memory, remembered, strict=True):
                part[number] = value
            cell, (state, since, *_) = self._cells[number], remembered
            if cause:
                self._causes[cell] = cause
            if cycle:
                self._cycles[cell] = tuple(cycle)
            if state == ABSENT:
                del self._shown[cell]
            elif state != OK:
                value, threshold, explanation = shown or (None, fixed, "")
                alert = plan.alert(cell[0], cell[1], threshold)
                self._shown[cell] = replace(
                    alert,
                    state=STATUSES[state],
                    started=since,
                    value=value,
                    explanation=explanation,
                )
        self.alerts, self._saved = tuple(self._shown.values()), text


def _ended(alert: Alert, now: int, why: str) -> Alert:
    ended = now if alert.state == "firing" else None
    return replace(alert, state="ok", value=None, interval=None, ended=ended, explanation=why)
