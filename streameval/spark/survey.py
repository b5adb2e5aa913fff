"""A first pass over a DataFrame, for what a replay learns by going in order.

Windows end at the last event, and the limits admit the models and segments that come first.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self, cast

import polars as pl

from streameval.config import Config
from streameval.events.batch import Batch
from streameval.replay.intake import Intake
from streameval.spark.reading import Reader, partition
from streameval.windows import OTHER, Series
from streameval.windows.partial import Names, most_segments
from streameval.windows.segments import Slice, segment_names

if TYPE_CHECKING:
    from pyarrow import RecordBatch

Arrival = tuple[int, int, int]
"""A row's time, partition and line."""
_UNTIMED = 1 << 62
_TIME = pl.col("time")


@dataclass
class Survey:
    reader: Reader
    partitions: int = 0
    span: tuple[int, int] | None = None
    """The first and last time."""
    models: dict[str, Arrival] = field(default_factory=dict)
    segments: dict[tuple[str, Slice], dict[str, Arrival]] = field(default_factory=dict)
    ends: dict[str, dict[int, tuple[int, int]]] = field(default_factory=dict)
    """By model and partition, the times of the first and the last row that have one."""
    has_lone_labels: bool = False
    has_waiting_predictions: bool = False

    def read(self, arrow: Iterator["RecordBatch"], now: int) -> Self:
        config, self.partitions = self.reader.config(), 1
        for batch in self.reader.batches(arrow, Intake(now)):
            self.has_lone_labels |= not batch.labels.is_empty()
            for name, rows in batch.predictions.items():
                self._note(name, rows, config)
            self._trim(config)
        return self

    def _note(self, name: str, rows: pl.DataFrame, config: Config) -> None:
        self.has_waiting_predictions |= "id" in rows and rows["id"].count() > 0
        if len(times := rows["time"].drop_nulls()):
            self._widen((cast(int, times.min()), cast(int, times.max())))
            ends = self.ends.setdefault(name, {})
            ends[partition()] = ends.get(partition(), (times[0],))[0], times[-1]
        places = rows.select(_TIME.forward_fill().backward_fill().fill_null(_UNTIMED), "line")
        earliest = [_TIME.min(), pl.col("line").get(_TIME.arg_min())]
        time, line = places.select(earliest).row(0)
        _keep_earlier(self.models, {name: (time, partition(), line)})
        for fields in config.model(name).slices:
            named = places.with_columns(segment=segment_names(rows, fields))
            firsts = named.group_by("segment").agg(earliest).remove(pl.col("segment") == OTHER)
            firsts = firsts.bottom_k(config.limits.max_segments, by=["time", "line"])
            found = {segment: (time, partition(), line) for segment, time, line in firsts.rows()}
            _keep_earlier(self.segments.setdefault((name, fields), {}), found)

    def add(self, other: "Survey") -> None:
        self.partitions += other.partitions
        self.has_lone_labels |= other.has_lone_labels
        self.has_waiting_predictions |= other.has_waiting_predictions
        if other.span:
            self._widen(other.span)
        _keep_earlier(self.models, other.models)
        for key, found in other.segments.items():
            _keep_earlier(self.segments.setdefault(key, {}), found)
        for name, ends in other.ends.items():
            self.ends.setdefault(name, {}).update(ends)
        self._trim(self.reader.config())

    def parts(self) -> Iterator[tuple[str, object]]:
        yield "", self

    def _widen(self, span: tuple[int, int]) -> None:
        times = (*span, *(self.span or ()))
        self.span = min(times), max(times)

    def _trim(self, config: Config) -> None:
        """Put the names in order of arrival, and forget those that the limits will turn away."""
        limits = config.limits
        unlisted = {name: at for name, at in self.models.items() if name not in config.models}
        kept = {
            *config.models,
            *_earliest(unlisted, max(limits.max_models - len(config.models), 0)),
        }
        self.models = {n: at for n, at in _earliest(self.models).items() if n in kept}
        self.ends = {name: ends for name, ends in self.ends.items() if name in kept}
        self.segments = {
            key: _earliest(found, most_segments(config.model(key[0]), limits))
            for key, found in self.segments.items()
            if key[0] in kept
        }

    def known(self) -> dict[str, Names]:
        """The models and their segments, in order of arrival."""
        known: dict[str, Names] = dict.fromkeys(self.models, ())
        for (name, fields), found in self.segments.items():
            known[name] += tuple(Series(fields, segment) for segment in found)
        return known

    def place(self, batches: Iterator[Batch], now: int) -> Iterator[tuple[str, pl.DataFrame]]:
        """As in a replay, a row without a time takes that of the model's row before it."""
        first, last = self.span or (now, now)
        latest: dict[str, int] = {}
        for batch in batches:
            for name, rows in batch.predictions.items():
                if rows["time"].has_nulls():
                    before = latest.get(name, self._time_before(name, first))
                    rows = rows.with_columns(_TIME.forward_fill().fill_null(before))
                latest[name] = rows["time"][-1]
                yield name, rows.with_columns(_TIME.clip(upper_bound=last))

    def _time_before(self, name: str, otherwise: int) -> int:
        ends = self.ends.get(name)
        if not ends:
            return otherwise
        earlier = [number for number in ends if number < partition()]
        return ends[max(earlier)][1] if earlier else ends[min(ends)][0]


def _keep_earlier(held: dict[str, Arrival], found: dict[str, Arrival]) -> None:
    for name, arrival in found.items():
        held[name] = min(arrival, held.get(name, arrival))


def _earliest(found: dict[str, Arrival], most: int | None = None) -> dict[str, Arrival]:
    return dict(sorted(found.items(), key=lambda item: item[1])[:most])
