"""Reloads and restarts."""

import polars as pl
import pytest

from streameval.join.hashing import hash_ids
from streameval.times import DAY, HOUR
from tests.join.driver import Driver, Label, Prediction, frames

WEEK = 7 * DAY
UUID = "0123abcd-4567-89ef-0011-2233445566ff"


def test_a_new_meaning_starts_only_that_model_afresh_and_keeps_its_counters():
    driver = Driver()
    driver.send(0, Prediction("a", 0), Prediction("a", 0), Prediction("a", 0, model="other"))
    driver.reconfigure({"models": {"m": {"score_type": "logit"}, "other": {"threshold": 0.1}}})
    driver.send(1, Label("a", 1))
    assert (driver.judged(), driver.judged(model="other")) == ([], [(1, 1)])
    assert driver.stats().repeated == 1


def test_a_new_cohort_takes_what_is_held_and_an_old_one_nothing_twice():
    driver = Driver({"windows": ["24h after 1d"]})
    driver.send(0, Prediction("a", 0))
    driver.send(HOUR, Label("a", HOUR, "1"))
    driver.send(2 * DAY, Label("a", 2 * DAY, "0"))
    driver.advance(WEEK)
    driver.reconfigure({"windows": ["24h after 1d", "24h after 7d"]})
    driver.advance(WEEK)
    assert (driver.judged(DAY), driver.judged(WEEK)) == ([(0, 1)], [(0, 0)])


def test_a_new_default_spares_a_prediction_whose_label_has_expired():
    driver = Driver({"defaults": {"join": {"wait": "7d"}}})
    driver.send(0, Label("a", 0))
    driver.send(3 * DAY, Prediction("a", 3 * DAY), Prediction("b", 3 * DAY, 0.1))
    driver.advance(8 * DAY)
    driver.reconfigure({"defaults": {"join": {"wait": "7d", "default_label": 0}}})
    driver.advance(10 * DAY)
    assert driver.judged(WEEK, columns=["score:1"]) == [(0.1,)]


def test_a_new_wait_applies_to_what_is_held():
    driver = Driver({"defaults": {"join": {"wait": "1h"}}})
    driver.send(0, Prediction("a", 0), Prediction("b", 0))
    driver.reconfigure({"defaults": {"join": {"wait": "7d"}}})
    driver.send(DAY, Label("a", DAY))
    driver.reconfigure({"defaults": {"join": {"wait": "1h"}}})
    driver.advance(DAY)
    assert (driver.judged(), driver.stats().waiting) == ([(DAY, 1)], 0)


def test_predictions_with_and_without_a_slice_wait_side_by_side():
    driver = Driver()
    predictions, labels = frames([Prediction("before", 0)])
    driver.send_frames(0, {"m": predictions["m"].drop("field:country", "weight")}, labels)
    driver.reconfigure({"defaults": {"slices": ["country"]}})
    driver.send(1, Prediction("after", 1, country="DE"))
    driver.send(2, Label("before", 2), Label("after", 2))
    assert driver.judged(columns=["field:country"]) == [(None,), ("DE",)]


def test_a_label_changes_the_marks_of_a_run_but_not_its_rows_nor_a_saved_state():
    driver = Driver()
    driver.send(0, *(Prediction(str(n), 0) for n in range(10)))
    before, rows, marks = driver.join.state(), *(("models", "m", p, "0") for p in ("rows", "marks"))
    assert driver.join.state()[marks] is before[marks]
    driver.send(1, Label("3", 1))
    after = driver.join.state()
    assert after[rows] is before[rows]
    assert (after[marks]["state"] != before[marks]["state"]).sum() == 1
    restored = type(driver.join).restore(driver.config, after).state()
    assert all(restored[key] is after[key] for key in (rows, marks))


def test_the_hash_of_ids_is_what_stored_samples_were_drawn_with():
    def mix(number):
        number = (number + 0x9E3779B97F4A7C15) % 2**64
        number = (number ^ number >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        number = (number ^ number >> 27) * 0x94D049BB133111EB % 2**64
        return number ^ number >> 31

    def one_at_a_time(text, rounds):
        words = [int.from_bytes(text[at : at + 8], "little") for at in range(0, len(text) + 1, 8)]
        for _ in range(rounds):
            words = [mix(word + n * 0x9E3779B97F4A7C15) for n, word in enumerate(words)]
        return mix(sum(words) + len(text))

    ids = ["", "\0", "é€", UUID, *("0123456789abcdefghij"[:size] for size in range(1, 20))]
    for rounds, half in enumerate(hash_ids(pl.Series(ids)), 1):
        assert half.tolist() == [one_at_a_time(id.encode(), rounds) for id in ids]


@pytest.mark.parametrize(
    "other", [UUID.upper(), UUID.replace("-", ""), UUID + "\0", UUID[8:16] + UUID[:8] + UUID[16:]]
)
def test_ids_that_are_nearly_the_same_do_not_join(other):
    driver = Driver()
    driver.send(0, Prediction(UUID, 0))
    driver.restart()
    driver.send(1, Label(other, 1, "0"), Label(UUID, 1, "1"))
    assert driver.judged() == [(1, 1)]
    assert driver.results() == {"matched": 1, "waiting": 1}
