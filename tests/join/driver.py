"""Feeds a `Join` as the engine does, and keeps what it delivers."""

from collections import defaultdict
from typing import NamedTuple

import polars as pl

from streameval.config import load_config
from streameval.events.batch import LABELS
from streameval.join import Join
from streameval.store.codec import pack_part, unpack_part
from streameval.times import DAY

START = 20_000 * DAY

PREDICTIONS = {
    "line": pl.Int64,
    "time": pl.Int64,
    "score:1": pl.Float64,
    "prediction": pl.Int8,
    "label": pl.Int8,
    "weight": pl.Float64,
    "id": pl.String,
    "field:country": pl.String,
}


class Prediction(NamedTuple):
    id: str | None
    time: int
    score: float = 0.9
    model: str = "m"
    label: int | None = None
    weight: float | None = None
    country: str | None = None


class Label(NamedTuple):
    id: str
    time: int | None
    label: str = "1"
    model: str | None = None
    weight: float | None = None


def frames(events):
    """Events, with times counted from `START`, as the predictions and labels of a batch."""
    predictions, labels = defaultdict(list), []
    for line, e in enumerate(events, 1):
        time = None if e.time is None else START + e.time
        if isinstance(e, Label):
            labels.append((line, time, e.model, e.id, e.label, e.weight))
        else:
            row = line, time, e.score, int(e.score >= 0.5), e.label, e.weight, e.id, e.country
            predictions[e.model].append(row)
    by_model = {
        name: pl.DataFrame(rows, PREDICTIONS, orient="row") for name, rows in predictions.items()
    }
    return by_model, pl.DataFrame(labels, LABELS, orient="row")


class Driver:
    def __init__(self, settings=None, *, replay=False):
        self.config, self.replay = load_config(settings), replay
        self.join = Join(self.config, START, replay=replay)
        self.rows = defaultdict(list)

    def send(self, now, *events, read_up_to=None):
        self.send_frames(now, *frames(events), read_up_to=read_up_to)

    def send_frames(self, now, predictions, labels, read_up_to=None):
        if not self.replay:
            self.advance(now, read_up_to)
        self._keep(self.join.ingest(predictions, labels, START + now))
        self.advance(now, read_up_to)

    def advance(self, now, read_up_to=None):
        horizon = now if read_up_to is None else read_up_to
        self._keep(self.join.advance(START + now, START + horizon))

    def restart(self):
        state = {key: unpack_part(pack_part(part)) for key, part in self.join.state().items()}
        self.join = Join.restore(self.config, state, replay=self.replay)

    def reconfigure(self, settings):
        self.config = load_config(settings)
        self.join.reconfigure(self.config)

    def _keep(self, deliveries):
        for delivery in deliveries:
            self.rows[delivery.model, delivery.delay].append(delivery.rows)

    def frame(self, delay=0, model="m"):
        """All that was delivered, with the defaults of `Delivery` filled in."""
        like = pl.DataFrame(schema=PREDICTIONS | {"served": pl.Float64, "covered": pl.Float64})
        return pl.concat([like, *self.rows[model, delay]], how="diagonal").with_columns(
            pl.col("time") - START,
            pl.col("weight", "served").fill_null(1.0),
            pl.col("covered").fill_null(pl.col("label").is_not_null()),
        )

    def judged(self, delay=0, model="m", columns=("time", "label")):
        return self.frame(delay, model).drop_nulls("label").select(columns).rows()

    def total(self, column, delay=0, model="m"):
        return self.frame(delay, model)[column].sum()

    def results(self):
        stats = self.join.stats()
        counts = {**stats.labels, "waiting": stats.waiting_labels}
        return {str(result): count for result, count in counts.items() if count}

    def stats(self, model="m"):
        return self.join.stats().models[model]
