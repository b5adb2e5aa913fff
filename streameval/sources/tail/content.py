"""The bytes of an open file, gunzipped if its name ends in .gz."""

import errno
import gzip
import os
import zlib
from pathlib import Path
from typing import Self

from streameval.sources.tail.listing import File

_BLOCK = 1 << 16


class Replaced(OSError):
    """The file changed between being looked at and being read. The next scan sorts that out."""


class Content:
    damage: str | None = None
    """Why a gzipped file cannot be read to its end."""
    unfinished = False
    """Whether the last read met the end of a gzipped file that is still being written."""

    def __init__(self, file: File) -> None:
        try:
            self._raw = Path(file.path).open("rb", buffering=0)  # noqa: SIM115
        except FileNotFoundError:
            raise Replaced(errno.ENOENT, "it was moved") from None
        if self.look(file.path).identity != file.identity:
            self.close()
            raise Replaced(errno.ESTALE, "it was replaced")

    def look(self, path: str) -> File:
        """The open file as it is now, wherever it has gone."""
        return File.of(path, os.fstat(self._raw.fileno()))

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self._raw.fileno(), size, offset)

    def read_around(self, offset: int, before: int, after: int) -> tuple[bytes, bytes]:
        """The bytes before `offset` are read last, so that they show a truncation in between."""
        data = self.read(offset, after)
        return self.read(offset - before, before), data

    def left(self, file: File, offset: int) -> int:
        """How many bytes on disk lie past `offset`."""
        return max(file.size - offset, 0)

    def close(self) -> None:
        self._raw.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Gunzipped(Content):
    """Keeps the last read, since going back in a gzip stream means starting over."""

    def __init__(self, file: File) -> None:
        super().__init__(file)
        self._rewind()

    def _rewind(self) -> None:
        self._raw.seek(0)
        self._stream = gzip.GzipFile(fileobj=self._raw)
        self._start, self._kept = 0, bytearray()
        self._stopped_at: int | None = None
        self.damage, self.unfinished = None, False

    def read(self, offset: int, size: int) -> bytes:
        on_disk = self.look("").size
        if offset < self._start or self._stopped_at not in (None, on_disk):
            self._rewind()
        while True:
            passed = min(offset - self._start, len(self._kept))
            del self._kept[:passed]
            self._start += passed
            if self._start + len(self._kept) >= offset + size or self._stopped_at is not None:
                return bytes(self._kept[:size])
            if block := self._block():
                self._kept += block
            else:
                self._stopped_at = on_disk

    def read_around(self, offset: int, before: int, after: int) -> tuple[bytes, bytes]:
        both = self.read(offset - before, before + after)
        return both[:before], both[before:]

    def _block(self) -> bytes:
        try:
            return self._stream.read1(_BLOCK)
        except EOFError:
            self.unfinished = True
        except (gzip.BadGzipFile, zlib.error) as error:
            self.damage = str(error)
        return b""

    def left(self, file: File, offset: int) -> int:
        return max(file.size - self._raw.tell(), self._start + len(self._kept) - offset, 0)


def open_content(file: File) -> Content:
    return _Gunzipped(file) if file.gzipped else Content(file)
