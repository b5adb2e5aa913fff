"""Where events come from."""

from typing import Annotated, Literal

from pydantic import Field, SecretStr

from streameval.config.models import Fields
from streameval.config.types import Glob, Many, Section, Text


class Source(Section):
    """What any source may say about its records."""

    name: str | None = None
    """The value of the `source` label; by default the source's type."""
    fields: Fields = Fields()
    set: dict[str, str] = Field(default_factory=dict)
    where: dict[str, Many[str]] = Field(default_factory=dict)
    timezone: str | None = None
    timestamp_format: str | None = None


class FileSource(Source):
    type: Literal["file"]
    path: Glob
    """A glob, made absolute by the loader."""


class KafkaSource(Source):
    type: Literal["kafka"]
    brokers: Many[Text]
    topics: Many[Text]
    group: Text = "streameval"
    options: dict[str, SecretStr] = Field(default_factory=dict)


class HttpSource(Source):
    type: Literal["http"]
    name: str


AnySource = Annotated[FileSource | KafkaSource | HttpSource, Field(discriminator="type")]
