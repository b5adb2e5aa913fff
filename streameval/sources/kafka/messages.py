"""From Kafka messages to lines, and from a line back to its message."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, cast

import numpy as np
from confluent_kafka import Message

from streameval.events.json_document import as_json_lines
from streameval.sources.kafka.survey import Partition, spell

# No JSON value holds this, so it can only lie between two records.
_BETWEEN_RECORDS = re.compile(rb"(?<=\})[ \t\r]*\n\s*(?=\{)")
_NO_EVENT = b"null"
"""Stands in for an empty message, which as a blank line would be dropped without a reject."""


class Lines:
    """Messages as JSON Lines. The messages themselves are not kept: holding thousands at a time
    doubles what each costs to make and free.
    """

    def __init__(self, longest: int, headers: dict[str, str]) -> None:
        self.headers = headers
        self.size = 0
        self._longest = longest
        self._pieces: list[bytes] = []
        # Of the message behind each line.
        self._topics: list[Any] = []
        self._partitions: list[Any] = []
        self._offsets: list[Any] = []

    def add(self, messages: Sequence[Message]) -> None:
        values = list(map(Message.value, messages))
        data = b"\n".join(cast(list[bytes], values)) if all(values) else b""
        if not _is_an_object_a_line(data, len(values)):
            tidied = [_one_record_a_line((value or b"").strip(), self._longest) for value in values]
            data = b"\n".join(tidied)
            pairs = zip(messages, tidied, strict=True)
            messages = [message for message, text in pairs for _ in range(text.count(b"\n") + 1)]
        self._pieces.append(data)
        self.size += len(data) + 1
        self._topics += map(Message.topic, messages)
        self._partitions += map(Message.partition, messages)
        self._offsets += map(Message.offset, messages)

    def data(self) -> bytes:
        return b"\n".join([*self._pieces, b""])

    def origin_of(self, line: int) -> str:
        partition = self._topics[line - 1], self._partitions[line - 1]
        return f"{spell(partition)}, offset {self._offsets[line - 1]}"

    def offsets(self) -> Iterator[tuple[Partition, int]]:
        return zip(zip(self._topics, self._partitions, strict=True), self._offsets, strict=True)


def _is_an_object_a_line(data: bytes, count: int) -> bool:
    if not data.startswith(b"{") or data.endswith(b"\n"):
        return False
    view = np.frombuffer(data, np.uint8)
    breaks = np.flatnonzero(view == ord("\n"))
    return len(breaks) == count - 1 and bool((view[breaks + 1] == ord("{")).all())


def _one_record_a_line(value: bytes, longest: int) -> bytes:
    if value.startswith(b"["):
        return b"".join(piece for piece, _ in as_json_lines([value], 1, longest)).strip()
    if b"\n" not in value:
        return value or _NO_EVENT
    return b"\n".join(record.replace(b"\n", b" ") for record in _BETWEEN_RECORDS.split(value))


def headers_of(message: Message, wanted: Collection[str]) -> dict[str, str]:
    """`wanted` is in lower case."""
    return {
        name.lower(): value.decode(errors="replace")
        for name, value in dict(message.headers() or ()).items()
        if isinstance(value, bytes) and name.lower() in wanted
    }
