"""`evaluate`: a replay's report, computed by the executors."""

import time
import warnings
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from streameval.config.amend import amended
from streameval.engine import Engine
from streameval.engine.summaries import NO_JOIN, report_edges
from streameval.errors import UserError
from streameval.outputs.json_report import report_json
from streameval.replay.run import without_time_windows
from streameval.spark.reading import Reader, refuse_unmergeable
from streameval.spark.reduction import Plan, reduce
from streameval.spark.shuffling import FAN_IN, add_up
from streameval.spark.survey import Survey
from streameval.startup import ConfigSource, load_setup

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def evaluate(df: "DataFrame", config: ConfigSource = None) -> dict[str, Any]:
    """The report that `streameval replay --format json` would give, without alert episodes.

    `config` is a path or a mapping. `df` is read twice, so cache one that is costly or random.
    Bad rows are left out, counted under "rejected" and described in a warning. Raises `UserError`
    for a bad config, for count windows or a join, or when no row is accepted.
    """
    setup, wall_clock = load_setup(config), time.time_ns() // 1000
    refuse_unmergeable(setup.config)
    reader = Reader.of(df, setup.config, streaming=False)
    events = reader.select(df)

    # Asking Spark for the number of partitions could run the query's shuffles once more.
    survey = add_up(
        events, FAN_IN, lambda arrow: Survey(reader).read(arrow, wall_clock), lambda: Survey(reader)
    )
    if survey.has_lone_labels and survey.has_waiting_predictions:
        raise UserError(f"the labels are in other rows than their predictions, and {NO_JOIN}")
    first, last = survey.span or (wall_clock, wall_clock)
    settings = amended(setup.config, alerts=())
    settings = settings if survey.span else without_time_windows(settings)
    engine = Engine(settings, first, references=setup.references, replay=True)

    spans = {span for name in survey.models for span in engine.time_spans(name)}
    plan = Plan(reader, wall_clock, report_edges(spans, last), survey.known())
    reduction = reduce(events, survey.partitions, plan, partial(survey.place, now=wall_clock))
    notes = reduction.intake.summary()
    if not reduction.partials:
        raise UserError("\n".join(["no event was accepted", *notes]))
    engine.ingest(reduction.summary(), last)
    if notes:
        warnings.warn("\n".join(notes), stacklevel=2)
    return report_json(replace(engine.report(), episodes=()))
