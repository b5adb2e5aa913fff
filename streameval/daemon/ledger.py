"""The engine and the store, kept in agreement. One thread at a time may use a ledger."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from streameval.daemon.advice import Advice
from streameval.daemon.clock import JUMP, Clock, undoes
from streameval.daemon.health import Health
from streameval.daemon.parcel import Decoders, Parcel
from streameval.daemon.rejects import Rejects
from streameval.engine import Engine
from streameval.engine.roster import WORTH_THREADS
from streameval.logs import Throttle
from streameval.startup import Setup
from streameval.store import Answer, Commit, Store, StoreError
from streameval.times import MINUTE, SECOND, format_duration

CHECKPOINT_EVERY = 5 * MINUTE
CHECKPOINT_RETRY = 10 * SECOND
REPLAY_SECONDS = 1.5
"""A checkpoint is due once the log took this long to apply, since a restart takes as long again."""

log = logging.getLogger(__name__)


class Ledger:
    def __init__(
        self, store: Store, setup: Setup, clock: Clock, health: Health, rejects: Rejects
    ) -> None:
        self.store = store
        self.decoders = Decoders(setup.config, durable=store.durable)
        self.failure: str | None = None
        """Why events cannot be stored just now."""
        self.revision = 0
        """Rises whenever the engine changes other than by the passing of time."""
        self.read_up_to: Callable[[], int | None] = lambda: None
        self._furthest_read = 0
        self._setup = setup
        self._clock = clock
        self._health = health
        self._rejects = rejects
        self._advice = Advice(setup.config)
        self._throttle = Throttle()
        self._diverged = False
        self._alerts_unsaved = False
        self._failed_bytes = 0
        self._applying_seconds = self._checkpoint_seconds = 0.0
        self._checkpointed = self._checkpoint_failed = 0
        health.store_writable.set_function(lambda: self.failure is None)
        health.store_bytes.set_function(store.size)

    def open(self) -> None:
        """Recover under the stored config, move to the present one, and age by the downtime."""
        config, references = self._setup.config, self._setup.references
        engine = self.store.load()
        if engine is None:
            self.engine = Engine(config, self._clock.read(0)[0], references=references)
            self.checkpoint()
        else:
            self.engine, self._checkpointed = engine, engine.now
            changed = engine.config.stored() != config.stored()
            changes = engine.reconfigure(config, references)
            if changed:
                self.checkpoint()
                for change in changes:
                    log.info("%s", change)
        self.advance()

    def record(self, parcels: Sequence[Parcel]) -> list[list[Answer]]:
        """Count the parcels, all or none, and return what to tell their senders.

        1. Apply. A crash here leaves nothing, so a batch that crashes the engine is never logged.
        2. Commit, with positions and idempotency keys. A crash after this leaves everything, and a
           sender that tries again finds its key or its position.
        3. Acknowledge, which is the caller's step.
        """
        now = self._now()
        if self.failure:
            raise StoreError(self.failure)
        for parcel in parcels:
            if parcel.decoders is not self.decoders:  # the config was reloaded meanwhile
                parcel.decode(self.decoders)
        commit = Commit(now, self._read_up_to(now))
        answers, rejected = [], []
        with self._or_rebuild():
            start = time.perf_counter()
            for parcel in parcels:  # 1
                by_engine = self.engine.ingest(parcel.batch, now, commit.read_up_to)
                rejected.append(parcel.rejects(by_engine))
                answers.append(parcel.answers(rejected[-1], by_engine))
                _include(commit, parcel, answers[-1])
            self._applying_seconds += time.perf_counter() - start
            self._failed_bytes = sum(map(len, commit.batches))
            with self._health.commit_seconds.time():
                self.store.commit(commit)  # 2
        self.revision += 1
        for parcel, rejects in zip(parcels, rejected, strict=True):
            self._advice.consider(parcel.batch)
            if rejects.height:
                self._rejects.add(now, parcel.batch, parcel.origin, rejects)
        return answers

    def bin_scores(self, at_least: int = WORTH_THREADS) -> None:
        """Bin between batches, and count that as time that replaying the log would take."""
        start = time.perf_counter()
        self.engine.bin_scores(at_least)
        self._applying_seconds += time.perf_counter() - start

    def advance(self) -> None:
        """Let time pass, and see whether a store that failed works again."""
        if self.failure:
            self._try_to_resume()
        now = self._now()
        self.engine.advance(now, self._read_up_to(now))

    def reconfigure(self, setup: Setup, decoders: Decoders) -> list[str]:
        """Move to another config, in the engine and on disk or in neither."""
        if self.failure:
            raise StoreError(self.failure)
        with self._or_rebuild():
            changes = self.engine.reconfigure(setup.config, setup.references)
            self.checkpoint()
        self._setup, self.decoders, self._advice = setup, decoders, Advice(setup.config)
        self.revision += 1
        return changes

    def save(self, notes: dict[str, str], *, alerts_changed: bool) -> None:
        """Store what has changed apart from events. What fails is tried again by the next call."""
        self._alerts_unsaved |= alerts_changed
        if self.failure:
            return
        try:
            if self._alerts_unsaved:
                self.store.save_alerts(self.engine)
                self._alerts_unsaved = False
            if not notes.items() <= self.store.notes.items():
                self.store.save_notes(notes)
        except StoreError as error:
            self._fail(error)

    def checkpoint_if_due(self) -> None:
        now, most = self.engine.now, self._setup.config.limits.max_log_bytes
        # A short log keeps the store small, but is not worth writing more than itself for.
        worthwhile = max(most // 4, self.store.checkpoint_bytes)
        due = (
            self.store.log_bytes >= min(worthwhile, most)
            or self._applying_seconds >= max(REPLAY_SECONDS, 5 * self._checkpoint_seconds)
            or abs(now - self._checkpointed) >= CHECKPOINT_EVERY
        )
        if due and not self.failure and abs(now - self._checkpoint_failed) >= CHECKPOINT_RETRY:
            try:
                self.checkpoint()
            except StoreError as error:
                # The log still holds everything, and may have room where a checkpoint has none.
                self._checkpoint_failed = now
                self._health.store_failures.inc()
                if self._throttle.admit("checkpoint"):
                    log.error("a checkpoint failed and will be tried again: %s", error)

    def checkpoint(self) -> None:
        self.bin_scores()
        start = time.perf_counter()
        self.store.checkpoint(self.engine)
        self._checkpoint_seconds = time.perf_counter() - start
        self._health.checkpoint_seconds.observe(self._checkpoint_seconds)
        self._checkpointed, self._applying_seconds = self.engine.now, 0.0

    def close(self, notes: dict[str, str]) -> None:
        self.save(notes, alerts_changed=False)
        if not self.failure:
            try:
                self.checkpoint()
            except StoreError as error:
                log.warning("the last checkpoint failed, so the next start is slower: %s", error)

    def _read_up_to(self, now: int) -> int | None:
        """Never less than before, or a replay of the log could judge a label otherwise."""
        if (moment := self.read_up_to()) is None:
            return None
        self._furthest_read = min(max(self._furthest_read, moment), now)
        return self._furthest_read

    def _now(self) -> int:
        """Read the clock. Nothing is lost to a jump forward that is taken back."""
        now, ahead = self._clock.read(self.engine.now)
        try:
            if (jump := now - self.engine.now) > JUMP:
                self._keep_rewind_point(jump)
            elif ahead and not self.failure and self._rewind(now - ahead, ahead):
                now, ahead = max(now - ahead, self.engine.now), 0
        except StoreError as error:
            self._diverged = True
            self._fail(error)
        self._health.clock_ahead.set(ahead / SECOND)
        if ahead > MINUTE and self._throttle.admit("clock"):
            log.warning(
                "the system clock is %s behind the time already reached, which cannot go back; "
                "if the clock is right and events are too_old, start with a new --data-dir",
                _spell(ahead),
            )
        return now

    def _keep_rewind_point(self, jump: int) -> None:
        if self.failure:
            raise StoreError(self.failure)
        if self.store.durable:
            self.store.checkpoint(self.engine, jump=jump)
        log.info("the windows age by %s, which passed while not running", _spell(jump))

    def _rewind(self, wall: int, back: int) -> bool:
        for point in reversed(self.store.rewind_points):
            if undoes(back, self.store.jumped_since(point)):
                self._adopt(self.store.rewind(point, wall, back))
                self.store.checkpoint(self.engine, undo=point)
                log.warning("the clock went back by %s; its jump forward is undone", _spell(back))
                return True
        return False

    @contextmanager
    def _or_rebuild(self) -> Iterator[None]:
        """If the body fails, the engine may hold what the store does not: rebuild it from there."""
        try:
            yield
        except BaseException as error:  # a panic in Polars is no Exception
            self._diverged = self.store.durable
            if isinstance(error, StoreError):
                self._fail(error)
            try:
                self._rebuild()
            except BaseException as unreadable:
                self._fail(unreadable)
            raise

    def _rebuild(self) -> None:
        if self._diverged and (engine := self.store.load()):
            self._adopt(engine)
            self._diverged = False

    def _adopt(self, engine: Engine) -> None:
        engine.reconfigure(self._setup.config, self._setup.references)
        self.engine, self._furthest_read = engine, 0
        self.revision += 1

    def _fail(self, error: BaseException) -> None:
        if self.failure is None:
            self._health.store_failures.inc()
            if self._throttle.admit("store"):
                log.error("events are refused until the store works again: %s", error)
        self.failure = str(error) or repr(error)

    def _try_to_resume(self) -> None:
        try:
            self.store.probe(self._failed_bytes)
            self._rebuild()
        except StoreError as error:
            self._fail(error)
        else:
            self.failure = None
            if self._throttle.admit("resumed"):
                log.info("the store works again")


def _include(commit: Commit, parcel: Parcel, answers: Sequence[Answer]) -> None:
    if parcel.packed:
        commit.batches.append(parcel.packed)
    commit.positions |= parcel.positions
    commit.answers |= {key: answer for key, answer in zip(parcel.keys, answers, strict=True) if key}


def _spell(duration: int) -> str:
    return format_duration(duration // SECOND * SECOND)
