"""The join as the engine sees it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Self, cast

import numpy as np
import polars as pl

from streameval.config import Config, Model
from streameval.join import limit
from streameval.join.cohorts import delays_of
from streameval.join.columns import NO_ROWS, Rows, stacked
from streameval.join.hashing import coded
from streameval.join.labels import Labels
from streameval.join.predictions import Predictions, lifetime
from streameval.join.results import Delivery, JoinStats, LabelResult
from streameval.join.rows import as_frame, with_pairs
from streameval.join.run import NEEDED, SETTLED, Probe
from streameval.join.sample import FRACTIONS, Sample, highest_since, note
from streameval.join.table import NEVER
from streameval.join.timeline import Timeline, read_by
from streameval.state import State, by_prefix, under
from streameval.times import DAY


class Join:
    """Pairs go by event time: a label and a prediction join if dated within `wait` of each other.

    The clock only says when to stop waiting, and it is the horizon: the moment up to which every
    source has been read. So, below `limits.max_pending`, neither the size of batches nor the
    number of calls to `advance` changes what is delivered.
    """

    def __init__(self, config: Config, now: int, *, replay: bool = False) -> None:
        self._replay = replay
        self._now = self._horizon = now
        self._sample = Sample()
        self._labels = Labels()
        self._models: dict[str, Predictions] = {}
        self._adopt(config)

    def _adopt(self, config: Config) -> None:
        self._config = config
        models = {name: config.model(name) for name in (None, *config.models)}
        self._has_cohorts = {
            name: bool(delays_of(model, replay=self._replay)) for name, model in models.items()
        }
        self._lifetimes = {
            name: lifetime(model, replay=self._replay) for name, model in models.items()
        }
        # A cohort's label may be older than its prediction, and must last as long.
        self._label_lifetime = max(
            self._lifetimes[name] + model.join.wait * self._has_cohorts[name]
            for name, model in models.items()
        )
        self._labels.configure(config, self._models)

    @classmethod
    def restore(cls, config: Config, state: State, *, replay: bool = False) -> Self:
        parts = by_prefix(state)
        now, horizon, sample = json.loads(cast(str, state["clock",]))
        join = cls(config, now, replay=replay)
        join._horizon, join._sample = horizon, Sample(**sample)
        join._labels = Labels(parts["labels"])
        for name, own in by_prefix(parts.get("models", {})).items():
            join._models[name] = Predictions(name, config.model(name), own, replay=replay)
        join._adopt(config)
        return join

    def state(self) -> State:
        state = under(("labels",), self._labels.state())
        state["clock",] = json.dumps([self._now, self._horizon, asdict(self._sample)])
        for name, model in self._models.items():
            state |= under(("models", name), model.state())
        return state

    def reconfigure(self, config: Config) -> None:
        """The next `advance` gives a new cohort the held predictions that are already of age."""
        for name, model in self._models.items():
            had_cohorts = bool(model.cohorts.delays)
            model.reconfigure(config.model(name))
            if model.cohorts.delays and not had_cohorts:
                self._labels.table.replace("state", SETTLED, NEEDED)
        self._adopt(config)

    def holds(self, model: str) -> bool:
        """Whether any prediction of a model may yet be delivered."""
        if model not in self._models:
            return False
        counts = self._models[model].table.counts
        return bool(counts.sum() > counts[SETTLED].sum())

    def remove(self, model: str) -> None:
        """Forget a model that has made way for another, with its counters."""
        if self._models.pop(model, None):
            self._labels.configure(self._config, self._models)

    def oldest_usable(self, model: str | None) -> int:
        """A model's prediction, or for None a label, from before this moment cannot be joined."""
        if self._replay:
            return NEVER
        if model is None:
            return self._horizon - self._label_lifetime
        return self._horizon - self._lifetimes.get(model, self._lifetimes[None])

    def advance(self, now: int, read_up_to: int | None = None) -> list[Delivery]:
        """Judge what has come of age, and let go of what has waited too long.

        Every event dated up to `read_up_to` (None: now) must have been through `ingest`.
        """
        self._now = now
        self._horizon = horizon = now if read_up_to is None else min(now, read_up_to)
        deliveries: list[Delivery] = []
        is_holding = False
        for model in self._models.values():
            deliveries += model.advance(self._labels, horizon, now)
            is_holding |= model.cohorts.is_holding
        if not is_holding:
            self._labels.expire(horizon, self._label_lifetime, self._sample.lost_predictions)
        if self._sample.level:
            most = self._config.limits.max_pending
            limit.recover(most, self._sample, self._labels, self._models.values())
        return deliveries

    def ingest(
        self, predictions: Mapping[str, pl.DataFrame], labels: pl.DataFrame, now: int
    ) -> list[Delivery]:
        if labels.is_empty() and not any(map(self._must_hold, predictions, predictions.values())):
            return [Delivery(name, 0, events) for name, events in predictions.items()]
        deliveries = list(self._join(dict(predictions), labels, now))
        models = self._models.values()
        limit.make_room(self._config.limits.max_pending, self._sample, self._labels, models, now)
        for table in (self._labels.table, *(model.table for model in models)):
            table.tidy()
        return deliveries

    def _must_hold(self, name: str, events: pl.DataFrame) -> bool:
        if self._has_cohorts.get(name, self._has_cohorts[None]):
            return True
        return "id" in events.columns and events.get_column("id").null_count() < events.height

    def _join(
        self, events: dict[str, pl.DataFrame], labels: pl.DataFrame, now: int
    ) -> Iterator[Delivery]:
        arrived, held = NO_ROWS, {}
        if labels.height:
            note(self._sample.lost_labels, self._sample.level, now)
            arrived = self._labels.sampled(labels, self._sample.level)
            probe = Probe(arrived["hash"])
            held = {name: model.table.find(probe) for name, model in self._models.items()}
        new: dict[str, Rows] = {}
        for name in [name for name in events if self._must_hold(name, events[name])]:
            events[name], new[name] = self._admit(name, events[name], now)
        if hashes := [rows["hash"] for rows in (arrived, *new.values()) if rows]:
            # A held prediction comes with all the labels of its id, since they share its key.
            known = self._labels.find(Probe(np.concatenate(hashes)))
            if arrived:
                horizon = NEVER if self._replay else self._horizon
                for_cohort = any(self._has_cohorts.values())
                known = self._labels.admit(arrived, known, horizon, for_cohort=for_cohort)
            for model, candidates, timeline in self._timelines(held, new, known):
                self._labels.settle(timeline, for_cohort=bool(model.cohorts.delays))
                yield from model.cohorts.catch_up(candidates, timeline, now)
                if paired := model.pair(candidates, timeline):
                    own = Rows.of(events[model.name]) if model.name in events else NO_ROWS
                    rows = self._in_order(with_pairs(own, *paired), model.model)
                    events[model.name] = as_frame(rows, model.model)
        yield from (Delivery(name, 0, rows) for name, rows in events.items() if rows.height)

    def _timelines(
        self, held: Mapping[str, Rows], new: Mapping[str, Rows], labels: Rows
    ) -> Iterator[tuple[Predictions, Rows, Timeline]]:
        """For each model, the predictions that these labels may be for."""
        names = [name for name in self._models if held.get(name) or new.get(name)]
        if not labels or not names:
            return
        sides = (stacked([held.get(name, NO_ROWS), new.get(name, NO_ROWS)]) for name in names)
        labels, *by_model = coded([labels, *sides])
        read: dict[object, Rows] = {}
        for name, candidates in zip(names, by_model, strict=True):
            model = self._models[name].model
            if model.meaning not in read:
                read[model.meaning] = read_by(model, labels)
            timeline = Timeline(candidates, read[model.meaning], name, model.join.wait)
            yield self._models[name], candidates, timeline

    def _admit(self, name: str, events: pl.DataFrame, now: int) -> tuple[pl.DataFrame, Rows]:
        """The events less the repeats, and those that now wait."""
        if name not in self._models:
            self._models[name] = Predictions(name, self._config.model(name), replay=self._replay)
            self._labels.configure(self._config, self._models)
        model = self._models[name]
        has_default = model.model.join.default_label is not None
        oldest = self.oldest_usable(name)
        if has_default:
            oldest = max(oldest, self._labels.totals.complete_after + 1)
        rows = Rows.of(events)
        level = self._level(model.model, int(rows["time"].min(initial=now)))
        note(self._sample.lost_predictions, level, now)
        repeats, new = model.admit(rows, level, oldest)
        if len(repeats):
            events = events[np.delete(np.arange(events.height), repeats)]
        if has_default and not self._replay:
            model.cohorts.hold_back(new, self._horizon, now)
        return events, new

    def _level(self, model: Model, made: int) -> int:
        """A prediction whose label was sampled out before it came must not get the default."""
        if model.join.default_label is None:
            return self._sample.level
        # A label that carries only a date can be up to a day older than its prediction.
        since = np.array([made - min(model.join.wait, DAY)])
        return max(self._sample.level, int(highest_since(self._sample.lost_labels, since)[0]))

    def _in_order(self, rows: Rows, model: Model) -> Rows:
        """Count windows go by the order in which pairs were completed."""
        if not any(window.events for window in model.windows):
            return rows
        rows = rows.sorted_by("line")
        return rows.sorted_by("time") if self._replay else rows

    def stats(self) -> JoinStats:
        results = self._labels.totals.results
        return JoinStats(
            models={
                name: model.stats(self._level(model.model, self._now))
                for name, model in self._models.items()
            },
            labels={result: results[result] for result in LabelResult},
            waiting_labels=self._labels.waiting,
            held=limit.held(self._labels, self._models.values()),
            sample_fraction=float(FRACTIONS[self._sample.level]),
        )
