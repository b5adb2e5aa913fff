"""The states of a rule's cells, and how readings move them on.

Memory holds when things began, not how long they have lasted, so it changes rarely. One function
therefore judges a whole run of moments at once, and only the first change in it is taken.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from streameval.alerts.alert import Status
from streameval.alerts.plan import Plan
from streameval.alerts.readings import Readings
from streameval.histogram import Bools, Floats, Ints

STATUSES: tuple[Status, ...] = ("ok", "uncertain", "pending", "firing", "no_data", "ok")
OK, UNCERTAIN, PENDING, FIRING, NO_DATA, ABSENT = range(6)
"""An absent segment has yet to appear, or has gone. It has no alert."""
NEVER = 1 << 62
STALLED = NEVER + 1
"""In `empty_since`: the segment's time is up, but its whole model is silent too."""
_SPECK = 1e-12
"""A value that equals its limit but for rounding is not past it."""


class Memory(NamedTuple):
    """By cell; from `step`, by moment and cell. A clock that is not running reads NEVER."""

    state: Ints
    since: Ints
    clear_since: Ints
    blind_since: Ints
    empty_since: Ints
    resolved_at: Ints
    frozen_at: Ints
    baseline: Floats
    baseline_at_worst: Floats
    baseline_was_full: Bools
    bridging: Bools
    """Whether the baseline is frozen to carry it across a gap in the data."""

    @classmethod
    def fresh(cls, cells: int, state: int) -> Self:
        never, zero = np.full(cells, NEVER), np.zeros(cells)
        return cls(np.full(cells, state), *(never,) * 6, zero, zero, zero > 0, zero > 0)

    @property
    def clocks(self) -> tuple[Ints, ...]:
        """In the order of `Plan.waits`, after the one for `for`."""
        return self.clear_since, self.blind_since, self.empty_since, self.resolved_at

    def next_timer(self, plan: Plan, now: int) -> int:
        """When the passing of time alone may next change a state."""
        pending_since = np.where(self.state == PENDING, self.since, NEVER)
        due = np.stack([pending_since, *self.clocks]) + np.array(plan.waits)[:, None]
        return int(due[due > now].min(initial=NEVER))

    def baselines(self, readings: Readings, at: slice) -> Floats:
        fixed = (self.frozen_at != NEVER) & (not readings.plan.is_cyclic)
        return np.where(fixed, self.baseline, readings.baseline[at])


def changes(
    memory: Memory, readings: Readings, clock: Ints, *, settling: bool = False
) -> Iterator[tuple[int, Memory]]:
    """Each moment that changes anything, by its index, with the memory after it.

    `clock` is the time to note for each moment. While `settling`, no low count begins to fire.
    """
    at, ahead = 0, 16
    while at < len(clock):
        after = _step(memory, readings, slice(at, at + ahead), clock, settling)
        changed = (after.state != memory.state) | (after.frozen_at != memory.frozen_at)
        changed |= after.bridging != memory.bridging
        for new, old in zip(after.clocks, memory.clocks, strict=True):
            changed |= new != old
        moments = changed.any(1)
        first = int(moments.argmax())
        if moments[first]:
            memory = Memory._make(field[first] for field in after)
            yield at + first, memory
            at, ahead = at + first + 1, 2 * first + 2
        else:
            at, ahead = at + ahead, 4 * ahead


def _step(memory: Memory, readings: Readings, at: slice, clock: Ints, settling: bool) -> Memory:
    """What each of these moments would make of `memory`, if it came next."""
    plan, now, value = readings.plan, clock[at, None], readings.value[at]
    was_pending, frozen = memory.state == PENDING, memory.frozen_at != NEVER

    def timer(running: Bools, started: Ints) -> Ints:
        return np.where(running, np.minimum(started, now), NEVER)

    def judge(held: Bools) -> tuple[Bools, Bools]:
        """The plain condition, and that with its evidence."""
        held = held & (not plan.is_cyclic)  # A held cycle is in the readings already.
        limit = readings.limit(np.where(held, memory.baseline, readings.baseline[at]), at)
        breach = value > limit + _SPECK * np.abs(limit)
        if not breach.any():
            return breach, breach
        if plan.is_relative:
            worst = np.where(held, memory.baseline_at_worst, readings.baseline_at_worst[at])
            limit = worst * readings.scale[at]
        believed = readings.filled[at, None] & (was_pending | (not settling))
        return breach, breach & believed & (readings.at_best[at] > limit)

    absent, empty_since = _presence(memory, readings, at, now)
    blind = np.isnan(value) & ~absent
    blind_since = timer(blind, memory.blind_since)
    no_data = now - blind_since >= plan.patience

    breach, sure = judge(frozen)
    firing = (memory.state == FIRING) & ~absent
    unjudged = blind | np.isnan(memory.baselines(readings, at))
    clear_since = timer(firing & ~breach & ~unjudged, memory.clear_since)
    stays = firing & (now - clear_since < plan.rule.keep_firing_for)
    doubtful = memory.baseline_was_full & (breach | (blind & ~no_data))
    # Noise may clear a lasting fall for a moment, which must not make the fall the baseline.
    resolved_at = timer(~stays & (firing | (memory.resolved_at != NEVER)), memory.resolved_at)
    tainted = (resolved_at != NEVER) & (now - resolved_at < plan.aftermath)
    if not plan.is_cyclic:
        tainted &= ~(readings.baseline[at] <= memory.baseline)
    bridging = frozen & (memory.bridging | no_data) & (not plan.is_cyclic)
    if bridging.any():
        bridging &= blind | readings.baseline_ends_in_gap[at]
    held = frozen & ~absent & (stays | sure | doubtful | tainted | bridging)
    if (frozen & ~held).any():
        breach, sure = judge(held)

    waited = now - np.where(was_pending, memory.since, now) >= plan.rule.for_
    unjudged = blind | (np.isnan(readings.baseline[at]) & (~held | plan.is_cyclic))
    state = np.where(no_data, NO_DATA, np.where(breach | unjudged, UNCERTAIN, OK))
    state = np.where(stays | (sure & waited), FIRING, np.where(sure, PENDING, state))
    state = np.where(absent, ABSENT, state)

    freeze = np.zeros(value.shape, bool)
    baseline = worst = np.zeros(value.shape)
    full = freeze
    if plan.is_cyclic:
        freeze = ~held & ~absent & sure
    elif plan.baseline_span and (breach | no_data).any():
        full = readings.baseline_is_full[at]
        gap = no_data & ~np.isnan(readings.baseline[at])
        freeze = ~held & ~absent & (sure | (breach & full) | gap)
        baseline, worst = readings.baseline[at], readings.baseline_at_worst[at]
    return Memory(
        state=state,
        since=np.where(state == memory.state, memory.since, now),
        clear_since=np.where(stays, clear_since, NEVER),
        blind_since=blind_since,
        empty_since=empty_since,
        resolved_at=np.where(held & tainted & (state != FIRING), resolved_at, NEVER),
        frozen_at=np.where(held, memory.frozen_at, np.where(freeze, now, NEVER)),
        baseline=np.where(held, memory.baseline, baseline),
        baseline_at_worst=np.where(held, memory.baseline_at_worst, worst),
        baseline_was_full=np.where(held, memory.baseline_was_full, full),
        bridging=np.where(held, bridging, freeze & no_data),
    )


def _presence(memory: Memory, readings: Readings, at: slice, now: Ints) -> tuple[Bools, Ints]:
    """Which cells are absent, and their `empty_since`. None goes while its whole model is idle."""
    plan, shape = readings.plan, readings.value[at].shape
    if not plan.rule.slice or not (empty := ~readings.window.occupied[at]).any():
        return np.zeros(shape, bool), np.full(shape, NEVER)
    idle, stalled = readings.model_is_idle[at, None], memory.empty_since == STALLED
    since = np.where(stalled, now + plan.grace - plan.linger, np.minimum(memory.empty_since, now))
    due = now - since >= plan.linger
    absent = empty & ((memory.state == ABSENT) | (due & ~idle))
    since = np.where(idle & (due | stalled), STALLED, since)
    return absent, np.where(empty & ~absent, since, NEVER)
