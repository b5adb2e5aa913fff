"""Asking the brokers which partitions there are, and where each ends."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from confluent_kafka import OFFSET_END, Consumer, KafkaError, KafkaException, TopicPartition

TIMEOUT_SECONDS = 3.0

Partition = tuple[str, int]


@dataclass
class Survey:
    asked: int
    cluster: str | None = None
    partitions: list[Partition] = field(default_factory=list)
    ends: dict[Partition, int] = field(default_factory=dict)
    failures: list[tuple[str, KafkaError]] = field(default_factory=list)
    """What could not be done, and why."""


def take_survey(consumer: Consumer, topics: Sequence[str], now: int) -> Survey:
    """This waits for the network, so run it beside the thread that reads."""
    survey = Survey(now)
    try:
        for topic in topics:
            metadata = consumer.list_topics(topic, timeout=TIMEOUT_SECONDS)
            survey.cluster, found = metadata.cluster_id, metadata.topics[topic]
            if found.error:
                survey.failures.append((f"cannot read topic {topic}", found.error))
            survey.partitions += [(topic, number) for number in found.partitions]
        # As a time to look up, OFFSET_END asks for the end: one request for each broker.
        wanted = [TopicPartition(*partition, OFFSET_END) for partition in survey.partitions]
        for end in consumer.offsets_for_times(wanted, timeout=TIMEOUT_SECONDS) if wanted else ():
            if end.error:
                survey.failures.append(
                    (f"cannot read {spell((end.topic, end.partition))}", end.error)
                )
            else:
                survey.ends[end.topic, end.partition] = end.offset
    except KafkaException as error:
        survey.failures.append(("no answer from Kafka", error.args[0]))
    return survey


def spell(partition: Partition) -> str:
    return "topic {}, partition {}".format(*partition)
