"""An immutable snapshot of the engine. Its metrics are computed by whichever thread reads them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streameval.alerts import Alert
from streameval.config import Model, Window
from streameval.histogram import Bools, Ints
from streameval.join import JoinStats
from streameval.metrics import Measures, Tally
from streameval.times import format_duration
from streameval.trends import Tracks
from streameval.windows import ModelWindows, Series


@dataclass(frozen=True, eq=False)
class WindowResult:
    """One window of one model. Arrays run by series number, and 0 is the whole model."""

    model: str
    window: Window
    names: tuple[Series | None, ...]
    live: Bools
    """Which series hold anything in any of the model's windows; the whole model always does."""
    since: Ints
    measures: Measures

    @property
    def settings(self) -> Model:
        return self.measures.summary.model

    @cached_property
    def shown(self) -> dict[int, Series]:
        """The live series by number: the whole model, and then the segments in order of name."""
        named = [
            (name, number) for number, name in enumerate(self.names) if name and self.live[number]
        ]
        return {number: name for name, number in sorted(named)}

    @property
    def note(self) -> str | None:
        """Why the window is empty, where that is by design."""
        delay = self.settings.label_delay(self.window)
        if not delay or self.measures.value("events")[0]:
            return None
        age = format_duration(delay)
        return f"This window judges predictions once they are {age} old, and holds none yet."


@dataclass(frozen=True, eq=False)
class Report:
    time: int
    windows: tuple[WindowResult, ...]
    alerts: tuple[Alert, ...]
    """One for each series that a rule covers, whatever its state."""
    episodes: tuple[Alert, ...] | None
    """In a replay, every episode that fired."""
    accepted: Mapping[str, int]
    filtered: Mapping[str, int]
    rejected: Mapping[tuple[str, str], int]
    """By source and reason."""
    folded: Mapping[tuple[str, str], int]
    """By model and slice, the predictions that went to `__other__`."""
    lifetime: Mapping[str, Tally]
    join: JoinStats
    trends: Tracks


def window_results(name: str, windows: ModelWindows) -> Iterator[WindowResult]:
    measures = {window: windows.measures(window) for window in windows.windows}
    live = np.arange(len(windows.segments)) == 0
    for each in measures.values():
        live |= each.summary.tally.numbers.any(1)
    for window, each in measures.items():
        since = windows.since(windows.span(window))
        yield WindowResult(name, window, windows.segments.names, live, since, each)
