"""The whole config."""

import json
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import ByteSize, Field, PositiveInt, PrivateAttr, SecretStr

from streameval.config.alerts import Receiver, Rule
from streameval.config.models import BINARY_KEYS, Fields, Model
from streameval.config.origin import ConfigError, Location, Origin
from streameval.config.sources import AnySource, Source
from streameval.config.types import File, Many, Section, WindowText

MIB = 1 << 20
HTTP_SOURCE = "http"
TOKEN_VARIABLE = "STREAMEVAL_TOKEN"

# Listed by what goes in, so that a new key, which may hold a secret, stays out of the store.
_STORED: dict[str, Any] = {
    **dict.fromkeys(("windows", "fields", "defaults", "models", "alerts", "limits"), True),
    **dict.fromkeys(("timezone", "timestamp_format"), True),
    "sources": {"__all__": {"type", "name", "path", "brokers", "topics", "group"}},
}


class Limits(Section):
    max_request_bytes: ByteSize = Field(ByteSize(64 * MIB), gt=0)
    max_record_bytes: ByteSize = Field(ByteSize(MIB), gt=0)
    max_queue_bytes: ByteSize = Field(ByteSize(128 * MIB), gt=0)
    max_nesting: PositiveInt = 64
    max_name_length: PositiveInt = 200
    max_models: PositiveInt = 100
    max_segments: PositiveInt = 1000
    max_series: PositiveInt = 2000
    max_pending: PositiveInt = 10_000_000
    max_connections: PositiveInt = 512
    max_idempotency_keys: PositiveInt = 1_000_000
    max_log_bytes: ByteSize = Field(ByteSize(256 * MIB), gt=0)


class Tls(Section):
    cert_file: File
    key_file: File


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
    _origin: Origin = PrivateAttr(default_factory=Origin)

    def error(self, location: Location, message: str) -> ConfigError:
        """An error that names the file, line and key. Quote the user's values with `!r`."""
        return self._origin.error(location, message)

    def stored(self) -> str:
        """JSON of what the engine needs to replay its log; no secrets."""
        return self.model_dump_json(include=_STORED, exclude_unset=True)

    @classmethod
    def from_stored(cls, text: str) -> Self:
        return cls.model_validate(json.loads(text))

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
    if own.classes:  # the defaults of the binary models are not for this one
        given |= {key: getattr(own, key) for key in BINARY_KEYS}
    for key in ("fields", "join"):
        section = getattr(own, key)
        inner = {name: getattr(section, name) for name in section.model_fields_set}
        given[key] = getattr(base, key).model_copy(update=inner)
    return base.model_copy(update=given)
