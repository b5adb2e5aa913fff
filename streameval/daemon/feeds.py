"""Running the file and Kafka sources, each in a thread of its own."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from streameval.config.sources import FileSource, KafkaSource
from streameval.daemon.parcel import Decoders, Parcel
from streameval.daemon.rejects import Rejects
from streameval.daemon.room import Room
from streameval.daemon.worker import Worker
from streameval.sources import Chunk, Feed, Status, check_source, open_feed, shelves
from streameval.times import SECOND

RETRY_SECONDS = 1.0
PAUSE_SECONDS = 0.02
CHUNKS_AHEAD = 4
"""The worker bins and checkpoints in bursts, which reading and decoding should not wait for."""


class Feeds(Collector):
    def __init__(self, worker: Worker, room: Room, rejects: Rejects) -> None:
        self._shared = worker, room, rejects
        self._worker = worker
        self._runners = self._runners_for(worker.ledger.decoders)
        self._switching = False

    def start(self) -> None:
        for runner in self._runners.values():
            runner.start()

    def stop(self) -> None:
        _stop(list(self._runners.values()))

    def read_up_to(self) -> int | None:
        """The moment up to which every feed has been stored; None if there are no feeds."""
        moments = [runner.status().read_up_to for runner in self._runners.values()]
        return 0 if self._switching else min(moments, default=None)

    @contextmanager
    def switching_to(self, decoders: Decoders) -> Iterator[None]:
        """Pause the feeds that a new config changes. If the body raises, the old ones go on."""
        old, new = self._runners, self._runners_for(decoders)
        kept = {name: old[name] for name in new if name in old and old[name].same_as(new[name])}
        self._switching = True
        try:
            _stop([runner for name, runner in old.items() if name not in kept])
            yield
            self._runners = new | kept
        finally:
            self._switching = False
            self.start()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        def family(name: str, meaning: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"streameval_source_{name}", meaning, labels=["source"])

        up = family("up", "Whether a file or Kafka source can be read.")
        behind = family("lag_seconds", "Time since a source was last read to its end.")
        lag = {
            "bytes": family("lag_bytes", "What a file source holds that has not been read."),
            "messages": family("lag_messages", "What a Kafka source holds that has not been read."),
        }
        now = self._worker.ledger.engine.now
        for name, runner in self._runners.items():
            status = runner.status()
            up.add_metric([name], status.up)
            behind.add_metric([name], max(0, now - (status.read_up_to or runner.began)) / SECOND)
            if status.lag is not None:
                lag[status.lag_unit].add_metric([name], status.lag)
        yield from (each for each in (up, behind, *lag.values()) if each.samples)

    def _runners_for(self, decoders: Decoders) -> dict[str, "_Runner"]:
        return {
            name: _Runner(name, source, decoders, *self._shared)
            for name, source in decoders.config.named_sources.items()
            if isinstance(source, FileSource | KafkaSource)
        }


def _stop(runners: list["_Runner"]) -> None:
    for runner in runners:
        runner.stopping.set()
    for runner in runners:
        runner.join()


class _Runner:
    def __init__(
        self,
        name: str,
        source: FileSource | KafkaSource,
        decoders: Decoders,
        worker: Worker,
        room: Room,
        rejects: Rejects,
    ) -> None:
        check_source(name, source)
        self.stopping = threading.Event()
        self.began = 0
        self._name, self._source, self._decoder = name, source, decoders.by_source[name]
        self._worker, self._room, self._rejects = worker, room, rejects
        config = decoders.config
        # A feed keeps its decoder, which goes by these to find where records begin and end.
        self._settings = source, config.fields, config.defaults, config.models, config.limits
        self._shelf = name
        self._feed: Feed | None = None
        self._thread: threading.Thread | None = None

    def same_as(self, other: "_Runner") -> bool:
        return self._settings == other._settings

    def status(self) -> Status:
        feed = self._feed
        return feed.status() if feed else Status()

    def start(self) -> None:
        if self._thread is None:
            self.stopping.clear()
            self.began = self._now()
            self._thread = threading.Thread(target=self._run, name=self._name, daemon=True)
            self._thread.start()

    def join(self) -> None:
        if self._thread:
            self._thread.join()
            self._thread = None

    def _now(self) -> int:
        return self._worker.ledger.engine.now

    def _run(self) -> None:
        """After any failure, begin again from what is stored: nothing is skipped or repeated."""
        ledger = self._worker.ledger
        while not self.stopping.is_set():
            if ledger.failure is None:
                try:
                    self._shelf = shelves(self._decoder.config, ledger.store.positions)[self._name]
                    positions = dict(ledger.store.positions.get(self._shelf, {}))
                    self._feed = open_feed(self._name, self._source, self._decoder, positions)
                    with closing(self._feed) as feed:
                        self._read(feed)
                except BaseException as error:  # a panic in Polars is no Exception
                    self._feed = None
                    problem = (
                        f"paused, and will go on from what is stored: {self._worker.noted(error)}"
                    )
                    self._rejects.add_problem(self._now(), self._name, problem)
            self.stopping.wait(RETRY_SECONDS)

    def _read(self, feed: Feed) -> None:
        """Poll, while one thread decodes the chunks before and another has them stored in turn."""
        under_way: deque[tuple[Chunk, Future[bool]]] = deque()
        with ThreadPoolExecutor(1, "decode") as decoding, ThreadPoolExecutor(1, "store") as storing:
            while under_way or not self.stopping.is_set():
                chunk = None if self.stopping.is_set() else feed.poll(self._now())
                for problem in feed.take_problems():
                    self._rejects.add_problem(self._now(), self._name, problem)
                if chunk:
                    decoded = decoding.submit(self._decoded, chunk)
                    before = under_way[-1][1] if under_way else None
                    under_way.append((chunk, storing.submit(self._store, decoded, before)))
                elif not under_way:
                    self.stopping.wait(feed.idle_seconds)
                most = CHUNKS_AHEAD if chunk else 0
                while under_way and (len(under_way) > most or under_way[0][1].done()):
                    oldest, stored = under_way.popleft()
                    if not stored.result():
                        return
                    feed.committed(oldest)

    def _decoded(self, chunk: Chunk) -> Parcel:
        parcel = Parcel(
            self._name,
            chunk.data,
            chunk.format,
            chunk.headers,
            chunk.first_line,
            origin=chunk.origin_of or chunk.origin,
            positions={(self._shelf, key): at for key, at in chunk.positions.items()},
        )
        parcel.decode(self._worker.ledger.decoders)
        return parcel

    def _store(self, decoded: Future[Parcel], before: Future[bool] | None) -> bool:
        """Store a chunk, if the one `before` was. False if the feed stopped with the queue full."""
        if before and not before.result():
            return False
        parcel = decoded.result()
        while not self._room.take(len(parcel.data)):
            if self.stopping.wait(PAUSE_SECONDS):
                return False
        try:
            self._worker.submit(parcel)
            parcel.outcome.result()
        finally:
            self._room.release(len(parcel.data))
        return True
