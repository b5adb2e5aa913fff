"""Which steps a ring holds at a given time."""

from dataclasses import astuple, dataclass, replace
from typing import Self, TypeVar

from streameval.config import Window
from streameval.histogram import Ints

STEPS = 60
Times = TypeVar("Times", int, Ints)


@dataclass(frozen=True, order=True)
class Span:
    """A stretch of steps that moves with the clock. With neither length nor events, everything."""

    length: int = 0
    """The duration of 60 steps, which keeps their edges exact for any length."""
    events: int = 0
    delay: int = 0
    """The age at which it takes predictions from the join; 0 for events as they come."""
    lag: int = 0
    """How much further back it ends. It takes newer events too, and keeps them until then."""
    steps: int = STEPS
    scores: bool = True
    """Whether it keeps histograms."""

    @classmethod
    def of(cls, window: Window, delay: int) -> Self:
        return cls(window.length, window.events, delay)

    @classmethod
    def from_key(cls, key: str) -> Self:
        length, events, delay, lag, steps, scores = map(int, key.split(","))
        return cls(length, events, delay, lag, steps, bool(scores))

    @property
    def key(self) -> str:
        return ",".join(str(int(number)) for number in astuple(self))

    @property
    def duration(self) -> int:
        return self.length * self.steps // STEPS

    def before(self, duration: int, *, scores: bool) -> Self:
        """A span of this duration that ends within a step of where this one begins, never after."""
        lag = self.duration + -(-duration // STEPS)
        return replace(self, length=duration, lag=lag, steps=STEPS, scores=scores)

    def ago(self, offset: int, *, scores: bool) -> Self:
        """This span as it was `offset` earlier, in steps as fine as memory allows."""
        most = 200 if scores else 2000
        divisors = [size for size in range(1, STEPS + 1) if STEPS % size == 0]
        size = next((n for n in divisors if offset * STEPS <= most * n * self.length), STEPS)
        # A coarse step is taken once it is half over, which centres the error.
        lag = offset + (size - 1) * self.length // (2 * STEPS)
        return replace(self, length=self.length * size, lag=lag, steps=STEPS // size, scores=scores)

    def step(self, time: Times) -> Times:
        return time * STEPS // self.length if self.length else time * 0

    def start(self, step: Times) -> Times:
        """The first moment of a step."""
        return -(-step * self.length // STEPS)

    def last(self, now: Times) -> Times:
        return self.step(now - self.delay - self.lag)

    def first(self, now: Times) -> Times:
        return self.last(now) - (self.steps - 1)

    def enters(self, step: Times) -> Times:
        """The moment at which a step becomes the span's last."""
        return self.start(step) + self.delay + self.lag
