"""Putting the events of several inputs in time order.

Most inputs are in order, or nearly so, and can be streamed in flat memory. The first sign that one
is not raises `OutOfOrder`, and the replay starts again with everything in memory.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from math import inf

import polars as pl

from streameval.events.batch import Batch
from streameval.replay.pieces import TIME, changed, in_order, joined, split, tables, time_range


class OutOfOrder(Exception):
    pass


def each_in_order(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Sort each batch of one input. A prediction without a time takes that of the one before it."""
    latest: int | None = None

    def timed(rows: pl.DataFrame) -> pl.DataFrame:
        if not rows["time"].has_nulls():
            return rows
        known = pl.coalesce(TIME.forward_fill(), pl.lit(latest, pl.Int64), TIME.backward_fill())
        return rows.with_columns(known) if latest or rows["time"].count() else rows

    for batch in batches:
        if batch.size:
            predictions = {name: timed(rows) for name, rows in batch.predictions.items()}
            ordered = changed(replace(batch, predictions=predictions), in_order)
            latest = times[1] if (times := time_range(ordered)) else latest
            yield ordered


def sorted_whole(inputs: Sequence[Iterator[Batch]]) -> Iterator[Batch]:
    if batches := list(chain.from_iterable(inputs)):
        whole = joined(batches)
        batches.clear()
        yield whole


def streamed(inputs: Sequence[Iterator[Batch]]) -> Iterator[Batch]:
    """Merge the inputs. The first batch out has a time in it, unless none of them will."""
    heads = [(batch, rest) for rest in inputs if (batch := next(rest, None))]
    if any(time_range(batch) for batch, _ in heads):
        yield from _merged(heads)
        return
    for batch in chain.from_iterable(chain([head], rest) for head, rest in heads):
        if time_range(batch):
            raise OutOfOrder
        yield batch


def _merged(heads: list[tuple[Batch, Iterator[Batch]]]) -> Iterator[Batch]:
    """An input is trusted not to go back before the start of the batch last read from it.

    Events of one moment are never parted, or a cohort could mature between them.
    """
    held = [batch for batch, _ in heads]
    starts = {rest: _start(batch) for batch, rest in heads}
    released = -inf
    while starts:
        behind = min(starts, key=starts.__getitem__)
        if (batch := next(behind, None)) is None:
            del starts[behind]
        elif _start(batch) < released:
            raise OutOfOrder
        else:
            held.append(batch)
            starts[behind] = _start(batch)
        if starts and (horizon := min(starts.values())) > released:
            halves = [
                split(batch, int(horizon) - 1) if _end(batch) >= horizon else (batch, None)
                for batch in held
            ]
            ready = [early for early, _ in halves if early.size]
            if any(map(time_range, ready)):
                held, released = [late for _, late in halves if late and late.size], horizon
                yield joined(ready)
    if held:
        yield joined(held)


def _start(batch: Batch) -> float:
    """Untimed rows come before everything, so that a label is there when its prediction comes."""
    times = time_range(batch)
    return -inf if not times or any(t["time"].has_nulls() for t in tables(batch)) else times[0]


def _end(batch: Batch) -> float:
    return times[1] if (times := time_range(batch)) else -inf
