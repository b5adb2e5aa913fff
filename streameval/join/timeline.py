"""Which label each prediction had, and when.

Labels are sorted by id and time, so those of a prediction are one range. Nothing here lists every
prediction against every label: an id that thousands of both share costs no more than any other.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streameval.config import Model
from streameval.events import read_classes
from streameval.events.values import factorize
from streameval.join.sample import Ints
from streameval.join.table import FOREVER

Bools = NDArray[np.bool_]

UNDATED = FOREVER
"""The time of a label that, in replay, arrives with its prediction."""

_READ = ["code", "time", "model", "label", "weight", "line", "at", "level"]


def coded(frames: Sequence[pl.DataFrame]) -> list[pl.DataFrame]:
    """Add `code`, a small number that rows share only if they have the very same id."""
    ids = pl.concat([frame["id"] for frame in frames]).fill_null("")
    has_id = pl.concat([frame["id"].is_not_null() for frame in frames]).to_numpy()
    codes = np.where(has_id, factorize(ids)[1], -1)
    pieces = np.split(codes, np.cumsum([frame.height for frame in frames[:-1]]))
    return [f.hstack([pl.Series("code", piece)]) for f, piece in zip(frames, pieces, strict=True)]


class Timeline:
    """Answers have an entry for each prediction: a row of `labels`, or -1 for none."""

    def __init__(self, predictions: pl.DataFrame, labels: pl.DataFrame, name: str, model: Model):
        """Both frames have been through `coded`. `labels` are in the order of their arrival."""
        codes = predictions["code"].to_numpy()
        is_wanted = np.isin(labels["code"].to_numpy(), codes, kind="table")
        labels = labels[_READ] if is_wanted.all() else labels[_READ][np.flatnonzero(is_wanted)]
        if labels["model"].null_count() < labels.height:
            labels = labels.filter(labels["model"].is_null() | (labels["model"] == name))
        labels = labels.with_columns(label=read_classes(labels["label"], model))
        self.labels = labels.drop_nulls("label") if labels["label"].has_nulls() else labels
        self._wait = model.join.wait
        self._made: Ints = predictions["time"].to_numpy()
        self._dated: Ints = self.labels["time"].to_numpy()
        self._moments = np.sort(self._dated)

        self._codes = codes.astype(np.int64) << 32
        slots = self.labels["code"].to_numpy().astype(np.int64) << 32
        slots += self._moments.searchsorted(self._dated)
        self._order = np.argsort(slots, kind="stable")
        self._slots = slots[self._order]
        self._start = self._first_from(self._made - self._wait)
        self._has_undated = bool(len(self._moments) and self._moments[-1] == UNDATED)
        self._known: dict[int, list[tuple[Ints, Ints]]] = {}

    def _first_from(self, moments: Ints | int) -> Ints:
        """Where each prediction's labels from a moment on start."""
        return self._slots.searchsorted(self._codes + self._moments.searchsorted(moments))

    def _ranges(self, age: int) -> list[tuple[Ints, Ints]]:
        if age not in self._known:
            ranges = self._known[age] = [(self._start, self._first_from(self._made + age + 1))]
            if self._has_undated:
                ranges.append((self._first_from(UNDATED), self._first_from(UNDATED + 1)))
        return self._known[age]

    def first(self, age: int) -> Ints:
        """The first to arrive of the labels that are dated up to this age."""
        none = self.labels.height
        ranges = self._ranges(age)
        first = np.minimum.reduce([_range_minimum(self._order, *span, none) for span in ranges])
        return np.where(first < none, first, -1)

    def newest(self, age: int) -> Ints:
        """The label with the latest date up to this age; of equals, the last to arrive."""
        order = np.append(self._order, -1)
        newest, *undated = (
            order[np.where(start < end, end - 1, -1)] for start, end in self._ranges(age)
        )
        if undated:
            is_older = np.append(self._dated, -FOREVER)[newest] < self._made
            return np.where(is_older & (undated[0] >= 0), undated[0], newest)
        return newest

    def has_any(self) -> Bools:
        """Whether each prediction's id has a label of any date."""
        return self._first_from(-FOREVER) < self._first_from(UNDATED + 1)

    def joined(self) -> Bools:
        """For each label, whether it is within `wait` of some prediction."""
        edges = np.zeros(self.labels.height + 1, np.int64)
        for start, end in self._ranges(self._wait):
            edges += np.bincount(start, minlength=len(edges))
            edges -= np.bincount(end, minlength=len(edges))
        joined = np.empty(self.labels.height, np.bool_)
        joined[self._order] = np.cumsum(edges[:-1]) > 0
        return joined


def _range_minimum(values: Ints, starts: Ints, ends: Ints, empty: int) -> Ints:
    """The least of each `values[start:end]`, as that of two overlapping blocks of a power of two.

    >>> _range_minimum(np.array([5, 3, 4, 1]), np.array([0, 0, 2]), np.array([3, 4, 2]), 9).tolist()
    [3, 1, 9]
    """
    least = np.full(len(starts), empty)
    width = 1
    while len(wide := np.flatnonzero(ends - starts >= width)):
        least[wide] = np.minimum(values[starts[wide]], values[ends[wide] - width])
        values = np.minimum(values[:-width], values[width:])
        width *= 2
    return least
