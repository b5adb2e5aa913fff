"""All that is known of a window, and the intermediate results that several metrics share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from streameval.config import Model
from streameval.histogram import Bins, Floats
from streameval.lazy import lazy
from streameval.metrics import calibration, lift, unlabelled
from streameval.metrics.confusion import Confusion
from streameval.metrics.curve import Curve
from streameval.metrics.intervals import effective_count
from streameval.metrics.tally import Tally

LEAST_REFERENCE = 50
"""A reference needs this many events of a class, and of the rest, to say anything of it."""


@dataclass(frozen=True, eq=False)
class Reference:
    """Labelled scores from a good period."""

    tally: Tally
    scores: Callable[[], Bins]

    def usable(self) -> Bins:
        """The scores, with the rows that rest on too few events left empty."""
        enough = np.minimum(*scored_counts(Confusion(self.tally))).ravel() >= LEAST_REFERENCE
        if not enough.any():
            return Bins.empty(len(enough))
        return self.scores().take(np.where(enough, np.arange(len(enough)), -1))


class Summary:
    """Immutable, and lazy: histograms are merged only if a metric asks for them.

    A histogram has a row for each series and scored class, the class varying fastest.
    """

    def __init__(
        self,
        tally: Tally,
        scores: Callable[[], Bins] | None = None,
        served: Callable[[], Bins] | None = None,
        reference: Reference | None = None,
    ) -> None:
        self.tally = tally
        self.model: Model = tally.model
        self.confusion = Confusion(tally)
        self._nothing = partial(Bins.empty, len(tally) * len(self.model.scored_classes))
        self.scores = scores or self._nothing
        self.served = served or self._nothing
        self.reference = reference

    @lazy
    def curve(self) -> Curve:
        return Curve(self.scores())

    @lazy
    def deciles(self) -> lift.Deciles:
        return lift.deciles(self.curve)

    @lazy
    def reliability(self) -> calibration.Reliability:
        return calibration.reliability(self.curve.bins, self.model)

    @lazy
    def served_and_reference(self) -> tuple[Bins, Bins]:
        reference = self.reference.usable() if self.reference else self._nothing()
        return self.served() if reference.rows.entries else self._nothing(), reference

    @lazy
    def estimates(self) -> unlabelled.Estimates:
        return unlabelled.estimates(*self.served_and_reference)


def scored_counts(confusion: Confusion) -> tuple[Floats, Floats]:
    """The effective counts of scored positives and negatives, by series and class."""
    weights = confusion.split(confusion.tally["scored_weights"])
    squares = confusion.split(confusion.tally["scored_squares"])
    # Rounded, so that 50 events of weight 0.1 are 50 and not a speck fewer.
    positives, negatives = (
        effective_count(*pair).round(6) for pair in zip(weights, squares, strict=True)
    )
    return positives, negatives
