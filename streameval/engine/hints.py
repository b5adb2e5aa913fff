"""Noticing a field that is probably in the data under a name that the config does not know."""

import re
from collections.abc import Iterator

import polars as pl

from streameval.config import Config, suggest
from streameval.events.batch import Batch, field_column

MOST_FIELDS = 20
_LIKE_A_TIME = re.compile(r"time|date|(?<![a-z])(ts|at)$", re.IGNORECASE)
_EFFECTS = {
    "label": "nothing can be judged",
    "score": "there are no ranking metrics",
    "timestamp": "none is placed in time",
}


class Hints:
    """An event may lack any of these fields, so none is rejected for it. That all do is telling."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._found: set[str] = set()
        self._missed: dict[str, str] = {}

    def consider(self, batch: Batch) -> None:
        if batch.labels.height:
            self._found.add("label")
        for name, rows in batch.predictions.items():
            for field, columns in self._wanted(name, rows):
                if field in self._found:
                    continue
                if any(column in rows and rows[column].count() for column in columns):
                    self._found.add(field)
                elif field not in self._missed and (hint := _hint(field, batch.fields_seen)):
                    self._missed[field] = hint

    def add(self, other: "Hints") -> None:
        """Take in what was considered elsewhere."""
        self._found |= other._found
        self._missed = other._missed | self._missed

    def lines(self) -> list[str]:
        """For each field that no event so far has had, what was seen and what to set."""
        return [hint for field, hint in self._missed.items() if field not in self._found]

    def _wanted(self, model: str, rows: pl.DataFrame) -> Iterator[tuple[str, list[str]]]:
        yield "label", ["label", "id"]
        yield "score", [column for column in rows.columns if column.startswith("score:")]
        yield "timestamp", ["time"]
        for fields in self._config.model(model).slices:
            yield from ((column, [column]) for column in map(field_column, fields))


def _hint(field: str, fields_seen: tuple[str, ...]) -> str | None:
    seen = "The fields seen are " + ", ".join(repr(name[:60]) for name in fields_seen[:MOST_FIELDS])
    if field not in _EFFECTS:
        name = field.removeprefix(field_column(""))
        nearest = suggest(name, [other for other in fields_seen if other != name])
        return f"No event has the slice field {name!r}, so all are in __missing__. {seen}{nearest}"
    if field == "timestamp" and not any(map(_LIKE_A_TIME.search, fields_seen)):
        return None
    return (
        f"No event has a {field}, so {_EFFECTS[field]}. {seen}; "
        f"if one of them is the {field}, set `fields.{field}` (in replay, --{field})."
    )
