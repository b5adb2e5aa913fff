"""The models that an engine keeps, within the limits on models and series."""

import os
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

from streameval.alerts import Monitor
from streameval.config import Config
from streameval.engine.changes import describe_change
from streameval.state import State
from streameval.times import SECOND
from streameval.windows import ModelWindows, SeriesBudget

References = Mapping[str | None, pl.DataFrame]
"""The events of each model's reference file; under None, those for any unlisted model."""

UNBINNED = 1 << 21
"""How many scores may wait to be binned. In a replay, most leave the short windows meanwhile."""
WORTH_THREADS = 50_000
MOST_THREADS = 4
T = TypeVar("T")


class Roster:
    def __init__(
        self, config: Config, references: References, monitor: Monitor, now: int, *, replay: bool
    ) -> None:
        self.models: dict[str, ModelWindows] = {}
        self.now = now
        self._config, self._references, self._monitor = config, references, monitor
        self._replay = replay
        self._budget = SeriesBudget(config.limits, self._series_used, self._reclaim_series)
        self._reclaimed: dict[str, int] = {}
        self._add_listed()

    def open(self, name: str, since: int, state: State | None = None) -> ModelWindows:
        """A model's windows, which are kept only once they are put in `models`."""
        model, watched = self._config.model(name), self._monitor.watched(name)
        windows = ModelWindows(
            model, self._budget, since, watched=watched, replay=self._replay, state=state
        )
        windows.use_reference(self._reference_of(name))
        self._age(windows)
        return windows

    def find_or_open(self, name: str, first_event: int) -> ModelWindows | None:
        """None if the model would be one too many."""
        if name in self.models or len(self.models) >= self._config.limits.max_models:
            return self.models.get(name)
        return self.open(name, first_event if self._replay else self.now)

    def make_room(self, arriving: Collection[str], held: Callable[[str], bool]) -> list[str]:
        """At the limit, drop the unlisted models of which nothing is left, and name them."""
        wanted = len(self.models) + sum(name not in self.models for name in arriving)
        if wanted <= self._config.limits.max_models or not self._may_reclaim("models"):
            return []
        idle = self.models.keys() - {*self._named(), *arriving}
        gone = [name for name in idle if not held(name) and self.models[name].reclaim()]
        for name in gone:
            del self.models[name]
        return gone

    def advance(self, now: int) -> None:
        self.now = max(self.now, now)
        for windows in self.models.values():
            self._age(windows)

    def bin_scores(self, at_least: int, leave: int = 0) -> None:
        """If so many scores wait, bin all but about `leave` of the newest."""
        waiting = sum(windows.unbinned for windows in self.models.values())
        if waiting and waiting >= at_least:
            each = leave // len(self.models)
            self._for_each(lambda windows: windows.flush(each), threads=waiting >= WORTH_THREADS)

    def states(self) -> dict[str, State]:
        return self._for_each(ModelWindows.state, threads=True)

    def _for_each(self, action: Callable[[ModelWindows], T], *, threads: bool) -> dict[str, T]:
        """Models share nothing that binning changes, and NumPy lets go of the GIL for it."""
        if not threads or len(self.models) < 2:
            return {name: action(windows) for name, windows in self.models.items()}
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS), "bin") as cores:
            return dict(zip(self.models, cores.map(action, self.models.values()), strict=True))

    def reconfigure(self, config: Config, references: References) -> list[str]:
        """Returns what became of each model's data. The monitor must have the config already."""
        self._config, self._references, self._budget.limits = config, references, config.limits
        changes = []
        for name, windows in self.models.items():
            model = config.model(name)
            changes.append(describe_change(name, windows.model, model))
            if model.meaning == windows.model.meaning:
                windows.configure(model, self._monitor.watched(name))
                windows.use_reference(self._reference_of(name))
            else:
                self.models[name] = self.open(name, self.now)
        changes += [f"Model {name!r} is new." for name in config.models if name not in self.models]
        self._add_listed()
        return changes

    def _age(self, windows: ModelWindows) -> None:
        windows.advance(self.now, self._monitor.unevaluated_from if self._replay else None)

    def _reference_of(self, name: str) -> pl.DataFrame | None:
        unlisted = None if name in self._config.models else self._references.get(None)
        return self._references.get(name, unlisted)

    def _add_listed(self) -> None:
        """A model that the config names is watched from the start, so that silence can alert."""
        for name in self._named():
            if name not in self.models:
                self.models[name] = self.open(name, self.now)

    def _named(self) -> list[str]:
        return [*self._config.models, *(rule.model for rule in self._config.alerts if rule.model)]

    def _series_used(self) -> int:
        return sum(windows.segments.cost for windows in self.models.values())

    def _reclaim_series(self) -> None:
        if self._may_reclaim("series"):
            for windows in self.models.values():
                windows.reclaim()

    def _may_reclaim(self, what: str) -> bool:
        """Once a second, since a flood of new names would ask with every batch."""
        due = self._reclaimed.get(what) != self.now // SECOND
        self._reclaimed[what] = self.now // SECOND
        return due
