"""A report as CSV: a row for each series of each window, and for each of its classes."""

import re
from collections.abc import Callable, Iterator

import polars as pl

from streameval.engine import Report, WindowResult
from streameval.histogram import Floats
from streameval.metrics import CATALOGUE, Interval
from streameval.times import format_time

_FORMULA = re.compile(r"(?![-+]?[0-9.]+\Z)\s*[=+\-@]|[\t\r]")


def report_csv(report: Report) -> str:
    tables = [table for result in report.windows for table in _tables(result)]
    return pl.concat(tables).fill_nan(None).write_csv()


def _as_text(cell: str) -> str | None:
    """Keep a spreadsheet from running a name as a formula.

    >>> [_as_text(cell) for cell in ("=1+1", "-5", "DE")]
    ["'=1+1", '-5', 'DE']
    """
    return f"'{cell}" if _FORMULA.match(cell) else cell or None


def _tables(result: WindowResult) -> Iterator[pl.DataFrame]:
    measures, numbers = result.measures, list(result.shown)

    def table(class_name: str, columns: dict[str, Floats]) -> pl.DataFrame:
        names = [
            [
                _as_text(cell)
                for cell in (result.model, result.window.name, s.slice_name, s.segment, class_name)
            ]
            + [format_time(int(result.since[number]))]
            for number, s in result.shown.items()
        ]
        schema = dict.fromkeys(("model", "window", "slice", "segment", "class", "since"), pl.String)
        values = pl.DataFrame({name: column[numbers] for name, column in columns.items()})
        return pl.DataFrame(names, schema, orient="row").hstack(values)

    yield table("", _columns(measures.value, measures.interval))
    if result.settings.classes:
        by_class = _columns(measures.by_class, measures.class_interval)
        for at, class_name in enumerate(result.settings.classes):
            yield table(class_name, {name: column[:, at] for name, column in by_class.items()})


def _columns(
    value: Callable[[str], Floats], interval: Callable[[str], Interval | None]
) -> dict[str, Floats]:
    columns: dict[str, Floats] = {}
    for name, metric in CATALOGUE.items():
        if metric.by_decile:
            columns |= {f"{name}_{decile + 1}": value(name)[..., decile] for decile in range(10)}
        else:
            columns[name] = value(name)
        if ends := interval(name):
            columns |= {f"{name}_low": ends.low, f"{name}_high": ends.high}
    return columns
