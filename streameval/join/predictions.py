"""One model's held predictions, and their pairing with labels."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import cast

import numpy as np
import polars as pl

from streameval.config import Model
from streameval.events.batch import field_column, score_columns
from streameval.join.cohorts import Cohorts, CohortTotals, delays_of
from streameval.join.hashing import Keys, hash_ids, hash_numbers, keys_of, sharing_a_key
from streameval.join.labels import Labels
from streameval.join.results import DELAY_BUCKETS, Delivery, ModelStats
from streameval.join.rows import labelled
from streameval.join.run import ANONYMOUS, GONE, LAPSED, NEEDED, SETTLED, WAITING
from streameval.join.sample import FRACTIONS, Ints, ranks_of
from streameval.join.table import NEVER, Table, held_like
from streameval.join.timeline import UNDATED, Timeline
from streameval.state import Key, Part, State
from streameval.times import SECOND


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
        self._like = held_like(
            [
                *((name, pl.Float64()) for name in score_columns(model)),
                *((name, pl.Int8()) for name in ("prediction", "label")),
                *((field_column(name), pl.String()) for name in model.join.default_unless),
            ]
        )
        delays = delays_of(model, replay=self._replay)
        self.cohorts = Cohorts(self.name, model, delays, self.table, self._like, totals)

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

    def find(self, keys: Keys, since: int = NEVER) -> pl.DataFrame:
        found = self.table.rows(self.table.find(keys, since), self._like)
        return found.drop_nulls("id") if found["id"].has_nulls() else found

    def admit(
        self, events: pl.DataFrame, level: int, oldest: int
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Hold what must wait. Returns the events less the repeats, and those that now wait.

        A prediction from before `oldest` does not wait: its label could not be here.
        """
        can_wait = events["label"].is_null() & (events["time"] >= oldest)
        ids = events.get_column("id", default=pl.Series("id", [None], pl.String))
        rows = events.with_columns(id=pl.when(can_wait).then(ids))
        has_id = rows["id"].is_not_null().to_numpy()
        hashes = np.empty(rows.height, np.uint64)
        hashes[has_id] = hash_ids(rows["id"].drop_nulls())
        numbers = np.arange(np.count_nonzero(~has_id), dtype=np.uint64)
        hashes[~has_id] = hash_numbers(numbers + np.uint64(self._totals.anonymous))
        self._totals.anonymous += len(numbers) if self.cohorts.delays else 0
        keys, ranks = keys_of(hashes), ranks_of(hashes)
        rows = rows.hstack(
            [
                pl.Series("key", keys),
                pl.Series("rank", ranks),
                pl.Series("state", np.where(has_id, WAITING, ANONYMOUS), pl.UInt8),
                pl.Series("level", np.full(rows.height, level, np.uint8)),
            ]
        )
        is_held = (ranks >= level) & (has_id | bool(self.cohorts.delays))
        if len(repeats := self._repeats(rows, np.flatnonzero(has_id))):
            self._totals.repeated += len(repeats)
            events = events[np.delete(np.arange(events.height), repeats)]
            is_held[repeats] = False
        held = self.table.add(rows if is_held.all() else rows.filter(is_held))
        return events, held.drop_nulls("id") if held["id"].has_nulls() else held

    def _repeats(self, rows: pl.DataFrame, with_id: Ints) -> Ints:
        """Which of these rows repeat the id, time and score of an earlier prediction."""
        if not len(with_id):
            return with_id
        keys = rows["key"].to_numpy()[with_id]
        known = self.find(keys, since=int(rows["time"].to_numpy()[with_id].min()))
        suspects = sharing_a_key(np.concatenate([keys, keys_of(hash_ids(known["id"]))]))
        if not len(with_id := with_id[suspects[suspects < len(keys)]]):
            return with_id
        scores = score_columns(self.model)
        # With a score, the class may differ only because the threshold has since changed.
        served = pl.when(pl.col(scores[0]).is_null()).then("prediction").alias("served")
        both = pl.concat([self._like, known, rows[with_id]], how="diagonal")
        is_first = both.select(pl.struct("id", "time", *scores, served).is_first_distinct())
        repeats: Ints = with_id[~is_first.to_series().to_numpy()[known.height :]]
        return repeats

    def candidates(self, held: pl.DataFrame | None, new: pl.DataFrame | None) -> pl.DataFrame:
        frames = [frame for frame in (held, new) if frame is not None]
        return pl.concat([self._like, *frames], how="diagonal", rechunk=True)

    def pair(
        self, candidates: pl.DataFrame, timeline: Timeline
    ) -> tuple[pl.DataFrame, Ints] | None:
        """The predictions that now have their first label, and the time of each pair."""
        first = timeline.first(self.model.join.wait)
        states = candidates["state"].to_numpy()
        rows = np.flatnonzero((first >= 0) & ((states == WAITING) | (states == LAPSED)))
        if not len(rows):
            return None
        state = NEEDED if self.cohorts.delays else SETTLED
        self.table.mark("state", candidates["at"].to_numpy()[rows], state)
        # Those that one label completes go oldest first, whichever runs they happen to be in.
        rows = rows[np.argsort(candidates["time"].to_numpy()[rows], kind="stable")]
        first, paired = first[rows], candidates[rows]
        made, dated = paired["time"].to_numpy(), timeline.labels["time"].to_numpy()[first]
        joined_at = np.where(dated == UNDATED, made, np.maximum(made, dated))
        self._count_delays(joined_at - made)
        lines = np.maximum(
            paired["line"].fill_null(0).to_numpy(),
            np.where(dated == UNDATED, 0, timeline.labels["line"].fill_null(0).to_numpy()[first]),
        )
        pairs = labelled(paired, timeline.labels, first)
        return pairs.drop("line").hstack([pl.Series("line", lines)]), joined_at

    def _count_delays(self, delays: Ints) -> None:
        totals = self._totals
        buckets = np.searchsorted(DELAY_BUCKETS, delays)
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
