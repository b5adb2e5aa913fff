"""The daemon's time: the wall clock's, except that it never runs backwards."""

import time
from collections.abc import Callable

from streameval.times import DAY, MINUTE

JUMP = 15 * MINUTE
"""Past this, a step forward may be a mistake, and the state before it is kept for a while."""


def wall_time() -> int:
    return time.time_ns() // 1000


def steady_time() -> int:
    return time.monotonic_ns() // 1000


class Clock:
    def __init__(
        self, wall: Callable[[], int] = wall_time, steady: Callable[[], int] = steady_time
    ) -> None:
        self._wall = wall
        self._steady = steady
        self._last_read = steady()

    def read(self, last: int) -> tuple[int, int]:
        """The time that follows `last`, and how far that is ahead of the wall clock.

        While the wall clock is behind, time passes at half speed until they meet. A clock that is
        over a day behind is taken to be wrong, and time passes as usual without it.
        """
        wall, steady = self._wall(), self._steady()
        elapsed, self._last_read = steady - self._last_read, steady
        if wall >= last:
            return wall, 0
        now = last + (elapsed if last - wall > DAY else elapsed // 2)
        return now, now - wall


def undoes(back: int, forward: int) -> bool:
    """Whether a step back is the correction of a step forward, which may have included downtime.

    >>> undoes(DAY - MINUTE, DAY), undoes(MINUTE, DAY), undoes(2 * DAY, DAY)
    (True, False, False)
    """
    return forward // 2 <= back <= forward + MINUTE
