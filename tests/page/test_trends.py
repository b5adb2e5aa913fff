"""The history, on a clock that the test moves."""

import numpy as np
import pytest

from streameval import trends
from streameval.engine import Engine
from streameval.outputs.page.pipeline import pipeline_view
from streameval.store.codec import pack_part, unpack_part
from streameval.times import HOUR, MINUTE, SECOND
from streameval.windows import WHOLE, Series
from tests.page.scenes import START, config, ingest, outcomes

STEP = HOUR // trends.FINE


def tick(engine, now, kinds=(False, True)):
    engine.advance(now)
    for ranking in kinds:
        for record in engine.trends_due(ranking=ranking):
            record()


def history(engine, metric, series=WHOLE, ranking=False):
    """Times, and values with None for undefined."""
    report = engine.report()
    result = report.windows[0]
    key = trends.track_key(result.model, result.settings, result.window, ranking=ranking)
    times, figures = trends.read(report.trends.get(key, ()), [series])
    values = figures[metric][:, 0, 0, 0].tolist() if metric in figures else []
    return times.tolist(), [None if np.isnan(value) else round(value, 4) for value in values]


def saved(engine):
    return {key: part for key, part in engine.state().items() if key[0] == "trends"}


@pytest.fixture
def engine():
    engine = Engine(config(), START)
    ingest(engine, outcomes(3, 1, country="FR"), START)
    tick(engine, START)
    ingest(engine, outcomes(1, 3, country="DE"), START + STEP)
    tick(engine, START + STEP)
    return engine


def test_points_hold_the_window_as_it_was_for_the_model_and_its_segments(engine):
    assert history(engine, "recall") == ([START, START + STEP], [0.75, 0.5])
    assert history(engine, "recall", Series(("country",), "DE"))[1] == [None, 0.25]
    assert history(engine, "roc_auc", ranking=True)[1] == [1, 1]


def test_only_the_tick_records_and_once_a_step(engine):
    tick(engine, START + STEP + SECOND)
    ingest(engine, outcomes(1, 0), START + 2 * STEP)
    assert len(history(engine, "recall")[0]) == 2


def test_the_history_is_bounded_and_reaches_24_windows_back(engine):
    for now in range(START, START + 30 * HOUR, STEP):
        tick(engine, now, kinds=[False])
    times, values = history(engine, "events")
    assert 24 * HOUR <= now - times[0] <= 24.25 * HOUR
    assert len(times) <= 130
    assert np.diff(times).max() == 15 * MINUTE
    assert None not in values


def test_a_checkpoint_has_only_the_new_points_to_write(engine):
    before = saved(engine)
    tick(engine, START + 2 * STEP)
    changed = [key for key, part in saved(engine).items() if before.get(key) is not part]
    assert {key[-1] for key in changed} == {str(START + 2 * STEP)}


@pytest.mark.parametrize(("down", "added"), [(STEP, [0.5]), (30 * MINUTE, [None, 0.5])])
def test_the_history_outlasts_a_restart_and_a_long_one_is_a_gap(engine, down, added):
    state = {key: unpack_part(pack_part(part)) for key, part in engine.state().items()}
    restored = Engine.restore(engine.config, state)
    assert all(part is state[key] for key, part in saved(restored).items())
    tick(restored, engine.now + down)
    assert history(restored, "recall")[1] == [0.75, 0.5, *added]


def test_points_skipped_for_want_of_time_leave_no_gap(engine):
    for step in range(2, 9):
        engine.advance(START + step * STEP)
        due = engine.trends_due(ranking=False)
    due[0]()
    assert history(engine, "recall")[1] == [0.75, 0.5, 0.5]


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ({"windows": ["60m", "5m"], "defaults": {"threshold": 0.7}}, [0.75, 0.5]),
        ({"windows": ["2h"]}, []),
        ({"defaults": {"score_type": "logit"}}, []),
    ],
)
def test_a_reload_keeps_the_history_where_it_keeps_the_data(engine, change, kept):
    engine.reconfigure(config(alerts=[], **change))
    assert history(engine, "recall")[1] == kept
    assert any(key[1] == "windows" for key in saved(engine)) == bool(kept)


def test_a_segment_does_not_inherit_the_history_of_the_one_whose_place_it_took():
    engine = Engine(config(limits={"max_segments": 1}), START)
    for now, country in ((START, "FR"), (START + 2 * HOUR, "DE")):
        ingest(engine, outcomes(1, 0, country=country), now)
        tick(engine, now)
    assert engine.report().windows[0].names[1].segment == "DE"
    assert history(engine, "recall", Series(("country",), "DE"))[1] == [None, None, 1]


def test_a_count_window_goes_by_the_clock_and_a_rules_metric_is_kept_too():
    rule = {"name": "Low", "metric": "mcc", "window": "100 events", "below": 0.5}
    engine = Engine(config(windows=["100 events"], alerts=[rule]), START)
    ingest(engine, outcomes(2, 0), START)
    for now in (START, START + STEP):
        tick(engine, now)
    assert history(engine, "mcc") == ([START, START + STEP], [1, 1])


def test_the_pipelines_rates_are_records_a_second():
    engine = Engine(config(), START)
    tick(engine, START)
    assert pipeline_view(engine.report())["accepted"][0]["rate"] is None
    for now in range(START + 15 * SECOND, START + 3 * MINUTE, 15 * SECOND):
        ingest(engine, outcomes(15, 0) + [{"score": 0.5, "label": "?"}] * 3, now)
        tick(engine, now, kinds=[False])
    view = pipeline_view(engine.report())
    assert (view["accepted"][0]["rate"], view["rejected"][0]["rate"]) == (2, 0.2)
    assert (set(view["trend"]["accepted"]), set(view["trend"]["rejected"])) == ({2}, {0.2})
