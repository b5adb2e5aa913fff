"""A replay's report as text for a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np

from streameval.config import ALL
from streameval.engine import Report, WindowResult
from streameval.logs import printable
from streameval.metrics import CATALOGUE, Measures
from streameval.outputs.columns import aligned
from streameval.times import SECOND, format_time

HEADLINES = ("accuracy", "precision", "recall", "f1", "roc_auc", "top_decile_lift")
MOST_SEGMENTS = 30
MOST_CLASSES_IN_MATRIX = 15


def report_table(report: Report) -> str:
    blocks: list[str] = []
    for _, group in groupby(report.windows, key=lambda result: result.model):
        blocks += _model(list(group))
    if report.alerts or report.episodes:
        blocks.append(_episodes(report))
    return "\n\n".join(blocks) + "\n"


def _model(results: Sequence[WindowResult]) -> Iterator[str]:
    whole = next(result for result in results if result.window == ALL)
    measures = whole.measures.whole
    events, predictions = (measures.value(name)[0] for name in ("events", "predictions"))
    title = f"Model {printable(whole.model)}: {events:,.0f} labelled events"
    title += f" of {predictions:,.0f} predictions" if predictions != events else ""
    yield f"{title}\n{'=' * len(title)}" + (f"\n{whole.note}" if whole.note else "")
    if measures.summary.confusion.matrix()[0].any():
        yield _matrix(whole)
    if predictions or events:
        yield _metrics(measures)
    accuracy, majority = (measures.value(name)[0] for name in ("accuracy", "majority_accuracy"))
    if accuracy <= majority + 1e-12:
        yield (
            f"Note: accuracy ({accuracy:.4f}) is no better than always answering the commonest "
            f"class\n(majority_accuracy {majority:.4f}). Go by recall, precision and lift."
        )
    if whole.settings.classes:
        yield _classes(whole)
    elif measures.summary.curve.rows.sizes[0]:
        yield _deciles(measures)
    if len(results) > 1:
        rows = [(result.window.name, result.measures.whole, 0) for result in results]
        yield _headlines("By window, as of the last event", "window", rows)
    for fields in whole.settings.slices:
        yield _segments(whole, fields)


def _number(value: float, digits: int = 4) -> str:
    if np.isnan(value):
        return "-"
    return f"{value:.{digits}f}" if value == 0 or 1e-3 <= abs(value) < 1e9 else f"{value:.3g}"


def _count(weight: float) -> str:
    return f"{weight:,.0f}" if weight == round(weight) else f"{weight:,.2f}"


def _matrix(result: WindowResult) -> str:
    names, matrix = result.settings.class_names, result.measures.summary.confusion.matrix()[0]
    if len(names) > MOST_CLASSES_IN_MATRIX:
        return "The confusion matrix is too wide to show here; `--format json` has it."
    if not result.settings.classes:
        names, matrix = names[::-1], matrix[::-1, ::-1]
    rows = [[f"actual {name}", *map(_count, row)] for name, row in zip(names, matrix, strict=True)]
    return aligned("Confusion matrix", ["", *(f"predicted {name}" for name in names)], rows)


def _metrics(measures: Measures) -> str:
    rows = []
    for name, metric in CATALOGUE.items():
        if metric.is_count or metric.by_decile:
            continue
        value, ends = measures.value(name)[0], measures.interval(name)
        if not np.isnan(value):
            interval = f"{ends.low[0]:.4f} to {ends.high[0]:.4f}" if ends else ""
            rows.append([name, _number(value), interval])
        elif name in HEADLINES:
            rows.append([name, "undefined", ""])
    return aligned("Metrics", ["", "value", "95% interval"], rows)


def _deciles(measures: Measures) -> str:
    columns = {name: column[0] for name, column in vars(measures.summary.deciles).items()}
    rows = [[str(n + 1), *(_number(column[n]) for column in columns.values())] for n in range(10)]
    return aligned("Lift by decile, highest scores first", ["decile", *columns], rows)


def _classes(result: WindowResult) -> str:
    names = HEADLINES[1:]
    values = np.stack([result.measures.by_class(name)[0] for name in names], 1)
    events = result.measures.summary.tally["rows"][0].sum(1)
    rows = [
        [name, _count(count), *map(_number, row)]
        for name, count, row in zip(result.settings.classes, events, values, strict=True)
    ]
    return aligned("By class, each against the rest", ["class", "events", *names], rows)


def _segments(result: WindowResult, fields: tuple[str, ...]) -> str:
    events = result.measures.value("events")
    numbers = [number for number, series in result.shown.items() if series.slice == fields]
    largest = set(sorted(numbers, key=lambda number: -events[number])[:MOST_SEGMENTS])
    title = f"By {printable(','.join(fields))}"
    if len(largest) < len(numbers):
        title += f": the {len(largest)} largest of {len(numbers):,}; `--format csv` has them all"
    rows = [(result.shown[n].segment, result.measures, n) for n in numbers if n in largest]
    return _headlines(title, "segment", rows)


def _headlines(title: str, what: str, series: Iterable[tuple[str, Measures, int]]) -> str:
    rows = [
        [
            name,
            _count(of.value("events")[n]),
            *(_number(of.value(metric)[n]) for metric in HEADLINES),
        ]
        for name, of, n in series
    ]
    return aligned(title, [what, "events", *HEADLINES], rows)


def _episodes(report: Report) -> str:
    def moment(time: int | None) -> str:
        return "still firing" if time is None else format_time(round(time / SECOND) * SECOND)

    lines = [
        f"  {alert.name}, {moment(alert.started)} to {moment(alert.ended)}: {alert.explanation}"
        for alert in report.episodes or ()
    ]
    title = f"Alert episodes: {len(lines) or 'none'}"
    return "\n".join([title, *map(printable, lines)])
