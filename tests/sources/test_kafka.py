"""The Kafka feed, on librdkafka's mock cluster."""

import json
import sys
from contextlib import closing

import pytest
from confluent_kafka import KafkaError, TopicPartition

from streameval.config import load_config
from streameval.errors import UserError
from streameval.sources import check_source
from tests.sources.reader import event


def messages(start, stop):
    return [event(number).strip() for number in range(start, stop)]


@pytest.fixture
def consume(cluster, readers):
    cluster.create("scores", 3)

    def consume(topics="scores", **source):
        return readers({"type": "kafka", "brokers": cluster.address, "topics": topics, **source})

    return consume


def group_offset(cluster):
    with closing(cluster.consumer("streameval")) as consumer:
        return consumer.committed([TopicPartition("scores", 0)], timeout=20)[0].offset


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("streameval.sources.kafka.feed.CHUNK_BYTES", 1)
    monkeypatch.setattr("streameval.sources.kafka.feed._MESSAGES_A_CALL", 170)


def test_reads_every_partition_once_across_a_crash(cluster, consume, small_chunks):
    for partition in range(3):
        cluster.send(
            "scores", messages(partition * 500, partition * 500 + 500), partition=partition
        )
    cluster.send("more", messages(1500, 1510))
    reader = consume(["scores", "more"])
    while not reader.ids:
        if chunk := reader.poll():
            reader.store(chunk)
    while not reader.poll():
        pass
    assert len(reader.ids) < 1510
    assert reader.status.read_up_to == 0
    reader.restart()
    assert reader.catch_up() == list(range(1510))
    assert (reader.problems, reader.status.lag, reader.status.up) == ([], 0, True)


def test_the_store_wins_over_the_group_which_hears_only_of_what_is_stored(cluster, consume):
    cluster.send("scores", messages(0, 10), partition=0)
    with closing(cluster.consumer("streameval")) as other:
        other.commit(offsets=[TopicPartition("scores", 0, 7)], asynchronous=False)
    reader = consume(options={"enable.auto.commit": "true", "auto.commit.interval.ms": "10"})
    assert reader.catch_up() == list(range(10))
    reader.until(lambda: group_offset(cluster) == 10)
    cluster.send("scores", messages(10, 12), partition=0)
    while not ((chunk := reader.poll()) and chunk.data):
        pass
    reader.restart()
    assert group_offset(cluster) == 10
    assert reader.catch_up() == list(range(12))


def test_lag_counts_the_messages_not_yet_polled(cluster, consume, small_chunks):
    cluster.send("scores", messages(0, 1000), partition=1)
    reader = consume()
    while not reader.ids:
        if chunk := reader.poll():
            reader.store(chunk)
    assert 0 < reader.status.lag == 1000 - len(reader.ids)


def test_an_outage_stops_read_up_to_and_loses_nothing(cluster, consume, monkeypatch):
    monkeypatch.setattr("streameval.sources.kafka.survey.TIMEOUT_SECONDS", 0.5)
    cluster.send("scores", messages(0, 5))
    reader = consume()
    reader.catch_up()
    cluster.stop()
    stopped = reader.now()
    reader.until(lambda: not reader.status.up)
    assert reader.status.read_up_to <= stopped
    assert reader.status.lag is None
    assert "no answer from Kafka" in reader.status.problem
    cluster.start()
    cluster.send("scores", messages(5, 10))
    assert reader.catch_up() == list(range(10))
    assert reader.status.up


def test_partitions_that_appear_later_are_read_from_their_start(cluster, consume):
    cluster.create("late", 2)
    cluster.send("late", messages(0, 3), partition=1)
    cluster.set_topic_error("late", KafkaError.UNKNOWN_TOPIC_OR_PART)
    cluster.send("scores", messages(3, 5))
    reader = consume(["scores", "late"])
    reader.until(lambda: len(reader.ids) == 2)
    assert reader.problems == ["cannot read topic late: Broker: Unknown topic or partition"]
    assert reader.status.read_up_to == 0
    cluster.set_topic_error("late", KafkaError.NO_ERROR)
    assert reader.catch_up() == list(range(5))


def test_a_topic_made_anew_is_read_from_its_start(cluster, consume):
    cluster.send("scores", messages(0, 3), partition=0)
    reader = consume()
    reader.positions = {"offset:scores:0": "50", "offset:scores:1": "50"}
    reader.restart()
    assert reader.catch_up() == [0, 1, 2]
    reader.until(lambda: reader.positions["offset:scores:1"] == "0")
    assert sorted(problem[:44] for problem in reader.problems) == [
        "topic scores, partition 0 has no offset 50, ",
        "topic scores, partition 1 has no offset 50, ",
    ]


def test_offsets_from_another_cluster_skip_nothing(cluster, consume):
    cluster.send("scores", messages(0, 3), partition=0)
    reader = consume()
    reader.positions = {"cluster": "the old one", "offset:scores:0": "2"}
    reader.restart()
    assert reader.catch_up() == [0, 1, 2]
    reader.restart()
    assert reader.catch_up() == [0, 1, 2]
    assert reader.problems == ["the brokers belong to another cluster; reading from its start"]


def test_messages_dropped_by_retention_are_reported(cluster, consume):
    # The mock keeps about 5 MB of a partition.
    producer = cluster.new_producer(**{"compression.type": "none"})
    cluster.send("scores", [event(n, note="x" * 900_000) for n in range(9)], producer, partition=0)
    producer.close()
    reader = consume()
    reader.positions = {"offset:scores:0": "1"}
    reader.restart()
    first, *_, last = reader.catch_up()
    assert last == 8
    assert reader.problems == [f"topic scores, partition 0 dropped offsets 1 to {first - 1} unread"]


@pytest.mark.parametrize("array", [False, True])
def test_a_message_may_take_any_shape_and_a_reject_names_it(cluster, consume, array):
    pair = [{"id": 5, "score": 0.5}, {"id": 6, "score": 0.5}]
    values = [
        event(0),
        None,
        json.dumps({"id": 1, "score": 0.5, "a": [{}, {}]}, indent=2),
        b"",
        event(2) + '{"id": 9, "score": 7}\r\n' + event(3),
        b"\0\xff\n\x01\n",
        json.dumps(pair, indent=1) if array else event(5) + event(6),
        event(9, score="high"),
        b" \n",
        event(4),
    ]
    cluster.send("scores", values, partition=2)
    reader = consume()
    assert reader.catch_up() == list(range(7))
    reasons = {1: "malformed", 3: "malformed", 4: "bad_score", 5: "malformed", 7: "bad_score"}
    assert sorted(reader.rejects) == [
        (f"topic scores, partition 2, offset {offset}", reason)
        for offset, reason in (reasons | {8: "malformed"}).items()
    ]
    assert reader.positions["offset:scores:2"] == "10"


def test_fields_from_headers_with_a_crash_between_messages(cluster, consume):
    for number in range(4):
        headers = {"RequestId": str(number), "empty": None}
        cluster.send("scores", ['{"score": 0.5}'], partition=0, headers=headers)
    reader = consume(fields={"id": "header:requestid"})
    while not reader.ids:
        if chunk := reader.poll():
            reader.store(chunk)
    reader.restart()
    assert reader.catch_up() == [0, 1, 2, 3]


def source(**options):
    given = {"type": "kafka", "brokers": "127.0.0.1:1", "topics": "t", "options": options}
    return load_config({"sources": [given]}).sources[0]


@pytest.mark.parametrize("key", ["security.protocol", "fetch.min.bytes", "sasl.pasword"])
def test_a_bad_option_is_named_without_its_value(key, capfd):
    with pytest.raises(UserError, match=key) as error:
        check_source("labels", source(**{key: "hunter2"}))
    assert "hunter2" not in str(error.value) + "".join(capfd.readouterr())


def test_options_reach_the_client_and_no_log(consume, capfd, caplog, monkeypatch):
    monkeypatch.setattr("streameval.sources.kafka.survey.TIMEOUT_SECONDS", 0.5)
    sasl = {"security.protocol": "sasl_plaintext", "sasl.mechanism": "PLAIN", "debug": "all"}
    reader = consume(options=sasl | {"sasl.username": "monitor7", "sasl.password": "hunter2"})
    reader.until(lambda: any("SASL" in problem for problem in reader.problems))
    said = str(reader.problems) + caplog.text + "".join(capfd.readouterr())
    assert "hunter2" not in said
    assert "monitor7" not in said


def test_without_the_extra_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    with pytest.raises(UserError, match='its extra "kafka"'):
        check_source("labels", source())
