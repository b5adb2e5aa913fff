"""Reading a store back: a checkpoint, and the log that follows it. Nothing here writes."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from streameval.events.batch import Batch
from streameval.state import State
from streameval.store.codec import unpack_batch, unpack_part
from streameval.store.database import CURRENT, checksum, connect, damaged, explained, verify


@dataclass(frozen=True)
class Checkpoint:
    config: str
    time: int
    last_entry: int
    """The last entry of the log that the state already holds."""
    state: State


class Reader:
    """One consistent view of a store, whatever is written meanwhile."""

    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self._database = database
        self._path = path

    def checkpoint(self, number: int = CURRENT) -> Checkpoint | None:
        """None for a store that has never been started on."""
        row = self._database.execute(
            "SELECT config, time, last_entry, checksum FROM checkpoints WHERE id = ?", (number,)
        ).fetchone()
        if row is None:
            if self._database.execute("SELECT 1 FROM blobs UNION ALL SELECT 1 FROM log").fetchone():
                raise damaged(self._path, "its checkpoint is missing")
            return None
        self._check("the checkpoint", row[3], b"", *row[:3])
        rows = self._database.execute(
            "SELECT key, piece, checksum, data FROM parts LEFT JOIN blobs ON blobs.id = blob"
            " WHERE checkpoint = ? ORDER BY key, piece",
            (number,),
        )
        state = {}
        for key, group in groupby(rows, key=lambda piece: piece[0]):
            pieces = [
                self._check("a part of the checkpoint", expected, data, key, piece)
                for _, piece, expected, data in group
            ]
            state[tuple(json.loads(key))] = unpack_part(b"".join(pieces))
        return Checkpoint(row[0], row[1], row[2], state)

    def log(self, after: int) -> Iterator[tuple[Batch, int, int | None]]:
        """Each batch, with the `now` and `read_up_to` that it was ingested with."""
        rows = self._database.execute(
            "SELECT time, read_up_to, checksum, batch FROM log WHERE entry > ? ORDER BY entry",
            (after,),
        )
        for entry, (time, read_up_to, expected, data) in enumerate(rows, after + 1):
            self._check(f"entry {entry} of the log", expected, data, entry, time, read_up_to)
            yield unpack_batch(data), time, read_up_to

    def positions(self) -> dict[str, dict[str, str]]:
        """How far each source has been read."""
        positions: dict[str, dict[str, str]] = {}
        for source, key, position, expected in self._database.execute("SELECT * FROM positions"):
            self._check("a source's position", expected, b"", source, key, position)
            positions.setdefault(source, {})[key] = position
        return positions

    def notes(self) -> dict[str, str]:
        notes = {}
        for name, note, expected in self._database.execute("SELECT * FROM notes"):
            self._check("a note", expected, b"", name, note)
            notes[name] = note
        return notes

    def _check(self, what: str, expected: int, data: object, *fields: object) -> bytes:
        if not isinstance(data, bytes) or checksum(data, *fields) != expected:
            raise damaged(self._path, f"{what} fails its checksum")
        return data


@contextmanager
def read(path: Path) -> Iterator[Reader]:
    """Open a store read-only. This works while a daemon is using it."""
    with explained(path, "read"), closing(connect(path, write=False)) as database:
        database.execute("BEGIN")
        verify(database, path)
        yield Reader(database, path)
