"""The one thread that uses the ledger: it commits parcels in groups, and ticks every second."""

import logging
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeVar

from streameval.daemon.alerting import Alerting
from streameval.daemon.ledger import Ledger
from streameval.daemon.parcel import Parcel
from streameval.daemon.recording import Recording
from streameval.engine import Report
from streameval.engine.roster import UNBINNED
from streameval.errors import UserError
from streameval.logs import Throttle

TICK_SECONDS = 1.0

T = TypeVar("T")
log = logging.getLogger(__name__)


class Snapshot(NamedTuple):
    report: Report
    version: object
    """Equal for two snapshots whose windows hold the same events."""
    taken: float


class _Call(NamedTuple):
    action: Callable[[], Any]
    result: Future[Any]


class Worker:
    def __init__(self, ledger: Ledger, on_tick: Callable[[Report], object]) -> None:
        self.ledger = ledger
        self.notes: dict[str, str] = {}
        """Replace this to have it stored by the next tick."""
        self.latest: Snapshot
        self._on_tick = on_tick
        self._alerting = Alerting()
        self._recording = Recording()
        self._jobs: SimpleQueue[Parcel | _Call] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="worker", daemon=True)
        self._throttle = Throttle()
        self._running = True
        self._ticked = 0.0

    def start(self) -> None:
        """Recover the ledger, which can take a while, and begin."""
        self.ledger.open()
        self._ticked = self.snapshot().taken
        self._thread.start()

    def stop(self) -> None:
        """Finish what was submitted and checkpoint, so that the next start has no log to replay."""
        if self._thread.is_alive():
            self.call(lambda: setattr(self, "_running", False))
            self._thread.join()
            self.ledger.close(self.notes)

    def submit(self, parcel: Parcel) -> None:
        """Take a decoded parcel. Whatever becomes of it, its `outcome` tells."""
        self._jobs.put(parcel)

    def call(self, action: Callable[[], T]) -> Future[T]:
        """Run `action` on the worker's thread, after all that was submitted before."""
        call = _Call(action, Future())
        self._jobs.put(call)
        return call.result

    def snapshot(self) -> Snapshot:
        """Take a report. Other threads get here through `call`, or make do with `latest`."""
        self.ledger.bin_scores()
        report = self.ledger.engine.report()
        # A window's measures stay the same object until it changes. They are large: do not hold on.
        version = [weakref.ref(result.measures) for result in report.windows]
        self.latest = Snapshot(report, version, time.monotonic())
        return self.latest

    def _run(self) -> None:
        next_tick = time.monotonic()
        while self._running:
            self._do_waiting_jobs(max(0, next_tick - time.monotonic()))
            try:
                if (start := time.monotonic()) >= next_tick:
                    next_tick = start + TICK_SECONDS
                    self._tick()
                    # However slow ticks become, ingest keeps half of the time.
                    next_tick = max(next_tick, 2 * time.monotonic() - start)
                self.ledger.bin_scores(UNBINNED // 2)  # before a sender would have to wait for it
                self.ledger.checkpoint_if_due()
            except BaseException as error:
                self.noted(error)

    def _do_waiting_jobs(self, timeout: float) -> None:
        jobs = []
        with suppress(Empty):
            jobs.append(self._jobs.get(timeout=timeout))
            while not self._jobs.empty():
                jobs.append(self._jobs.get())
        if parcels := [job for job in jobs if isinstance(job, Parcel)]:
            self._record(parcels)
        for call in (job for job in jobs if isinstance(job, _Call)):
            self._answer(call)

    def _record(self, parcels: list[Parcel]) -> None:
        try:
            answers = self.ledger.record(parcels)
        except BaseException as error:
            failure = self.noted(error)
            # After a fault in the program, one batch must not take its neighbours with it.
            alone = len(parcels) > 1 and self.ledger.store.durable and not self.ledger.failure
            for parcel in parcels:
                if alone:
                    self._record([parcel])
                else:
                    parcel.outcome.set_exception(failure)
        else:
            for parcel, own in zip(parcels, answers, strict=True):
                parcel.outcome.set_result(own)  # 3

    def _answer(self, call: _Call) -> None:
        if call.result.set_running_or_notify_cancel():
            try:
                call.result.set_result(call.action())
            except BaseException as error:
                call.result.set_exception(self.noted(error))

    def _tick(self) -> None:
        self.ledger.advance()
        self.ledger.bin_scores()
        version = self.ledger.revision, self.latest.version
        changed = self._alerting.evaluate(self.ledger.engine, version)
        self.ledger.save(self.notes, alerts_changed=changed)
        # A snapshot bins all that waits, so one that a scrape took since the last tick will do.
        if changed or self.latest.taken <= self._ticked:
            self.snapshot()
        self._ticked = self.latest.taken
        self._on_tick(self.latest.report)
        self._recording.tick(self.ledger.engine)

    def noted(self, error: BaseException) -> Exception:
        """Log what should never happen, and give it a form that is safe to hand to a client."""
        if isinstance(error, UserError):
            return error
        if self._throttle.admit(type(error).__name__):
            log.error("internal error", exc_info=error)
        return InternalError("internal error; the daemon's log has the details")


class InternalError(Exception):
    """A fault in the program, which has been logged."""
