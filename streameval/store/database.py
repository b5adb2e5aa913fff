"""The SQLite file: its schema, its version, and opening it without harming it."""

import fcntl
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from streameval.errors import UserError

FILE_NAME = "state.db"
VERSION = 1
APPLICATION_ID = int.from_bytes(b"SEvl")
CURRENT = 0
"""The id of the checkpoint that recovery starts from. Any other is a rewind point."""

SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
BEGIN;
CREATE TABLE checkpoints (
    id INTEGER PRIMARY KEY, config TEXT NOT NULL, time INTEGER NOT NULL,
    last_entry INTEGER NOT NULL, checksum INTEGER NOT NULL, jump INTEGER NOT NULL DEFAULT 0);
CREATE TABLE parts (
    checkpoint INTEGER, key TEXT, piece INTEGER, blob INTEGER NOT NULL,
    PRIMARY KEY (checkpoint, key, piece)) WITHOUT ROWID;
CREATE TABLE blobs (id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE log (
    entry INTEGER PRIMARY KEY, time INTEGER NOT NULL, read_up_to INTEGER,
    checksum INTEGER NOT NULL, batch BLOB NOT NULL);
CREATE TABLE positions (
    source TEXT, key TEXT, position TEXT NOT NULL, checksum INTEGER NOT NULL,
    PRIMARY KEY (source, key)) WITHOUT ROWID;
CREATE TABLE answers (
    id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, time INTEGER NOT NULL,
    status INTEGER NOT NULL, body BLOB NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, note TEXT NOT NULL, checksum INTEGER NOT NULL);
COMMIT;
"""


class StoreError(UserError):
    """The store cannot be read or written."""


def checksum(data: bytes, *fields: object) -> int:
    """CRC-32 of the fields, joined by spaces, and then the data."""
    return zlib.crc32(data, zlib.crc32(" ".join(map(str, fields)).encode()))


def damaged(path: Path, what: str) -> StoreError:
    return StoreError(
        f"{path} is damaged ({what}) and was left as it is; "
        "restore a backup, or move its folder away to start afresh"
    )


@contextmanager
def explained(path: Path, action: str) -> Iterator[None]:
    """Turn a failure of the disk or of SQLite into a `StoreError`."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            raise damaged(path, str(error)) from None
        raise StoreError(f"cannot {action} {path}: {error}") from None


def lock(path: Path) -> IO[bytes]:
    """Keep other daemons out of the store's folder for as long as the result is open."""
    with explained(path.parent, "use the data folder"):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = path.with_name("lock").open("ab")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            raise StoreError(
                f"another streameval is using {path.parent}; stop it, or choose another --data-dir"
            ) from None
    return file


def create(path: Path) -> None:
    """Make an empty store under another name first, so that `path` is never half a store."""
    wal = path.with_name(f"{path.name}-wal")
    with explained(path, "create"):
        if wal.exists() and wal.stat().st_size:
            raise damaged(path, f"it is missing, though {wal.name} is there")
        draft = path.with_suffix(".new")
        for leftover in path.parent.glob(f"{draft.name}*"):
            leftover.unlink()
        draft.touch(mode=0o600)
        with closing(sqlite3.connect(draft)) as database:
            database.executescript(f"{SCHEMA} PRAGMA journal_mode = WAL;")
        draft.rename(path)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def connect(path: Path, *, write: bool) -> sqlite3.Connection:
    address = f"{path.absolute().as_uri()}?mode={'rw' if write else 'ro'}"
    database = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
    if write:
        # Some builds overwrite deleted rows by default, which would write the log twice.
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            f"PRAGMA secure_delete = OFF; PRAGMA journal_size_limit = {32 << 20};"
        )
    return database


def in_memory() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    database.executescript(SCHEMA)
    return database


def verify(database: sqlite3.Connection, path: Path) -> None:
    """Refuse a file that is not ours, is newer than this program, or has broken pages."""
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise damaged(path, "it is not a streameval store")
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version != VERSION:
        raise StoreError(
            f"{path} has format version {version}, and this streameval reads version {VERSION}; "
            "it was left as it is. Run a newer streameval, or choose another --data-dir"
        )
    verdict = database.execute("PRAGMA quick_check(1)").fetchone()[0]
    if verdict != "ok":
        raise damaged(path, verdict.splitlines()[-1])
