"""How far a file was read, and enough about that part to know the file again under any name."""

import json
from dataclasses import asdict, dataclass, field
from hashlib import blake2b
from typing import Self

from streameval.events.lines import count_bytes
from streameval.sources.tail.content import Content
from streameval.sources.tail.listing import File

MARK_BYTES = 4096


def mark(data: bytes) -> str:
    return blake2b(data, digest_size=12).hexdigest()


@dataclass
class Position:
    """The part of a cursor that is stored."""

    path: str
    first_path: str
    inode: int
    pattern: str
    """The glob under which the file was found. Under another it is remembered, but not read."""
    modified: int = 0
    offset: int = 0
    """In bytes, after gunzip."""
    line: int = 1
    head: str = mark(b"")
    """The mark of the first bytes that were read, and `tail` that of the last."""
    tail: str = mark(b"")
    header: str | None = None
    """A CSV's title rows and header as Latin-1, which keeps any bytes. Empty for JSON Lines."""
    body: int = 0
    """The offset of the first record."""
    earlier_header: str = ""
    """That of the file which had this path before, since a writer may not repeat it."""
    skipping: bool = False
    """Within a line that was rejected for its length."""
    finished_size: int | None = None
    """A gzipped file's size on disk once it was read to its end, to spare reading it again."""

    def stored(self) -> str:
        return json.dumps(asdict(self), separators=(",", ":"))

    @classmethod
    def from_stored(cls, text: str) -> Self:
        return cls(**json.loads(text))

    @property
    def blank(self) -> bool:
        """No record was read, so the content says nothing about which file this is."""
        return self.offset <= self.body

    @property
    def marked(self) -> int:
        """How many bytes each mark covers."""
        return min(self.offset, MARK_BYTES)

    def begins(self, content: Content) -> bool:
        return mark(content.read(0, self.marked)) == self.head

    def fits(self, content: Content) -> bool:
        """Whether the content holds what was read, so that reading may go on in it."""
        return (
            self.begins(content)
            and mark(content.read(self.offset - self.marked, self.marked)) == self.tail
        )

    def advance(self, before: bytes, passed: bytes) -> None:
        """Move past `passed`, which follows `before`, the bytes that `tail` marks."""
        if self.offset < MARK_BYTES:
            self.head = mark((before + passed[:MARK_BYTES])[:MARK_BYTES])
        self.tail = mark((before + passed[-MARK_BYTES:])[-MARK_BYTES:])
        self.offset += len(passed)
        self.line += count_bytes(passed, b"\n")


@dataclass(eq=False)
class Cursor:
    key: str
    at: Position
    file: File | None = None
    """None while the file is nowhere to be found."""
    lost: int | None = None
    """Since when no path leads to the file. It may still be open."""
    content: Content | None = field(default=None, repr=False)
    exhausted: File | None = None
    """The file as it was when it last had no whole record to give."""
    stuck_since: int | None = None
    """Since when there have been bytes that make no whole record."""
    retry: int | None = None
    """When to try those again, though the file has not changed."""

    @property
    def unread(self) -> int:
        """In bytes on disk."""
        if self.file is None or self.at.finished_size == self.file.size:
            return 0
        if self.content:
            return self.content.left(self.file, self.at.offset)
        return self.file.size if self.file.gzipped else max(self.file.size - self.at.offset, 0)

    def due(self, now: int) -> bool:
        """Whether reading could give anything."""
        if self.file is None:
            return False
        if self.file == self.exhausted:
            return bool(self.unread) and self.retry is not None and now >= self.retry
        return bool(self.unread) or (self.file.gzipped and self.at.finished_size is None)

    def close(self) -> None:
        if self.content:
            self.content.close()
            self.content = None
