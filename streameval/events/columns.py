"""Matching a table's columns to the wanted fields, as people head them."""

import re
from collections.abc import Iterable, Sequence

_FILLER = re.compile(r"[\s_\-\ufeff\u200b]+")


def loosely(name: str) -> str:
    """
    >>> loosely(" True Label "), loosely("true_label")
    ('truelabel', 'truelabel')
    """
    return _FILLER.sub("", name).casefold()


def match_columns(names: Sequence[str], keys: Iterable[str]) -> dict[str, int]:
    """The column of each key that has one: the first of that name, or else of a name like it.

    >>> match_columns(["", "Score ", "Label", "label"], ["score", "label", "id"])
    {'score': 1, 'label': 3}
    """
    exact = {name: at for at, name in reversed(list(enumerate(names)))}
    alike = {loosely(name): at for at, name in reversed(list(enumerate(names)))}
    alike.pop("", None)
    found = {key: exact.get(key, alike.get(loosely(key))) for key in keys}
    return {key: at for key, at in found.items() if at is not None}
