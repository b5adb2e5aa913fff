"""The building blocks that the sections of a config share."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, PlainValidator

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


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


def _spelled(parse: Callable[[str], Any]) -> PlainValidator:
    return PlainValidator(lambda value: parse(str(value)))


Many = Annotated[tuple[T, ...], BeforeValidator(_listed)]
"""A list, which may be written as its only member."""

Duration = Annotated[int, _spelled(parse_duration), PlainSerializer(format_duration)]
WindowText = Annotated[Window, _spelled(Window.parse), PlainSerializer(str)]
BaselineText = Annotated[Baseline, _spelled(Baseline.parse), PlainSerializer(str)]
