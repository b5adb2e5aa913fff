"""Which files there are, and what their names say about each other."""

# Paths stay text: a scan handles thousands, ten times a second, and pathlib is far slower.
# ruff: noqa: PTH116, PTH118, PTH119, PTH122, PTH207

import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple, Self

from streameval.times import MINUTE

_SEPARATOR = re.compile(r"[-._]")
_ROTATION = re.compile(r"([-._][0-9][-._:T0-9]*)?(\.gz)?")


class File(NamedTuple):
    """A file as it was when last looked at. Times are in microseconds."""

    path: str
    device: int
    inode: int
    size: int
    modified: int
    changed: int
    """Unlike `modified`, this moves with a rename and cannot be set back."""

    @classmethod
    def of(cls, path: str, found: os.stat_result) -> Self:
        times = found.st_mtime_ns // 1000, found.st_ctime_ns // 1000
        return cls(path, found.st_dev, found.st_ino, found.st_size, *times)

    @property
    def identity(self) -> tuple[int, int]:
        return self.device, self.inode

    @property
    def gzipped(self) -> bool:
        return self.path.endswith(".gz")

    def changed_within(self, span: int, now: int) -> bool:
        """The file system's clock may be a little ahead of `now`."""
        return -MINUTE < now - self.changed < span


def look_at(paths: Iterable[str], faults: list[str]) -> Iterator[File]:
    """The regular files among these. Opening anything else, such as a pipe, could block."""
    for path in paths:
        try:
            found = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            faults.append(cannot_read(path, error))
            continue
        if stat.S_ISREG(found.st_mode):
            yield File.of(path, found)


def cannot_read(path: str, error: OSError) -> str:
    return f"cannot read {shown(path)}: {error.strerror or error}"


def shown(path: str) -> str:
    """A path as valid Unicode, whatever its bytes."""
    return os.fsencode(path).decode(errors="replace")


def matching(pattern: str) -> list[str]:
    return glob.glob(pattern, recursive=True)


def rotated(pattern: str) -> list[str]:
    """Paths that are a match with a number, a date or `.gz` appended, as in `a.jsonl.2.gz`."""
    wanted = os.path.basename(pattern)

    def is_rotated(name: str) -> bool:
        return any(
            _ROTATION.fullmatch(name, at) and fnmatchcase(name[:at], wanted) for at in _cuts(name)
        )

    if wanted.endswith("*"):  # the pattern takes these in anyway
        return []
    return [path for path in matching(pattern + "[-._]*") if is_rotated(os.path.basename(path))]


def neighbours(folder: str) -> list[str]:
    return matching(os.path.join(glob.escape(folder), "*"))


def originals(path: str) -> set[str]:
    """The paths of which this one, going by its name, could be a copy.

    >>> sorted(originals("/logs/a-1.csv"))
    ['/logs/a', '/logs/a-1', '/logs/a.csv']
    """
    folder, name = os.path.split(path)
    extension = os.path.splitext(name.removesuffix(".gz"))[1]
    names = {name[:at] + ending for at in _cuts(name) for ending in ("", extension)}
    return {os.path.join(folder, other) for other in names - {name}}


def akin(path: str, other: str) -> bool:
    """Whether two names begin with the same word, as `a.jsonl` and `a-old.jsonl` do."""
    first, second = (_SEPARATOR.split(os.path.basename(each))[0] for each in (path, other))
    return first == second


def _cuts(name: str) -> list[int]:
    return [match.start() for match in _SEPARATOR.finditer(name)]
