"""From a file or a mapping to a checked `Config`."""

import os
import re
from collections.abc import Mapping, Set
from numbers import Number
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from streameval.config.checks import mistakes
from streameval.config.document import MAX_DEPTH, TOO_DEEP, parse_yaml
from streameval.config.explain import explain
from streameval.config.origin import ConfigError, Location, Origin
from streameval.config.schema import MIB, TOKEN_VARIABLE, Config

MAX_FILE_BYTES = MIB

# `${{ $value }}` is a dollar sign before a template, not a variable.
_VARIABLE = re.compile(r"\$\$\{|\$\{(?!\{)(?:([A-Za-z_][A-Za-z0-9_]*)\})?")


def load_config(source: str | os.PathLike[str] | Mapping[str, Any] | None = None) -> Config:
    """Read a YAML file, or a mapping of the same shape; None gives the defaults.

    Raises `ConfigError` for the first mistake.

    >>> load_config({"models": {"fraud": {"threshold": 0.8}}}).model("fraud").cut_off
    0.8
    """
    if source is None or isinstance(source, Mapping):
        origin = Origin()
        document: object = source
    else:
        origin = Origin(Path(source))
        document = parse_yaml(_read(Path(source)), origin)
    data = _as_text({} if document is None else document, (), origin)
    if isinstance(data, dict) and (token := os.environ.get(TOKEN_VARIABLE)):
        data["token"] = data.get("token") or token
    folder = origin.path.absolute().parent if origin.path else None
    try:
        config = Config.model_validate(data, context=folder)
    except ValidationError as error:
        raise explain(error, data, origin) from None
    config._origin = origin
    for location, message in mistakes(config):
        raise config.error(location, message)
    return config


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: cannot read the config: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise ConfigError(f"{path}: a config is at most {MAX_FILE_BYTES // MIB} MiB")
    return data


def _as_text(value: object, location: Location, origin: Origin) -> object:
    """A copy in which every scalar is text, with the environment's values filled in."""
    if len(location) > MAX_DEPTH:
        raise origin.error(location, TOO_DEEP)
    value = _without_numpy(value)
    if isinstance(value, Mapping):
        items = ((_text(key, location, origin), item) for key, item in value.items())
        return {key: _as_text(item, (*location, key), origin) for key, item in items}
    if isinstance(value, list | tuple | range | Set):
        members = sorted(value, key=str) if isinstance(value, Set) else value
        return [_as_text(item, (*location, at), origin) for at, item in enumerate(members)]
    return None if value is None else _expand(_text(value, location, origin), location, origin)


def _without_numpy(value: object) -> object:
    """Arrays and their scalars, such as a classifier's `classes_`, as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else value


def _text(value: object, location: Location, origin: Origin) -> str:
    value = _without_numpy(value)
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str | Number | Path):
        raise origin.error(location, f"expected text or a number, not {type(value).__name__}")
    return str(value)


def _expand(written: str, location: Location, origin: Origin) -> str:
    def fill(match: re.Match[str]) -> str:
        if match[0] == "$${":
            return "${"
        if not match[1]:
            raise origin.error(location, "write a variable as ${NAME}, and a literal ${ as $${")
        if not (value := os.environ.get(match[1])):
            raise origin.error(location, f"the environment variable {match[1]} is unset or empty")
        return value

    value = _VARIABLE.sub(fill, written)
    if value != written:
        origin.expanded[location] = written, value
    return value
