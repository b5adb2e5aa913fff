"""Where events are read from: whole files, followed files and Kafka."""

from collections.abc import Mapping

from streameval.config.sources import FileSource, KafkaSource
from streameval.events import Decoder
from streameval.sources.feed import Chunk, Feed, Status
from streameval.sources.shelving import shelves
from streameval.sources.tail import FileFeed

__all__ = ["Chunk", "Feed", "Status", "check_source", "open_feed", "shelves"]


def check_source(name: str, source: FileSource | KafkaSource) -> None:
    """Raise `UserError` if `open_feed` could never work: a missing extra, or a bad option.

    It reads nothing and connects to nothing, so start-up, reload and `check` can all call it first.
    """
    if isinstance(source, KafkaSource):
        from streameval.sources.kafka.client import check

        check(name, source)


def open_feed(
    name: str, source: FileSource | KafkaSource, decoder: Decoder, positions: Mapping[str, str]
) -> Feed:
    """A feed that goes on from the stored `positions` of the source called `name`.

    It does no I/O before its first poll.
    """
    if isinstance(source, KafkaSource):
        from streameval.sources.kafka.feed import KafkaFeed

        return KafkaFeed(name, source, decoder, positions)
    return FileFeed(source, decoder, positions)
