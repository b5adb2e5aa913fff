"""The feed of a Kafka source.

It assigns every partition to itself and never joins the group: one daemon must see all events, and
its store alone knows what it has counted. The group's offsets are only kept up for lag monitors.
"""

import time
from collections import deque
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import filterfalse, groupby

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from streameval.config.sources import KafkaSource
from streameval.errors import UserError
from streameval.events import Decoder
from streameval.logs import Throttle
from streameval.sources.base import CHUNK_BYTES, BaseFeed
from streameval.sources.feed import Chunk
from streameval.sources.kafka import OFFSET_KEY, offset_prefix
from streameval.sources.kafka.client import connect, explain
from streameval.sources.kafka.messages import Lines, headers_of
from streameval.sources.kafka.survey import Partition, Survey, spell, take_survey
from streameval.times import SECOND

SURVEY_EVERY = SECOND
_GATHER_SECONDS = 0.1
_MESSAGES_A_CALL = 250
"""More would fall out of the cache, and keep the threads that decode and count from the GIL."""
_MOST_RUNS = 1000
_CLUSTER_KEY = "cluster"


class KafkaFeed(BaseFeed):
    idle_seconds = 0.01

    def __init__(
        self, name: str, source: KafkaSource, decoder: Decoder, positions: Mapping[str, str]
    ) -> None:
        super().__init__("messages")
        self._name, self._source, self._decoder = name, source, decoder
        self._offsets = _read_offsets(positions)  # the next to be read
        self._cluster = positions.get(_CLUSTER_KEY)
        self._unreported = dict(self._offsets)
        self._consumer: Consumer | None = None
        self._assigned: dict[Partition, TopicPartition] = {}
        self._consumed: dict[Partition, int] = {}  # these trail a partition's end after a gap
        self._unheard: set[Partition] = set()  # their stored offsets may prove out of range
        self._ready: deque[Chunk] = deque()
        self._surveyor = ThreadPoolExecutor(1, thread_name_prefix="kafka-survey")
        self._asking: Future[Survey] | None = None
        self._asked = 0
        self._ends: dict[Partition, int] | None = None
        self._goal: Survey | None = None
        self._last_error: KafkaError | None = None
        self._throttle = Throttle()

    def committed(self, chunk: Chunk) -> None:
        super().committed(chunk)
        self._unreported |= _read_offsets(chunk.positions)

    def close(self) -> None:
        self._disconnect()
        self._surveyor.shutdown()

    def _next(self, now: int) -> Chunk | None:
        if not self._ready:
            try:
                self._keep_in_touch(now)
                if self._consumer:
                    self._fetch(self._consumer)
            except (KafkaException, UserError) as error:
                self._set_faults([explain(error, self._source)])
                self._disconnect()
        return self._ready.popleft() if self._ready else None

    def _note_progress(self) -> None:
        if self._ends is not None:
            self._set_lag(self._short_of(self._ends))
        waiting = self._ready or self._unheard
        if self._goal and not waiting and not self._short_of(self._goal.ends):
            self._caught_up(self._goal.asked)
            self._goal = None

    def _short_of(self, ends: Mapping[Partition, int]) -> int:
        return sum(max(end - self._offsets.get(each, 0), 0) for each, end in ends.items())

    def _keep_in_touch(self, now: int) -> None:
        if self._asking and self._asking.done():
            asking, self._asking = self._asking, None
            self._take_in(asking.result())
        if self._asking is None and abs(now - self._asked) >= SURVEY_EVERY:
            self._asked = now
            if self._consumer is None:
                self._consumer = connect(self._name, self._source, self._on_error)
            topics = self._source.topics
            self._asking = self._surveyor.submit(take_survey, self._consumer, topics, now)

    def _take_in(self, survey: Survey) -> None:
        assert self._consumer
        if survey.cluster not in (None, self._cluster):
            self._move_to(survey.cluster)
        new = {
            each: TopicPartition(*each, self._offsets.get(each, OFFSET_BEGINNING))
            for each in survey.partitions
            if each not in self._assigned
        }
        if new:
            self._consumer.incremental_assign(list(new.values()))
            self._assigned |= new
            self._unheard |= new.keys()
        faults = [f"{what}: {explain(why, self._source)}" for what, why in survey.failures]
        if faults and self._last_error and self._throttle.admit("connection"):
            self._problems.append(explain(self._last_error, self._source))
        self._set_faults(faults)
        if faults:
            self._ends = None
            self._set_lag(None)
            return
        self._ends, self._last_error = survey.ends, None
        # Keep to a goal until it is reached, or a busy topic would always be a little ahead.
        if self._goal is None or any(
            survey.ends.get(each, 0) < end for each, end in self._goal.ends.items()
        ):
            self._goal = survey
        self._report()

    def _move_to(self, cluster: str | None) -> None:
        """Offsets mean nothing in another cluster, where they would skip unread messages."""
        positions: dict[str, str | None] = {_CLUSTER_KEY: cluster}
        if self._cluster and self._consumer:
            self._problems.append("the brokers belong to another cluster; reading from its start")
            positions |= dict.fromkeys(_stored(self._offsets))
            self._consumer.incremental_unassign(list(self._assigned.values()))
            self._offsets, self._unreported, self._assigned, self._consumed = {}, {}, {}, {}
        self._cluster = cluster
        self._ready.append(Chunk(b"", positions))

    def _report(self) -> None:
        offsets = [
            TopicPartition(*each, offset)
            for each, offset in self._unreported.items()
            if each in self._assigned
        ]
        if offsets and self._consumer:
            self._unreported = {}
            with suppress(KafkaException):  # nothing here depends on the group
                self._consumer.commit(offsets=offsets, asynchronous=True)

    def _fetch(self, consumer: Consumer) -> None:
        ends: dict[Partition, int] = {}
        runs = self._consume(consumer, ends)
        if not runs and not ends:
            return
        places = consumer.position(list(self._assigned.values()))
        consumed = {(p.topic, p.partition): p.offset for p in places if p.offset >= 0}
        reached = dict(consumed.items() - self._consumed.items())
        reached |= {each: max(end, reached.get(each, 0)) for each, end in ends.items()}
        self._consumed = consumed
        self._unheard -= reached.keys()
        moved = {each: at for each, at in reached.items() if self._offsets.get(each) != at}
        for partition in moved.keys() & self._offsets.keys():
            self._check_continuity(consumer, partition, moved[partition], runs)
        self._offsets |= moved
        for run in runs:
            past = moved if run is runs[-1] else {each: at + 1 for each, at in run.offsets()}
            self._ready.append(
                Chunk(run.data(), _stored(past), headers=run.headers, origin_of=run.origin_of)
            )
        if moved and not runs:
            self._ready.append(Chunk(b"", _stored(moved)))

    def _consume(self, consumer: Consumer, ends: dict[Partition, int]) -> list[Lines]:
        """One run of lines, unless fields come from headers, which a chunk's records must share."""
        longest = self._decoder.config.limits.max_record_bytes
        wanted = set(self._decoder.layout.headers.values())
        runs: list[Lines] = []
        deadline = time.monotonic() + _GATHER_SECONDS
        while (left := deadline - time.monotonic()) > 0 and not _enough(runs):
            messages = consumer.consume(_MESSAGES_A_CALL, left)
            if any(map(Message.error, messages)):
                messages = self._without_notices(messages, ends)
            groups: Iterable[tuple[dict[str, str], Iterable[Message]]]
            if wanted:
                groups = groupby(messages, lambda message: headers_of(message, wanted))
            else:
                groups = [({}, messages)] if messages else []
            for headers, alike in groups:
                if not runs or runs[-1].headers != headers:
                    runs.append(Lines(longest, headers))
                runs[-1].add(list(alike))
        return runs

    def _without_notices(
        self, messages: list[Message], ends: dict[Partition, int]
    ) -> list[Message]:
        """Take out errors, and the notices that say where a partition ends."""
        for notice in filter(Message.error, messages):
            error = notice.error()
            assert error
            if error.code() == KafkaError._PARTITION_EOF:
                ends[notice.topic() or "", notice.partition() or 0] = notice.offset() or 0
            elif self._throttle.admit(error.code()):
                self._problems.append(explain(error, self._source))
        return list(filterfalse(Message.error, messages))

    def _check_continuity(
        self, consumer: Consumer, partition: Partition, reached: int, runs: list[Lines]
    ) -> None:
        """Tell of an offset that was out of range; librdkafka has gone to the oldest one."""
        expected = self._offsets[partition]
        oldest, _ = consumer.get_watermark_offsets(self._assigned[partition], cached=True)
        if expected < reached and oldest <= expected:
            return
        own = (offset for run in runs for each, offset in run.offsets() if each == partition)
        first = next(own, reached)
        if first < expected:
            self._problems.append(
                f"{spell(partition)} has no offset {expected}, so it was made anew or cut short; "
                f"reading goes on at offset {first}"
            )
        elif first > expected:
            self._problems.append(
                f"{spell(partition)} dropped offsets {expected} to {first - 1} unread"
            )

    def _on_error(self, error: KafkaError) -> None:
        # "All brokers are down" follows each failure, and would hide its cause.
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_error = error

    def _disconnect(self) -> None:
        if self._asking:
            self._asking.exception()  # waits, since it uses the consumer
        if self._consumer:
            with suppress(KafkaException):
                self._consumer.close()
        self._consumer = self._asking = None
        self._assigned, self._consumed = {}, {}


def _enough(runs: list[Lines]) -> bool:
    return len(runs) >= _MOST_RUNS or sum(run.size for run in runs) >= CHUNK_BYTES


def _stored(offsets: Mapping[Partition, int]) -> dict[str, str]:
    return {
        f"{offset_prefix(topic)}{number}": str(offset)
        for (topic, number), offset in offsets.items()
    }


def _read_offsets(positions: Mapping[str, str | None]) -> dict[Partition, int]:
    offsets = {}
    for key, offset in positions.items():
        if key.startswith(OFFSET_KEY) and offset is not None:
            topic, _, number = key.removeprefix(OFFSET_KEY).rpartition(":")
            offsets[topic, int(number)] = int(offset)
    return offsets
