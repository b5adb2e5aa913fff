"""Which label each prediction had, and when.

Labels are sorted by id and time, so those of a prediction are one range. Nothing here lists every
prediction against every label: an id that thousands of both share costs no more than any other.
"""

import numpy as np

from streameval.config import Model
from streameval.events.classes import vocabulary
from streameval.join.columns import Bools, Ints, Rows
from streameval.join.table import FOREVER

UNDATED = FOREVER
"""The time of a label that, in replay, arrives with its prediction."""


def read_by(model: Model, labels: Rows) -> Rows:
    """Labels with `label`, the class that their text means to a model; negative for none."""
    return labels.without("text").having(label=vocabulary(model).read(labels.text("text")))


class Timeline:
    """Answers have an entry for each prediction: a row of `labels`, or -1 for none."""

    def __init__(self, predictions: Rows, labels: Rows, name: str, wait: int) -> None:
        """Both have been `coded`. `labels` are `read_by` the model, in their order of arrival."""
        codes = predictions["code"]
        is_predicted = np.zeros(max(codes.max(), labels["code"].max(initial=0)) + 1, np.bool_)
        is_predicted[codes] = True
        labels = labels.filter(is_predicted[labels["code"]] & (labels["label"] >= 0))
        if "model" in labels.texts:
            names = labels.text("model")
            is_own = names.is_null().to_numpy() | names.eq_missing(name).to_numpy()
            labels = labels.without("model").filter(is_own)
        self.labels, self._wait = labels, wait
        self._made: Ints = predictions["time"]
        self._dated: Ints = labels["time"]

        counts = np.bincount(labels["code"], minlength=len(is_predicted))
        self._most = int(counts.max())
        self._after: Ints = counts.cumsum()[codes]
        self._from: Ints = self._after - counts[codes]
        keys = (self._dated, labels["code"])
        self._order = np.lexsort(keys) if self._most > 1 else labels["code"].argsort()
        self._moments = np.append(self._dated[self._order], UNDATED)
        self._start = self._first_from(self._made - wait)
        self._has_undated = bool((self._dated == UNDATED).any())
        self._known: dict[int, list[tuple[Ints, Ints]]] = {}

    def _first_from(self, moments: Ints | int) -> Ints:
        """Where each prediction's labels from a moment on start, by bisecting all at once."""
        low, high = self._from, self._after
        for _ in range(self._most.bit_length()):
            middle = (low + high) >> 1
            is_before = (self._moments[middle] < moments) & (low < high)
            low, high = np.where(is_before, middle + 1, low), np.where(is_before, high, middle)
        return low

    def _ranges(self, age: int) -> list[tuple[Ints, Ints]]:
        if age not in self._known:
            ranges = self._known[age] = [(self._start, self._first_from(self._made + age + 1))]
            if self._has_undated:
                ranges.append((self._first_from(UNDATED), self._after))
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
        return self._from < self._after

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
