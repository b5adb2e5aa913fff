"""Keeps what the join holds within `limits.max_pending`.

What is settled goes first, oldest first, since losing it only shortens the memory for repeats.
Then the sample shrinks. The oldest of those that still wait never go: every cohort would be empty.
"""

from collections.abc import Collection

import numpy as np

from streameval.join.labels import Labels
from streameval.join.predictions import Predictions
from streameval.join.run import GONE, SETTLED
from streameval.join.sample import Sample, note
from streameval.join.timeline import UNDATED

# Shares of the limit. The gaps between them keep scans rare and the level from flapping.
_AFTER_FORGETTING = 0.9
_AFTER_SAMPLING = 0.95
_KEPT_FOR_SETTLED = 0.1
_AFTER_RECOVERY = 0.7


def held(labels: Labels, models: Collection[Predictions]) -> int:
    return len(labels.table) + sum(len(model.table) for model in models)


def make_room(
    limit: int, sample: Sample, labels: Labels, models: Collection[Predictions], now: int
) -> None:
    if held(labels, models) <= limit:
        return
    _forget_settled(limit, labels, models)
    if held(labels, models) > _AFTER_SAMPLING * limit:
        by_rank = sum((model.table.rows_by_rank() for model in models), labels.table.rows_by_rank())
        sample.tighten(by_rank, _AFTER_SAMPLING * limit)
        if len(labels.table):
            note(sample.lost_labels, sample.level, now)
        if any(len(model.table) for model in models):
            note(sample.lost_predictions, sample.level, now)
        labels.thin(sample.level)
        for model in models:
            model.table.thin(sample.level)


def _forget_settled(limit: int, labels: Labels, models: Collection[Predictions]) -> None:
    tables = [labels.table, *(model.table for model in models)]
    pieces = [times[times < UNDATED] for table in tables for times in table.times_in(SETTLED)]
    times = np.concatenate(pieces)
    excess = held(labels, models) - int(_AFTER_FORGETTING * limit)
    count = min(excess, len(times) - int(_KEPT_FOR_SETTLED * limit))
    if count > 0:
        times.partition(count - 1)
        labels.table.replace("state", SETTLED, GONE, int(times[count - 1]))
        for model in models:
            model.forget(int(times[count - 1]))


def recover(limit: int, sample: Sample, labels: Labels, models: Collection[Predictions]) -> None:
    """Widen the sample as far as what is held says that there is room."""
    counts = sum((model.table.counts for model in models), labels.table.counts)
    sample.relax(counts.sum(axis=0) - counts[SETTLED], _AFTER_RECOVERY * limit)
