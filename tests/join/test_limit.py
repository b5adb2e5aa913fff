"""What happens at `limits.max_pending`."""

import numpy as np
import polars as pl
import pytest

from streameval.times import DAY, HOUR
from tests.join.driver import START, Driver, Label, Prediction, frames

LIMIT = {"limits": {"max_pending": 5000}}
DEFAULTED = {"windows": ["24h"], "defaults": {"join": {"wait": "10h", "default_label": 0}}}


def send(driver, hour, *, predicted=(), labelled=(), dated=None, label=None):
    """Predictions and positive labels for ranges of ids."""
    time = (hour if dated is None else dated) * HOUR
    predictions, labels = frames([Prediction("", time, label=label), Label("", time)])
    many = [
        one[np.zeros(len(ids), int)].with_columns(id=pl.Series(ids, dtype=pl.Int64).cast(pl.String))
        for one, ids in ((predictions["m"], predicted), (labels, labelled))
    ]
    driver.send_frames(hour * HOUR, {"m": many[0]} if predicted else {}, many[1])
    assert driver.join.stats().held <= driver.config.limits.max_pending


def weight(driver, label, delay=0, since=-DAY, until=DAY * 9):
    rows = driver.frame(delay).filter(pl.col("time").is_between(since, until), label=label)
    return rows["weight"].sum()


def test_a_sample_stands_for_all_while_it_shrinks_and_recovers():
    """A burst on hours 0 to 9, then a trickle. Every other id is positive, 3 hours later."""
    driver, fractions = Driver(DEFAULTED | LIMIT), []

    def ids(hour, step=1):
        size = 0 if hour < 0 else 4000 if hour < 10 else 20
        return range(hour * 10_000, hour * 10_000 + size, step)

    for hour in range(80):
        send(driver, hour, predicted=ids(hour), labelled=ids(hour - 3, 2))
        fractions.append(driver.stats().sample_fraction)
        if hour == 5:
            driver.restart()
    assert (fractions[0], fractions[-1]) == (1, 1)
    assert 0.05 < min(fractions) < 0.1
    for label in (0, 1):
        assert weight(driver, label, 10 * HOUR, until=9 * HOUR) == pytest.approx(20_000, rel=0.1)
    assert weight(driver, 1, until=12 * HOUR) == pytest.approx(20_000, rel=0.1)
    assert driver.total("served", 10 * HOUR) == pytest.approx(41_200, rel=0.07)
    assert driver.total("served") == 41_400
    assert driver.total("covered") == pytest.approx(20_670, rel=0.1)
    assert sum(driver.results().values()) == 20_670
    assert "unmatched" not in driver.results()


def test_the_weights_have_no_bias_over_many_samples():
    totals = []
    for trial in range(25):
        driver, first = Driver({"limits": {"max_pending": 400}}), trial * 10_000
        send(driver, 0, predicted=range(first, first + 1000))
        send(driver, 1, labelled=range(first, first + 2000))
        send(driver, 2, predicted=range(first + 1000, first + 2000))
        totals.append(weight(driver, 1))
    assert abs(np.mean(totals) - 2000) < 3 * np.std(totals) / np.sqrt(len(totals)) < 150


def test_pairs_that_are_done_make_way_before_anything_is_sampled():
    driver = Driver(LIMIT)
    for hour in range(20):
        send(driver, hour, predicted=range(hour * 1000, hour * 1000 + 1000))
        for _ in range(2):
            send(driver, hour, labelled=range(hour * 1000, hour * 1000 + 1000))
    assert weight(driver, 1) == len(driver.judged()) == 20_000
    assert driver.results() == {"matched": 20_000, "duplicate": 20_000}


def test_a_correction_that_awaits_its_prediction_is_not_forgotten_with_the_finished_pairs():
    cohort = {"windows": ["24h after 5h"]}
    driver = Driver(LIMIT | {"models": {"m": {}, "slow": cohort}})
    driver.send(2, Label("p", 1, "1"), Label("p", 2, "0"))
    for hour in (1, 2, 3):
        ids = range(1000 * hour, 1000 * hour + 1000)
        send(driver, hour, predicted=ids, labelled=ids)
    driver.send(4 * HOUR, Prediction("p", 0, model="slow"))
    driver.advance(6 * HOUR)
    assert driver.join.stats().sample_fraction == 1
    assert driver.judged(5 * HOUR, "slow") == [(0, 0)]


def test_a_new_default_skips_the_time_whose_labelled_predictions_were_forgotten():
    driver = Driver(LIMIT)
    for hour in range(6):
        ids = range(hour * 1000, hour * 1000 + 1000)
        send(driver, hour, predicted=ids, labelled=ids[100:])
    driver.reconfigure(DEFAULTED | LIMIT)
    driver.advance(DAY)
    assert weight(driver, 1, 10 * HOUR) == 9 * weight(driver, 0, 10 * HOUR) > 0


def test_labels_sampled_out_before_their_predictions_came_do_not_become_defaults():
    driver = Driver(DEFAULTED | LIMIT)
    send(driver, 0, labelled=range(20_000))
    driver.reconfigure(DEFAULTED)
    send(driver, 1, predicted=range(20_000), dated=0)
    assert driver.join.stats().sample_fraction == 1
    driver.advance(DAY)
    assert weight(driver, 0, 10 * HOUR) == 0
    assert weight(driver, 1, 10 * HOUR) == pytest.approx(20_000, rel=0.05)


def test_events_held_only_for_a_cohort_are_sampled_too():
    driver = Driver({"windows": ["24h after 1h"]} | LIMIT)
    send(driver, 0, predicted=range(50_000), label=1)
    driver.advance(HOUR)
    assert weight(driver, 1) == 50_000
    assert weight(driver, 1, HOUR) == pytest.approx(50_000, rel=0.05)


def test_the_rows_of_what_is_gone_are_freed():
    driver = Driver(LIMIT)
    for hour in range(10):
        send(driver, hour, predicted=range(hour * 20_000, (hour + 1) * 20_000))
    stored = sum(part.height for key, part in driver.join.state().items() if "rows" in key)
    assert stored < 25_000
    driver.join.advance(START + 31 * DAY)
    assert not any("rows" in key for key in driver.join.state())
