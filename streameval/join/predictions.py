"""One model's held predictions, and their pairing with labels."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import cast

import numpy as np
import polars as pl

from streameval.config import Model
from streameval.events.batch import score_columns
from streameval.join.cohorts import Cohorts, CohortTotals, delays_of
from streameval.join.columns import NO_ROWS, Bools, Ints, Rows, stacked
from streameval.join.hashing import hash_numbers, identified, sharing_a_hash
from streameval.join.labels import Labels
from streameval.join.results import DELAY_BUCKETS, Delivery, ModelStats
from streameval.join.rows import labelled
from streameval.join.run import ANONYMOUS, GONE, LAPSED, NEEDED, NOWHERE, SETTLED, WAITING, Probe
from streameval.join.sample import FRACTIONS, ranks_of
from streameval.join.table import NEVER, Table
from streameval.join.timeline import UNDATED, Timeline
from streameval.state import Key, Part, State
from streameval.times import SECOND

_DELAY_BOUNDS = np.array(DELAY_BUCKETS)


@dataclass
class _Totals:
    anonymous: int = 0
    """Predictions without an id are sampled by their number."""
    complete_after: int = NEVER
    """Of the predictions up to this moment, those with a label may have been forgotten."""
    repeated: int = 0
    delay_counts: list[int] = field(default_factory=lambda: [0] * (len(DELAY_BUCKETS) + 1))
    delay_seconds: float = 0.0


def lifetime(model: Model, *, replay: bool) -> int:
    """How long a prediction is held: for its wait, and while a cohort could take a late label."""
    if replay:
        return model.join.wait
    ages = (model.label_delay(w) + w.length for w in model.windows if model.label_delay(w))
    return max([model.join.wait, *ages])


class Predictions:
    def __init__(self, name: str, model: Model, state: State | None = None, *, replay: bool):
        self.name = name
        self.table = Table(state)
        self._replay = replay
        own, of_cohorts = json.loads(cast(str, state["totals",])) if state else ({}, {})
        self._totals = _Totals(**own)
        self._adopt(model, CohortTotals(**of_cohorts))

    def _adopt(self, model: Model, totals: CohortTotals) -> None:
        self.model = model
        self._lifetime = lifetime(model, replay=self._replay)
        delays = delays_of(model, replay=self._replay)
        self.cohorts = Cohorts(self.name, model, delays, self.table, totals)

    def state(self) -> dict[Key, Part]:
        totals = json.dumps([asdict(self._totals), asdict(self.cohorts.totals)])
        return self.table.state() | {("totals",): totals}

    def reconfigure(self, model: Model) -> None:
        if model.meaning != self.model.meaning:
            self.table = Table()
        before = self.cohorts.delays
        self._adopt(model, self.cohorts.totals)
        after = self.cohorts.delays
        for delay in set(before) - set(after):
            self.cohorts.close(delay)
        for delay in set(after) - set(before):
            self.cohorts.skip(delay, self._totals.complete_after)
        if after:
            self.table.replace("state", SETTLED, NEEDED)
        else:
            self.table.replace("state", NEEDED, SETTLED)
            self.table.replace("state", ANONYMOUS, GONE)
        self.table.rewind()

    def admit(self, events: Rows, level: int, oldest: int) -> tuple[Ints, Rows]:
        """Hold what must wait. Returns which events are repeats, and the rows that now wait.

        A prediction from before `oldest` does not wait: its label could not be here.
        """
        waits = (events["label"] < 0) & (events["time"] >= oldest)
        if (ids := events.text("id")).has_nulls():
            waits &= ids.is_not_null().to_numpy()
        rows = identified(events.filter(waits)) if waits.any() else NO_ROWS
        repeats = np.flatnonzero(waits)[self._repeats(rows)]
        self._totals.repeated += len(repeats)
        states = np.where(waits, WAITING, ANONYMOUS).astype(np.uint8)
        states[repeats] = GONE
        if self.cohorts.delays:
            rows = self._with_anonymous(events, waits, rows)
        else:
            states = states[waits]
        if not rows:
            return repeats, rows
        ranks = ranks_of(rows["hash"])
        rows = rows.having(rank=ranks, state=states, level=np.full(len(rows), level, np.uint8))
        held = self.table.add(rows.filter((ranks >= level) & (states != GONE)))
        return repeats, held.filter(held["state"] == WAITING)

    def _with_anonymous(self, events: Rows, waits: Bools, waiting: Rows) -> Rows:
        """All the events, with an id that no label has for each that does not wait."""
        hashes, checks = np.zeros((2, len(events)), np.uint64)
        hashes[waits], checks[waits] = waiting["hash"], waiting["check"]
        first = self._totals.anonymous
        self._totals.anonymous += len(events) - len(waiting)
        hashes[~waits] = hash_numbers(np.arange(first, self._totals.anonymous, dtype=np.uint64))
        return events.without("id").having(hash=hashes, check=checks)

    def _repeats(self, rows: Rows) -> Ints:
        """Which of these rows repeat the id, time and score of an earlier prediction."""
        if not rows:
            return NOWHERE
        known = self.table.find(Probe(rows["hash"]), since=int(rows["time"].min()))
        both = stacked([known, rows])
        if not len(suspects := sharing_a_hash(both["hash"])):
            return suspects
        both, scores = both.take(suspects), score_columns(self.model)
        compared = {name: both[name] for name in ("hash", "check", "time", *scores)}
        # With a score, the class may differ only because the threshold has since changed.
        compared["class"] = np.where(np.isnan(both[scores[0]]), both["prediction"], 0)
        is_first = pl.DataFrame(compared).to_struct().is_first_distinct().to_numpy()
        repeats: Ints = suspects[~is_first & (suspects >= len(known))] - len(known)
        return repeats

    def pair(self, candidates: Rows, timeline: Timeline) -> tuple[Rows, Ints] | None:
        """The predictions that now have their first label, and the time of each pair."""
        first, states = timeline.first(self.model.join.wait), candidates["state"]
        rows = np.flatnonzero((first >= 0) & ((states == WAITING) | (states == LAPSED)))
        if not len(rows):
            return None
        state = NEEDED if self.cohorts.delays else SETTLED
        self.table.mark("state", candidates["at"][rows], state)
        # Those that one label completes go oldest first, whichever runs they happen to be in.
        rows = rows[candidates["time"][rows].argsort(kind="stable")]
        first, paired = first[rows], candidates.take(rows)
        made, dated = paired["time"], timeline.labels["time"][first]
        joined_at = np.where(dated == UNDATED, made, np.maximum(made, dated))
        self._count_delays(joined_at - made)
        lines = np.where(dated == UNDATED, 0, timeline.labels["line"][first])
        pairs = labelled(paired, timeline.labels, first)
        return pairs.having(line=np.maximum(paired["line"], lines)), joined_at

    def _count_delays(self, delays: Ints) -> None:
        totals = self._totals
        buckets = _DELAY_BOUNDS.searchsorted(delays)
        counts = np.bincount(buckets, minlength=len(totals.delay_counts)) + totals.delay_counts
        totals.delay_counts = counts.tolist()
        totals.delay_seconds += float((delays / SECOND).sum())

    def advance(self, labels: Labels, horizon: int, now: int) -> Iterator[Delivery]:
        if self.cohorts.delays or self.cohorts.is_holding:
            yield from self.cohorts.mature(labels, horizon, now)
        table, wait = self.table, self.model.join.wait
        if wait < self._lifetime and len(places := table.sweep("wait", horizon - wait - 1)):
            table.mark("state", places[table.read("state", places) == WAITING], LAPSED)
        if self.cohorts.is_holding:
            return
        if len(places := table.sweep("keep", horizon - self._lifetime - 1)):
            table.mark("state", places, GONE)
            table.release()

    def forget(self, until: int) -> None:
        if self.table.counts[SETTLED].any():
            self.table.replace("state", SETTLED, GONE, until)
            self._totals.complete_after = max(self._totals.complete_after, until)

    def stats(self, level: int) -> ModelStats:
        return ModelStats(
            waiting=int(self.table.counts[WAITING].sum()),
            sample_fraction=float(FRACTIONS[level]),
            repeated=self._totals.repeated,
            defaulted=self.cohorts.totals.defaulted,
            missed=self.cohorts.totals.missed,
            delay_counts=tuple(self._totals.delay_counts),
            delay_seconds=self._totals.delay_seconds,
        )
