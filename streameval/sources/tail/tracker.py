"""Which file is which, after renames, copies, truncations and gzip.

Neither a path nor an inode proves anything, since both are reused. A cursor goes on in a file only
if that holds the bytes it has read.
"""

import os
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from pathlib import Path

from streameval.sources.tail import listing
from streameval.sources.tail.content import Replaced, open_content
from streameval.sources.tail.cursor import MARK_BYTES, Cursor, Position, mark
from streameval.sources.tail.listing import File, cannot_read, look_at, shown
from streameval.sources.tail.newcomers import COPY_GRACE, Newcomers
from streameval.times import DAY, SECOND

REMEMBERED = DAY
MOST_REMEMBERED = 10_000

_BEGAN = "began:"
_FILE = "file:"


def began_key(pattern: str) -> str:
    """Under this is the age of the newest rotated file that there was when the pattern was set."""
    return _BEGAN + mark(os.fsencode(pattern))


class Tracker:
    def __init__(self, pattern: str, positions: Mapping[str, str]) -> None:
        self.pattern = pattern
        self.cursors = [
            Cursor(key, Position.from_stored(text))
            for key, text in positions.items()
            if key.startswith(_FILE)
        ]
        self.changes: dict[str, str | None] = {}
        """Positions that are yet to be handed over."""
        self.faults: list[str] = []
        self.losses: list[str] = []
        self.paused: set[Cursor] = set()
        """Being copied. Reading past the end of the copy would leave no file that fits."""
        self.undecided = False
        """Whether the last scan left a file for later."""
        self._began_key = began_key(pattern)
        self._began = int(positions[self._began_key]) if self._began_key in positions else None
        self._matches: set[str] = set()
        self._unclaimed: dict[tuple[int, int], File] = {}

    def save(self, cursor: Cursor) -> None:
        self.changes[cursor.key] = cursor.at.stored()

    def scan(self, now: int) -> None:
        """Give each cursor its file, and each new file a cursor."""
        self.faults, self.paused, self.undecided = [], set(), False
        # Sizes first, names after: a copy made before a size was taken is then sure to be listed.
        known = list(look_at({c.at.path for c in self.cursors if c.lost is None}, self.faults))
        wanted = self._list(known)
        self._unclaimed = {file.identity: file for file in chain(known, wanted)}
        homeless = self._match_by_inode()
        homeless = self._match_by_content(homeless, wanted, lambda *_: True)
        homeless = self._match_nearby(homeless)
        for cursor in homeless:
            self._lose(cursor, now)
        self._adopt([file for file in wanted if file.identity in self._unclaimed], now)
        if self._matches:  # else a volume may be away, and its files may come back
            self._forget(homeless, now)
        else:
            self.faults.append(f"no file matches {shown(self.pattern)}")

    def _list(self, known: list[File]) -> list[File]:
        """The files that the pattern matches, and those rotated out of it since it was set."""
        seen = {file.path: file for file in known}

        def files(paths: list[str]) -> list[File]:
            others = look_at((path for path in paths if path not in seen), self.faults)
            return [*(seen[path] for path in paths if path in seen), *others]

        matches = files(listing.matching(self.pattern))
        self._matches = {file.path for file in matches}
        rotated = files(listing.rotated(self.pattern))
        if self._began is None:
            self._began = max((file.modified for file in rotated), default=0)
            self.changes[self._began_key] = str(self._began)
        return [file for file in rotated if file.modified > self._began] + matches

    def _match_by_inode(self) -> list[Cursor]:
        by_inode = defaultdict(list)
        for file in self._unclaimed.values():
            by_inode[file.inode].append(file)
        homeless = []
        for cursor in sorted(self.cursors, key=lambda c: (c.lost is not None, -c.at.modified)):
            at = cursor.at
            for file in by_inode.get(at.inode, ()):
                if file.identity not in self._unclaimed or (at.blank and file.path != at.path):
                    continue
                if file == cursor.file or _is_finished(at, file) or self._fits(cursor, file, True):
                    self._claim(cursor, file)
                    break
            else:
                homeless.append(cursor)
        return homeless

    def _match_by_content(
        self,
        homeless: list[Cursor],
        files: Iterable[File],
        plausible: Callable[[Position, File], bool],
    ) -> list[Cursor]:
        if not homeless:
            return homeless
        by_head = defaultdict(list)
        for cursor in sorted(homeless, key=lambda cursor: -cursor.at.offset):
            if not cursor.at.blank:
                by_head[cursor.at.head].append(cursor)
        lengths = sorted({cursor.at.marked for cursor in homeless}, reverse=True)
        blank = {c.at.inode: c for c in homeless if c.at.blank and c.lost is None}
        left = set(homeless)
        for file in files:
            if file.identity not in self._unclaimed or (head := self._head(file)) is None:
                continue
            heads = dict.fromkeys(mark(head[:length]) for length in lengths)
            candidates = [cursor for each in heads for cursor in by_head.get(each, ())]
            for cursor in candidates + ([blank[file.inode]] if file.inode in blank else []):
                if (
                    cursor in left
                    and plausible(cursor.at, file)
                    and self._fits(cursor, file, False)
                ):
                    self._claim(cursor, file)
                    left.remove(cursor)
                    break
        return [cursor for cursor in homeless if cursor in left]

    def _match_nearby(self, homeless: list[Cursor]) -> list[Cursor]:
        """Look for files that have just gone missing under any other name in their folder."""
        missing = [c for c in homeless if c.lost is None and c.at.pattern == self.pattern]
        if not missing:
            return homeless
        away = set(homeless)
        taken = {c.file.identity for c in self.cursors if c.file and c not in away}
        earliest = min(cursor.at.modified for cursor in missing) // SECOND * SECOND
        folders = {str(Path(cursor.at.path).parent) for cursor in missing}
        files = [
            file
            for file in look_at(chain.from_iterable(map(listing.neighbours, folders)), [])
            if file.modified >= earliest and file.identity not in taken
        ]
        self._unclaimed = {file.identity: file for file in files} | self._unclaimed
        inodes = {cursor.at.inode for cursor in missing}
        files.sort(key=lambda file: (file.inode not in inodes, -file.modified))
        faults = list(self.faults)
        found = set(missing) - set(self._match_by_content(missing, files, _may_have_become))
        self.faults = faults  # a neighbour that cannot be read is none of our business
        return [cursor for cursor in homeless if cursor not in found]

    def _claim(self, cursor: Cursor, file: File) -> None:
        del self._unclaimed[file.identity]
        at = cursor.at
        if cursor.file is None or cursor.file.identity != file.identity:
            cursor.close()
        cursor.file, cursor.lost = file, None
        pattern = self.pattern if file.path in self._matches else at.pattern
        if (at.path, at.inode, at.pattern) != (file.path, file.inode, pattern):
            at.path, at.inode, at.pattern = file.path, file.inode, pattern
            self.save(cursor)

    def _lose(self, cursor: Cursor, now: int) -> None:
        """A file that was deleted or moved away can still be read for as long as it is open."""
        if cursor.lost is None:
            cursor.lost = now
        if cursor.content and self._check(cursor.at.path, lambda: _still_fits(cursor)):
            cursor.file = cursor.content.look(cursor.at.path)
            if cursor.due(now) or cursor.file.changed_within(COPY_GRACE, now):
                return
        if unread := cursor.unread:
            self.losses.append(
                f"{shown(cursor.at.path)} was removed or truncated with {unread} bytes unread"
            )
        cursor.close()
        cursor.file = None

    def _adopt(self, files: list[File], now: int) -> None:
        if not files:
            return
        newcomers = Newcomers(self.cursors, self.pattern, self._matches, now)
        for file in sorted(files, key=lambda file: len(file.path)):  # originals before copies
            if self._unclaimed.pop(file.identity, None) is None:
                continue
            try:
                at = newcomers.start(file)
            except OSError as error:
                self._failed(file.path, error)
                continue
            if at is None:
                self.undecided = True
                continue
            cursor = Cursor(_FILE + uuid.uuid4().hex, at, file)
            self.cursors.append(cursor)
            newcomers.add(cursor)
            self.save(cursor)
        self.paused = newcomers.being_copied

    def _forget(self, homeless: list[Cursor], now: int) -> None:
        gone = sorted((c for c in homeless if c.file is None), key=lambda c: -(c.lost or 0))
        forgotten = {
            cursor
            for rank, cursor in enumerate(gone)
            if cursor.at.blank or rank >= MOST_REMEMBERED or now - (cursor.lost or 0) > REMEMBERED
        }
        if forgotten:
            self.changes |= dict.fromkeys(cursor.key for cursor in forgotten)
            self.cursors = [cursor for cursor in self.cursors if cursor not in forgotten]

    def _fits(self, cursor: Cursor, file: File, if_unreadable: bool) -> bool:
        try:
            with open_content(file) as content:
                return cursor.at.fits(content)
        except OSError as error:
            self._failed(file.path, error)
            return if_unreadable and not isinstance(error, Replaced)

    def _head(self, file: File) -> bytes | None:
        try:
            with open_content(file) as content:
                return content.read(0, MARK_BYTES)
        except OSError as error:
            self._failed(file.path, error)
            return None

    def _check(self, path: str, test: Callable[[], bool]) -> bool:
        try:
            return test()
        except OSError as error:
            self._failed(path, error)
            return False

    def _failed(self, path: str, error: OSError) -> None:
        if isinstance(error, Replaced):
            self.undecided = True
        else:
            self.faults.append(cannot_read(path, error))


def _is_finished(at: Position, file: File) -> bool:
    return (at.finished_size, at.modified) == (file.size, file.modified)


def _still_fits(cursor: Cursor) -> bool:
    assert cursor.content
    return cursor.at.path.endswith(".gz") or cursor.at.fits(cursor.content)


def _may_have_become(at: Position, file: File) -> bool:
    """Outside the pattern, a file that begins alike may be an older one, or somebody else's."""
    if file.inode == at.inode and not at.blank:
        return True
    # Some programs keep only the whole seconds when they carry a time over.
    recent = file.modified >= at.modified or file.modified == at.modified // SECOND * SECOND
    return recent and listing.akin(at.path, file.path)
