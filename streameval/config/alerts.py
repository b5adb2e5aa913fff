"""Alert rules and their receivers."""

from typing import Annotated, Literal

from pydantic import Field, SecretStr

from streameval.config.types import BaselineText, Duration, Many, Section, Text, WindowText
from streameval.config.window import Baseline

Condition = Literal["below", "above", "drop", "rise"]
CONDITIONS: tuple[Condition, ...] = ("below", "above", "drop", "rise")


class Rule(Section):
    name: Text
    metric: Text
    window: WindowText
    model: str | None = None
    slice: Many[str] = ()
    class_: str | None = Field(None, alias="class")
    below: float | None = None
    above: float | None = None
    drop: float | None = Field(None, ge=0)
    rise: float | None = Field(None, ge=0)
    baseline: BaselineText = Baseline.parse("24h")
    for_: Duration = Field(0, alias="for")
    keep_firing_for: Duration = 0
    confidence: float = Field(0.999, ge=0, lt=1)
    min_events: int = Field(100, ge=0)
    no_data: Literal["warn", "ignore"] = "warn"
    severity: Text = "warning"
    labels: dict[str, str] = Field(default_factory=dict)
    annotations: dict[str, str] = Field(default_factory=dict)

    @property
    def condition(self) -> Condition:
        return next(name for name in CONDITIONS if getattr(self, name) is not None)

    @property
    def threshold(self) -> float:
        return float(getattr(self, self.condition))


class AlertmanagerReceiver(Section):
    type: Literal["alertmanager"]
    urls: Many[SecretStr]


class WebhookReceiver(Section):
    type: Literal["webhook", "slack"]
    url: SecretStr


Receiver = Annotated[AlertmanagerReceiver | WebhookReceiver, Field(discriminator="type")]
