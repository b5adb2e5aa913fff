import pytest

from tests.support.engine import START, Bench, find, scored

HOUR = 3600


def segments(bench, window="1h"):
    results = bench.report()["results"]
    return [s for r in results if r["window"] == window for s in r["slice"].values()]


def test_every_event_is_accounted_for():
    bench = Bench({"limits": {"max_models": 1}})
    rejects = bench.send(
        [
            {"score": 0.9, "label": 1, "timestamp": START + 299},
            {"score": 0.9, "label": 1, "timestamp": START + 301},
            {"score": 0.9, "label": 1, "timestamp": START - 23 * HOUR},
            {"score": 0.9, "label": 1, "timestamp": START - 24 * HOUR},
            {"score": 0.9, "id": "waits", "timestamp": START - 48 * HOUR},
            {"score": 0.9, "label": "maybe"},
        ]
    )
    rejects += bench.send(scored([0.9], [1], model="second"))
    reasons = {2: "future", 4: "too_old", 6: "bad_label", 1: "too_many_models"}
    assert {line: reason for line, reason, _ in rejects} == reasons
    bench.restart()
    report = bench.report()
    assert (report["accepted"], report["rejected"]) == (3, dict.fromkeys(reasons.values(), 1))
    assert [bench.metrics(window=window)["events"] for window in ("5m", "24h")] == [1, 2]


def test_a_model_whose_events_are_all_rejected_does_not_begin():
    bench = Bench()
    bench.send(scored([0.9], [1], timestamp="2020-01-01"))
    assert bench.report()["results"] == []


def test_the_clock_never_goes_back():
    bench = Bench()
    bench.send(scored([0.9], [1]))
    bench.wait(-2 * HOUR)
    bench.send(scored([0.9], [1]))
    assert (bench.report()["time"], bench.metrics()["events"]) == ("2027-01-04T10:00:00Z", 2)


def test_an_empty_segment_disappears_and_its_place_is_taken_cleanly():
    config = {"windows": ["1m", "1h"], "defaults": {"slices": "c"}, "limits": {"max_segments": 1}}
    bench = Bench(config)
    bench.send(scored([0.9, 0.1], [1, 0], c="old"))
    bench.wait(600)
    assert segments(bench, "1m") == ["old"]
    bench.wait(HOUR)
    assert segments(bench) == []
    bench.send(scored([0.1, 0.9], [1, 0], c="new"))
    assert segments(bench) == ["new"]
    assert (bench.metrics(c="new")["events"], bench.metrics(c="new")["roc_auc"]) == (2, 0)


def test_models_share_the_limit_on_series_and_each_class_counts():
    models = {"a": {"classes": ["x", "y", "z"]}, "b": {}}
    bench = Bench({"models": models, "defaults": {"slices": "c"}, "limits": {"max_series": 15}})
    bench.send({"model": "a", "prediction": "x", "label": "x", "c": n} for n in range(9))
    bench.send({"model": "b", "prediction": 1, "label": 1, "c": n} for n in range(9))
    assert segments(bench) == ["0", "1", "__other__", "0", "__other__"]
    assert bench.engine.report().folded == {("a", "c"): 7, ("b", "c"): 8}


def test_a_model_that_is_long_gone_makes_way_at_the_limit():
    bench = Bench({"windows": ["1h"], "limits": {"max_models": 1}})
    bench.send(scored([0.9], [1], model="typo"))
    bench.wait(HOUR)
    assert bench.send(scored([0.9], [1], model="fraud")) == []
    assert [result["model"] for result in bench.report()["results"]] == ["fraud"]


def test_a_reload_keeps_what_it_does_not_touch():
    bench = Bench({"windows": ["1h", "5m", "9 events"], "defaults": {"slices": ["a", "b"]}})
    bench.send(scored([0.6], [1], a="x", b="y", c="z"))
    bench.wait(60)
    defaults = {"slices": ["c", "a"], "threshold": 0.7}
    assert bench.reload({"windows": ["60m", "2h", "9 events"], "defaults": defaults}) == [
        "Model 'default' keeps window 60m, window 9 events, slice a; starts afresh window 2h, "
        "slice c; drops window 5m, slice b; applies its new threshold to later events."
    ]
    bench.send(scored([0.6], [1], a="x", b="y", c="z"))
    report = bench.report()
    old, new = "2027-01-04T10:00:00Z", "2027-01-04T10:01:00Z"
    assert {
        (r["window"], *r["slice"]): (r["metrics"]["events"], r["metrics"]["recall"], r["since"])
        for r in report["results"]
    } == {
        **{(w, *s): (2, 0.5, old) for w in ("60m", "9 events") for s in ((), "a")},
        **dict.fromkeys(
            [("60m", "c"), ("9 events", "c"), ("2h",), ("2h", "a"), ("2h", "c")], (1, 0, new)
        ),
    }


def test_a_new_meaning_starts_only_that_model_afresh():
    bench = Bench()
    bench.send([*scored([0.6], [1], model="a"), *scored([0.6], [1], model="b")])
    changes = bench.reload({"models": {"a": {"score_type": "logit"}}})
    assert "Model 'a' starts afresh, because its score_type changed." in changes
    assert (bench.metrics("a")["events"], bench.metrics("b")["events"]) == (0, 1)


def test_events_without_a_score_or_without_a_prediction_count_where_they_can():
    bench = Bench({"defaults": {"score_type": "raw"}})
    bench.send([*scored([7, -2], [1, 0]), {"prediction": 1, "label": 0}])
    metrics = bench.metrics()
    assert (metrics["events"], metrics["false_positives"], metrics["roc_auc"]) == (3, 1, 1)
    assert (metrics["recall"], metrics["log_loss"], metrics["calibration_error"]) == (None,) * 3
    assert metrics["prevalence"] == pytest.approx(1 / 3)


def test_with_a_default_label_a_window_counts_predictions_now_and_judges_them_later():
    bench = Bench({"windows": ["1h"], "defaults": {"join": {"wait": "1d", "default_label": 0}}})
    bench.send([{"id": 1, "score": 0.9}, {"id": 2, "score": 0.8}, {"id": 1, "label": 1}])
    result = find(bench.report(), window="1h")
    assert (result["metrics"]["predictions"], result["metrics"]["events"]) == (2, 0)
    assert "24h old" in result["note"]
    bench.wait(24 * HOUR + 60)
    assert [bench.metrics()[name] for name in ("predictions", "events", "precision")] == [0, 2, 0.5]
    outcomes = [s.value for s in bench.samples() if s.name == "streameval_outcomes_total"]
    assert outcomes == [1, 1, 0, 0]


def test_a_model_does_not_make_way_in_the_batch_that_brings_it_back():
    bench = Bench({"windows": ["1h"], "limits": {"max_models": 1}})
    bench.send(scored([0.9], [1], model="a"))
    bench.wait(HOUR)
    rejects = bench.send([*scored([0.9], [1], model="a"), *scored([0.9], [1], model="b")])
    assert ([reject[:2] for reject in rejects], bench.metrics("a")["events"]) == (
        [(2, "too_many_models")],
        1,
    )


def test_default_unless_matches_a_value_however_it_is_spelled():
    join = {
        "wait": "1m",
        "default_label": 0,
        "default_unless": {"blocked": ["True"], "tier": ["2.0"]},
    }
    bench = Bench({"windows": ["1h"], "defaults": {"join": join}})
    bench.send({"id": n, "score": 0.9, "blocked": n > 0, "tier": 2} for n in range(3))
    bench.wait(120)
    assert bench.metrics()["events"] == 1


def test_a_model_that_only_a_rule_names_alerts_when_it_never_sends():
    rule = {"name": "Silent", "model": "ghost", "metric": "predictions", "window": "5m", "below": 1}
    bench = Bench({"alerts": [rule]})
    bench.wait(301)
    assert [(a.model, a.state) for a in bench.engine.evaluate_alerts()] == [("ghost", "firing")]
