"""A consumer made from a source's settings. No value from `options` leaves this module."""

import logging
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from streameval.config.sources import KafkaSource
from streameval.errors import UserError

if TYPE_CHECKING:
    from confluent_kafka import Consumer, KafkaError

_DEFAULTS = {
    "client.id": "streameval",
    "socket.keepalive.enable": True,
    # At librdkafka's defaults a full queue rests for a second, which more than halves the rate.
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": 100,
    "reconnect.backoff.max.ms": 2000,
    "session.timeout.ms": 6000,  # also how long a close may wait to reach the group
}
_FIXED = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "earliest",
}
"""What counting each message once depends on."""

# librdkafka's own log quotes settings. What matters in it also reaches the error callback.
_SILENT = logging.Logger("librdkafka")
_SILENT.disabled = True


def check(name: str, source: KafkaSource) -> None:
    """Have librdkafka judge the settings, without telling it of any broker."""
    no_brokers = {"bootstrap.servers": "", "metadata.broker.list": ""}
    connect(name, source, lambda _: None, no_brokers).close()


def connect(
    name: str,
    source: KafkaSource,
    on_error: Callable[["KafkaError"], None],
    overrides: dict[str, Any] | None = None,
) -> "Consumer":
    try:
        from confluent_kafka import Consumer, KafkaException
    except ImportError:
        raise UserError(
            f"source {name!r} needs the package confluent-kafka; "
            'install streameval with its extra "kafka"'
        ) from None
    settings: dict[str, Any] = {
        "bootstrap.servers": ",".join(source.brokers),
        "group.id": source.group,
        **_DEFAULTS,
        **{key: value.get_secret_value() for key, value in source.options.items()},
        **_FIXED,
        "logger": _SILENT,
        "error_cb": on_error,
    }
    try:
        return Consumer(settings | (overrides or {}))
    except (KafkaException, TypeError, ValueError) as error:
        raise UserError(
            f"source {name!r} has a bad Kafka option: {explain(error, source)}"
        ) from None


def explain(error: "Exception | KafkaError", source: KafkaSource) -> str:
    """The error's text, with the name of an option wherever it quotes that option's value."""
    cause = error.args[0] if isinstance(error, Exception) and error.args else error
    text = str(cause.str() if hasattr(cause, "str") else cause)
    values = {value.get_secret_value(): key for key, value in source.options.items()}
    quoted = "|".join(map(re.escape, sorted(filter(None, values), key=len, reverse=True)))
    if not quoted:
        return text
    # Whole words only, or the value 1 would blot out every address.
    return re.sub(rf"(?<![\w.])(?:{quoted})(?!\w|\.\w)", lambda hit: f"<{values[hit[0]]}>", text)
