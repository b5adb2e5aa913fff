"""Cutting and joining batches whose tables are in time order, with untimed rows first."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from streameval.events.batch import Batch

TIME = pl.col("time")


def tables(batch: Batch) -> list[pl.DataFrame]:
    return [table for table in (*batch.predictions.values(), batch.labels) if table.height]


def changed(batch: Batch, change: Callable[[pl.DataFrame], pl.DataFrame]) -> Batch:
    predictions = {name: change(rows) for name, rows in batch.predictions.items()}
    kept = {name: rows for name, rows in predictions.items() if rows.height}
    return replace(batch, predictions=kept, labels=change(batch.labels))


def in_order(table: pl.DataFrame) -> pl.DataFrame:
    return table if table["time"].is_sorted() else table.sort("time", maintain_order=True)


def time_range(batch: Batch) -> tuple[int, int] | None:
    """The first and last time, if any row has one."""
    timed = [times for table in tables(batch) if (times := table["time"])[-1] is not None]
    if not timed:
        return None
    return min(times[times.null_count()] for times in timed), max(times[-1] for times in timed)


def split(batch: Batch, moment: int) -> tuple[Batch, Batch]:
    """The rows up to and including a moment, and the rest."""

    def edge(table: pl.DataFrame) -> int:
        untimed = table["time"].null_count()
        return untimed + int(table["time"].slice(untimed).to_numpy().searchsorted(moment, "right"))

    edges = {id(table): edge(table) for table in tables(batch)}
    return (
        changed(batch, lambda table: table.head(edges.get(id(table), 0))),
        changed(batch, lambda table: table.slice(edges.get(id(table), 0))),
    )


def joined(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    by_model: dict[str, list[pl.DataFrame]] = {}
    for batch in batches:
        for name, rows in batch.predictions.items():
            by_model.setdefault(name, []).append(rows)
    predictions = {name: pl.concat(pieces, how="diagonal") for name, pieces in by_model.items()}
    labels = pl.concat(batch.labels for batch in batches)
    return changed(Batch(batches[0].source, predictions, labels), in_order)
