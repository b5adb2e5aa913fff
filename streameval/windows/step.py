"""A step of a ring, and sums of steps. All immutable, so that any thread may read them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from streameval.config import Model
from streameval.histogram import Bins, Floats, Ints, bin_sorted, interleave, merge
from streameval.lazy import lazy
from streameval.metrics import Reference, Summary, Tally
from streameval.state import Arrays
from streameval.windows.span import STEPS
from streameval.windows.summarise import SERVED_SHARE

FINE = 4
"""Until a step closes it has up to this many times the bins, so only closing costs accuracy."""
ACCURATE = 1024
"""From this many bins on, the accuracy table of docs/metrics.md must hold."""
MOST_PARTS = 64
PATIENCE = 5
"""A step's parts are merged once the newcomers have this many times the bulk of the first."""
Parts = tuple[Bins, ...]


def bin_limits(model: Model, series: int) -> Ints:
    """The limit for each row of a closed step's labelled scores."""
    limits = np.full((series, len(model.scored_classes)), model.slice_bins)
    limits[:1] = model.bins
    return limits.ravel()


def fine_limits(limits: Ints) -> Ints:
    """The limits of an open step. Small histograms are many, so they get less to spare."""
    return limits * np.where(limits >= ACCURATE, FINE, FINE // 2)


@dataclass(frozen=True, eq=False)
class Step:
    """Series are only ever appended, so an older step may have fewer rows; the rest are empty."""

    tally: Floats
    judged: Parts = ()
    served: Parts = ()
    closed: bool = False
    _whole: list["Step"] = field(default_factory=list, init=False, repr=False)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Step":
        kinds = [kind for kind in ("judged.", "served.") if f"{kind}offsets" in arrays]
        judged, served = [(Bins.from_arrays(arrays, kind),) for kind in kinds] or ((), ())
        step = cls(arrays["tally"], judged, served, bool(arrays["closed"][0]))
        vars(step)["_arrays"] = arrays  # So that the store sees that it has this step already.
        return step

    def to_arrays(self) -> Arrays:
        """Call on a step that `compacted` has made."""
        return self._arrays

    @lazy
    def _arrays(self) -> Arrays:
        arrays = {"tally": self.tally, "closed": np.array([self.closed], np.int64)}
        if self.judged:
            (judged,), (served,) = self.judged, self.served
            arrays |= {**judged.to_arrays("judged."), **served.to_arrays("served.")}
        return arrays

    def plus_tally(self, tally: Floats) -> "Step":
        total = add_tallies([self.tally, tally], max(len(tally), len(self.tally)))
        return Step(total, self.judged, self.served, self.closed)

    def plus_scores(self, judged: Parts, served: Parts, limits: Ints) -> "Step":
        step = Step(self.tally, self.judged + judged, self.served + served, self.closed)
        sizes = zip(step.judged, step.served, strict=True)
        merged, *added = (one.bulk + other.bulk for one, other in sizes)
        enough = PATIENCE * max(merged, int(fine_limits(limits).sum()))
        if len(added) > MOST_PARTS or sum(added) > enough:
            return step.compacted(limits)
        return step

    def close(self, limits: Ints) -> "Step":
        """Each pass widens the bins, so a step that was reopened keeps its large rows fine."""
        if self.closed:
            limits = np.where(limits >= ACCURATE, limits * FINE, limits)
        return replace(self.merged(limits), closed=True)

    def compacted(self, limits: Ints) -> "Step":
        """With one histogram of each kind, still fine."""
        return self.merged(fine_limits(limits), slack=2) if len(self.judged) > 1 else self

    def merged(self, limits: Ints, slack: int = 1) -> "Step":
        if not self.judged:
            return self
        judged = merge(self.judged, limits, slack)
        served = merge(self.served, limits // SERVED_SHARE, slack)
        return Step(self.tally, (judged,), (served,), self.closed)

    def whole(self, scored: int) -> "Step":
        """The whole model's part, kept since each of the 60 stacks that hold this step may ask."""
        if not self._whole:
            kinds = (tuple(p.between(0, scored) for p in k) for k in (self.judged, self.served))
            self._whole.append(Step(self.tally[:1], next(kinds), next(kinds)))
        return self._whole[0]

    def rearranged(self, series: Ints, model: Model) -> "Step":
        """The step whose series `i` is this one's `series[i]`, or empty for -1."""
        known = (series >= 0) & (series < len(self.tally))
        tally = np.zeros((len(series), self.tally.shape[1]))
        tally[known] = self.tally[series[known]]
        scored = len(model.scored_classes)
        rows = (series[:, None] * scored + np.arange(scored)).ravel()
        judged, served = (tuple(p.take(rows) for p in kind) for kind in (self.judged, self.served))
        return replace(self, tally=tally, judged=judged, served=served)


def add_tallies(tallies: Sequence[Floats], series: int) -> Floats:
    total = np.zeros((series, tallies[0].shape[1]))
    for tally in tallies:
        total[: len(tally)] += tally
    return total


class Stack:
    """The sum of some steps, worked out when first asked for.

    A window is its open steps on a `base` of its closed ones. The base outlives many snapshots, so
    most of the merging is done once a step and not once a look.
    """

    def __init__(
        self, model: Model, series: int, steps: tuple[Step, ...], base: "Stack | None" = None
    ) -> None:
        self.model, self.series, self.steps, self.base = model, series, steps, base

    @lazy
    def tally(self) -> Tally:
        below = self.base.tally if self.base else Tally.zeros(self.model, 0)
        tallies = [below.numbers, *(step.tally for step in self.steps)]
        return Tally(self.model, add_tallies(tallies, self.series))

    @property
    def whole(self) -> "Stack":
        """The same for the whole model alone, whose histograms merge without the segments'."""
        return self if self.series == 1 else self._whole

    @lazy
    def _whole(self) -> "Stack":
        steps = tuple(step.whole(len(self.model.scored_classes)) for step in self.steps)
        return Stack(self.model, 1, steps, self.base and self.base.whole)

    def judged(self) -> Bins:
        return self._judged.in_floats()

    def served(self) -> Bins:
        return self._served.in_floats()

    @lazy
    def _judged(self) -> Bins:
        parts = [part for step in self.steps for part in step.judged]
        return self._merge([self.base._judged, *parts] if self.base else parts, 1)

    @lazy
    def _served(self) -> Bins:
        parts = [part for step in self.steps for part in step.served]
        return self._merge([self.base._served, *parts] if self.base else parts, SERVED_SHARE)

    def _merge(self, parts: Sequence[Bins], share: int) -> Bins:
        limits = fine_limits(bin_limits(self.model, self.series)) // share
        entries = interleave(parts, len(limits))
        # An exact row stays so with as many scores as a window's closed steps could hold.
        return bin_sorted(entries, limits, slack=np.where(entries.inexact_rows(), 2, STEPS // 2))


def summary_of(judged: Stack, served: Stack, reference: Stack | None) -> Summary:
    """With a default label, what needs labels comes from another stack than what does not."""
    tally = judged.tally if served is judged else judged.tally.with_predictions_of(served.tally)
    of_reference = Reference(reference.tally, reference.judged) if reference else None
    return Summary(tally, judged.judged, served.served, of_reference)
