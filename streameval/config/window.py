"""Windows and baselines, as a config spells them."""

import re
from dataclasses import dataclass, field
from typing import Literal, Self

from streameval.times import SECOND, format_duration, parse_duration

_COUNT = re.compile(r"([0-9][0-9_,]{0,14}) *events?")


@dataclass(frozen=True)
class Window:
    """A time window (`length`), a count window (`events`), or `all` (neither).

    Two spellings of one window, such as `1h` and `60m`, are equal.
    """

    name: str = field(compare=False)
    length: int = 0
    events: int = 0
    delay: int = 0
    """The age at which a cohort window judges its predictions."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `1h`, `5000 events` or `24h after 7d`.

        >>> Window.parse("60m") == Window.parse("1h")
        True
        """
        name = " ".join(text.split())
        if count := _COUNT.fullmatch(name):
            events = int(re.sub("[_,]", "", count[1]))
            if not events:
                raise ValueError("a count window holds at least 1 event")
            return cls(name, events=events)
        length, after, delay = name.partition(" after ")
        try:
            window = cls(name, parse_duration(length), delay=parse_duration(delay) if after else 0)
        except ValueError as error:
            raise ValueError(
                f"{error}; a window is like 1h, '5000 events' or '24h after 7d'"
            ) from None
        if window.length < SECOND:
            raise ValueError("a time window is at least 1s long")
        return window

    def __str__(self) -> str:
        return self.name


ALL = Window("all")


@dataclass(frozen=True)
class Baseline:
    """What `drop` and `rise` compare with: `24h`, `7d ago` or `reference`."""

    kind: Literal["before", "ago", "reference"]
    duration: int = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        if text == "reference":
            return cls("reference")
        span = text.removesuffix(" ago")
        try:
            duration = parse_duration(span)
        except ValueError as error:
            raise ValueError(f"{error}; a baseline is like 24h, '7d ago' or reference") from None
        if duration < SECOND:
            raise ValueError("a baseline is at least 1s long")
        return cls("before" if span == text else "ago", duration)

    def __str__(self) -> str:
        if self.kind == "reference":
            return self.kind
        return format_duration(self.duration) + (" ago" if self.kind == "ago" else "")
