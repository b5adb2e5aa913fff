"""What the config says about one source: where its fields are, and how each model reads them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import polars as pl

from streameval.config import Config, Fields, Model, Source
from streameval.events.classes import spellings
from streameval.events.csv_header import Header, find_header
from streameval.events.paths import Kind, Path, by_key, first_keys, parse_path, spell
from streameval.events.timestamps import Clock
from streameval.events.values import read_names

HEADER = "header:"
REFERENCE_SOURCE = "reference"
ROLES = tuple(Fields.model_fields)

_KINDS = {"score": Kind.NUMBER, "weight": Kind.NUMBER} | dict.fromkeys(
    ("label", "prediction", "timestamp"), Kind.CODE
)


@dataclass(frozen=True, eq=False)
class Reading:
    """How some models read their events. Models that read alike are decoded together."""

    model: Model
    """One of them. They may differ in their thresholds, and in all that comes after decoding."""
    roles: Mapping[str, tuple[Path, ...]]
    """One path for each role, but several for a composite id or a score for each class."""
    fields: Mapping[str, Path]
    """The fields of slices and of `default_unless`."""

    @property
    def paths(self) -> list[Path]:
        return [*(path for paths in self.roles.values() for path in paths), *self.fields.values()]


class Layout:
    def __init__(self, config: Config, source_name: str) -> None:
        self.config = config
        source = config.named_sources.get(source_name) or Source()
        self.is_reference = (
            source_name == REFERENCE_SOURCE and source_name not in config.named_sources
        )
        self.optional = set(ROLES) - {"score", "label"} if self.is_reference else set()
        """The roles whose column a table may lack, though the config names one."""
        self.clock = Clock(
            source.timezone or config.timezone, source.timestamp_format or config.timestamp_format
        )
        self._source = source
        alike: dict[object, Reading] = {}
        self.by_model: dict[str | None, Reading] = {}
        for name in (None, *config.models):
            new = self._reading(config.model(name))
            key = (*new.roles.items(), *new.fields, spellings(new.model), new.model.score_type)
            self.by_model[name] = alike.setdefault((*key, new.model.classes), new)
        self.readings = list(alike.values())
        self.where = {
            self._path(key): read_names(pl.Series(values, dtype=pl.String)).fill_null("").to_list()
            for key, values in source.where.items()
        }
        for path in (*self.where, *(reading.roles["model"][0] for reading in self.readings)):
            if ... in path:
                message = f"{spell(path)!r}: a model's name and `where` cannot use [*]"
                raise config.error(self._location(), message)
        self.constants = {self._path(key): value for key, value in source.set.items()}
        wanted = self._wanted()
        self.headers = {
            path: str(path[0])[len(HEADER) :].strip().lower()
            for path in wanted
            if str(path[0]).startswith(HEADER) and path not in self.constants
        }
        self.wanted = {
            path: kind
            for path, kind in wanted.items()
            if path not in self.headers and path not in self.constants
        }
        """What to look for in the records themselves."""
        self.keys = tuple(by_key(self.wanted))
        self._main_keys = {
            key
            for reading in self.readings
            for role in ("score", "prediction", "label", "id")
            for path in reading.roles[role]
            for key, _ in first_keys(path)
        }

    def find_header(self, data: bytes) -> Header | None:
        return find_header(data, self.keys, self._main_keys)

    def has(self, path: Path, columns: Collection[str]) -> bool:
        """Whether a table with these columns can give a value for `path`."""
        return path not in self.wanted or any(key in columns for key, _ in first_keys(path))

    def _location(self) -> tuple[str | int, ...]:
        sources = self.config.sources
        return ("sources", sources.index(self._source)) if self._source in sources else ("fields",)

    @staticmethod
    def _path(text: str) -> Path:
        return (text,) if text.startswith(HEADER) else parse_path(text)

    def _reading(self, model: Model) -> Reading:
        roles: dict[str, tuple[Path, ...]] = {}
        for role in ROLES:
            given = getattr(self._source.fields, role) or getattr(model.fields, role) or role
            if role in self._source.set:
                given = role
            elif isinstance(given, dict):
                given = _by_class(given, model)
            roles[role] = tuple(map(self._path, [given] if isinstance(given, str) else given))
        names = [*(name for fields in model.slices for name in fields), *model.join.default_unless]
        return Reading(model, roles, {name: self._path(name) for name in sorted(set(names))})

    def _wanted(self) -> dict[Path, Kind]:
        uses = [(path, Kind.TEXT) for path in self.where]
        for reading in self.readings:
            uses += [(path, Kind.TEXT) for path in reading.fields.values()]
            for role, paths in reading.roles.items():
                whole = role == "score" and reading.model.classes and len(paths) == 1
                kind = Kind.NUMBERS if whole else _KINDS.get(role, Kind.TEXT)
                uses += [(path, kind) for path in paths]
        wanted: dict[Path, Kind] = {}
        for path, kind in uses:
            earlier = wanted.setdefault(path, kind)
            if {earlier, kind} == {Kind.NUMBER, Kind.NUMBERS}:
                wanted[path] = Kind.NUMBERS
            elif earlier is not kind:
                wanted[path] = Kind.TEXT
        return wanted


def _by_class(paths: Mapping[str, str], model: Model) -> list[str]:
    """A model may inherit score paths that were meant for another's classes."""
    if model.classes:
        return (
            [paths[name] for name in model.classes]
            if set(model.classes) <= set(paths)
            else ["score"]
        )
    return [next((paths[name] for name in spellings(model)[1] if name in paths), "score")]
