"""What a rule says of one series."""

from dataclasses import dataclass
from typing import Literal

from streameval.config import Rule
from streameval.windows import Series

Status = Literal["ok", "uncertain", "pending", "firing", "no_data"]


@dataclass(frozen=True, slots=True)
class Alert:
    rule: Rule
    model: str
    window: str
    series: Series
    class_: str | None = None
    state: Status = "ok"
    value: float | None = None
    """None while the metric is undefined. If `ok`, at most the value that cleared it."""
    interval: tuple[float, float] | None = None
    """At the level of the rule's evidence test, which is wider than the report's 95%."""
    threshold: float | None = None
    """In the metric's own units: for `drop`, the baseline minus the drop."""
    baseline: float | None = None
    started: int | None = None
    """When it started firing; in another state, when it entered that."""
    ended: int | None = None
    explanation: str = ""

    @property
    def name(self) -> str:
        return self.rule.name

    @property
    def subject(self) -> str:
        """What it is about, in words."""
        of_class = "" if self.class_ is None else f" for class {self.class_!r}"
        series = self.series
        segment = f" in {series.slice_name} {series.segment!r}" if series.slice else ""
        return f"{self.rule.metric} of {self.model!r}{of_class}{segment} over {self.window}"

    @property
    def labels(self) -> dict[str, str]:
        """What tells it from every other alert, beside its name. They never change."""
        labels = {"model": self.model, "window": self.window, "severity": self.rule.severity}
        if self.series.slice:
            labels |= {"slice": self.series.slice_name, "segment": self.series.segment}
        if self.class_ is not None:
            labels["class"] = self.class_
        return labels

    @property
    def is_sent(self) -> bool:
        """Whether receivers hear of it: it fires, or its rule is blind to a whole model."""
        if self.state != "no_data":
            return self.state == "firing"
        return self.rule.no_data == "warn" and not self.series.slice and self.rule.class_ != "*"
