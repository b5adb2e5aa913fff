"""The buffer, and the thread that empties it."""

import atexit
import functools
import logging
import os
import random
import sys
import threading
import time
import uuid
import weakref
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from types import ModuleType

from streameval.client.encoding import Event, encode
from streameval.client.endpoint import Busy, Endpoint, Refused, Taken

FIRST_PAUSE = 0.1
LONGEST_PAUSE = 5.0
# The daemon remembers a key for 24 hours; after that, a retry could count twice.
LONGEST_RETRYING = 23 * 3600.0
_WARN_EVERY = 60.0

_log = logging.getLogger("streameval.client")
# The model server's own seeded random numbers are not ours to draw from.
_jitter = random.SystemRandom()


@dataclass(frozen=True)
class Stats:
    """What became of this process's events. Each is in exactly one of the first four counts."""

    accepted: int
    rejected: int
    """Refused by the daemon as bad events; its `/v1/rejects` says why."""
    dropped: int
    """Given up: the buffer was full, JSON cannot hold a value, or sending failed for good."""
    pending: int
    retries: int
    last_problem: str | None


class Sender:
    def __init__(
        self,
        endpoint: Endpoint,
        *,
        capacity: int,
        batch_size: int,
        interval: float,
        close_timeout: float,
    ) -> None:
        self._endpoint = endpoint
        self._capacity = capacity
        self._batch_size = min(batch_size, (capacity + 1) // 2)
        self._interval = interval
        self._close_timeout = close_timeout
        self._stopping = False
        self._start_afresh()
        _senders.add(self)

    def _start_afresh(self) -> None:
        """Also run in a forked child, which has no thread and must leave the parent its events."""
        self._buffer: deque[Event] = deque()
        self._counts: Counter[str] = Counter()
        self._taken = 0
        self._settled = 0
        self._overflow = 0
        self._overflow_warned = 0
        self._last_problem: str | None = None
        self._next_warning: dict[str, float] = {}
        self._changed = threading.Condition()
        # Unlike an Event, this can be signalled from a signal handler or a finalizer.
        self._wake: SimpleQueue[None] = SimpleQueue()
        self._abandoned = threading.Event()
        self._started = False

    def add(self, event: Event) -> None:
        waiting = len(self._buffer)
        if waiting >= self._capacity or self._stopping:
            with self._changed:
                self._overflow += 1
            return
        self._buffer.append(event)
        if not self._started:
            self._start()
        if waiting == self._batch_size - 1:
            self._wake.put(None)

    def flush(self, timeout: float | None) -> bool:
        with self._changed:
            target = self._taken + len(self._buffer)
            self._wake.put(None)
            return self._changed.wait_for(lambda: self._settled >= target, timeout)

    def stop(self) -> None:
        """Take no more events, and let the thread end once it has sent the rest."""
        self._stopping = True
        self._wake.put(None)

    def close(self, timeout: float | None = None, *, since: float | None = None) -> bool:
        self.stop()
        spent = 0 if since is None else time.monotonic() - since
        finished = self.flush((self._close_timeout if timeout is None else timeout) - spent)
        with self._changed:
            self._take(len(self._buffer))
            unsent = self._taken - self._settled
            self._settle(dropped=unsent)
            self._abandoned.set()
        self._warn_of_overflow()
        if unsent:
            cause = f" ({self._last_problem})" if self._last_problem else ""
            self._warn("closed", f"dropped {unsent} events that were unsent at closing{cause}")
        return finished

    def stats(self) -> Stats:
        with self._changed:
            return Stats(
                accepted=self._counts["accepted"],
                rejected=self._counts["rejected"],
                dropped=self._counts["dropped"] + self._overflow,
                pending=self._taken - self._settled + len(self._buffer),
                retries=self._counts["retries"],
                last_problem=self._last_problem,
            )

    def _start(self) -> None:
        with self._changed:
            if self._started:
                return
            self._started = True
        try:
            threading.Thread(target=self._run, name="streameval-client", daemon=True).start()
        except RuntimeError:  # no thread is to be had now; the next event tries again
            self._started = False
            return
        # The workers of multiprocessing leave by os._exit, which skips atexit.
        if util := sys.modules.get("multiprocessing.util"):
            _close_with_worker(util, os.getpid())

    def _run(self) -> None:
        while self._buffer or not self._stopping:
            if len(self._buffer) < self._batch_size and not self._stopping:
                with suppress(Empty):
                    self._wake.get(timeout=self._interval)
            # Later events wait for the next round, so that a steady stream still makes batches.
            for _ in range(0, len(self._buffer), self._batch_size):
                self._send(self._encoded(self._take(self._batch_size)))
            self._warn_of_overflow()

    def _take(self, most: int) -> list[Event]:
        with self._changed:
            events = [self._buffer.popleft() for _ in range(min(most, len(self._buffer)))]
            self._taken += len(events)
        return events

    def _encoded(self, events: list[Event]) -> list[str]:
        lines = []
        for event in events:
            try:
                lines.append(encode(event))
            except Exception as error:
                self._warn("encode", f"dropped an event that cannot be sent as JSON: {_why(error)}")
                self._settle(dropped=1)
        return lines

    def _send(self, lines: list[str]) -> None:
        if not lines:
            return
        match self._post(("\n".join(lines) + "\n").encode()):
            case Taken(rejected, first_error):
                if rejected:
                    self._warn("rejected", f"the daemon rejected {rejected} events: {first_error}")
                rejected = min(rejected, len(lines))
                self._settle(accepted=len(lines) - rejected, rejected=rejected)
            case Refused(too_large=True) if len(lines) > 1:
                self._send(lines[: len(lines) // 2])
                self._send(lines[len(lines) // 2 :])
            case Refused(problem) if not self._abandoned.is_set():
                self._warn("refused", f"dropped {len(lines)} events: {problem}")
                self._settle(dropped=len(lines))

    def _post(self, body: bytes) -> Taken | Refused:
        key, pause = str(uuid.uuid4()), FIRST_PAUSE
        deadline = time.monotonic() + LONGEST_RETRYING
        while isinstance(outcome := self._endpoint.post(body, key), Busy):
            self._warn("busy", f"events are held up: {outcome.problem}")
            self._warn_of_overflow()
            wait = outcome.retry_after + pause * _jitter.uniform(0.5, 1)
            if self._abandoned.wait(wait) or time.monotonic() > deadline:
                return Refused(outcome.problem)
            pause = min(2 * pause, LONGEST_PAUSE)
            self._counts["retries"] += 1
        return outcome

    def _settle(self, **counts: int) -> None:
        with self._changed:
            if not self._abandoned.is_set():  # else `close` has counted them as dropped
                self._counts.update(counts)
                self._settled += sum(counts.values())
                self._changed.notify_all()

    def _warn_of_overflow(self) -> None:
        if self._overflow > self._overflow_warned:
            self._overflow_warned = self._overflow
            message = f"dropped {self._overflow} events so far: the buffer was full, or closed"
            self._warn("overflow", message)

    def _warn(self, kind: str, message: str) -> None:
        self._last_problem = message
        if time.monotonic() >= self._next_warning.get(kind, 0):
            self._next_warning[kind] = time.monotonic() + _WARN_EVERY
            _log.warning("streameval: %s", message)


def _why(error: Exception) -> str:
    # Other errors come from the values' own methods, and may quote them or fail to print.
    return str(error) if type(error) is TypeError else type(error).__name__


_senders: weakref.WeakSet[Sender] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    started, senders = time.monotonic(), list(_senders)
    for sender in senders:
        sender.stop()
    for sender in senders:
        sender.close(since=started)


@functools.cache
def _close_with_worker(util: ModuleType, pid: int) -> None:
    """Cached, so that it registers once in each process."""
    util.Finalize(None, _close_all, exitpriority=0)


def _after_fork() -> None:
    for sender in _senders:
        sender._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
