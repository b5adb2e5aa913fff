"""A replay as one self-contained HTML file, with trends over the whole of the data."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from streameval.config import Config
from streameval.engine import Engine, Report
from streameval.histogram import Ints
from streameval.outputs.curves import Json
from streameval.outputs.json_report import POINTS, SEGMENT_POINTS
from streameval.outputs.page.document import report_document
from streameval.outputs.page.overview import overview
from streameval.outputs.page.window import WindowViews
from streameval.replay.intake import Input, Intake
from streameval.replay.pieces import tables
from streameval.replay.run import Outcome

STOPS = 120
LULLS = 20
"""How many of the longest silences get a point of their own, to show as gaps."""
TIMES_A_TABLE = 200
LEAST_POINTS = 12
RANKED_AT_ONCE = 50
"""With so many series or fewer, every point has ranking metrics; with more, fewer points do."""
SEGMENT_POINTS_IN_ALL = 100_000


class TrendWatcher:
    """Reads the inputs once beforehand, so as to spread a fixed number of points over them."""

    def __init__(self, inputs: Sequence[Input], wall_clock: int) -> None:
        self._stops = _stops(_sampled_times(inputs, wall_clock))

    def begin(self, config: Config, first_event: int | None) -> None:
        self._timed, self._looks = first_event is not None, 0

    def next_stop(self, earliest: int, last_event: int, next_event: int) -> int:
        later = self._stops[self._stops >= earliest]
        return int(later[0]) if len(later) else np.iinfo(np.int64).max

    def look(self, engine: Engine) -> None:
        if not self._timed:
            return
        series = sum(windows.segments.cost for windows in engine.models.values())
        every = min(series // RANKED_AT_ONCE + 1, STOPS // LEAST_POINTS)
        due = engine.trends_due(ranking=False)
        if self._looks % every == 0 or not (self._stops >= engine.now).any():
            due += engine.trends_due(ranking=True)
        self._looks += 1
        for record in due:
            record()


def _sampled_times(inputs: Sequence[Input], wall_clock: int) -> Ints:
    intake, samples = Intake(wall_clock), [np.zeros(0, np.int64)]
    for table in (
        t for source in inputs for batch in intake.screened(source) for t in tables(batch)
    ):
        if len(times := table["time"].drop_nulls().sort()):
            samples.append(
                times.to_numpy()[np.linspace(0, len(times) - 1, TIMES_A_TABLE).astype(int)]
            )
    return np.unique(np.concatenate(samples))


def _stops(times: Ints) -> Ints:
    """Even in time, except that a long silence, or a stray timestamp, takes few of them."""
    if len(times) < 2:
        return times[:0]
    gaps = np.diff(times)
    longest = 10 * np.quantile(gaps, 0.9, method="lower")
    along = np.append(0, np.minimum(gaps, longest).cumsum())
    even = np.interp(np.linspace(0, along[-1], STOPS, endpoint=False)[1:], along, times)
    lulls = gaps.argsort()[-LULLS:]
    lulls = lulls[gaps[lulls] > longest]
    return np.unique(np.append(even.astype(np.int64), times[lulls] + gaps[lulls] // 2))


def report_html(outcome: Outcome, config: Config) -> str:
    first = ["overview"], overview(outcome.report, config) | {"notes": outcome.notes}
    return report_document(chain([first], _views(outcome.report))).html


def _views(report: Report) -> Iterator[tuple[list[str], Json]]:
    """Under the keys that the page asks for: the view, model, window, slice, segment and class."""
    cells = sum(len(r.shown) * (len(r.settings.classes) + 1) for r in report.windows)
    every = min(cells * STOPS // SEGMENT_POINTS_IN_ALL + 1, STOPS // LEAST_POINTS)
    for result in report.windows:
        views, window = WindowViews(report, result), [result.model, result.window.name]
        histories = views.histories(list(result.shown.values()))
        for column, class_ in enumerate(views.columns):
            yield ["segments", *window, "", "", class_], views.segments(column)
            for row, (number, series) in enumerate(result.shown.items()):
                place = [*window, series.slice_name, series.segment, class_]
                most = STOPS // every if number else STOPS + LULLS
                yield ["series", *place], views.series(number, column, histories, row, most)
                points = SEGMENT_POINTS if number else POINTS
                yield ["curves", *place], views.curves(number, column, points)
