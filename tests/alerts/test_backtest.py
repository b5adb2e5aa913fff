"""A backtest gives what the daemon would have, had it looked at the end of each step."""

import numpy as np
import polars as pl
import pytest

from streameval.engine import Engine
from streameval.events import Decoder
from streameval.replay.intake import Input
from streameval.replay.run import replay
from streameval.startup import load_setup
from streameval.times import DAY, HOUR, MINUTE
from tests.alerts.timeline import START, config_of, outcomes


def backtest(config, events):
    setup = load_setup(config)
    batches = [Decoder(setup.config).decode_frame(events)]
    return replay([Input("", batches.__iter__)], setup, START + 9000 * DAY).report.episodes


def lived(config, events):
    """The episodes of an engine that takes each minute's events as they come."""
    setup, times = load_setup(config), events["timestamp"].to_numpy()
    engine, decoder = Engine(setup.config, int(times[0])), Decoder(setup.config)
    episodes = {}
    for end in range(times[0] // MINUTE * MINUTE + MINUTE, times[-1] + 1, MINUTE):
        first, stop = times.searchsorted([end - MINUTE, end])
        if stop > first:
            engine.ingest(decoder.decode_frame(events[first:stop]), int(times[first]))
        engine.advance(end - 1)
        for alert in engine.evaluate_alerts():
            if alert.state == "firing" or alert.ended:
                ended = alert.ended and alert.ended + 1
                episodes[alert.name, alert.model, alert.series.segment, alert.started + 1] = ended
    return episodes


def history(seed, minutes, busy):
    """Bursts of events in some of the minutes, with recall that wanders from segment to segment."""
    rng, frames = np.random.default_rng(seed), []
    sources = [("a", "DE", 0, 1), ("a", "FR", 0, 0.4), ("a", "US", 0.5, 1), ("b", "DE", 0.3, 1)]
    for model, country, begin, end in sources:
        active = np.arange(int(begin * minutes), int(end * minutes))
        active = active[rng.random(len(active)) < busy]
        minute = active.repeat(rng.integers(1, 12 / busy, len(active)))
        skill = rng.choice([0.2, 2, 2.5], minutes // 50 + 1)[minute // 50]
        label = rng.random(len(minute)) < 0.6
        logit = rng.normal(size=len(minute)) + label * skill - 1
        columns = {"timestamp": START + minute * MINUTE + 7, "label": label}
        frame = pl.DataFrame(columns | {"score": 1 / (1 + np.exp(-logit))})
        frames.append(frame.with_columns(model=pl.lit(model), country=pl.lit(country)))
    return pl.concat(frames).sort("timestamp")


RULES = [
    {"below": 0.7},
    {"below": 0.7, "slice": "country", "for": "7m", "keep_firing_for": "13m"},
    {"drop": 0.1, "baseline": "2h"},
    {"drop": 0.1, "baseline": "90m", "slice": "country", "for": "3m", "keep_firing_for": "5m"},
    {"drop": 0.1, "baseline": "1h ago", "metric": "accuracy", "slice": "country"},
    {"drop": 0.1, "baseline": "2h", "metric": "roc_auc"},
    {"below": 150, "metric": "predictions", "slice": "country", "for": "2m"},
    {"drop": 60, "metric": "true_positives", "baseline": "3h"},
]


@pytest.mark.parametrize(("seed", "minutes", "busy"), [(2, 210, 0.9), (1, 400, 0.05)])
def test_it_agrees_with_living_through_the_same_events(seed, minutes, busy):
    rules = [rule | {"name": f"rule{number}"} for number, rule in enumerate(RULES)]
    config, events = config_of(*rules, model={"slices": ["country"]}), history(seed, minutes, busy)
    last = events["timestamp"].max()
    found = {
        (a.name, a.model, a.series.segment, a.started): None if a.ended == last else a.ended
        for a in backtest(config, events)
        if a.started != last
    }
    assert found == lived(config, events)
    assert len({name for name, *_ in found}) >= 5


def test_years_between_events_take_no_time_and_hide_no_episode():
    moments = [START, START + 3000 * DAY, START + 3000 * DAY + HOUR]
    events = pl.concat(outcomes(tp=5, timestamp=moment) for moment in moments)
    rule = {"metric": "predictions", "window": "5m", "below": 1, "for": "10m"}
    episodes = backtest(config_of(rule, windows=["5m"]), events)
    step = 5 * MINUTE // 60
    assert [(a.started, a.ended) for a in episodes] == [
        (moments[0] + 15 * MINUTE + step, moments[1] + step),
        (moments[1] + 15 * MINUTE + step, moments[2]),
    ]


def test_a_count_window_is_tried_at_each_of_its_steps():
    parts = outcomes(tp=120), outcomes(fn=120), outcomes(tp=200)
    events = pl.concat(parts).with_columns(timestamp=START + pl.int_range(440) * MINUTE)
    rule = {"window": "120 events", "below": 0.5, "confidence": 0}
    (episode,) = backtest(config_of(rule, windows=["120 events"]), events)
    assert (episode.started, episode.ended) == (START + 181 * MINUTE, START + 299 * MINUTE)


@pytest.mark.parametrize("timestamp", [{}, {"timestamp": START}])
def test_a_count_window_is_tried_though_no_time_passes(timestamp):
    events = pl.concat(outcomes(**{kind: 500}, **timestamp) for kind in ("tp", "fn", "tp"))
    config = config_of({"window": "200 events", "below": 0.8}, windows=["200 events"])
    (episode,) = backtest(config, events)
    assert episode.ended
    assert 0.6 < episode.value < 0.8


def test_a_count_window_is_tried_as_labels_arrive_by_id():
    ids = pl.DataFrame({"id": range(1500)})
    scores = pl.Series(np.repeat([0.9, 0.1, 0.9], 500))
    predictions = ids.with_columns(score=scores, timestamp=START + pl.col("id"))
    labels = ids.with_columns(label=1, timestamp=START + HOUR + pl.col("id") * 1000)
    config = config_of({"window": "200 events", "below": 0.8}, windows=["200 events"])
    (episode,) = backtest(config, pl.concat([predictions, labels], how="diagonal"))
    assert 540 < (episode.started - START - HOUR) / 1000 < 570
    assert 1150 < (episode.ended - START - HOUR) / 1000 < 1170


def test_label_coverage_is_judged_before_later_labels_fill_it_in():
    ids = pl.DataFrame({"id": range(200)})
    predictions = ids.with_columns(score=0.9, timestamp=pl.lit(START))
    labels = ids.with_columns(label=1, timestamp=pl.lit(START + 30 * MINUTE + 5))
    events = pl.concat(
        [predictions, labels, outcomes(tp=1, timestamp=START + 50 * MINUTE)], how="diagonal_relaxed"
    )
    (episode,) = backtest(config_of({"metric": "label_coverage", "below": 0.5}), events)
    assert (episode.started, episode.ended) == (START + MINUTE, START + 31 * MINUTE)


def test_a_cohort_fires_when_its_predictions_come_of_age():
    events = pl.concat(
        outcomes(tp=100 * (hour != 3), fn=100 * (hour == 3), timestamp=START + hour * HOUR)
        for hour in range(9)
    )
    config = config_of({"below": 0.8, "window": "1h after 2h"}, windows=["1h after 2h"])
    (episode,) = backtest(config, events)
    assert (episode.started, episode.ended) == (
        START + 5 * HOUR + MINUTE,
        START + 6 * HOUR + MINUTE,
    )
