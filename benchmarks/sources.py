"""The daemon reading a backlog from Kafka and from a file, beside a bare consumer and HTTP."""

import time
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from benchmarks import workload
from benchmarks.figure import at_least
from benchmarks.load import Requests, held, recent_events, running
from tests.sources.cluster import Cluster

TOPIC = "events"
MESSAGES_A_PARTITION = 100_000  # the mock cluster drops what exceeds about 5 MB, compressed
POLL_SECONDS = 0.02


def backlog_rate(daemon, source, events):
    """Events a second, from adding the source until the report's windows hold them all."""
    before, start = held(daemon), time.perf_counter()
    assert daemon.reload(workload.CONFIG | {"sources": [source]}).status == 200
    # Asking for a model that does not exist spares the daemon computing metrics.
    while (done := daemon.report("?model=none")["accepted"] - before) < events:
        spent = time.perf_counter() - start
        assert spent < 300, daemon.log()
        # Each report makes it bin what waits, so look seldom until the end is near.
        left = spent * (events - done) / max(done, 1)
        time.sleep(max(min(left / 2, spent, 1), POLL_SECONDS))
    assert held(daemon) == before + events
    return events / (time.perf_counter() - start)


def bare_rate(cluster, partitions, messages):
    """A loop that only takes each message's value, with the fetch settings that the daemon uses."""
    settings = {"fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 100, "enable.auto.commit": False}
    start, count = time.perf_counter(), 0
    with closing(
        Consumer({"bootstrap.servers": cluster.address, "group.id": "bare"} | settings)
    ) as bare:
        bare.assign([TopicPartition(TOPIC, each, OFFSET_BEGINNING) for each in range(partitions)])
        while count < messages:
            count += len([message.value() for message in bare.consume(1000, 0.05)])
        return messages / (time.perf_counter() - start)


def kafka(scale):
    partitions = max(round(40 * scale), 1)
    lines = workload.json_lines(recent_events(MESSAGES_A_PARTITION)).splitlines()
    messages = partitions * len(lines)
    with closing(Cluster()) as cluster:
        cluster.create(TOPIC, partitions)
        for partition in range(partitions):
            cluster.send(TOPIC, lines, partition=partition)
        bare = bare_rate(cluster, partitions, messages)
        with running() as daemon:
            source = {"type": "kafka", "brokers": [cluster.address], "topics": [TOPIC]}
            ours = backlog_rate(daemon, source, messages)
    detail = f"{ours:,.0f} and {bare:,.0f} messages/s"
    return at_least(
        "Kafka, durable, beside a bare consume loop", 100 * ours / bare, 70, "%", detail
    )


def tailed_file(scale):
    frame, rounds = recent_events(max(round(50 * scale), 1) * workload.EVENTS_A_REQUEST), 10
    requests, events = Requests(frame), rounds * frame.height
    with running() as daemon:
        http = requests.rate(daemon, events)
    with running() as daemon:
        with (daemon.folder / "events.jsonl").open("wb") as file:
            file.writelines(requests.bodies * rounds)
        ours = backlog_rate(daemon, {"type": "file", "path": "events.jsonl"}, events)
    detail = f"{ours:,.0f} and {http:,.0f} events/s"
    return at_least("a followed file, durable, beside HTTP", 100 * ours / http, 100, "%", detail)


def run(scale=1.0):
    yield kafka(scale)
    yield tailed_file(scale)
