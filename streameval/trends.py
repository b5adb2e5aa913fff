"""A bounded history of each window's metrics, and of the pipeline's counters.

A track is a tuple of points, oldest first. A point is an immutable part of the state, so a
checkpoint writes each one once. Series numbers are reused, so a point names its rows by hash.
"""

import hashlib
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple, cast

import numpy as np

from streameval.config import HTTP_SOURCE, Config, Model, Window
from streameval.histogram import Floats, Ints
from streameval.metrics import CATALOGUE, Interval, Measures
from streameval.state import Arrays, Key, State
from streameval.times import HOUR, MINUTE, SECOND
from streameval.windows import ModelWindows

REACH, RECENT = 24, 2
"""How many window lengths a track reaches back, and how many of them are kept in detail."""
FINE, COARSE = 20, 4
"""Points to a window length, while they are recent and afterwards."""
COUNT_WINDOW_LENGTH = HOUR
"""A count window has no duration, so its history is that of a window this long."""
PIPELINE_LENGTH = 5 * MINUTE
PAUSE = 10 * SECOND
"""A shorter break in the recording is a busy moment, not a gap."""
PIPELINE: Key = ("pipeline",)
TRENDED = (
    *("recall", "precision", "f1", "accuracy", "roc_auc", "average_precision", "top_decile_lift"),
    *("log_loss", "calibration_error", "business_value", "predicted_positive_rate", "prevalence"),
    *("predictions", "events", "label_coverage"),
)

Track = tuple[Arrays, ...]
Tracks = Mapping[Key, Track]
Figures = dict[str, Floats]
"""By metric: an array by series, then by column (the model's own, then each class of a multiclass
model), then the value and, if the metric has an interval, its two ends."""


def figures(measures: Measures, names: Iterable[str]) -> Figures:
    def with_ends(value: Floats, interval: Interval | None) -> Floats:
        return np.stack([value, *(interval or ())], -1)

    tables = {}
    for name in names:
        table = with_ends(measures.value(name), measures.interval(name))[:, None]
        if measures.summary.model.classes:
            by_class = with_ends(measures.by_class(name), measures.class_interval(name))
            table = np.concatenate([table, by_class], 1)
        tables[name] = table
    return tables


def trended(config: Config, model: str, window: Window, *, ranking: bool) -> list[str]:
    """The metrics of one kind whose history is kept: the usual ones, and any that a rule reads."""
    watched = [r.metric for r in config.alerts if r.window == window and r.model in (None, model)]
    metrics = (CATALOGUE[name] for name in dict.fromkeys([*TRENDED, *watched]))
    return [m.name for m in metrics if m.from_scores == ranking and not m.by_decile]


def track_key(name: str, model: Model, window: Window, *, ranking: bool) -> Key:
    held = f"{window.length},{window.events},{model.label_delay(window)}"
    return "windows", name, held, "ranking" if ranking else "tallies"


def counts_by_row(
    accepted: Mapping[str, int], rejected: Mapping[tuple[str, str], int]
) -> dict[Key, int]:
    """The pipeline's rows: a source for what it accepted; with a reason, for what it rejected."""
    return dict([*(((source,), count) for source, count in accepted.items()), *rejected.items()])


@lru_cache(maxsize=1 << 13)
def _row_id(name: tuple[object, ...] | None) -> int:
    digest = hashlib.blake2b(ascii(tuple(name or ())).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def _row_ids(names: Iterable[tuple[object, ...] | None]) -> Ints:
    return np.fromiter(map(_row_id, names), np.int64)


def _time(point: Arrays) -> int:
    return int(point["@time"][0])


class History(NamedTuple):
    times: Ints
    figures: Figures
    """With time as the first axis. NaN where undefined, and at a moment added within each gap."""


def read(track: Track, rows: Sequence[tuple[object, ...]]) -> History:
    """The history of the rows with these names."""
    points: list[Arrays] = []
    for point in track:
        if points and points[-1]["@run"][0] != point["@run"][0]:
            points.append({"@time": (points[-1]["@time"] + point["@time"]) // 2})
        points.append(point)
    wanted, tables = _row_ids(rows), {}
    for at, point in enumerate(points):
        if len(ids := point.get("@rows", wanted[:0])):
            places = ids.searchsorted(wanted).clip(max=len(ids) - 1)
            found = np.flatnonzero(ids[places] == wanted)
            for name, table in point.items():
                if name[0] != "@":
                    if name not in tables:
                        tables[name] = np.full((len(points), len(rows), *table.shape[1:]), np.nan)
                    tables[name][at, found] = table[places[found]]
    return History(np.array([_time(point) for point in points], np.int64), tables)


def _rows(names: Iterable[tuple[object, ...] | None], tables: Arrays) -> Arrays:
    ids = _row_ids(names)
    order = ids.argsort()
    return {"@rows": ids[order], **{name: table[order] for name, table in tables.items()}}


@dataclass
class _Recording:
    seen: int
    """When the track was last found to be up to date or due."""
    run: int
    """When its present stretch without a gap began."""
    source: weakref.ref[Measures] | None = None
    """What its last point was computed from."""


class Trends:
    """In a `replay` every point is due and is kept, since the caller chooses the moments."""

    def __init__(self, state: State | None = None, *, replay: bool = False) -> None:
        self._replay = replay
        self._tracks: dict[Key, Track] = {}
        self._recordings: dict[Key, _Recording] = {}
        for key in sorted(state or {}, key=lambda key: int(key[-1])):
            point = cast(Mapping[Key, Arrays], state)[key]
            self._tracks[key[:-1]] = (*self._tracks.get(key[:-1], ()), point)
            self._recordings[key[:-1]] = _Recording(_time(point), int(point["@run"][0]))

    def state(self) -> State:
        return {(*key, str(_time(p))): p for key, track in self._tracks.items() for p in track}

    def tracks(self) -> Tracks:
        return dict(self._tracks)

    def keep(self, models: Mapping[str, ModelWindows]) -> None:
        """Forget the history of all but these models' present windows."""
        kept = {PIPELINE} | {
            track_key(name, windows.model, window, ranking=ranking)
            for name, windows in models.items()
            for window in windows.windows
            for ranking in (False, True)
        }
        self._tracks = {key: track for key, track in self._tracks.items() if key in kept}
        self._recordings = {key: _Recording(r.seen, r.run) for key, r in self._recordings.items()}
        for key in self._recordings.keys() - kept:
            del self._recordings[key]

    def record_pipeline(
        self, now: int, accepted: Mapping[str, int], rejected: Mapping[tuple[str, str], int]
    ) -> None:
        if self._lateness(PIPELINE, PIPELINE_LENGTH, now):
            # With a row for the source that is always on, a point before any event is no gap.
            named = counts_by_row({HTTP_SOURCE: 0, **accepted}, rejected)
            table = np.array(list(named.values()), np.float64)
            self._append(PIPELINE, PIPELINE_LENGTH, now, _rows(named, {"count": table}))

    def due(
        self, config: Config, models: Mapping[str, ModelWindows], now: int, *, ranking: bool
    ) -> list[Callable[[], None]]:
        """A call that records each point that is due, the latest for its window first."""

        def late() -> Iterator[tuple[float, Callable[[], None]]]:
            for name, windows in models.items():
                for window in windows.windows:
                    key = track_key(name, windows.model, window, ranking=ranking)
                    if lateness := self._lateness(key, window.length or COUNT_WINDOW_LENGTH, now):
                        metrics = trended(config, name, window, ranking=ranking)
                        yield lateness, partial(self._record, key, windows, window, metrics, now)

        return [record for _, record in sorted(late(), key=lambda pair: -pair[0])]

    def _lateness(self, key: Key, length: int, now: int) -> float:
        """How many of its steps have begun since a track's last point."""
        step = max(length // FINE, SECOND)
        recording = self._recordings.setdefault(key, _Recording(now, now))
        if not self._replay and now - recording.seen > max(2 * step, PAUSE):
            recording.run = now
        recording.seen = now
        if not (track := self._tracks.get(key)):
            return np.inf
        return now > _time(track[-1]) if self._replay else now // step - _time(track[-1]) // step

    def _record(
        self, key: Key, windows: ModelWindows, window: Window, metrics: list[str], now: int
    ) -> None:
        measures, recording = windows.measures(window), self._recordings[key]
        if recording.source and recording.source() is measures:
            rows = self._tracks[key][-1]
        else:
            tables = {n: t.astype(np.float32) for n, t in figures(measures, metrics).items()}
            rows = _rows(windows.segments.names, tables)
        self._append(key, window.length or COUNT_WINDOW_LENGTH, now, rows)
        recording.source = weakref.ref(measures)

    def _append(self, key: Key, length: int, now: int, rows: Arrays) -> None:
        point = {**rows, "@time": np.array([now]), "@run": np.array([self._recordings[key].run])}
        track = (*self._tracks.get(key, ()), point)
        self._tracks[key] = track if self._replay else tuple(_thinned(track, length, now))


def _thinned(track: Track, length: int, now: int) -> Iterator[Arrays]:
    """The recent points, and the first of each coarse step within reach."""
    step, previous = length // COARSE, None
    for point in track:
        time = _time(point)
        first, previous = time // step != previous, time // step
        if time > now - RECENT * length or (first and time > now - REACH * length - step):
            yield point
