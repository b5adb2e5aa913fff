"""What it takes to fire: the plain condition, and evidence for it."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

from streameval.metrics import CATALOGUE
from tests.alerts.timeline import Timeline, config_of, outcomes


def state_after(rule, *frames, **settings):
    return Timeline(config_of(rule, **settings)).send(*frames).alert.state


@pytest.mark.parametrize(
    ("rule", "counts", "state"),
    [
        ({"below": 0.8}, {"tp": 80, "fn": 20}, "ok"),
        ({"below": 0.8}, {"tp": 7, "fn": 3}, "uncertain"),
        ({"below": 0.8}, {"tp": 700, "fn": 300}, "firing"),
        ({"below": 0.8}, {"fn": 200, "tn": 200}, "firing"),
        ({"below": 0.8}, {"tp": 1, "fn": 19}, "firing"),
        ({"below": 0.8, "confidence": 0}, {"tp": 7, "fn": 3}, "firing"),
        ({"below": 0.8, "min_events": 1001}, {"tp": 700, "fn": 300}, "uncertain"),
        ({"below": 0.8, "min_events": 1000}, {"tp": 700, "fn": 300}, "firing"),
        ({"below": 0.8, "metric": "f1"}, {"fn": 200, "tn": 200}, "firing"),
        ({"below": 0.8, "metric": "precision"}, {"fn": 200, "tn": 200}, "uncertain"),
        ({"above": 0.1, "metric": "false_positive_rate"}, {"fp": 2, "tn": 8}, "uncertain"),
        ({"above": 0.1, "metric": "false_positive_rate"}, {"fp": 200, "tn": 800}, "firing"),
        ({"below": 0.5, "metric": "mcc"}, {"tp": 50, "fn": 49, "fp": 500, "tn": 500}, "uncertain"),
        ({"below": 0.5, "metric": "mcc"}, {"tp": 50, "fn": 50, "fp": 50, "tn": 50}, "firing"),
        ({"below": 0.5, "metric": "mcc", "confidence": 0}, {"fn": 1, "fp": 1}, "firing"),
        ({"below": 0.8, "metric": "gini"}, {"tp": 3, "fn": 1, "fp": 2, "tn": 2}, "uncertain"),
        ({"below": 0.8, "metric": "gini"}, {"tp": 20, "fn": 20, "fp": 20, "tn": 20}, "firing"),
        ({"above": 2, "metric": "false_negatives"}, {"fn": 3}, "firing"),
    ],
)
def test_one_window(rule, counts, state):
    assert state_after(rule, outcomes(**counts)) == state


@pytest.mark.parametrize(("models", "segments"), [(1, 1), (1, 50), (3, 10)])
def test_the_interval_is_wilsons_with_the_error_shared_among_series(models, segments):
    frames = [
        outcomes(tp=70, fn=30, model=f"m{m}", country=f"c{c}")
        for m in range(models)
        for c in range(segments)
    ]
    config = config_of({"below": 0.8, "slice": "country"}, model={"slices": ["country"]})
    alerts = Timeline(config).send(*frames).alerts
    level = 1 - 2 * 0.001 / (models * segments)
    assert len(alerts) == models * segments
    assert alerts[0].interval == pytest.approx(binomtest(70, 100).proportion_ci(level, "wilson"))


def test_one_rare_error_is_no_evidence():
    rule = {"metric": "false_positive_rate", "above": 0.001}
    assert state_after(rule, outcomes(fp=1, tn=20)) == "uncertain"
    alert = Timeline(config_of(rule)).send(outcomes(fp=4, tn=96)).alert
    exact = binomtest(4, 100).proportion_ci(1 - 2 * 0.001, "exact")
    assert (alert.state, alert.interval[0]) == ("firing", pytest.approx(exact.low))


def test_a_few_sampled_errors_are_no_evidence():
    events = outcomes(tp=2, weight=1.0), outcomes(fp=2, weight=20.0)
    assert state_after({"metric": "precision", "below": 0.45}, *events) == "uncertain"


def test_weights_do_not_fake_certainty():
    assert state_after({"below": 0.8}, outcomes(tp=7, fn=3, weight=1000.0)) == "uncertain"


def test_rounding_does_not_cross_a_threshold():
    events = outcomes(tp=800, fn=200, weight=0.1)
    for condition in ("below", "above"):
        assert state_after({condition: 0.8, "confidence": 0}, events) == "ok"


def three_classes(count, seed=0):
    """Class `b` is taken for `c` half of the time."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=count)
    guess = np.where((truth == 1) & (rng.random(count) < 0.5), 2, truth)
    scores = (np.eye(3)[guess] + rng.dirichlet([1, 1, 1], count) / 2) / 1.5
    return pl.DataFrame({"score": scores.tolist(), "label": np.array(list("abc"))[truth]})


@pytest.mark.parametrize(
    ("rule", "states"),
    [
        ({"class": "*"}, {"a": "ok", "b": "firing", "c": "ok"}),
        ({"class": "b"}, {"b": "firing"}),
        ({"class": "c", "metric": "precision"}, {"c": "firing"}),
        ({"class": "*", "metric": "roc_auc", "below": 0.85}, {"a": "ok", "b": "firing", "c": "ok"}),
        ({}, {None: "ok"}),
        ({"metric": "accuracy", "below": 0.9}, {None: "firing"}),
    ],
)
def test_classes(rule, states):
    config = config_of({"below": 0.8} | rule, model={"classes": list("abc")})
    alerts = Timeline(config).send(three_classes(3000)).alerts
    assert {alert.class_: alert.state for alert in alerts} == states


@pytest.mark.parametrize("scope", ["whole", "slice", "class"])
def test_every_metric_alerts_on_the_value_that_the_report_gives(scope, tmp_path):
    events = three_classes(1200).with_columns(country=pl.int_range(1200) % 2)
    model = {"classes": list("abc"), "value": {"true_positive": 2}}
    if scope != "class":
        events = events.with_columns(pl.col("score").list.get(1), pl.col("label") == "b")
        model = {"value": {"true_positive": 2}}
    events.write_parquet(tmp_path / "reference.parquet")
    model |= {"slices": ["country"], "reference": str(tmp_path / "reference.parquet")}
    extra = {"whole": {}, "slice": {"slice": "country"}, "class": {"class": "b"}}[scope]
    names = [
        n for n, m in CATALOGUE.items() if not m.by_decile and (m.by_class or scope != "class")
    ]
    rules = [{"name": name, "metric": name, "above": -9} | extra for name in names]
    report = Timeline(config_of(*rules, model=model)).send(events).engine.report()
    (result,) = report.windows
    assert {alert.name for alert in report.alerts} == set(names)
    for alert in report.alerts:
        row, measures = result.names.index(alert.series), result.measures
        truth = (
            measures.by_class(alert.name)[row, 1]
            if alert.class_
            else measures.value(alert.name)[row]
        )
        assert (alert.state, alert.value) == ("firing", pytest.approx(truth)), alert.name
