"""Where to begin in a file that fits no cursor. It may be a copy that is still being made."""

from collections.abc import Collection, Iterable

from streameval.sources.tail.content import Content, Replaced, open_content
from streameval.sources.tail.cursor import MARK_BYTES, Cursor, Position
from streameval.sources.tail.listing import File, originals
from streameval.times import SECOND

COPY_GRACE = 10 * SECOND
"""How long after a copy was made its original may still be truncated."""
REWRITE_GRACE = SECOND
"""How long a file that is being written over may stay shorter than it was."""
_BLOCK = 1 << 20


class Newcomers:
    """Judges the new files of one scan. `matches` are the paths that the pattern itself takes."""

    def __init__(
        self, cursors: Iterable[Cursor], pattern: str, matches: Collection[str], now: int
    ) -> None:
        self.being_copied: set[Cursor] = set()
        self._pattern, self._matches, self._now = pattern, matches, now
        self._live: dict[str, Cursor] = {}
        self._lost: dict[str, Position] = {}
        self._headers: dict[str, str] = {}
        for cursor in sorted(cursors, key=lambda cursor: cursor.at.modified):
            self.add(cursor)

    def add(self, cursor: Cursor) -> None:
        at = cursor.at
        if cursor.lost is None:
            self._live[at.path] = cursor
        else:
            self._lost[at.path] = at
        if header := at.header or at.earlier_header:
            self._headers[at.first_path] = header

    def start(self, file: File) -> Position | None:
        """None if it is too early to say."""
        at = Position(file.path, file.path, file.inode, self._pattern, file.modified)
        kin = sorted(originals(file.path))
        with open_content(file) as content:
            former = self._lost.get(file.path)
            fresh = file.changed_within(REWRITE_GRACE, self._now)
            if former and fresh and _may_grow_back(former, file, content):
                return None
            for original in (self._live[path] for path in kin if path in self._live):
                if not _is_copy(file, content, original):
                    continue
                if file.changed_within(COPY_GRACE, self._now):
                    self.being_copied.add(original)
                    return None
                if file.path not in self._matches or file.path == f"{original.at.path}.gz":
                    _pass_over(at, content)  # a backup, which nobody asked to have counted
                    at.header = original.at.header
                    return at
        at.earlier_header = next(filter(None, map(self._headers.get, [file.path, *kin])), "")
        return at


def _may_grow_back(former: Position, file: File, content: Content) -> bool:
    shorter = not former.blank and not content.read(former.offset - 1, 1)
    return shorter and (not file.size or former.begins(content))


def _is_copy(file: File, content: Content, original: Cursor) -> bool:
    """Whether the file holds nothing but the start of the original."""
    assert original.file
    with open_content(original.file) as other:
        head = content.read(0, MARK_BYTES)
        same = other.read(0, len(head)) == head
        if same and not file.gzipped:
            start = max(file.size - MARK_BYTES, 0)
            same = other.read(start, file.size - start) == content.read(start, file.size - start)
        if not same and not original.file.gzipped and not original.at.fits(other):
            raise Replaced("the original was truncated during the comparison")
        return same


def _pass_over(at: Position, content: Content) -> None:
    before = b""
    while block := content.read(at.offset, _BLOCK):
        at.advance(before, block)
        before = (before + block)[-MARK_BYTES:]
