"""`drop` and `rise`."""

import polars as pl
import pytest

from streameval.times import HOUR
from tests.alerts.timeline import START, Timeline, config_of, outcomes

GOOD, BAD = outcomes(tp=850, fn=150, fp=50, tn=950), outcomes(tp=650, fn=350, fp=50, tn=950)


def hours(line, count, *frames):
    return line.run(60 * count, *frames, every=20)


@pytest.mark.parametrize(
    "rule",
    [
        {"drop": 0.05},
        {"drop": 0.05, "metric": "roc_auc"},
        {"drop": 0.05, "metric": "mcc"},
        {"rise": 0.05, "metric": "false_negative_rate"},
        {"rise": 100, "metric": "false_negatives"},
        {"drop": 0.05, "baseline": "2h ago"},
    ],
)
def test_a_lasting_fall_never_becomes_the_baseline(rule):
    config = config_of({"baseline": "2h"} | rule)
    line = hours(Timeline(config), 4, GOOD)
    assert line.alert.state == "ok"
    line.log.clear()
    hours(line, 3, BAD).restart().reload(config)
    hours(line, 3, BAD)
    assert [state for _, state in line.log] == ["firing"]
    assert hours(line, 1, GOOD).alert.state == "ok"


def test_a_moment_of_recovery_does_not_make_the_fall_the_baseline():
    line = hours(Timeline(config_of({"drop": 0.05, "baseline": "2h"})), 4, GOOD)
    assert hours(hours(line, 5, BAD), 1, GOOD).restart().alert.state == "ok"
    assert hours(line, 1, BAD).alert.state == "firing"

    nearly = outcomes(tp=820, fn=180)
    assert hours(line, 3, nearly).alert.threshold == pytest.approx(0.8)
    assert hours(line, 2, nearly).alert.threshold == pytest.approx(0.77)


def test_the_threshold_is_in_the_metrics_own_units():
    line = hours(Timeline(config_of({"drop": 0.05})), 3, GOOD)
    assert line.alert.threshold == pytest.approx(0.8)
    alert = hours(line, 1, BAD).alert
    assert (alert.value, alert.baseline, alert.threshold) == pytest.approx((0.65, 0.85, 0.8))


def test_too_little_history_is_said_and_pages_nobody():
    alert = hours(Timeline(config_of({"drop": 0.05, "baseline": "7d ago"})), 3, BAD).alert
    assert (alert.state, alert.threshold, alert.is_sent) == ("uncertain", None, False)
    assert "too little history" in alert.explanation


def test_a_full_baseline_freezes_while_uncertain():
    line = hours(Timeline(config_of({"drop": 0.05, "baseline": "2h"})), 4, outcomes(tp=9, fn=1))
    hours(line, 5, outcomes(tp=8, fn=2))
    assert (line.alert.state, line.alert.baseline) == ("uncertain", pytest.approx(0.9))


def test_a_new_segments_lucky_start_does_not_stick():
    config = config_of({"drop": 0.05, "slice": "country"}, model={"slices": ["country"]})
    line = Timeline(config).run(30 * 60, outcomes(tp=1, country="FR"), every=120)
    hours(line.send(outcomes(tp=3, country="DE")), 4, outcomes(tp=85, fn=15, country="DE"))
    (alert,) = (alert for alert in line.alerts if alert.series.segment == "DE")
    assert alert.state == "ok"


def test_the_same_hour_yesterday_absorbs_a_daily_cycle():
    fired = {}
    for baseline in ("24h", "24h ago"):
        line = Timeline(config_of({"drop": 0.05, "baseline": baseline}))
        for _ in range(2):
            line.run(18 * 60, GOOD, every=60).run(6 * 60, BAD, every=60)
        fired[baseline] = sum(state == "firing" for _, state in line.log)
    assert fired == {"24h": 2, "24h ago": 0}


AGO = {"drop": 0.05, "baseline": "12h ago"}
WORSE = outcomes(tp=450, fn=550)


def periods(line, count, day, night):
    """Each is 8 hours of one kind and 4 of another."""
    for _ in range(count):
        line.run(8 * 60, day, every=60).run(4 * 60, night, every=60)
    return line


def alarms(line):
    return [(a.started - START) / HOUR for a in line.changes if a.state == "firing"]


def test_a_fall_outlives_nights_that_clear_it_and_the_period_of_its_ago_baseline():
    line = periods(Timeline(config_of(AGO)), 2, GOOD, GOOD)
    periods(periods(line, 2, BAD, GOOD).restart(), 2, BAD, GOOD)
    assert alarms(line) == [25, 37, 49, 61]


def test_a_thin_night_does_not_hide_a_fall_from_an_ago_baseline():
    line = periods(Timeline(config_of(AGO)), 2, GOOD, outcomes(tp=2))
    periods(periods(line, 1, GOOD, outcomes(tp=1, fn=1)), 1, BAD, BAD)
    assert alarms(line) == [37]


@pytest.mark.parametrize("spoiled", [0, 2])
def test_an_ago_alert_ends_with_its_fall_whatever_the_hour(spoiled):
    line = periods(Timeline(config_of(AGO)), 2, GOOD, BAD)
    periods(line, spoiled, WORSE, WORSE).run(8 * 60, WORSE, every=60)
    assert line.alert.state == "firing"
    assert line.run(120, BAD, every=60).alert.state == "ok"
    periods(line.run(120, BAD, every=60), 2, GOOD, BAD)
    assert alarms(line) == [25]


def test_one_lucky_hour_does_not_fire_in_every_later_period():
    line = periods(Timeline(config_of(AGO)), 1, BAD, BAD).run(60, GOOD, every=60)
    assert len(alarms(periods(line, 4, BAD, BAD))) == 1


def test_the_end_of_an_outage_is_no_rise_but_a_surge_after_it_is():
    config = config_of({"metric": "predictions", "rise": 150, "baseline": "4h"})
    line = Timeline(config).run(300, outcomes(tp=50), every=5).run(150, every=5)
    assert not alarms(line.run(150, outcomes(tp=50), every=5))
    assert line.run(60, outcomes(tp=100), every=5).alert.state == "firing"


@pytest.mark.parametrize(
    ("after", "state", "threshold"), [(BAD, "firing", 0.8), (outcomes(tp=830, fn=170), "ok", 0.78)]
)
def test_a_baseline_lasts_through_a_longer_gap(after, state, threshold):
    line = hours(Timeline(config_of({"drop": 0.05, "baseline": "4h"})), 5, GOOD)
    hours(hours(line, 4).restart(), 4).run(20, outcomes(tp=1), every=20)
    assert hours(line, 6, after).alert.state == state
    assert line.alert.threshold == pytest.approx(threshold)


@pytest.mark.parametrize(
    ("now", "blamed"), [([700, 720, 740, 930], False), ([100, 1000, 1000, 1000], True)]
)
def test_a_count_blames_only_segments_that_stand_out(now, blamed):
    def traffic(counts):
        return [outcomes(tp=n // 10, country=c) for c, n in zip("ABCD", counts, strict=True)]

    rule = {"metric": "predictions", "drop": 50, "baseline": "2h ago"}
    line = Timeline(config_of(rule, model={"slices": ["country"]}))
    line.run(240, *traffic([1000] * 4), every=60).run(60, *traffic(now), every=60)
    assert line.alert.state == "firing"
    assert ("accounted for" in line.alert.explanation) == blamed


def test_whole_days_are_not_held_against_the_first_hours_of_history():
    rule = {"drop": 0.05, "window": "24h", "baseline": "7d"}
    line = Timeline(config_of(rule, windows=["24h"]))
    for _ in range(3):
        line.run(8 * 60, GOOD, every=60).run(16 * 60, BAD, every=60)
    assert [state for _, state in line.log] == ["uncertain", "ok"]


@pytest.mark.parametrize("condition", ["drop", "rise"])
def test_a_count_is_scaled_to_the_window_even_while_the_baseline_fills(condition):
    config = config_of({"metric": "predictions", condition: 30, "baseline": "4h"})
    line = Timeline(config).send(outcomes(tp=1))
    line.run(330, outcomes(tp=10))
    assert "firing" not in dict(line.log).values()
    assert line.alert.threshold == pytest.approx(590 + (30 if condition == "rise" else -30))
    assert line.run(10, outcomes(tp=1 if condition == "drop" else 20)).alert.state == "firing"


def test_the_reference_file_is_a_baseline_for_each_segment(tmp_path):
    good = [outcomes(tp=900, fn=100, tn=9, country="DE"), outcomes(tp=600, fn=400, country="FR")]
    pl.concat(good).write_csv(tmp_path / "good.csv")
    model = {"slices": ["country"], "reference": str(tmp_path / "good.csv")}
    config = config_of({"drop": 0.05, "baseline": "reference", "slice": "country"}, model=model)
    line = Timeline(config).send(*(outcomes(tp=600, fn=400, country=c) for c in ("FR", "DE", "US")))
    assert {a.series.segment: (a.state, a.threshold) for a in line.alerts} == {
        "DE": ("firing", pytest.approx(0.85)),
        "FR": ("ok", pytest.approx(0.55)),
        "US": ("uncertain", None),
    }


def test_a_small_reference_is_weak_evidence(tmp_path):
    outcomes(tp=9, fn=1, tn=5).write_csv(tmp_path / "good.csv")
    model = {"reference": str(tmp_path / "good.csv")}
    line = Timeline(config_of({"drop": 0.05, "baseline": "reference"}, model=model))
    assert line.send(BAD).alert.state == "uncertain"
