"""Judges a model's predictions as they come of age.

What a window has counted cannot be taken back, so a default must not be given while the real label
may be on its way. Files and topics say how far they have been read. History that is posted over
HTTP cannot, so predictions that are already of age when they come are held back until the posting
seems to be over.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from streameval.config import ALL, Model
from streameval.events import read_classes, read_names
from streameval.events.batch import field_column
from streameval.join.columns import Bools, Ints, Rows
from streameval.join.hashing import coded
from streameval.join.labels import Labels
from streameval.join.results import Delivery
from streameval.join.rows import as_frame, labelled
from streameval.join.run import ANONYMOUS, GONE, LAPSED, WAITING, Probe
from streameval.join.table import FOREVER, Table
from streameval.join.timeline import Timeline, read_by
from streameval.times import HOUR, MINUTE, SECOND

# The values of a cohort's mark.
_YOUNG, _HELD_BACK, _JUDGED, _DEFAULTED = range(4)

FIRST_LABEL_GRACE = 5 * MINUTE
NEXT_LABEL_GRACE = 5 * SECOND
LONGEST_HOLD = HOUR
_JUDGED_AT_ONCE = 1 << 17


@dataclass
class CohortTotals:
    defaulted: int = 0
    missed: int = 0
    hold_started: int | None = None
    hold_until: int = FOREVER
    hold_has_labels: bool = False


def delays_of(model: Model, *, replay: bool) -> list[int]:
    windows = (*model.windows, ALL) if replay else model.windows
    return sorted({model.label_delay(window) for window in windows} - {0})


def _mark(delay: int) -> str:
    return f"cohort:{delay}"


@dataclass
class Cohorts:
    name: str
    model: Model
    delays: list[int]
    table: Table
    totals: CohortTotals

    @property
    def is_holding(self) -> bool:
        return self.totals.hold_started is not None

    def close(self, delay: int) -> None:
        self.table.erase(_mark(delay))

    def skip(self, delay: int, until: int) -> None:
        """Leave the predictions up to a moment out of a cohort."""
        self.table.replace(_mark(delay), _YOUNG, _JUDGED, until)

    def hold_back(self, new: Rows, horizon: int, now: int) -> None:
        """Keep the default from those that are of age, or nearly, before any label had a chance."""
        for delay in self.delays:
            margin = min(FIRST_LABEL_GRACE, delay // 10)
            is_overdue = new["time"] + delay <= horizon + margin
            if len(places := new["at"][is_overdue]):
                self.table.mark(_mark(delay), places, _HELD_BACK)
                self._hold(now)

    def _hold(self, now: int) -> None:
        totals = self.totals
        if totals.hold_started is None:
            totals.hold_started = now
        grace = NEXT_LABEL_GRACE if totals.hold_has_labels else FIRST_LABEL_GRACE
        totals.hold_until = min(
            now + min(grace, self.delays[0]), totals.hold_started + LONGEST_HOLD
        )

    def _end_hold(self) -> None:
        self.totals.hold_started, self.totals.hold_has_labels = None, False
        self.totals.hold_until = FOREVER
        for delay in self.delays:
            self.table.replace(_mark(delay), _HELD_BACK, _YOUNG)
        self.table.rewind()

    def catch_up(self, predictions: Rows, timeline: Timeline, now: int) -> Iterator[Delivery]:
        """Hand on first labels that are dated in time, but came after the cohort had passed."""
        is_new = np.append(timeline.labels["line"] > 0, False)
        for delay in self.delays:
            marks = self.table.read(_mark(delay), predictions["at"])
            if not marks.any():
                continue
            if (timeline.has_any() & (marks == _HELD_BACK)).any():
                self.totals.hold_has_labels = True
                self._hold(now)
            first = timeline.first(delay)
            self.totals.missed += int(np.count_nonzero(is_new[first] & (marks == _DEFAULTED)))
            if len(late := np.flatnonzero(is_new[first] & (marks == _JUDGED))):
                rows = labelled(predictions.take(late), timeline.labels, first[late])
                yield self._delivery(delay, rows.having(served=np.zeros(len(rows))))

    def mature(self, labels: Labels, horizon: int, now: int) -> Iterator[Delivery]:
        if now >= self.totals.hold_until:
            self._end_hold()
        for delay in self.delays:
            if len(due := self.table.sweep(_mark(delay), horizon - delay)):
                due = due[self.table.read(_mark(delay), due) == _YOUNG]
                for start in range(0, len(due), _JUDGED_AT_ONCE):
                    rows = self._judge(due[start : start + _JUDGED_AT_ONCE], delay, labels)
                    yield self._delivery(delay, rows)

    def _delivery(self, delay: int, rows: Rows) -> Delivery:
        return Delivery(self.name, delay, as_frame(rows, self.model))

    def _judge(self, places: Ints, delay: int, labels: Labels) -> Rows:
        predictions = self.table.rows(places)
        states = predictions["state"]
        found = labels.find(Probe(predictions["hash"][states != ANONYMOUS]))
        predictions, found = coded([predictions, read_by(self.model, found)])
        timeline = Timeline(predictions, found, self.name, self.model.join.wait)
        rows = labelled(predictions, timeline.labels, timeline.newest(delay))
        self.table.mark(_mark(delay), places, _JUDGED)
        if delay == self.delays[-1]:
            self.table.mark("state", places[states == ANONYMOUS], GONE)
        if self.model.join.default_label is None:
            return rows
        # One that was joined to a label that is no longer held is not known to lack one.
        is_known = (states == WAITING) | (states == LAPSED) | timeline.has_any()
        by_default = is_known & (rows["label"] < 0) & ~self._is_exempt(predictions)
        self.table.mark(_mark(delay), places[by_default], _DEFAULTED)
        self.totals.defaulted += int(np.count_nonzero(by_default))
        return rows.having(label=np.where(by_default, self._default, rows["label"]))

    @cached_property
    def _default(self) -> int:
        return int(read_classes(pl.Series([self.model.join.default_label]), self.model).item())

    @cached_property
    def _exemptions(self) -> dict[str, list[str]]:
        unless = self.model.join.default_unless.items()
        return {field_column(name): list(read_names(pl.Series(values))) for name, values in unless}

    def _is_exempt(self, predictions: Rows) -> Bools:
        is_exempt = np.full(len(predictions), bool(self._exemptions))
        for column, values in self._exemptions.items():
            is_exempt &= predictions.text(column).is_in(values).fill_null(False).to_numpy()
        return is_exempt
