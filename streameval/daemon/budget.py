"""Holding recurring work to a share of the time."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Together a fifth of the time, which leaves the rest to ingest.
RANKING_SHARE = 0.1
ALERTS_SHARE = 0.09
TRENDS_SHARE = 0.01

_SAVED_UP_SECONDS = 2.0


class Budget:
    """Work that has taken t seconds is paid off after t / share. A short burst goes on credit."""

    def __init__(self, share: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._share = share
        self._clock = clock
        self._paid_off = clock() - _SAVED_UP_SECONDS
        self.last_cost = 0.0

    def wait(self) -> float:
        """Seconds until there is time for more work; 0 if there is now."""
        return max(0.0, self._paid_off - self._clock())

    @contextmanager
    def spending(self) -> Iterator[None]:
        start = self._clock()
        try:
            yield
        finally:
            self.last_cost = self._clock() - start
            since = max(self._paid_off, start - _SAVED_UP_SECONDS)
            self._paid_off = since + self.last_cost / self._share
