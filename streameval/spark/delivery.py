"""Getting a micro-batch to the daemon exactly once, in as many summaries as its size needs.

The daemon stores a stream's position in the same transaction as the summary that led to it. Cells
go in order of model and time, so a position says exactly which of a micro-batch's rows are counted.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple, Self

import polars as pl

from streameval.engine.screening import arriving_at
from streameval.engine.summaries import SOURCE, Move, SummaryBatch
from streameval.events.batch import Batch
from streameval.store.summary_codec import MOST_CELLS, pack_summary, packed_size
from streameval.windows.partial import Cell

PART_BYTES = 16 << 20


class Position(NamedTuple):
    batch: int
    now: int
    """The time given to the batch's untimed rows, which must stay the same if it is run again."""
    model: str | None = None
    time: int = 0
    """With a model, the batch is counted only as far as that model's rows of this time."""

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*json.loads(text))

    def __str__(self) -> str:
        return json.dumps(self, ensure_ascii=False)

    def uncounted(self, batches: Iterator[Batch]) -> Iterator[tuple[str, pl.DataFrame]]:
        """The rows that come after this position; with no model, all of them."""
        for batch in batches:
            for name, rows in batch.predictions.items():
                rows = arriving_at(rows, self.now)
                if name == self.model:
                    rows = rows.filter(pl.col("time") > self.time)
                if rows.height and name >= (self.model or ""):
                    yield name, rows


def parts(
    whole: SummaryBatch, stream: str, before: str | None, start: Position, most_bytes: int
) -> Iterator[bytes]:
    """Summaries that lead from `before` to the end of the batch. Its rejects go with the first."""
    groups = list(_groups(whole, min(PART_BYTES, most_bytes // 2)))
    for number, cells in enumerate(groups, 1):
        after = Position(start.batch, start.now)
        if number < len(groups):
            after = after._replace(model=cells[-1][0], time=cells[-1][1].last)
        partials = {
            name: replace(whole.partials[name], cells=tuple(cell for _, cell in own))
            for name, own in groupby(cells, key=lambda pair: pair[0])
        }
        base = whole if number == 1 and start.model is None else SummaryBatch(SOURCE)
        yield pack_summary(replace(base, partials=partials, move=Move(stream, before, str(after))))
        before = str(after)


def _groups(whole: SummaryBatch, most_bytes: int) -> Iterator[list[tuple[str, Cell]]]:
    group: list[tuple[str, Cell]] = []
    size = 0
    for name in sorted(whole.partials):
        # Counted with every cell, since any of them may open a summary.
        names = len(json.dumps(whole.partials[name].names))
        for cell in whole.partials[name].cells:
            size += (own := names + packed_size(cell))
            if group and (size > most_bytes or len(group) == MOST_CELLS):
                yield group
                group, size = [], own
            group.append((name, cell))
    yield group
