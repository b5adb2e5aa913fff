"""From Kafka messages to lines, and from a line back to its message."""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from itertools import accumulate
from typing import cast

import numpy as np
from confluent_kafka import Message

from streameval.events.json_document import as_json_lines
from streameval.sources.kafka.survey import Partition, spell

# No JSON value holds this, so it can only lie between two records.
_BETWEEN_RECORDS = re.compile(rb"(?<=\})[ \t\r]*\n\s*(?=\{)")
_NO_EVENT = b"null"
"""Stands in for an empty message, which as a blank line would be dropped without a reject."""


def as_lines(messages: Sequence[Message], longest: int) -> tuple[bytes, Callable[[int], str]]:
    """JSON Lines, and what names the message behind a line."""
    values = list(map(Message.value, messages))
    if not all(values):
        values = [value or b"" for value in values]
    lines = list(map(bytes.strip, cast(list[bytes], values)))
    data = b"\n".join(lines)
    last_lines: Sequence[int] = range(1, len(lines) + 1)
    if not _is_an_object_a_line(data, len(lines)):
        lines = [_one_record_a_line(value, longest) for value in lines]
        data = b"\n".join(lines)
        last_lines = list(accumulate(value.count(b"\n") + 1 for value in lines))

    def origin_of(line: int) -> str:
        message = messages[bisect_left(last_lines, line)]
        return f"{spell(partition_of(message))}, offset {message.offset()}"

    return data, origin_of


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


def partition_of(message: Message) -> Partition:
    topic, number = message.topic(), message.partition()
    return cast(Partition, (topic, number))
