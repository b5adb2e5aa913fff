"""`streameval replay`."""

import json
import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from streameval.allocator import keep_freed_memory
from streameval.config import Config, load_config
from streameval.config.amend import overridden
from streameval.engine import Report
from streameval.logs import printable
from streameval.metrics import CATALOGUE
from streameval.outputs.json_report import report_json
from streameval.outputs.spreadsheet import report_csv
from streameval.outputs.table import report_table
from streameval.replay import replay
from streameval.replay.backfill import Backfill
from streameval.replay.files import Progress, file_inputs
from streameval.replay.html import TrendWatcher, report_html
from streameval.startup import prepare


def run(options: Namespace) -> None:
    keep_freed_memory()
    setup = prepare(_with_flags(load_config(options.config), options))
    with ExitStack() as cleanup:
        backfill = None
        if options.format == "openmetrics":
            backfill = Backfill(Path(cleanup.enter_context(TemporaryDirectory())))
        with _progress_bar() as progress:
            inputs = file_inputs(options.files, setup.config, cleanup, progress)
            now = time.time_ns() // 1000
            watcher = TrendWatcher(inputs, now) if options.format == "html" else backfill
            outcome = replay(inputs, setup, now, watcher)
        if options.format in ("json", "csv"):
            _compute_on_all_cores(outcome.report)
        if backfill:
            backfill.write(sys.stdout.buffer)
        elif options.format == "html":
            sys.stdout.buffer.write(report_html(outcome, setup.config).encode())
        elif options.format == "json":
            print(json.dumps(report_json(outcome.report), allow_nan=False))
        else:
            spell = report_csv if options.format == "csv" else report_table
            sys.stdout.write(spell(outcome.report))
    sys.stdout.flush()
    for note in outcome.notes:
        print(printable(note), file=sys.stderr)


def _compute_on_all_cores(report: Report) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as cores:
        list(cores.map(lambda result: list(map(result.measures.value, CATALOGUE)), report.windows))


def _with_flags(config: Config, options: Namespace) -> Config:
    flags = {name: value for name, value in vars(options).items() if value is not None}
    fields: dict[str, str] = {n: flags[n] for n in ("score", "label", "timestamp") if n in flags}
    settings: dict[str, Any] = {n: tuple(flags[n]) for n in ("positive", "negative") if n in flags}
    if options.slice:
        settings["slices"] = tuple((name,) for name in dict.fromkeys(options.slice))
    return overridden(config, fields, settings) if fields or settings else config


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Replaying", total=1)
        yield lambda share: bar.update(task, completed=share)
