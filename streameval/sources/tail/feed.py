"""The feed of a file source: scan, read what the scan found, and scan again."""

import math
import time
from collections import deque
from collections.abc import Mapping

from streameval.config.sources import FileSource
from streameval.events import Decoder
from streameval.sources.base import BaseFeed
from streameval.sources.feed import Chunk
from streameval.sources.tail.content import Content, Replaced, open_content
from streameval.sources.tail.cursor import Cursor
from streameval.sources.tail.listing import cannot_read, shown
from streameval.sources.tail.records import SETTLED, Piece, next_piece
from streameval.sources.tail.tracker import Tracker

MOST_OPEN = 32
"""The files read last stay open, so that they can be finished even if they are deleted."""
_SHORTEST_REST = 0.1


class FileFeed(BaseFeed):
    idle_seconds = _SHORTEST_REST

    def __init__(self, source: FileSource, decoder: Decoder, positions: Mapping[str, str]) -> None:
        super().__init__("bytes")
        self._decoder = decoder
        self._tracker = Tracker(source.path, positions)
        self._open: dict[Cursor, None] = {}  # the longest unused first
        self._queue: deque[Cursor] = deque()
        self._scanned: int | None = None  # None between rounds
        self._last_scan = -math.inf
        self._complete = False
        self._read_faults: list[str] = []
        self._unread = 0

    def close(self) -> None:
        for cursor in self._open:
            cursor.close()

    def _next(self, now: int) -> Chunk | None:
        if self._scanned is None:
            # Without a rest, a file that always grows would be stored a line or two at a time.
            if time.monotonic() - self._last_scan < self.idle_seconds:
                return None
            self._begin_round(now)
        while self._queue:
            cursor = self._queue[0]
            if piece := self._read(cursor, now):
                origin = shown(cursor.at.path)
                return Chunk(
                    piece.data, self._changes(), piece.format, {}, piece.first_line, origin
                )
            self._queue.popleft()
        if changes := self._changes():
            return Chunk(b"", changes)
        self._end_round()
        return None

    def _note_progress(self) -> None:
        self._set_lag(self._unread)

    def _begin_round(self, now: int) -> None:
        tracker = self._tracker
        self._last_scan, start = time.monotonic(), time.thread_time()
        tracker.scan(now)
        # With very many files, looking for changes still takes at most a tenth of a core.
        self.idle_seconds = min(max(_SHORTEST_REST, 9 * (time.thread_time() - start)), 5)
        self._scanned, self._complete = now, not tracker.undecided
        self._set_faults(tracker.faults + self._read_faults)
        self._read_faults = []
        self._problems += tracker.losses
        tracker.losses.clear()
        ours = [c for c in tracker.cursors if c.file and c.at.pattern == tracker.pattern]
        self._unread = sum(cursor.unread for cursor in ours)
        due = [cursor for cursor in ours if cursor not in tracker.paused and cursor.due(now)]
        self._queue.extend(sorted(due, key=lambda c: c.file.modified if c.file else 0))

    def _end_round(self) -> None:
        self._set_faults(self._tracker.faults + self._read_faults)
        if self._scanned is not None and self._complete and self._status.up:
            self._caught_up(self._scanned)
        self._scanned = None

    def _read(self, cursor: Cursor, now: int) -> Piece | None:
        file, at, unread = cursor.file, cursor.at, cursor.unread
        assert file
        try:
            content = self._content(cursor)
            stuck = cursor.stuck_since is not None and now - cursor.stuck_since >= SETTLED
            piece = next_piece(at, file, content, self._decoder, now, stuck=stuck)
        except OSError as error:
            self._complete = False
            if not isinstance(error, Replaced):
                self._read_faults.append(cannot_read(at.path, error))
                cursor.close()
            return None
        finished = piece is None and file.gzipped and not content.unfinished
        if piece or finished:
            at.modified, at.finished_size = file.modified, file.size if finished else None
            self._tracker.save(cursor)
        if piece or not cursor.unread:
            cursor.stuck_since = None
        elif cursor.stuck_since is None:
            cursor.stuck_since = now
        if piece is None:
            cursor.exhausted = file
            cursor.retry = file.modified + SETTLED if now < file.modified + SETTLED else None
            if content.damage:
                self._problems.append(
                    f"{shown(at.path)} is damaged from line {at.line} on: {content.damage}"
                )
        self._unread += cursor.unread - unread
        return piece

    def _content(self, cursor: Cursor) -> Content:
        assert cursor.file
        if cursor.content is None:
            cursor.content = open_content(cursor.file)
        self._open.pop(cursor, None)
        self._open[cursor] = None
        if len(self._open) > MOST_OPEN:
            oldest = next(iter(self._open))
            del self._open[oldest]
            oldest.close()
        return cursor.content

    def _changes(self) -> dict[str, str | None]:
        changes, self._tracker.changes = self._tracker.changes, {}
        return changes
