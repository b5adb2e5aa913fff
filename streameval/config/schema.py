"""The whole config."""

from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import ByteSize, Field, PositiveInt, SecretStr

from streameval.config.alerts import Receiver, Rule
from streameval.config.models import Fields, Model
from streameval.config.sources import AnySource, Source
from streameval.config.types import Many, Section, WindowText

MIB = 1 << 20
HTTP_SOURCE = "http"


class Limits(Section):
    max_request_bytes: ByteSize = ByteSize(64 * MIB)
    max_record_bytes: ByteSize = ByteSize(MIB)
    max_queue_bytes: ByteSize = ByteSize(128 * MIB)
    max_nesting: PositiveInt = 64
    max_name_length: PositiveInt = 200
    max_models: PositiveInt = 100
    max_segments: PositiveInt = 1000
    max_series: PositiveInt = 2000
    max_pending: PositiveInt = 10_000_000
    max_connections: PositiveInt = 512


class Tls(Section):
    cert_file: Path
    key_file: Path


class Log(Section):
    format: Literal["text", "json"] = "text"
    level: Literal["debug", "info", "warning", "error"] = "info"


class Config(Section):
    windows: Many[WindowText] = Model().windows
    fields: Fields = Fields()
    timezone: str = "UTC"
    timestamp_format: str | None = None
    defaults: Model = Model()
    models: dict[str, Model] = Field(default_factory=dict)
    sources: tuple[AnySource, ...] = ()
    alerts: tuple[Rule, ...] = ()
    notify: tuple[Receiver, ...] = ()
    limits: Limits = Limits()
    token: SecretStr | None = None
    read_token: SecretStr | None = None
    auth: Literal["none"] | None = None
    tls: Tls | None = None
    external_url: str | None = None
    log: Log = Log()

    def model(self, name: str | None) -> Model:
        """The settings of a model, listed or not; of any unlisted one for None."""
        return self._resolved.get(name) or self._resolved[None]

    @cached_property
    def _resolved(self) -> dict[str | None, Model]:
        base = _overlay(
            Model.model_construct(windows=self.windows, fields=self.fields), self.defaults
        )
        return {None: base} | {name: _overlay(base, own) for name, own in self.models.items()}

    @cached_property
    def named_sources(self) -> dict[str, Source]:
        """Every source by the name that its counters and positions go under."""
        named: dict[str, Source] = {HTTP_SOURCE: Source()}
        for source in self.sources:
            name = source.name or source.type
            taken = sum(1 for other in named if other.partition("#")[0] == name)
            named[f"{name}#{taken + 1}" if taken else name] = source
        return named


def _overlay(base: Model, own: Model) -> Model:
    given = {key: getattr(own, key) for key in own.model_fields_set}
    for key in ("fields", "join"):
        section = getattr(own, key)
        inner = {name: getattr(section, name) for name in section.model_fields_set}
        given[key] = getattr(base, key).model_copy(update=inner)
    return base.model_copy(update=given)
