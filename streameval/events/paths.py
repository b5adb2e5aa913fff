"""Field paths, such as `output.proba[1]`, and the shape in which a record holds them."""

import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import lru_cache
from types import EllipsisType

Step = str | int | EllipsisType
"""A key, a position in a list, or `...` for `[*]`."""
Path = tuple[Step, ...]

_STEP = re.compile(r"\[(-?[0-9]{1,9}|\*)\]|\.([^.\[]+)")


class Kind(Enum):
    """What a field usually holds. It only lets a parser try the quicker type first."""

    TEXT = auto()
    NUMBER = auto()
    CODE = auto()
    """A whole number, or text."""
    NUMBERS = auto()


Wanted = Mapping[Path, Kind]


def parse_path(text: str) -> Path:
    """Text that is no path is one key.

    >>> parse_path("a.b[*][1]"), parse_path("price [EUR]")
    (('a', 'b', Ellipsis, 1), ('price [EUR]',))
    """
    if _STEP.sub("", f".{text}"):
        return (text,)
    return tuple(
        key or (... if index == "*" else int(index)) for index, key in _STEP.findall(f".{text}")
    )


def spell(path: Path) -> str:
    steps = (f".{s}" if isinstance(s, str) else "[*]" if s is ... else f"[{s}]" for s in path)
    return "".join(steps).removeprefix(".")


@lru_cache(maxsize=4096)
def first_keys(path: Path) -> tuple[tuple[str, Path], ...]:
    """Each key that a path may begin with, and its rest, since a flat key may hold dots.

    >>> first_keys(("a", "b"))
    (('a.b', ()), ('a', ('b',)))
    """
    if not path or not isinstance(path[0], str):
        return ()
    longest = path.index(...) if ... in path else len(path)
    return tuple((spell(path[:size]), path[size:]) for size in range(longest, 0, -1))


def by_key(wanted: Wanted) -> dict[str, dict[Path, Kind]]:
    """What is wanted from under each key of an object."""
    under: dict[str, dict[Path, Kind]] = {}
    for path, kind in wanted.items():
        for key, rest in first_keys(path):
            under.setdefault(key, {})[rest] = kind
    return under


def by_position(wanted: Wanted) -> dict[int | EllipsisType, dict[Path, Kind]]:
    """What is wanted from under each position of a list."""
    under: dict[int | EllipsisType, dict[Path, Kind]] = {}
    for path, kind in wanted.items():
        if path and not isinstance(path[0], str):
            under.setdefault(path[0], {})[path[1:]] = kind
    return under


def paths_in(value: object, path: Path = ()) -> Iterator[str]:
    """The paths in a parsed record, to show to the user.

    >>> list(paths_in({"a": 1, "b": {"c": [2]}}))
    ['a', 'b.c']
    """
    if isinstance(value, dict) and (value or not path) and len(path) < 4:
        for key, inner in value.items():
            yield from paths_in(inner, (*path, key))
    else:
        yield spell(path)
