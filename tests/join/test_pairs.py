"""Timelines for the plain windows."""

import polars as pl
import pytest

from streameval.join import DELAY_BUCKETS
from streameval.times import DAY, HOUR, MINUTE
from tests.join.driver import START, Driver, Label, Prediction, frames

HOUR_WAIT = {"defaults": {"join": {"wait": "1h"}}}


def test_events_that_wait_for_nothing_pass_through_untouched():
    join = Driver().join
    predictions, labels = frames([Prediction(None, 0, label=1), Prediction(None, 0)])
    (delivery,) = join.ingest(predictions, labels, START)
    assert delivery.rows is predictions["m"]
    assert (join.stats().models, join.stats().held) == ({}, 0)


def test_a_pair_is_judged_when_joined_and_covers_its_prediction_when_made():
    driver = Driver()
    driver.send(0, Prediction("a", 0, country="DE"), Prediction("b", 0))
    assert driver.stats().waiting == 2
    driver.send(HOUR, Label("a", HOUR))
    assert driver.judged(columns=("time", "label", "field:country")) == [(HOUR, 1, "DE")]
    assert driver.frame().filter(covered=1)["time"].to_list() == [0]
    assert (driver.total("served"), driver.stats().waiting) == (2, 1)


def test_a_label_may_come_first():
    driver = Driver()
    driver.send(0, Label("a", 0))
    assert driver.results() == {"waiting": 1}
    driver.send(HOUR, Prediction("a", HOUR))
    assert (driver.judged(), driver.results()) == ([(HOUR, 1)], {"matched": 1})


def test_a_label_without_a_model_joins_every_model_even_a_later_one():
    driver = Driver({"models": {"words": {"positive": "0", "negative": "1"}}})
    driver.send(1, Prediction("a", 0), Label("a", 1))
    driver.send(2, Prediction("a", 2, model="words"))
    assert (driver.judged(), driver.judged(model="words")) == ([(1, 1)], [(2, 0)])
    assert driver.results() == {"matched": 1}


def test_a_label_with_a_model_joins_no_other():
    driver = Driver()
    driver.send(0, Prediction("a", 0), Prediction("a", 0, model="n"), Label("a", 0, model="n"))
    assert (driver.judged(), driver.judged(model="n")) == ([], [(0, 1)])


def test_repeats_and_corrections_are_counted_but_the_first_label_stands():
    driver = Driver()
    driver.send(0, Prediction("a", 0))
    for time, text in [(1, "1"), (1, "1"), (2, "1"), (3, "0")]:
        driver.send(time, Label("a", time, text))
    driver.send(4, Prediction("a", 0))
    assert (driver.judged(), driver.total("served")) == ([(1, 1)], 1)
    assert driver.results() == {"matched": 1, "duplicate": 2, "correction": 1}
    assert driver.stats().repeated == 1


def test_one_label_joins_several_predictions_with_its_id():
    driver = Driver()
    driver.send(1, Prediction("a", 0, 0.2), Prediction("a", 0, 0.3), Prediction("a", 1, 0.3))
    driver.send(2, Label("a", 2))
    assert driver.judged(columns=["score:1"]) == [(0.2,), (0.3,), (0.3,)]
    assert (driver.results(), driver.stats().pairs) == ({"matched": 1}, 3)


def test_an_id_that_everything_shares_does_not_list_every_combination():
    driver, times = Driver(), pl.int_range(START, START + 100_000, eager=True)
    predictions, labels = frames([Prediction("a", 0), Label("a", 0)])
    many = [side[[0] * len(times)].with_columns(time=times) for side in (predictions["m"], labels)]
    driver.send_frames(HOUR, {"m": many[0]}, many[1])
    assert driver.stats().pairs == 100_000


@pytest.mark.parametrize(("own", "of_label", "weight"), [(2, None, 2), (2, 5, 5), (2, 0, 0)])
def test_the_weight_of_the_label_wins(own, of_label, weight):
    driver = Driver()
    driver.send(0, Prediction("a", 0, weight=own), Label("a", 0, weight=of_label))
    assert driver.judged(columns=["weight"]) == [(weight,)]


@pytest.mark.parametrize("replay", [False, True])
def test_the_wait_goes_by_the_dates_of_the_events(replay):
    driver = Driver(HOUR_WAIT, replay=replay)
    events = Prediction("a", 0), Prediction("b", 0), Label("a", HOUR), Label("b", HOUR + 1)
    driver.send(30 * DAY, *events, read_up_to=0)
    driver.advance(30 * DAY)
    assert (driver.judged(), driver.results()) == ([(HOUR, 1)], {"matched": 1, "unmatched": 1})


def test_nothing_expires_while_a_source_is_behind():
    driver = Driver(HOUR_WAIT)
    driver.send(0, Prediction("a", 0))
    driver.advance(DAY, read_up_to=MINUTE)
    assert driver.join.oldest_usable(None) == START + MINUTE - HOUR
    driver.send(DAY, Label("a", 2 * MINUTE), read_up_to=MINUTE)
    assert driver.judged() == [(2 * MINUTE, 1)]


def test_a_label_is_unmatched_after_the_wait_of_the_models_that_it_could_join():
    waits = {"m": {"join": {"wait": "1h"}}, "n": {"join": {"wait": "2h"}}}
    driver = Driver({"models": waits})
    driver.send(0, Label("a", 0, model="m"), Label("b", 0), Label("c", 0, model="unlisted"))
    for now, unmatched in [(HOUR, 0), (HOUR + 1, 1), (2 * HOUR + 1, 2), (30 * DAY + 1, 3)]:
        driver.advance(now)
        assert driver.results().get("unmatched", 0) == unmatched


def test_a_label_that_the_model_cannot_read_leaves_the_prediction_waiting():
    driver = Driver()
    driver.send(0, Prediction("a", 0), Label("a", 0, "pending"))
    assert (driver.judged(), driver.stats().waiting) == ([], 1)


def test_in_a_replay_an_undated_label_arrives_with_its_prediction():
    driver = Driver(HOUR_WAIT, replay=True)
    driver.send(0, Label("a", None))
    driver.send(90 * DAY, Prediction("a", 80 * DAY))
    assert driver.judged() == [(80 * DAY, 1)]


def test_label_delays_are_counted_by_bucket():
    driver = Driver()
    made = [Prediction(id, HOUR) for id in "abc"]
    driver.send(DAY, *made, Label("a", 0), Label("b", 2 * HOUR), Label("c", 2 * HOUR + MINUTE))
    counts = dict(zip(DELAY_BUCKETS, driver.stats().delay_counts, strict=False))
    assert (counts[DELAY_BUCKETS[0]], counts[HOUR], counts[6 * HOUR]) == (1, 1, 1)
    assert driver.stats().delay_seconds == 3600 + 3660


def test_a_removed_model_leaves_nothing():
    driver = Driver()
    driver.send(0, Prediction("a", 0))
    assert driver.join.holds("m")
    driver.send(1, Label("a", 1))
    assert not driver.join.holds("m")
    driver.join.remove("m")
    assert not any("m" in key for key in driver.join.state())


def test_predictions_that_one_label_completes_reach_a_count_window_oldest_first():
    driver = Driver({"windows": ["10 events"]})
    driver.send(5, Prediction("a", 5, 0.5), *(Prediction(id, 5) for id in "bcdef"))
    driver.send(6, Prediction("a", 1, 0.1), Label("a", 6))
    assert driver.judged(columns=["score:1"]) == [(0.1,), (0.5,)]


def test_what_a_prediction_lacked_is_still_null_in_its_pair():
    driver = Driver()
    events = [Prediction("a", 0, weight=2, country="DE"), Prediction("b", 0), Prediction("c", 0)]
    predictions, labels = frames(events)
    lacking = {"score:1": pl.Series([0.9, None, 0.2]), "prediction": pl.Series([1, 0, None])}
    rows = predictions["m"].with_columns(**lacking).cast({"prediction": pl.Int8})
    driver.send_frames(0, {"m": rows}, labels)
    driver.restart()
    driver.send(1, Label("a", 1), Label("b", 1), Label("c", 1))
    assert driver.judged(columns=("score:1", "prediction", "weight", "field:country")) == [
        (0.9, 1, 2, "DE"),
        (None, 0, 1, None),
        (0.2, None, 1, None),
    ]
