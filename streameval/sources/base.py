"""The bookkeeping that all feeds share: problems, and how far they have really read."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from streameval.sources.feed import Chunk, Status

CHUNK_BYTES = 4 << 20


class BaseFeed:
    def __init__(self, lag_unit: Literal["bytes", "messages"]) -> None:
        self._status = Status(lag_unit=lag_unit)
        self._problems: list[str] = []
        self._faults: frozenset[str] = frozenset()
        # For each chunk that awaits its commit, the moment that the commit will vouch for.
        self._unsaved: deque[int] = deque()

    def poll(self, now: int) -> Chunk | None:
        chunk = self._next(now)
        if chunk:
            self._unsaved.append(0)
        self._note_progress()
        return chunk

    def committed(self, chunk: Chunk) -> None:
        self._vouch(self._unsaved.popleft())

    def take_problems(self) -> list[str]:
        problems, self._problems = self._problems, []
        return problems

    def status(self) -> Status:
        return self._status

    def _next(self, now: int) -> Chunk | None:
        raise NotImplementedError

    def _note_progress(self) -> None:
        """Call `_set_lag`, and `_caught_up` if that is so."""
        raise NotImplementedError

    def _caught_up(self, moment: int) -> None:
        """All that the source held at `moment` has been polled."""
        if self._unsaved:
            self._unsaved[-1] = moment
        else:
            self._vouch(moment)

    def _vouch(self, moment: int) -> None:
        # After a clock was set back, the earlier reading is the true one.
        if moment:
            self._status = replace(self._status, read_up_to=moment)

    def _set_lag(self, lag: int | None) -> None:
        self._status = replace(self._status, lag=lag)

    def _set_faults(self, faults: Iterable[str]) -> None:
        """Say what keeps the source from being read just now. Each is told when it begins."""
        current = frozenset(faults)
        self._problems += sorted(current - self._faults)
        self._faults = current
        self._status = replace(self._status, up=not current, problem=min(current, default=None))
