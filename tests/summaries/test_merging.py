"""An engine fed summaries against one fed the same events."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from streameval.config import load_config
from streameval.engine import Engine
from streameval.engine.summaries import step_edges
from streameval.engine.summary_checks import check_fits
from streameval.events import Decoder
from streameval.outputs.json_report import report_json
from streameval.spark.delivery import Position, parts
from streameval.store.summary_codec import unpack_summary
from streameval.times import DAY, HOUR, MINUTE, SECOND
from tests.support.reports import CONFIG, assert_agree, by_series, events
from tests.support.summaries import reduced

NOW = 1_799_056_837 * SECOND


def feed(engine, frame, config, now, *, lag=0, **options):
    """Reduce at `now` and merge, through the bytes, `lag` later."""
    engine.advance(now)
    spans = {span for name in ("", *engine.models) for span in engine.time_spans(name)}
    whole = reduced(frame, config, now, step_edges(spans, now), **options)
    engine.advance(now + lag)
    for body in parts(whole, "s", None, Position(0, now), 1 << 20):
        check_fits(summary := unpack_summary(body), engine)
        engine.ingest(summary, now + lag)


def both(config, frame, *, lag=0, **options):
    by_summary, by_event = (Engine(load_config(config), NOW) for _ in range(2))
    feed(by_summary, frame, config, NOW, lag=lag, **options)
    by_event.ingest(Decoder(by_event.config).decode_frame(frame), NOW + lag)
    return by_summary, by_event


@pytest.mark.parametrize("lag", [0, 7 * MINUTE])
def test_windows_hold_and_lose_the_same_events(lag):
    config = CONFIG | {"windows": ["5m", "7h"]}
    engines = both(config, events(3000, NOW, length=10 * HOUR), lag=lag)
    for later in (lag, lag + 4 * HOUR):
        for engine in engines:
            engine.advance(NOW + later)
        report, expected = (report_json(engine.report()) for engine in engines)
        assert_agree(report, expected)
    assert report["rejected"].keys() == {"bad_label", "too_old"}


def test_baselines_and_own_history_are_fed():
    rule = {"name": "Drop", "metric": "roc_auc", "window": "1h", "drop": 0.1, "baseline": "6h"}
    config = {"windows": ["1h"], "alerts": [rule]}
    good = events(6000, NOW - HOUR, length=6 * HOUR).drop("model", "weight")
    bad = events(2000, NOW, length=HOUR // 2).drop("model", "weight")
    frame = pl.concat([good, bad.with_columns(score=1 - pl.col("score"))])
    engines = [Engine(load_config(config), NOW - DAY) for _ in range(2)]
    feed(engines[0], frame, config, NOW)
    engines[1].ingest(Decoder(engines[1].config).decode_frame(frame), NOW)
    (alert,), (expected,) = (engine.evaluate_alerts() for engine in engines)
    assert alert.state == expected.state == "firing"
    assert alert.baseline == pytest.approx(expected.baseline, abs=1e-3)
    report = report_json(engines[0].report())
    assert report["results"][0]["metrics"]["score_psi"] > 0.1
    assert_agree(report, report_json(engines[1].report()))


@pytest.mark.parametrize("partitions", [1, 7, 200])
def test_auc_is_within_its_bound(partitions):
    rng = np.random.default_rng(1)
    label = rng.random(100_000) < 0.02
    score = 1 / (1 + np.exp(9 - 3 * label - 2 * rng.normal(size=len(label))))
    engine = Engine(load_config({"windows": ["1h"]}), NOW)
    frame = pl.DataFrame({"score": score, "label": label})
    feed(engine, frame, {}, NOW, partitions=partitions)
    engine.advance(NOW + 10 * MINUTE)
    metrics = report_json(engine.report())["results"][0]["metrics"]
    error = abs(metrics["roc_auc"] - roc_auc_score(label, score))
    assert metrics["events"] == len(label)
    assert 0 < error <= min(metrics["roc_auc_error_bound"], 3e-4)
    assert metrics["roc_auc_error_bound"] <= 5e-3


@pytest.mark.parametrize("room", [3, 1000])
def test_segments_past_the_limit_fold_and_those_kept_lose_nothing(room):
    config = {"windows": ["1h"], "defaults": {"slices": ["shop"]}, "limits": {"max_segments": 3}}
    shops = np.random.default_rng(0).integers(40, size=300)
    frame = pl.DataFrame({"score": shops / 40, "label": shops % 2, "shop": shops})
    engine = Engine(load_config(config), NOW)
    feed(engine, frame, config, NOW, partitions=20, room=room)
    results = by_series(report_json(engine.report()))
    counts = {place[2][1]: r["metrics"]["events"] for place, r in results.items() if place[2:]}
    kept = {shop: int((shops == int(shop)).sum()) for shop in ("0", "1", "10")}
    assert counts == kept | {"__other__": 300 - sum(kept.values())}
    assert engine.report().folded == {("default", "shop"): counts["__other__"]}
    others = frame.remove(pl.col("shop").is_in([0, 1, 10]))
    assert results["default", "1h", ("shop", "__other__")]["metrics"]["roc_auc"] == pytest.approx(
        roc_auc_score(others["label"], others["score"])
    )


def test_models_past_the_limit_are_rejected_on_either_side():
    frame = pl.DataFrame({"score": 0.5, "label": 1, "model": [f"m{n % 150}" for n in range(450)]})
    engine = Engine(load_config({"limits": {"max_models": 2}}), NOW)
    feed(engine, frame, {}, NOW, partitions=4)
    report = report_json(engine.report())
    assert (report["accepted"], report["rejected"]) == (6, {"too_many_models": 444})


def test_a_label_alone_and_a_time_far_ahead_are_rejected():
    frame = pl.DataFrame(
        {
            "score": [0.9, None, 0.9, 0.9, 0.9],
            "label": 1,
            "id": "a",
            "timestamp": [NOW, NOW, NOW + HOUR, NOW + MINUTE, None],
        }
    )
    engine = Engine(load_config(), NOW)
    feed(engine, frame, {}, NOW, partitions=1)
    report = report_json(engine.report())
    assert (report["accepted"], report["rejected"]) == (3, {"missing_field": 1, "future": 1})
