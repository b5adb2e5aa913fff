"""Logging to standard error, as text or JSON. A record is always exactly one line."""

import json
import logging
import sys
import time
from collections.abc import Callable, Hashable
from typing import Literal

from streameval.times import format_time

_HANDLER_NAME = "streameval"


def configure(format: Literal["text", "json"] = "text", level: str = "info") -> None:
    """Send every logger's records to standard error. A later call replaces an earlier one."""
    handler = logging.StreamHandler(sys.stderr)
    handler.name = _HANDLER_NAME
    handler.setFormatter(_JsonLines() if format == "json" else _TextLines())
    root = logging.getLogger()
    root.handlers = [*(other for other in root.handlers if other.name != _HANDLER_NAME), handler]
    logging.getLogger("streameval").setLevel(level.upper())


def printable(text: str) -> str:
    r"""Escape whatever could end a line or steer a terminal.

    >>> print(printable("caf\xe9\nERROR \x1b[2J\u2028"))
    café\nERROR \x1b[2J\u2028
    """
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


class Throttle:
    """Lets one message of each kind through in each interval, and counts what it holds back."""

    def __init__(self, seconds: float = 60, clock: Callable[[], float] = time.monotonic) -> None:
        self._seconds = seconds
        self._clock = clock
        self._kinds: dict[Hashable, tuple[float, int]] = {}

    def admit(self, kind: Hashable, count: int = 1) -> int:
        """How many of this kind to report now, those held back included; 0 to stay quiet."""
        now = self._clock()
        due, held = self._kinds.get(kind, (now, 0))
        if now < due:
            self._kinds[kind] = due, held + count
            return 0
        self._kinds[kind] = now + self._seconds, 0
        return held + count


def _time(record: logging.LogRecord) -> str:
    return format_time(int(record.created) * 1_000_000)[:-1] + f".{int(record.msecs):03}Z"


class _TextLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"{_time(record)} {record.levelname:<7} {printable(super().format(record))}"


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": _time(record), "level": record.levelname.lower(), "logger": record.name}
        return json.dumps(line | {"message": super().format(record)})
