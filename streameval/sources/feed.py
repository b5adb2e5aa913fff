"""What the daemon asks of a source that it reads: a feed.

A feed hands over bytes, with the positions that lie just past them, and never decodes. The daemon
stores a chunk's events and its positions in one transaction, and opens the feed again from the
stored positions. So each event counts once, wherever the process dies.

    feed = open_feed(name, source, decoder, stored_positions)
    while running:
        if chunk := feed.poll(now()):
            decode_count_and_store(chunk)
            feed.committed(chunk)
        else:
            wait(feed.idle_seconds)
        for problem in feed.take_problems():
            show(problem)
    feed.close()

Chunks must be stored in the order in which they were polled, without gaps. The daemon may poll
ahead of what is stored. If a chunk cannot be stored, then none after it may be: either try it
again, or close the feed and open a new one from the stored positions.

One thread makes all calls to a feed, except that any thread may call `status`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from streameval.events import Format

Positions = Mapping[str, str | None]
"""Changes to a source's stored positions, by key. None removes the key."""


@dataclass(frozen=True, eq=False)
class Chunk:
    """Whole records, for `decoder.decode(data, format, headers=..., first_line=...)`."""

    data: bytes
    """Empty when only the positions moved; they must be stored all the same."""
    positions: Positions
    format: Format = Format.JSON_LINES
    headers: Mapping[str, str] = field(default_factory=dict)
    first_line: int = 1
    origin: str | None = None
    """The file, or the topic and partition, that the data came from."""
    origin_of: Callable[[int], str] | None = None
    """Set where lines mean nothing to the user. It names the message that a decoded line came
    from, such as `topic labels, partition 2, offset 17`: show that in place of origin and line."""


@dataclass(frozen=True)
class Status:
    up: bool = False
    """False while the source cannot be read: no file matches, say, or no broker answers."""
    problem: str | None = None
    """Why it is not up."""
    lag: int | None = None
    """How much the source holds that has not been polled, if that is known."""
    lag_unit: Literal["bytes", "messages"] = "bytes"
    read_up_to: int = 0
    """All that the source held at this moment is stored. It stands still while the source is down,
    and is 0 until the feed has first caught up. The engine takes the least over all feeds."""


class Feed(Protocol):
    idle_seconds: float
    """How long to wait after a poll that gave nothing."""

    def poll(self, now: int) -> Chunk | None:
        """The next few megabytes at most, or None. Trouble with the source never raises."""

    def committed(self, chunk: Chunk) -> None:
        """Call this for every chunk, in order, once it is on disk."""

    def take_problems(self) -> list[str]:
        """What went wrong since the last call, for the log and /v1/rejects. A lasting problem is
        told once. None holds a secret."""

    def status(self) -> Status:
        """Returns at once."""

    def close(self) -> None:
        """Let go of files and connections."""
