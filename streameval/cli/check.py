"""`streameval check`: the real start-up, stopped early."""

import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack

import polars as pl

from streameval.alerts import describe_rules
from streameval.config import Config, Model
from streameval.config.sources import KafkaSource
from streameval.engine.hints import Hints
from streameval.errors import UserError
from streameval.events.batch import Batch, score_columns
from streameval.logs import printable
from streameval.outputs.columns import aligned
from streameval.replay.files import file_inputs
from streameval.replay.intake import Intake
from streameval.sources import check_source
from streameval.startup import load_setup
from streameval.times import format_duration, format_time

SHOWN = 5


def run(options: Namespace) -> None:
    setup = load_setup(options.config)
    config = setup.config
    for name, source in config.named_sources.items():
        if isinstance(source, KafkaSource):
            check_source(name, source)
    print(f"{printable(str(options.config or 'The default config'))} is valid.")
    _section("Models", [_describe(name, config.model(name)) for name in (*config.models, None)])
    _section("Rules", describe_rules(config))
    if options.data_dir:
        from streameval.store import preview

        _section("Stored data", preview(options.data_dir, config, setup.references))
    if options.sample:
        _show_sample(options.sample, config)
    if options.notify:
        from streameval.notify import send_test_alert

        _section("Test alert", send_test_alert(config))


def _section(title: str, lines: list[str]) -> None:
    if lines:
        print("", title, *(f"  {printable(line)}" for line in lines), sep="\n")


def _describe(name: str | None, model: Model) -> str:
    kind = f"{len(model.classes)} classes" if model.classes else "binary"
    facts = [f"{kind}, {model.score_type} scores"]
    if not model.classes:
        facts.append("no threshold" if model.cut_off is None else f"threshold {model.cut_off:g}")
    facts.append(f"windows {', '.join(window.name for window in model.windows)}")
    if model.slices:
        facts.append(f"slices {', '.join('+'.join(fields) for fields in model.slices)}")
    if delay := min(map(model.label_delay, model.windows), default=0):
        facts.append(f"nothing is judged until predictions are {format_duration(delay)} old")
    return f"{name or 'any unlisted model'}: {'; '.join(facts)}"


def _show_sample(name: str, config: Config) -> None:
    intake = Intake(time.time_ns() // 1000, hints=Hints(config))
    with ExitStack() as cleanup:
        (source,) = file_inputs([name], config, cleanup, lambda share: None)
        batch = next(intake.screened(source), Batch(name))
    for block in _first_events(batch, config):
        print("", block, sep="\n")
    _section(
        f"Read {batch.size:,} events from the start of {name}",
        intake.summary() or ["None was rejected."],
    )
    if not batch.size:
        raise UserError(f"no event was accepted from {name}")


def _first_events(batch: Batch, config: Config) -> Iterator[str]:
    for name, rows in batch.predictions.items():
        model = config.model(name)
        titles = [f"score.{each}" for each in model.classes] or ["score"]
        shown = rows.head(SHOWN).with_columns(
            pl.col("prediction", "label").replace_strict(
                dict(enumerate(model.class_names)), default=None, return_dtype=pl.String
            )
        )
        renamed = shown.rename(dict(zip(score_columns(model), titles, strict=True)))
        yield _as_text(f"First events of model {printable(name)}", renamed)
    if batch.labels.height:
        yield _as_text("First labels that come alone", batch.labels.head(SHOWN))


def _as_text(title: str, rows: pl.DataFrame) -> str:
    def cell(column: str, value: object) -> str:
        if column == "time":
            return format_time(value) if isinstance(value, int) else "(on arrival)"
        return "-" if value is None else str(value)

    header = [{"time": "timestamp"}.get(name, name.removeprefix("field:")) for name in rows.columns]
    return aligned(
        title, header, [[cell(*pair) for pair in row.items()] for row in rows.to_dicts()]
    )
