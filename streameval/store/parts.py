"""Writing the parts of a checkpoint: only those that changed since the last one."""

import json
import sqlite3
import weakref

import polars as pl

from streameval.state import Key, Part, State
from streameval.store.codec import pack_part
from streameval.store.database import CURRENT, checksum

PIECE_BYTES = 64 << 20
"""SQLite refuses a value of over a gigabyte, and a part has no such bound."""


class Parts:
    """Remembers which objects are on disk. A part that has not changed is the same object."""

    def __init__(self) -> None:
        self._saved: dict[Key, object] = {}

    def write(self, database: sqlite3.Connection, state: State, prefix: Key) -> int:
        """Make the stored parts under `prefix` equal to `state`, in the caller's transaction.

        Returns the number of bytes written.
        """
        start = json.dumps(prefix)[:-1]
        rows = database.execute(
            "SELECT key FROM parts WHERE checkpoint = ? AND piece = 0 AND key >= ? AND key < ?",
            (CURRENT, start, start + "\x7f"),
        )
        stored = {key for (key,) in rows}
        changed = {}
        for key, part in state.items():
            text = json.dumps(key)
            if text in stored and self._is_saved(key, part):
                stored.remove(text)
            else:
                changed[text] = part
        # Old blobs go first, so that the new ones take their pages.
        database.executemany(
            "DELETE FROM parts WHERE checkpoint = ? AND key = ?", [(CURRENT, key) for key in stored]
        )
        database.execute("DELETE FROM blobs WHERE id NOT IN (SELECT blob FROM parts)")
        return sum(_insert(database, text, pack_part(part)) for text, part in changed.items())

    def remember(self, state: State, prefix: Key = ()) -> None:
        """Note that what `write` was given is now on disk."""
        self._saved = {key: old for key, old in self._saved.items() if key[: len(prefix)] != prefix}
        for key, part in state.items():
            # A table can be huge, and must not outlive the engine's use of it.
            self._saved[key] = weakref.ref(part) if isinstance(part, pl.DataFrame) else part

    def _is_saved(self, key: Key, part: Part) -> bool:
        saved = self._saved.get(key)
        if isinstance(saved, weakref.ref):
            return saved() is part
        return saved == part if isinstance(saved, str) and isinstance(part, str) else saved is part


def _insert(database: sqlite3.Connection, key: str, data: bytes) -> int:
    for piece, start in enumerate(range(0, len(data), PIECE_BYTES)):
        blob = data[start : start + PIECE_BYTES]
        row = database.execute(
            "INSERT INTO blobs VALUES (NULL, ?, ?)", (checksum(blob, key, piece), blob)
        )
        database.execute(
            "INSERT INTO parts VALUES (?, ?, ?, ?)", (CURRENT, key, piece, row.lastrowid)
        )
    return len(data)
