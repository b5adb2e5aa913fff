"""The building blocks that the sections of a config share."""

import glob
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from streameval.config.window import Baseline, Window
from streameval.times import format_duration, parse_duration

T = TypeVar("T")


class Section(BaseModel):
    """A mapping with a fixed set of keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
        serialize_by_alias=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: object) -> object:
        """Refuse unknown keys. One with no value counts as left out, unless it may be None."""
        if not isinstance(given, dict):
            return {} if given is None else given
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        for key in given:
            if key not in fields:
                context = {"key": key, "keys": list(fields)}
                raise PydanticCustomError("unknown_key", "unknown key {key}", context)
        return {
            key: value
            for key, value in given.items()
            if value is not None or fields[key].default is None
        }


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _spelled(parse: Callable[[str], Any]) -> PlainValidator:
    def validate(value: object) -> Any:
        if value is None or isinstance(value, list | dict):
            raise PydanticCustomError("string_type", "expected text")
        return parse(str(value))

    return PlainValidator(validate)


def _absolute(path: Path, folder: Path) -> Path:
    if "\0" in str(path) or path == Path():
        raise ValueError("expected the path of a file")
    return Path.home().joinpath(*path.parts[1:]) if path.parts[0] == "~" else folder / path


def _file(path: Path, info: ValidationInfo) -> Path:
    return _absolute(path, info.context or Path.cwd())


def _glob(pattern: str, info: ValidationInfo) -> str:
    # Brackets in the name of the config's folder are not part of the pattern.
    return str(_absolute(Path(pattern), Path(glob.escape(str(info.context or Path.cwd())))))


Text = Annotated[str, Field(min_length=1)]

File = Annotated[Path, AfterValidator(_file)]
"""Made absolute against the validation context, which is the config file's folder."""

Glob = Annotated[str, AfterValidator(_glob)]


Many = Annotated[tuple[T, ...], BeforeValidator(_listed)]
"""A list, which may be written as its only member."""

Duration = Annotated[int, _spelled(parse_duration), PlainSerializer(format_duration)]
WindowText = Annotated[Window, _spelled(Window.parse), PlainSerializer(str)]
BaselineText = Annotated[Baseline, _spelled(Baseline.parse), PlainSerializer(str)]
