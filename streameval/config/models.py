"""How a model's events are read, kept and judged."""

from typing import Literal

from pydantic import Field

from streameval.config.types import Duration, File, Many, Section, Text, WindowText
from streameval.config.window import Window
from streameval.times import DAY

DEFAULT_MODEL = "default"
BINARY_CLASSES = ("negative", "positive")
BINARY_SPELLINGS = (("0", "false", "no"), ("1", "true", "yes"))
BINARY_KEYS = ("positive", "negative", "threshold")


class Fields(Section):
    """Where each field is in the data. A field left out is looked for under its own name."""

    model: Text | None = None
    timestamp: Text | None = None
    id: Many[Text] | None = None
    score: Text | dict[str, Text] | None = None
    prediction: Text | None = None
    label: Text | None = None
    weight: Text | None = None


class Join(Section):
    wait: Duration = 30 * DAY
    default_label: str | None = None
    default_unless: dict[str, Many[str]] = Field(default_factory=dict)


class Value(Section):
    """Money per outcome."""

    true_positive: float = 0
    false_positive: float = 0
    false_negative: float = 0
    true_negative: float = 0


class Model(Section):
    """A model's settings. `Config.model` gives them with the defaults filled in."""

    windows: Many[WindowText] = tuple(Window.parse(name) for name in ("5m", "1h", "24h"))
    fields: Fields = Fields()
    score_type: Literal["probability", "logit", "raw"] = "probability"
    threshold: float | None = None
    positive: Many[Text] = ()
    negative: Many[Text] = ()
    classes: tuple[Text, ...] = Field((), max_length=100)
    slices: Many[Many[Text]] = ()
    value: Value | None = None
    reference: File | None = None
    join: Join = Join()
    bins: int = Field(1024, ge=16, le=65_536)
    slice_bins: int = Field(128, ge=16, le=65_536)

    @property
    def class_names(self) -> tuple[str, ...]:
        """A label or a prediction is an index into these."""
        return self.classes or BINARY_CLASSES

    @property
    def scored_classes(self) -> range:
        """The classes that have a score and metrics of their own: binary has just the positive."""
        return range(len(self.classes)) if self.classes else range(1, 2)

    @property
    def cut_off(self) -> float | None:
        """The score from which a binary prediction is positive."""
        if self.threshold is not None:
            return self.threshold
        return {"probability": 0.5, "logit": 0.0, "raw": None}[self.score_type]

    @property
    def meaning(self) -> tuple[object, ...]:
        """What gives kept data its meaning: a change starts the model afresh."""
        return self.classes, frozenset(self.positive), frozenset(self.negative), self.score_type

    def label_delay(self, window: Window) -> int:
        """The age at which `window` judges predictions; 0 if it takes labels as they come."""
        return window.delay or (self.join.wait if self.join.default_label is not None else 0)
