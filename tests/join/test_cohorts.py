"""Timelines for the windows that judge predictions at an age."""

from streameval.join.cohorts import FIRST_LABEL_GRACE, LONGEST_HOLD, NEXT_LABEL_GRACE
from streameval.times import DAY, HOUR, MINUTE
from tests.join.driver import Driver, Label, Prediction

WEEK = 7 * DAY
COHORT = {"windows": ["24h after 7d"]}
DEFAULTED = {
    "windows": ["24h"],
    "defaults": {"join": {"wait": "7d", "default_label": 0, "default_unless": {"country": "NO"}}},
}
HISTORY = -WEEK - HOUR


def test_a_cohort_takes_the_newest_label_at_its_age_by_date():
    driver = Driver({"windows": ["24h after 7d", "24h after 30d"]})
    driver.send(0, Prediction("a", 0), Prediction("b", 0))
    driver.send(3 * DAY, Label("a", 3 * DAY, "0"), Label("a", DAY, "1"))
    driver.advance(WEEK - 1)
    assert driver.frame(WEEK).is_empty()
    driver.send(9 * DAY, Label("a", 9 * DAY, "1"))
    driver.advance(30 * DAY)
    assert (driver.judged(WEEK), driver.judged(30 * DAY)) == ([(0, 0)], [(0, 1)])
    assert (driver.total("served", WEEK), driver.total("covered", WEEK)) == (2, 1)


def test_an_event_with_its_own_label_is_held_for_the_cohort_but_does_not_wait():
    driver = Driver(COHORT)
    driver.send(0, Prediction(None, 0, label=1))
    assert (driver.judged(), driver.stats().waiting) == ([(0, 1)], 0)
    driver.advance(WEEK)
    assert (driver.judged(WEEK), driver.join.stats().held) == ([(0, 1)], 0)


def test_the_default_goes_only_to_those_that_could_have_had_a_label():
    driver = Driver(DEFAULTED)
    blocked = Prediction("blocked", 2, country="NO")
    driver.send(3, Prediction("fraud", 0), Prediction("quiet", 1), blocked, Prediction(None, 3))
    driver.send(DAY, Label("fraud", DAY))
    driver.advance(WEEK + 3)
    assert driver.judged(WEEK) == [(0, 1), (1, 0)]
    assert (driver.total("served", WEEK), driver.total("covered", WEEK)) == (4, 1)
    assert driver.stats().defaulted == 1


def test_an_outage_does_not_turn_unread_labels_into_defaults():
    driver = Driver(DEFAULTED)
    driver.send(0, Prediction("a", 0))
    driver.advance(9 * DAY, read_up_to=5 * DAY)
    driver.send(9 * DAY, Label("a", 6 * DAY), read_up_to=5 * DAY)
    driver.advance(9 * DAY)
    assert driver.judged(WEEK) == [(0, 1)]


def test_a_label_dated_in_time_but_sent_late_still_joins_a_cohort_without_a_default():
    driver = Driver(COHORT)
    driver.send(0, Prediction("a", 0))
    for _ in range(2):
        driver.send(WEEK + HOUR, Label("a", 6 * DAY))
    assert driver.judged(WEEK) == [(0, 1)]
    assert (driver.total("served", WEEK), driver.total("covered", WEEK)) == (1, 1)


def test_a_label_that_comes_after_the_default_is_counted_as_missed():
    driver = Driver(DEFAULTED)
    driver.send(0, Prediction("a", 0))
    driver.send(WEEK + HOUR, Label("a", 6 * DAY))
    assert (driver.judged(WEEK), driver.stats().missed) == ([(0, 0)], 1)


def test_posted_history_gets_no_default_while_its_labels_may_follow():
    driver = Driver(DEFAULTED)
    driver.send(0, *(Prediction(id, HISTORY) for id in "abc"))
    driver.send(MINUTE, Label("a", -DAY))
    driver.restart()
    driver.send(last := MINUTE + NEXT_LABEL_GRACE - 1, Label("b", -DAY))
    driver.advance(last + NEXT_LABEL_GRACE - 1)
    assert driver.frame(WEEK).is_empty()
    driver.advance(last + NEXT_LABEL_GRACE)
    assert driver.judged(WEEK, columns=["label"]) == [(1,), (1,), (0,)]


def test_posted_history_may_send_its_labels_first_however_long_before():
    driver = Driver(DEFAULTED)
    driver.send(0, Label("a", HISTORY))
    driver.send(2 * HOUR, Prediction("a", HISTORY), Prediction("b", HISTORY))
    driver.advance(2 * HOUR + NEXT_LABEL_GRACE)
    assert driver.judged(WEEK, columns=["label"]) == [(1,), (0,)]
    assert driver.results() == {"matched": 1}


def test_posted_history_without_labels_gets_the_default_in_the_end():
    driver = Driver(DEFAULTED)
    driver.send(0, Prediction("a", HISTORY))
    driver.advance(FIRST_LABEL_GRACE)
    assert driver.judged(WEEK) == [(HISTORY, 0)]


def test_stragglers_hold_back_neither_the_others_nor_each_other_for_ever():
    driver = Driver(DEFAULTED)
    driver.send(0, Prediction("on time", 0))
    for now in range(WEEK, WEEK + LONGEST_HOLD, 4 * MINUTE):
        driver.send(now, Prediction(str(now), -HOUR))
        assert driver.judged(WEEK) == [(0, 0)]
    driver.advance(WEEK + LONGEST_HOLD)
    assert len(driver.judged(WEEK)) == 16


def test_a_prediction_whose_label_may_have_expired_gets_no_default():
    driver = Driver(DEFAULTED)
    driver.send(0, Label("a", 0))
    driver.advance(90 * DAY)
    driver.send(90 * DAY, Prediction("a", 0), read_up_to=0)
    driver.advance(91 * DAY)
    assert (driver.judged(WEEK), driver.total("served", WEEK)) == ([], 1)
