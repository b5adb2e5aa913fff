"""librdkafka's mock cluster, which speaks the Kafka protocol on loopback."""

import ctypes
from pathlib import Path

import confluent_kafka as kafka
import confluent_kafka.cimpl


class Cluster:
    """One broker. Python has no binding for stopping it, so that goes through the C interface."""

    def __init__(self):
        self._library = library = ctypes.CDLL(str(Path(kafka.cimpl.__file__)))
        pointer = ctypes.c_void_p
        for name in ("conf_new", "new", "mock_cluster_new"):
            getattr(library, f"rd_kafka_{name}").restype = pointer
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        settings, error = pointer(library.rd_kafka_conf_new()), ctypes.create_string_buffer(512)
        library.rd_kafka_conf_set(settings, b"log_level", b"0", error, ctypes.c_size_t(512))
        self._owner = pointer(library.rd_kafka_new(0, settings, error, ctypes.c_size_t(512)))
        self._cluster = pointer(library.rd_kafka_mock_cluster_new(self._owner, 1))
        self.address = library.rd_kafka_mock_cluster_bootstraps(self._cluster).decode()
        self.producer = self.new_producer()

    def new_producer(self, **settings):
        defaults = {"bootstrap.servers": self.address, "log_level": 0, "compression.type": "zstd"}
        return kafka.Producer(defaults | {"enable.idempotence": True} | settings)

    def create(self, topic, partitions):
        assert not self._library.rd_kafka_mock_topic_create(
            self._cluster, topic.encode(), partitions, 1
        )

    def set_topic_error(self, topic, code):
        self._library.rd_kafka_mock_topic_set_error(self._cluster, topic.encode(), code)

    def stop(self):
        assert not self._library.rd_kafka_mock_broker_set_down(self._cluster, 1)

    def start(self):
        assert not self._library.rd_kafka_mock_broker_set_up(self._cluster, 1)

    def send(self, topic, values, producer=None, **more):
        producer = self.producer if producer is None else producer
        for value in values:
            producer.produce(topic, value, **more)
        assert producer.flush(30) == 0

    def consumer(self, group):
        return kafka.Consumer({"bootstrap.servers": self.address, "group.id": group})

    def close(self):
        self.producer.close()
        self._library.rd_kafka_mock_cluster_destroy(self._cluster)
        self._library.rd_kafka_destroy(self._owner)
