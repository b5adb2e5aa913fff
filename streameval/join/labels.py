"""The labels that came alone, and what became of each.

A label stays after it has matched: another prediction may have its id, a repeat must be known for
one, and a cohort reads it when its prediction comes of age.
"""

import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import cast

import numpy as np
import polars as pl

from streameval.config import Config
from streameval.join.columns import Ints, Rows, stacked
from streameval.join.hashing import identified, sharing_a_hash
from streameval.join.results import LabelResult
from streameval.join.run import GONE, LAPSED, NEEDED, SETTLED, WAITING, Probe
from streameval.join.sample import Losses, highest_since, ranks_of
from streameval.join.table import NEVER, Table
from streameval.join.timeline import UNDATED, Timeline
from streameval.state import Key, Part, State

_SUBJECT = ("hash", "check", "model")


@dataclass
class _Totals:
    received: int = 0
    complete_after: int = NEVER
    """Labels dated up to this moment may have expired."""
    results: dict[str, int] = field(default_factory=lambda: dict.fromkeys(LabelResult, 0))


class Labels:
    def __init__(self, state: State | None = None) -> None:
        self.table = Table(state)
        self.totals = _Totals(**json.loads(cast(str, state["totals",]))) if state else _Totals()
        self._waits: dict[str, int] = {}
        self._unlisted_wait = self._any_wait = 0

    def state(self) -> dict[Key, Part]:
        return self.table.state() | {("totals",): json.dumps(asdict(self.totals))}

    def configure(self, config: Config, seen: Collection[str]) -> None:
        """A label that names no model waits as long as the most patient model, listed or seen."""
        self._waits = {name: config.model(name).join.wait for name in config.models}
        self._unlisted_wait = config.model(None).join.wait
        waits = (config.model(name).join.wait for name in (*config.models, *seen))
        self._any_wait = max(waits, default=self._unlisted_wait)
        self._distinct_waits = {*self._waits.values(), self._unlisted_wait}
        self.table.rewind()

    @property
    def waiting(self) -> int:
        return int(self.table.counts[[WAITING, LAPSED]].sum())

    def sampled(self, labels: pl.DataFrame, level: int) -> Rows:
        """Those of a batch's labels that are in the sample, ready to be held."""
        rows = identified(Rows.of(labels.rename({"label": "text"})))
        if labels["time"].has_nulls():
            rows = rows.having(time=labels["time"].fill_null(UNDATED).to_numpy())
        rows = rows.having(
            rank=ranks_of(rows["hash"]),
            serial=self.totals.received + np.arange(len(rows)),
            level=np.full(len(rows), level, np.uint8),
        )
        kept = rows.filter(rows["rank"] >= level)
        self.totals.received += len(rows)
        self._count(LabelResult.SAMPLED_OUT, len(rows) - len(kept))
        return kept

    def find(self, probe: Probe) -> Rows:
        """The held labels that may have these ids, in the order of their arrival."""
        return self.table.find(probe).sorted_by("serial")

    def admit(self, new: Rows, known: Rows, horizon: int, *, for_cohort: bool) -> Rows:
        """Hold new labels. `known` has all earlier ones with their ids; returns both."""
        is_overdue = new["time"] < horizon - self._wait_of(new)
        new = new.having(state=np.where(is_overdue, LAPSED, WAITING).astype(np.uint8))
        # A cohort reads the newest label, even if the prediction has yet to come.
        new = self._sort_out_repeats(new, known, corrections=NEEDED if for_cohort else SETTLED)
        return stacked([known, self.table.add(new)])

    def _sort_out_repeats(self, new: Rows, known: Rows, *, corrections: int) -> Rows:
        """Count repeats, give corrections their state, and drop copies that tell nothing new."""
        both = stacked([known, new])
        if not len(suspects := sharing_a_hash(both["hash"])):
            return new
        rows = both.take(suspects)
        numbers = {name: rows[name] for name in ("hash", "check", "time", "serial", "weight")}
        texts = {name: rows.text(name) for name in ("model", "text")}
        where = {"row": suspects - len(known), "wait": self._wait_of(rows)}
        shared = pl.DataFrame({**numbers, **texts, **where})
        is_new = pl.col("row") >= 0
        is_same = _as_before("text", "weight")
        is_copy = is_new & _as_before(*_SUBJECT, "time") & is_same
        is_near = pl.col("time").diff().abs() <= pl.col("wait")
        shared = shared.sort(*_SUBJECT, "time", "serial").with_columns(is_copy=is_copy)
        copies = shared.filter("is_copy")["row"].to_numpy()
        shared = shared.filter(~pl.col("is_copy")).sort(*_SUBJECT, "serial")
        repeats = shared.with_columns(is_same=is_same).filter(
            is_new & _as_before(*_SUBJECT) & is_near
        )
        duplicates = int(repeats["is_same"].sum())
        self._count(LabelResult.DUPLICATE, len(copies) + duplicates)
        self._count(LabelResult.CORRECTION, repeats.height - duplicates)
        states = new["state"].copy()
        states[repeats["row"].to_numpy()] = np.where(repeats["is_same"], SETTLED, corrections)
        states[copies] = GONE
        return new.having(state=states).filter(states != GONE)

    def _wait_of(self, labels: Rows) -> Ints:
        if len(self._distinct_waits) == 1 or "model" not in labels.texts:
            return np.full(len(labels), self._any_wait)
        names = labels.text("model")
        waits = names.replace_strict(self._waits, default=self._unlisted_wait).to_numpy()
        return np.where(names.is_null().to_numpy(), self._any_wait, waits)

    def settle(self, timeline: Timeline, *, for_cohort: bool) -> None:
        """Note which labels have found a prediction."""
        places = np.sort(timeline.labels["at"][timeline.joined()])
        waiting = self._waiting(places)
        self._count(LabelResult.MATCHED, len(waiting))
        if for_cohort:
            self.table.mark("state", places, NEEDED)
        else:
            self.table.mark("state", waiting, SETTLED)

    def _waiting(self, places: Ints) -> Ints:
        states = self.table.read("state", places)
        waiting: Ints = places[(states == WAITING) | (states == LAPSED)]
        return waiting

    def expire(self, horizon: int, keep: int, lost_predictions: Losses) -> None:
        """Give up on the labels that are past their wait, and drop all older than `keep`."""
        for wait in self._distinct_waits:
            if len(places := self.table.sweep(f"wait:{wait}", horizon - wait - 1)):
                places = places[self.table.read("state", places) == WAITING]
                if len(self._distinct_waits) > 1 and len(places):
                    places = places[self._wait_of(self.table.rows(places)) <= wait]
                self._give_up(places, wait, lost_predictions)
                self.table.mark("state", places, SETTLED)
        if len(places := self.table.sweep("keep", horizon - keep - 1)):
            self._give_up(self._waiting(places), self._any_wait, lost_predictions)
            newest = int(self.table.values("time", places).max())
            self.totals.complete_after = max(self.totals.complete_after, newest)
            self.table.mark("state", places, GONE)
            self.table.release()

    def _give_up(self, places: Ints, wait: int, lost_predictions: Losses) -> None:
        """A label whose prediction may have been sampled out is no sign of a broken feed."""
        levels = highest_since(lost_predictions, self.table.values("time", places) - wait)
        excused = int(np.count_nonzero(self.table.values("rank", places) < levels))
        self._count(LabelResult.SAMPLED_OUT, excused)
        self._count(LabelResult.UNMATCHED, len(places) - excused)

    def thin(self, level: int) -> None:
        waiting = self.waiting
        self.table.thin(level)
        self._count(LabelResult.SAMPLED_OUT, waiting - self.waiting)

    def _count(self, result: LabelResult, labels: int) -> None:
        self.totals.results[result] += labels


def _as_before(*names: str) -> pl.Expr:
    return pl.all_horizontal(pl.col(name).eq_missing(pl.col(name).shift()) for name in names)
