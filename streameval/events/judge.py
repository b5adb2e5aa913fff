"""Judging records that are read alike: each becomes a prediction, a lone label or a reject."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import polars as pl

from streameval.config import DEFAULT_MODEL
from streameval.events import missing
from streameval.events.batch import LABELS, Reason, field_column, score_columns
from streameval.events.classes import EMPTY, UNKNOWN, Classes, class_column, expected, vocabulary
from streameval.events.ids import compose, read_id_part
from streameval.events.layout import Layout, Reading
from streameval.events.records import Records
from streameval.events.rejects import Mask, Rejects, Sieve, quote
from streameval.events.routing import Routes, too_long
from streameval.events.scores import read_scores, split_by_class
from streameval.events.timestamps import read_times
from streameval.events.values import (
    Floats,
    blank,
    holds,
    none_longer,
    nulls,
    present,
    read_names,
    read_numbers,
)

MAX_WEIGHT = 1e100
"""Sums of squared weights must stay finite."""


@dataclass
class Harvest:
    """What has come of a batch's records so far."""

    predictions: dict[str, list[pl.DataFrame]] = field(default_factory=dict)
    labels: list[pl.DataFrame] = field(default_factory=list)
    rejects: Rejects = field(default_factory=Rejects)
    filtered: int = 0
    seen: tuple[str, ...] = ()


class Judge:
    def __init__(
        self, records: Records, routes: Routes, reading: Reading, layout: Layout, harvest: Harvest
    ) -> None:
        self._records, self._row, origins = records.spread(reading.paths, harvest.rejects)
        self._routes = routes if origins is None else Routes(routes.names, routes.codes[origins])
        self._reading = reading
        self._model = reading.model
        self._layout = layout
        self._limits = layout.config.limits
        self._harvest = harvest
        self._size = len(self._records)
        self._sieve = Sieve(self._records.lines, harvest.rejects)

    def run(self) -> None:
        if not self._size:
            return
        scores, scored = self._scores()
        served = self._classes("prediction")
        self._reject_unknown("prediction", served == UNKNOWN, Reason.BAD_PREDICTION)
        predicts = scored | (served != EMPTY)
        label = self._classes("label")
        self._reject_unknown("label", predicts & (label == UNKNOWN), Reason.BAD_LABEL)
        ids = self._ids(needed=~predicts | (label == EMPTY))
        alone = self._lone_labels(~predicts, label, ids)
        shared = {"line": pl.Series(self._records.lines), "time": self._times()}
        if (weight := self._weights()) is not None:
            shared["weight"] = weight
        if ids is not None:
            shared["id"] = ids
        if predicts.any():
            columns = {
                name: pl.Series(numbers, nan_to_null=not scored.all())
                for name, numbers in zip(score_columns(self._model), scores, strict=True)
            }
            columns["prediction"] = class_column(self._predictions(served, scores, scored))
            columns["label"] = class_column(label)
            columns = {"line": shared["line"], "time": shared["time"]} | columns | shared
            self._keep_predictions(columns | self._fields(predicts), predicts)
        if alone.any():
            self._keep_labels(shared, alone)

    def _values(self, role: str) -> pl.Series | None:
        return self._records.values(self._reading.roles[role][0])

    def _scores(self) -> tuple[list[Floats], Mask]:
        found = [self._records.values(path) for path in self._reading.roles["score"]]
        if all(values is None for values in found):
            none = np.full(self._size, np.nan)
            return [none] * len(self._model.scored_classes), np.zeros(self._size, np.bool_)
        columns = [nulls(self._size) if values is None else values for values in found]
        if (classes := self._model.classes) and len(columns) == 1:
            columns = split_by_class(columns[0], classes, self._sieve, self._limits.max_nesting)
        comma = self._records.decimal_comma
        return read_scores(columns, self._model, self._sieve, decimal_comma=comma)

    def _classes(self, role: str) -> Classes:
        if (values := self._values(role)) is None:
            return np.full(self._size, EMPTY, np.int8)
        return vocabulary(self._model).read(values)

    def _reject_unknown(self, role: str, bad: Mask, reason: Reason) -> None:
        if bad.any():
            message = f"{role} {{}} {expected(self._model)}"
            self._sieve.reject(bad, reason, message, self._values(role))

    def _predictions(self, served: Classes, scores: list[Floats], scored: Mask) -> Classes:
        """The class that was served, or else the one that the scores point to."""
        if self._model.classes:
            by_score = np.argmax(scores, axis=0).astype(np.int8)
        else:
            config = self._layout.config
            cut_offs = [config.model(name or DEFAULT_MODEL).cut_off for name in self._routes.names]
            # A score of 0.7 in 32 bits is less than 0.7 in 64, yet must reach a threshold of 0.7.
            narrow = (given := self._values("score")) is not None and given.dtype == pl.Float32
            cut_off = np.array(cut_offs, np.float32 if narrow else np.float64).astype(np.float64)
            cut_off = cut_off[:1] if len(set(cut_offs)) == 1 else cut_off.take(self._routes.codes)
            by_score = (scores[0] >= cut_off).view(np.int8)
            if None in cut_offs:
                scored = scored & ~np.isnan(cut_off)
        derived = scored & (served == EMPTY)
        return by_score if derived.all() else np.where(derived, by_score, served)

    def _ids(self, needed: Mask) -> pl.Series | None:
        paths = self._reading.roles["id"]
        found = [values for path in paths if (values := self._records.values(path)) is not None]
        if len(found) < len(paths) or not needed.any():
            return None
        parts = [blank(read_id_part(values), ~needed) for values in found]
        row = None if any(... in path for path in paths) else self._row
        if row is not None:  # each row gets a copy
            parts = [self._short(part, "the id that rows share,", needed) for part in parts]
        return compose(parts, row)

    def _short(self, names: pl.Series, what: str, among: Mask) -> pl.Series:
        limit = self._limits.max_name_length
        if none_longer(names, limit):
            return names
        long = holds(names.str.len_chars() > limit)
        self._sieve.reject(long & among, Reason.BAD_NAME, too_long(what, limit), names)
        return blank(names, long)

    def _lone_labels(self, unscored: Mask, label: Classes, ids: pl.Series | None) -> Mask:
        """Those of the rows that are labels with an id. The others are rejected."""
        if not unscored.any():
            return unscored
        given, readable = label != EMPTY, label >= 0
        values = self._values("label")
        unnamed = np.array([name is None for name in self._routes.names]).take(self._routes.codes)
        if values is not None and (unnamed & unscored & ~readable).any():
            for words in {vocabulary(reading.model) for reading in self._layout.readings}:
                readable |= unnamed & (words.read(values) >= 0)
        alone: Mask = unscored & (given | readable) & (ids is not None and present(ids))
        if (nothing := unscored & ~alone).any():
            message = missing.no_score(self._records, self._reading)
            self._sieve.reject(nothing, Reason.MISSING_FIELD, message)
        if self._layout.config.models:
            message = "no model has the label {} in its positive, negative or classes"
            self._sieve.reject(alone & unnamed & ~readable, Reason.BAD_LABEL, message, values)
        self._reject_unknown("label", alone & ~readable, Reason.BAD_LABEL)
        return alone

    def _times(self) -> pl.Series:
        if (values := self._values("timestamp")) is None:
            return nulls(self._size).cast(pl.Int64)
        return read_times(values, self._layout.clock, self._sieve)

    def _weights(self) -> pl.Series | None:
        if (values := self._values("weight")) is None:
            return None
        weights, given = read_numbers(values, decimal_comma=self._records.decimal_comma)
        bad = given & ~((weights >= 0) & (weights <= MAX_WEIGHT))
        message = f"weight {{}} is not a plain number from 0 to {MAX_WEIGHT:g}"
        self._sieve.reject(bad, Reason.BAD_WEIGHT, message, values)
        return pl.Series(weights, nan_to_null=not given.all())

    def _fields(self, among: Mask) -> dict[str, pl.Series]:
        return {
            field_column(name): self._short(read_names(values), f"the {quote(name)} value", among)
            for name, path in self._reading.fields.items()
            if (values := self._records.values(path)) is not None
        }

    def _keep_predictions(self, columns: dict[str, pl.Series], rows: Mask) -> None:
        frame, keep = pl.DataFrame(columns), rows & self._sieve.good
        names, codes = self._routes.names, self._routes.codes
        if len(names) == 1:
            parts = [frame if keep.all() else frame.filter(keep)]
        else:
            keys = codes.astype(np.min_scalar_type(len(names)))  # a small key sorts by radix
            keys[~keep] = len(names)
            order = keys.argsort(kind="stable")
            ends = keys.take(order).searchsorted(np.arange(len(names) + 1, dtype=keys.dtype))
            frame = frame[order[: ends[-1]].astype(np.uint32)]
            parts = [frame.slice(start, end - start) for start, end in pairwise(ends.tolist())]
        for name, part in zip(names, parts, strict=True):
            if part.height:
                self._harvest.predictions.setdefault(name or DEFAULT_MODEL, []).append(part)

    def _keep_labels(self, shared: dict[str, pl.Series], rows: Mask) -> None:
        values = self._values("label")
        assert values is not None
        columns = shared | {
            "model": pl.Series(self._routes.names, dtype=pl.String).gather(self._routes.codes),
            "label": values.str.strip_chars() if values.dtype == pl.String else read_names(values),
        }
        if "weight" not in columns:
            columns["weight"] = nulls(self._size).cast(pl.Float64)
        frame = pl.DataFrame({name: columns[name] for name in LABELS})
        self._harvest.labels.append(frame.filter(rows & self._sieve.good))
