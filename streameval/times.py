"""Moments and durations. Inside, both are whole microseconds; moments count from the Unix epoch."""

import re
from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
LONGEST_DURATION = 100 * 365 * DAY

_UNITS = {"y": 365 * DAY, "w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": 1000}
_TERM = re.compile(r"([0-9]{1,15})(ms|[ywdhms])")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def parse_duration(text: str) -> int:
    """Read a duration as Prometheus writes it.

    >>> parse_duration("1h30m") // MINUTE
    90
    """
    if text != "0" and (not text or _TERM.sub("", text)):
        raise ValueError(f"{text!r} is not a duration; write it like 30s, 5m, 1h30m or 7d")
    duration = sum(int(number) * _UNITS[unit] for number, unit in _TERM.findall(text))
    if duration > LONGEST_DURATION:
        raise ValueError(f"{text!r} is longer than the limit of 100y")
    return duration


def format_duration(duration: int) -> str:
    """Spell a duration so that `parse_duration` reads it back, to the millisecond.

    >>> format_duration(DAY), format_duration(90 * MINUTE), format_duration(30 * DAY)
    ('24h', '1h30m', '30d')
    """
    text = ""
    for unit in ("d", "h", "m", "s", "ms")[duration < 2 * DAY :]:
        number, duration = divmod(duration, _UNITS[unit])
        text += f"{number}{unit}" if number else ""
    return text or "0s"


def format_time(moment: int) -> str:
    """RFC 3339 in UTC.

    >>> format_time(1_799_056_800 * SECOND)
    '2027-01-04T10:00:00Z'
    """
    return (_EPOCH + timedelta(microseconds=moment)).isoformat().replace("+00:00", "Z")
