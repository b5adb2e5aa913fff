import random
from collections import Counter

import pytest

from streameval.join import columns, hashing, table
from streameval.join.cohorts import delays_of
from streameval.times import DAY, HOUR, MINUTE
from tests.join import brute_force
from tests.join.brute_force import MODELS, batches, settings, stream
from tests.join.driver import Driver, Label

COLUMNS = ("time", "score:1", "label", "weight", "field:country")
END = 5 * DAY


@pytest.fixture(autouse=True)
def small_runs(monkeypatch):
    monkeypatch.setattr(table, "RUN_ROWS", 8)
    monkeypatch.setattr(columns, "NUMBERED_FROM", 4)
    monkeypatch.setattr(table, "TOLERATED_WASTE", 0)


def by_time(frame, column):
    totals = Counter()
    for time, amount in frame.select("time", column).rows():
        totals[time] += amount
    return +totals


def outcome(driver, name, delay):
    frame = driver.frame(delay, name)
    judged = driver.judged(delay, name, COLUMNS)
    return judged, by_time(frame, "served"), by_time(frame, "covered")


def check(driver, events):
    for name in MODELS:
        model = driver.config.model(name)
        for delay in (0, *delays_of(model, replay=driver.replay)):
            judged, *counts = outcome(driver, name, delay)
            want_judged, *want_counts = brute_force.expected(events, name, model, delay)
            assert Counter(judged) == Counter(want_judged), (name, delay)
            assert counts == want_counts, (name, delay)
            if not delay and not driver.replay and name != "default":
                assert judged == want_judged, "count windows need the order"
    assert sum(driver.results().values()) == sum(isinstance(e, Label) for e in events)


def run_live(seed):
    rng = random.Random(seed)
    events = stream(rng, 90, disorder=rng.choice([0, 3 * HOUR, DAY]))
    driver = Driver(settings(["50 events"] if seed % 2 else ["50 events", "30h after 6h"]))
    if seed % 2:  # Before its first cohort, a model holds nothing that has no id.
        events = [event for event in events if event.id or event.model != "cohort"]
    for batch, now, read_up_to in batches(rng, events):
        if rng.random() < 0.2:
            driver.restart()
        # Late, but while the first predictions and their labels are all still held.
        if now > 4 * HOUR and read_up_to < 6 * HOUR:
            driver.reconfigure(settings())
        driver.send(now, *batch, read_up_to=read_up_to)
    driver.advance(END)
    check(driver, events)
    assert driver.join.stats().held == 0


@pytest.mark.parametrize("seed", range(16))
def test_a_live_stream_agrees_with_brute_force(seed):
    run_live(seed)


@pytest.mark.parametrize("seed", range(100, 104))
def test_ids_whose_hashes_collide_do_not_join(seed, monkeypatch):
    def colliding(ids, hash_ids=hashing.hash_ids):
        hashes, checks = hash_ids(ids)
        return hashes % 3, checks

    monkeypatch.setattr(hashing, "hash_ids", colliding)
    run_live(seed)


@pytest.mark.parametrize("seed", range(8))
def test_a_replay_agrees_with_brute_force(seed):
    rng = random.Random(seed)
    events = stream(rng, 90, disorder=0, undated=True)
    driver = Driver(settings(), replay=True)
    for batch, now, _ in batches(rng, events):
        driver.send(now, *batch, read_up_to=now - 1)
    driver.advance(END)
    check(driver, events)


@pytest.mark.parametrize("seed", range(6))
def test_recovery_needs_only_the_ingests(seed):
    """Late events, holds and the sample included, where brute force has no answer."""
    rng = random.Random(seed)
    limits = {"limits": {"max_pending": rng.choice([15, 1000])}}
    live, recovered = Driver(settings() | limits), Driver(settings() | limits)
    clock = 0
    events = stream(rng, 90, disorder=8 * HOUR)
    for batch, now, _ in batches(rng, events):
        now = max(now, clock + rng.choice([0, 1, MINUTE]))
        for moment in sorted(rng.randint(clock, now) for _ in range(3)):
            live.advance(moment)
        if rng.random() < 0.3:
            recovered.restart()
        for driver in (live, recovered):
            driver.send(clock := now, *batch)
        assert live.join.stats() == recovered.join.stats()
    assert sum(live.results().values()) == sum(isinstance(e, Label) for e in events)
    for key in list(live.rows):
        ours, theirs = (Counter(d.frame(*key[::-1]).drop("line").rows()) for d in (live, recovered))
        assert ours == theirs
