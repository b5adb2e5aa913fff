"""The form in which state leaves the engine and comes back.

State is a flat mapping from keys to immutable parts. A part that has not changed is handed out as
the same object, so the store finds what to write by identity and nothing tracks dirtiness.
"""

from collections.abc import Mapping
from typing import Any

import polars as pl
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]
Part = str | Arrays | pl.DataFrame
"""JSON text, numeric arrays by name, or a table."""
Key = tuple[str, ...]
State = Mapping[Key, Part]


def under(prefix: Key, state: State) -> dict[Key, Part]:
    """Put a component's state under its own prefix."""
    return {prefix + key: part for key, part in state.items()}


def by_prefix(state: State) -> dict[str, dict[Key, Part]]:
    """Split state by the first element of its keys, undoing `under`."""
    groups: dict[str, dict[Key, Part]] = {}
    for key, part in state.items():
        if key:
            groups.setdefault(key[0], {})[key[1:]] = part
    return groups
