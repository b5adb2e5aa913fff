"""The verdicts and rankings that the page is sent."""

import shlex

import numpy as np
import pytest

from streameval.engine import Engine
from streameval.events import Decoder, Format
from streameval.outputs.page.example import example_event
from streameval.outputs.page.overview import overview
from streameval.outputs.page.window import WindowViews
from streameval.times import HOUR, MINUTE
from tests.page.scenes import RECALL_LOW, START, config, ingest, outcomes

SILENT = {"name": "Silent", "metric": "predictions", "window": "1h", "below": 1}


@pytest.mark.parametrize(
    ("rules", "caught", "minutes", "health"),
    [
        ([], 10, 1, "unwatched"),
        ([], 10, 130, "empty"),
        ([RECALL_LOW, SILENT], 100, 1, "ok"),
        ([RECALL_LOW, SILENT], 10, 1, "model"),
        ([RECALL_LOW | {"for": "1h"}], 10, 1, "pending"),
        ([RECALL_LOW | {"slice": []}], 79, 1, "uncertain"),
        ([RECALL_LOW | {"slice": []}], 100, 130, "no_data"),
        ([RECALL_LOW, SILENT], 10, 130, "pipeline"),
    ],
)
def test_health_tells_the_model_from_the_pipeline(rules, caught, minutes, health):
    engine = Engine(config(alerts=rules), START)
    ingest(engine, outcomes(caught, 100 - caught, country="FR"), START)
    for now in range(START, START + minutes * MINUTE, HOUR // 6):
        engine.advance(now)
        engine.evaluate_alerts()
    assert overview(engine.report(), engine.config)["models"][0]["health"] == health


@pytest.mark.parametrize(("caught", "health"), [(0, "no_data"), (50, "ok")])
def test_a_model_whose_every_segment_is_blind_is_not_ok(caught, health):
    engine = Engine(config(alerts=[RECALL_LOW | {"slice": "country"}]), START)
    for now in range(START, START + 80 * MINUTE, HOUR // 6):
        events = [{"score": 0.9, "country": "FR"}, {"score": 0.9, "country": "DE"}]
        ingest(engine, events + outcomes(caught, 0, country="DE"), now)
        engine.evaluate_alerts()
    assert overview(engine.report(), engine.config)["models"][0]["health"] == health


def test_the_bad_segment_leads_hundreds_of_tiny_ones_and_alone_is_called_worse():
    rng, engine = np.random.default_rng(0), Engine(config(), START)
    events = outcomes(120, 80, country="bad")
    for number, caught in enumerate(rng.binomial(3, 0.8, 500).tolist()):
        events += outcomes(caught, 3 - caught, country=f"tiny{number}")
    ingest(engine, events, START)
    report = engine.report()
    view = WindowViews(report, report.windows[0]).segments(0)
    recall, bad = view["metrics"]["recall"], view["segments"].index("bad")
    assert min(value for value, _, _ in recall["values"]) == 0
    assert recall["order"][0] == bad
    assert np.flatnonzero(recall["worse"]).tolist() == [bad]


@pytest.mark.parametrize(
    "model",
    [
        {"fields": {"score": "output.proba[1]", "label": "truth.y"}},
        {"classes": ["a", "b", "c"]},
        {"classes": ["a", "b"], "fields": {"score": {"a": "p_a", "b": "p_b"}}},
        {"fields": {"score": "rows[*].p", "label": "rows[*].y"}},
    ],
)
def test_the_example_event_is_judged_under_the_config(model):
    settings = config(models={"m": model})
    (event,) = shlex.split(example_event(settings))
    engine = Engine(settings, START)
    engine.ingest(Decoder(settings).decode(event.encode(), Format.JSON), START)
    assert engine.report().windows[0].measures.summary.tally["scored_rows"][0].sum() == 1
