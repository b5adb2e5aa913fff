"""The store as the one daemon that owns it uses it. Every write is one transaction."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from streameval.engine import Engine
from streameval.store import database
from streameval.store.database import CURRENT, checksum, explained
from streameval.store.parts import Parts
from streameval.store.reading import read
from streameval.store.recovery import recover
from streameval.times import DAY

KEYS_LAST = DAY
REWIND_LASTS = DAY


class Answer(NamedTuple):
    status: int
    body: bytes


@dataclass
class Commit:
    """What one transaction holds. All of it is on disk afterwards, or none."""

    now: int
    read_up_to: int | None
    batches: list[bytes] = field(default_factory=list)
    positions: dict[tuple[str, str], str | None] = field(default_factory=dict)
    """By source and key; None forgets one."""
    answers: dict[bytes, Answer] = field(default_factory=dict)


class RewindPoint(NamedTuple):
    """A checkpoint from just before the clock jumped forward, kept in case it comes back."""

    number: int
    time: int
    jump: int
    last_entry: int


class Store:
    """With no folder, only answers are kept, and only in memory."""

    def __init__(self, data_dir: Path | None) -> None:
        self.durable = data_dir is not None
        self.path = (data_dir or Path()) / database.FILE_NAME
        self.positions: dict[str, dict[str, str]] = {}
        self.notes: dict[str, str] = {}
        self.rewind_points: list[RewindPoint] = []
        self.log_bytes = 0
        """How much has been logged since the last checkpoint."""
        self.checkpoint_bytes = 0
        """How much that checkpoint wrote."""
        self._last_entry = 0
        self._parts = Parts()
        self._open = ExitStack()
        self._writer: sqlite3.Connection | None = None
        self._lookups: sqlite3.Connection | None = None
        if self.durable:
            self._open.enter_context(database.lock(self.path))
        else:
            self._writer = self._lookups = database.in_memory()
            self._open.callback(self._writer.close)

    def close(self) -> None:
        self._open.close()

    def load(self) -> Engine | None:
        """The engine as of the last commit, or None for a new store.

        The file is opened for writing only after all of it has been read and found sound.
        """
        if not self.durable:
            return None
        if not self.path.exists() and self._writer is None:
            database.create(self.path)
        with read(self.path) as reader:
            checkpoint = reader.checkpoint()
            engine = recover(reader, checkpoint) if checkpoint else None
            self.positions, self.notes = reader.positions(), reader.notes()
        self._parts.remember(checkpoint.state if checkpoint else {})
        with explained(self.path, "open"):
            if self._writer is None:
                self._writer = database.connect(self.path, write=True)
                self._lookups = database.connect(self.path, write=False)
                self._open.callback(self._writer.close)
                self._open.callback(self._lookups.close)
            saved = checkpoint.last_entry if checkpoint else 0
            entries, self.log_bytes = self._log_after(self._writer, saved)
            self._last_entry = saved + entries
            self.rewind_points = _rewind_points(self._writer)
        return engine

    def commit(self, commit: Commit) -> None:
        now, read_up_to = commit.now, commit.read_up_to
        with self._transaction() as writer:
            for entry, batch in enumerate(commit.batches, self._last_entry + 1):
                row = entry, now, read_up_to, checksum(batch, entry, now, read_up_to), batch
                writer.execute("INSERT INTO log VALUES (?, ?, ?, ?, ?)", row)
            for place, position in commit.positions.items():
                writer.execute("DELETE FROM positions WHERE source = ? AND key = ?", place)
                if position is not None:
                    values = *place, position, checksum(b"", *place, position)
                    writer.execute("INSERT INTO positions VALUES (?, ?, ?, ?)", values)
            # A long answer takes several ids, so that the limit on keys bounds their bytes too.
            writer.executemany(
                "INSERT OR REPLACE INTO answers"
                " SELECT coalesce(max(id), 0) + 1 + length(?4) / 256, ?1, ?2, ?3, ?4 FROM answers",
                [(key, now, *answer) for key, answer in commit.answers.items()],
            )
        self._last_entry += len(commit.batches)
        self.log_bytes += sum(map(len, commit.batches))
        for (source, key), position in commit.positions.items():
            own = self.positions.setdefault(source, {})
            own.pop(key, None)
            if position is not None:
                own[key] = position

    def answers(self, keys: Sequence[bytes]) -> dict[bytes, Answer]:
        """The answers already given to these idempotency keys. Any one other thread may ask."""
        assert self._lookups is not None
        found: dict[bytes, Answer] = {}
        with explained(self.path, "read"):
            for start in range(0, len(keys), 500):
                some = keys[start : start + 500]
                marks = ",".join("?" * len(some))
                query = f"SELECT key, status, body FROM answers WHERE key IN ({marks})"
                found |= {key: Answer(*rest) for key, *rest in self._lookups.execute(query, some)}
        return found

    def checkpoint(self, engine: Engine, *, jump: int = 0, undo: RewindPoint | None = None) -> None:
        """Save what changed in the engine, and drop the log and whatever has expired.

        With `jump`, keep this state as a rewind point. With `undo`, the engine came from `rewind`.
        """
        state = engine.state() if self.durable else {}
        config, now, limits = engine.config.stored(), engine.now, engine.config.limits
        with self._transaction() as writer:
            for point in self.rewind_points:
                if (
                    (undo and point.number >= undo.number)
                    or now - point.time - self.jumped_since(point) > REWIND_LASTS
                    or self._log_after(writer, point.last_entry)[1] > limits.max_log_bytes
                ):
                    writer.execute("DELETE FROM checkpoints WHERE id = ?", (point.number,))
            # The log behind a rewind point can be replayed only under the config that decoded it.
            writer.execute("DELETE FROM checkpoints WHERE id = ? OR config != ?", (CURRENT, config))
            row = config, now, self._last_entry
            insert = "INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?, ?)"
            writer.execute(insert, (CURRENT, *row, checksum(b"", *row), 0))
            writer.execute("DELETE FROM parts WHERE checkpoint NOT IN (SELECT id FROM checkpoints)")
            writer.execute(
                "DELETE FROM log WHERE entry <= (SELECT min(last_entry) FROM checkpoints)"
            )
            self.checkpoint_bytes = self._parts.write(writer, state, ())
            if jump:
                number = writer.execute(insert, (None, *row, checksum(b"", *row), jump)).lastrowid
                writer.execute(
                    "INSERT INTO parts SELECT ?, key, piece, blob FROM parts WHERE checkpoint = ?",
                    (number, CURRENT),
                )
            if undo:
                writer.execute("UPDATE answers SET time = ? WHERE time > ?", (now, now))
            _forget_answers(writer, limits.max_idempotency_keys)
            points = _rewind_points(writer)
        self._parts.remember(state)
        self.rewind_points, self.log_bytes = points, 0

    def rewind(self, point: RewindPoint, now: int, by: int) -> Engine:
        """The engine as it would be had the clock, now set back `by` so much, never jumped."""
        with read(self.path) as reader:
            checkpoint = reader.checkpoint(point.number)
            assert checkpoint is not None
            return recover(reader, checkpoint, now=now, by=by)

    def save_alerts(self, engine: Engine) -> None:
        if self.durable:
            state = engine.alert_state()
            with self._transaction() as writer:
                self._parts.write(writer, state, ("alerts",))
            self._parts.remember(state, ("alerts",))

    def save_notes(self, notes: Mapping[str, str]) -> None:
        """Keep small texts by name, for the parts of the daemon that are not the engine."""
        with self._transaction() as writer:
            writer.executemany(
                "INSERT OR REPLACE INTO notes VALUES (?, ?, ?)",
                [(name, note, checksum(b"", name, note)) for name, note in notes.items()],
            )
        self.notes |= notes

    def probe(self, size: int) -> None:
        """Raise unless `size` bytes can be written."""
        with self._transaction() as writer:
            row = writer.execute("INSERT INTO blobs VALUES (NULL, 0, zeroblob(?))", (size,))
        with self._transaction() as writer:
            writer.execute("DELETE FROM blobs WHERE id = ?", (row.lastrowid,))

    def size(self) -> int:
        """Bytes on disk."""
        size = 0
        for suffix in ("", "-wal") if self.durable else ():
            with suppress(OSError):
                size += self.path.with_name(self.path.name + suffix).stat().st_size
        return size

    def jumped_since(self, point: RewindPoint) -> int:
        """How far the clock has jumped forward in all, this point's own jump included."""
        return sum(other.jump for other in self.rewind_points if other.number >= point.number)

    @staticmethod
    def _log_after(writer: sqlite3.Connection, entry: int) -> tuple[int, int]:
        query = "SELECT count(*), total(length(batch)) FROM log WHERE entry > ?"
        entries, size = writer.execute(query, (entry,)).fetchone()
        return entries, int(size)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        assert self._writer is not None
        with explained(self.path, "write to"), self._writer as writer:
            writer.execute("BEGIN IMMEDIATE")
            yield writer


def _rewind_points(writer: sqlite3.Connection) -> list[RewindPoint]:
    query = "SELECT id, time, jump, last_entry FROM checkpoints WHERE id != ? ORDER BY id"
    return [RewindPoint(*row) for row in writer.execute(query, (CURRENT,))]


def _forget_answers(writer: sqlite3.Connection, limit: int) -> None:
    """Age counts from the oldest checkpoint, since a jump of the clock may be a mistake."""
    writer.execute(
        "DELETE FROM answers WHERE id <= (SELECT max(id) FROM answers) - :limit OR id < coalesce("
        " (SELECT id FROM answers WHERE time >= (SELECT min(time) FROM checkpoints) - :last"
        "  ORDER BY id LIMIT 1), 1 << 62)",
        {"limit": limit, "last": KEYS_LAST},
    )
