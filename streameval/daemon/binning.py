"""Binning the scores that wait in the engine, on several cores."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from streameval.engine import Engine
from streameval.engine.engine import UNBINNED
from streameval.events.batch import Batch
from streameval.windows import ModelWindows

DUE = UNBINNED // 2
"""Well before the engine would bin them itself, a model at a time."""
WORTH_THREADS = 50_000
MOST_THREADS = 4


class Binning:
    """Senders wait while the worker bins, which would leave the other cores with nothing to do."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS), "bin")
        self._waiting = 0

    def note(self, engine: Engine, batch: Batch) -> None:
        for name, rows in batch.predictions.items():
            if name in engine.models:
                self._waiting += rows.height * len(engine.models[name].model.scored_classes)

    def run(self, engine: Engine, *, at_least: int) -> None:
        """Bin all the scores that wait, if there are so many."""
        if self._waiting >= at_least:
            self._waiting = 0
            self._for_each_model(engine, ModelWindows.flush)

    def compact(self, engine: Engine) -> None:
        """Merge each step's histograms, which is most of the work of saving them, and lasts."""
        self._for_each_model(engine, ModelWindows.state)

    def _for_each_model(self, engine: Engine, action: Callable[[ModelWindows], object]) -> None:
        jobs = [self._threads.submit(action, windows) for windows in engine.models.values()]
        for job in wait(jobs).done:  # all have ended before one raises
            job.result()
