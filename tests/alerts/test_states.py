"""Timelines: what goes in when, and which state must follow when."""

from streameval.times import MINUTE
from tests.alerts.timeline import START, Timeline, config_of, outcomes

GOOD, BAD = outcomes(tp=900, fn=100), outcomes(tp=100, fn=900)
BY_COUNTRY = {"slices": ["country"]}


def short(rule, **rest):
    return Timeline(config_of({"window": "5m"} | rule, windows=["5m"], **rest))


def test_for_delays_firing_and_a_break_starts_it_again():
    line = short({"below": 0.8, "for": "7m"}).send(BAD).run(9, GOOD).run(10, BAD)
    assert line.log == [(0, "pending"), (5, "ok"), (10, "pending"), (17, "firing")]
    assert line.alert.started == START + 17 * MINUTE


def test_timers_run_between_steps_while_nothing_arrives():
    line = Timeline(config_of({"below": 0.8, "window": "24h", "for": "3m"}, windows=["24h"]))
    assert line.send(BAD).run(5).log == [(0, "pending"), (3, "firing")]


def test_it_resolves_when_the_plain_condition_clears_and_not_when_evidence_thins():
    line = short({"below": 0.8}).send(BAD).run(10, outcomes(tp=3, fn=1)).run(1, GOOD)
    assert line.log == [(0, "firing"), (11, "ok")]
    resolved = line.changes[-1]
    assert (resolved.started, resolved.ended) == (START, START + 11 * MINUTE)
    assert "not below the threshold of 0.8" in resolved.explanation


def test_keep_firing_for_bridges_a_short_recovery():
    line = short({"below": 0.8, "keep_firing_for": "3m"})
    line.send(BAD).run(6, GOOD).run(1, BAD).run(10, GOOD)
    assert line.log == [(0, "firing"), (15, "ok")]


def test_a_firing_rule_keeps_firing_while_blind():
    line = short({"below": 0.8}).send(BAD).run(30)
    assert line.log == [(0, "firing")]
    assert line.alert.value is None
    assert "the window is empty" in line.alert.explanation


def test_a_blind_rule_never_reads_ok_and_warns_after_one_window():
    line = short({"below": 0.8}).send(GOOD).run(12, outcomes(tn=5))
    assert line.log == [(5, "uncertain"), (10, "no_data")]
    assert line.alert.is_sent
    assert "lacks the positives" in line.alert.explanation
    assert line.run(1, GOOD).alert.state == "ok"


def test_no_data_is_not_sent_when_ignored_or_for_a_segment():
    for rule in ({"no_data": "ignore"}, {"slice": "country"}):
        config = config_of({"below": 0.8} | rule, model=BY_COUNTRY)
        alert = Timeline(config).run(70, outcomes(tn=5, country="DE"), every=10).alert
        assert (alert.state, alert.is_sent) == ("no_data", False)


SILENT = {"metric": "predictions", "below": 1}


def test_a_listed_model_that_never_sends_fires_once_its_window_has_had_its_length():
    line = short(SILENT, models={"fraud": {}}).evaluate().run(6)
    assert line.log == [(0, "uncertain"), (5, "firing")]
    assert line.alert.explanation.endswith("threshold of 1. It began by 2024-10-04 00:00:10 UTC.")


def test_a_low_count_at_a_fresh_start_is_no_alarm():
    line = short({"metric": "predictions", "below": 450}).run(10, outcomes(tp=100))
    assert line.log == [(1, "uncertain"), (5, "ok")]


def test_sources_get_time_to_catch_up_after_a_restart():
    line = short(SILENT).run(10, GOOD).restart()
    line.engine.advance(line.engine.now + 60 * MINUTE)
    assert line.evaluate().run(3).log == [(70, "uncertain"), (72, "firing")]


def test_labels_that_stop_can_alert_while_predictions_go_on():
    line = short({"metric": "events", "below": 1}).run(10, GOOD).run(6, GOOD.drop("label"))
    assert line.log == [(15, "firing")]


def test_a_firing_segment_that_vanishes_resolves():
    line = short({"below": 0.8, "slice": "country"}, model=BY_COUNTRY)
    line.send(outcomes(fn=500, country="DE")).run(12, outcomes(tp=500, country="FR"))
    assert line.log == [(0, "firing"), (10, "ok")]
    assert line.changes[-1].ended == START + 10 * MINUTE
    assert line.alert.series.segment == "FR"


def test_a_firing_segment_goes_only_while_its_model_has_traffic():
    line = short({"below": 0.8, "slice": "country"}, model=BY_COUNTRY)
    line.send(outcomes(fn=500, country="DE")).run(30).restart().run(30)
    assert line.log == [(0, "firing")]
    line.run(1, outcomes(tp=500, country="FR")).run(1, outcomes(fn=500, country="DE")).run(60)
    assert not any(alert.ended for alert in line.changes)
    line.run(4, outcomes(tp=500, country="FR"))
    assert [alert.series.segment for alert in line.changes if alert.ended] == ["DE"]


def test_a_silent_segment_fires_even_when_its_place_goes_to_another():
    line = short(SILENT | {"slice": "country"}, model=BY_COUNTRY, limits={"max_segments": 1})
    line.run(10, outcomes(tp=5, country="DE")).run(5).run(1, outcomes(tp=5, country="FR"))
    assert {a.series.segment: a.state for a in line.alerts} == {"DE": "firing", "FR": "ok"}
    assert line.run(5, outcomes(tp=5, country="FR")).restart().alert.series.segment == "FR"


def test_a_model_that_waits_for_default_labels_says_so():
    line = short({"below": 0.8}, model={"join": {"wait": "30m", "default_label": "0"}})
    line.run(10, BAD)
    assert line.alert.state == "no_data"
    assert "over 5m after 30m" in line.alert.explanation
    assert "once they are 30m old" in line.alert.explanation
    assert line.run(25, BAD).alert.state == "firing"


def test_a_count_window():
    config = config_of({"below": 0.8, "window": "1000 events"}, windows=["1000 events"])
    line = Timeline(config).send(GOOD).run(1, BAD).run(1, GOOD)
    assert line.log == [(1, "firing"), (2, "ok")]


def test_alerts_are_back_before_the_first_evaluation_after_a_restart():
    line = short({"below": 0.8}).send(BAD)
    before = line.alert
    after = line.restart().alert
    assert (after.state, after.started, after.explanation) == ("firing", START, before.explanation)
    assert line.run(1, BAD).log == [(0, "firing")]


def test_pending_time_outlasts_a_restart():
    line = short({"below": 0.8, "for": "4m"}).send(BAD).run(2, BAD).restart().run(3, BAD)
    assert line.log == [(0, "pending"), (4, "firing")]


def test_a_reload_keeps_an_alert_under_a_new_threshold_and_ends_a_removed_rules():
    line = Timeline(config_of({"below": 0.8})).send(BAD)
    line.reload(config_of({"below": 0.7})).run(1)
    assert (line.alert.started, line.alert.threshold) == (START, 0.7)
    line.reload(config_of()).run(1)
    assert line.log == [(0, "firing"), (2, "ok")]
    assert line.alerts == ()


def test_nothing_is_made_anew_while_nothing_changes():
    line = Timeline(config_of({"below": 0.8, "slice": "country"}, model=BY_COUNTRY))
    line.send(outcomes(tp=9, fn=1, country="DE"), outcomes(fn=99, country="FR"))
    alerts, state = line.alerts, line.engine.alert_state()
    line.run(2, outcomes(tp=9, country="DE"))
    assert line.alerts is alerts
    assert all(part is state[key] for key, part in line.engine.alert_state().items())


def test_ranking_rules_can_be_put_off():
    line = Timeline(config_of({"metric": "roc_auc", "below": 0.8}))
    line.engine.ingest(line.batch(outcomes(fn=200, fp=200)), START)
    assert line.engine.evaluate_alerts(ranking=False) == []
    assert [alert.state for alert in line.engine.evaluate_alerts()] == ["firing"]
