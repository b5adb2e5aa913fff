"""Pydantic's findings, in the words and places of a config."""

import re
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from streameval.config.models import Model
from streameval.config.origin import ConfigError, Location, Origin, suggest

_MAPPING = "keys and values, written as 'key: value'"
_EXPECTED = {
    "string_type": "text",
    "path_type": "a path",
    "float_type": "a number",
    "float_parsing": "a number",
    "finite_number": "a finite number",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "byte_size": "a size, like 64MiB",
    "byte_size_unit": "a size, like 64MiB",
    "tuple_type": "a list",
    "dict_type": _MAPPING,
    "model_type": _MAPPING,
    "model_attributes_type": _MAPPING,
}


def explain(error: ValidationError, data: object, origin: Origin) -> ConfigError:
    """The mistake that comes first in the file."""
    found = [_describe(details, data) for details in error.errors(include_url=False)]
    # Of a union's branches, the one that got furthest is the one that the user meant.
    parents = {location[:size] for location, _ in found for size in range(1, len(location))}
    found = [mistake for mistake in found if mistake[0] not in parents]
    return origin.error(*min(found, key=lambda mistake: origin.lines.get(mistake[0], 0)))


def _hint(word: str, choices: list[str]) -> str:
    return suggest(word, choices) or f"; choose from {', '.join(choices)}"


def _describe(details: ErrorDetails, data: object) -> tuple[Location, str]:
    """The input is never quoted here, because it may be a secret in the wrong place."""
    kind, context = details["type"], details.get("ctx", {})
    location = _written_part(details["loc"], data)
    match kind:
        case "unknown_key":
            key = context["key"]
            if not location and key in Model.model_fields:
                return (key,), "unknown key; it belongs under defaults, or under a model in models"
            return (*location, key), "unknown key" + _hint(key, context["keys"])
        case "missing":
            return location, f"the key {details['loc'][-1]!r} is required"
        case "union_tag_not_found":
            return location, "the key 'type' is required"
        case "union_tag_invalid":
            types = _choices(context["expected_tags"])
            return (*location, "type"), "unknown type" + _hint(context["tag"], types)
        case "literal_error":
            choices = _choices(context["expected"])
            return location, "unknown value" + _hint(str(details["input"]), choices)
        case "value_error":
            return location, str(context["error"])
        case "string_too_short":
            return location, "must not be empty"
        case "too_long":
            return location, f"the limit is {context['max_length']} entries"
    if kind in _EXPECTED:
        found = {dict: "keys and values", list: "a list", type(None): "an empty value"}.get(
            type(details["input"])
        )
        return location, f"expected {_EXPECTED[kind]}" + (f", not {found}" if found else "")
    return location, details["msg"].replace("Input should", "must")


def _choices(listed: str) -> list[str]:
    return re.findall(r"'([^']*)'", listed)


def _written_part(path: Location, data: Any) -> Location:
    """Drop the steps that pydantic adds: a union's branch, or the 0 of a list written bare."""
    location: list[str | int] = []
    for step in path:
        if step in data if isinstance(data, dict) else isinstance(data, list) and type(step) is int:
            data = data[step]
            location.append(step)
    return tuple(location)
