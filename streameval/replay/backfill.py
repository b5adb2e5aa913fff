"""The gauges at every step of a replay, as OpenMetrics that promtool can turn into blocks."""

import shutil
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import polars as pl

from streameval.config import ALL, Config
from streameval.engine import Engine
from streameval.errors import UserError
from streameval.outputs.exposition import write_samples
from streameval.outputs.gauges import gauge_samples
from streameval.times import SECOND
from streameval.windows import STEPS, Span

SAMPLES_IN_MEMORY = 500_000


class Backfill:
    """Samples each time window as each of its steps ends, while it holds anything.

    Count windows are sampled along with the others. OpenMetrics wants each series' samples
    together, so they are set aside in `folder` and sorted at the end.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def begin(self, config: Config, first_event: int | None) -> None:
        models = [config.model(name) for name in (None, *config.models)]
        self._reach: dict[Span, int] = {}
        """For how long after an event windows of each length may hold it."""
        for model, window in ((m, w) for m in models for w in m.windows if w.length):
            span, reach = Span(window.length), window.length + model.label_delay(window)
            self._reach[span] = max(self._reach.get(span, 0), reach + window.length // STEPS)
        if first_event is None or not self._reach:
            raise UserError("--format openmetrics needs a time window, and events with timestamps")
        self._samples: list[pl.DataFrame] = []
        self._files: list[Path] = []
        self._stops: dict[Span, int] = {}

    def next_stop(self, earliest: int, last_event: int, next_event: int) -> int:
        for span, reach in self._reach.items():
            moment = earliest if earliest <= last_event + reach else max(earliest, next_event)
            self._stops[span] = span.start(span.step(moment) + 1) - 1
        return min(self._stops.values())

    def look(self, engine: Engine) -> None:
        due = {span.length for span, stop in self._stops.items() if stop == engine.now}
        results = [
            result
            for result in engine.report().windows
            if result.window != ALL and (not due or result.window.length in (0, *due))
        ]
        milliseconds = pl.lit((engine.now + 1) // 1000, pl.Int64)
        tables = [t for kind in (False, True) for t in gauge_samples(results, from_scores=kind)]
        if tables:
            self._samples.append(pl.concat(tables).with_columns(time=milliseconds))
        if len(self._samples) > 200 or sum(map(len, self._samples)) > SAMPLES_IN_MEMORY:
            self._set_aside()

    def _set_aside(self) -> None:
        if self._samples:
            self._files.append(self._folder / f"{len(self._files)}.parquet")
            pl.concat(self._samples).write_parquet(self._files[-1])
            self._samples = []

    def write(self, out: IO[bytes]) -> None:
        self._set_aside()
        samples = pl.scan_parquet(self._files)
        for name in samples.select(pl.col("name").unique().sort()).collect().to_series():
            family = samples.filter(name=name).unique(["labels", "time"], keep="last")
            seconds = pl.col("time").cast(pl.Decimal(scale=3)) / (SECOND // 1000)
            # Through a file of our own, so that a closed pipe reaches Python as what it is.
            with TemporaryFile(dir=self._folder) as text:
                write_samples(family.sort("labels", "time"), text, seconds)
                text.seek(0)
                shutil.copyfileobj(text, out)
        out.write(b"# EOF\n")
