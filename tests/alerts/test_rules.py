import pytest

from streameval.alerts import describe_rules
from streameval.config import ConfigError
from streameval.startup import load_setup
from tests.alerts.timeline import Timeline, config_of, outcomes
from tests.support import ROOT

MODELS = """\
windows: [1h, 500 events]
models:
  fraud: {slices: [country], windows: [5m, 1h], score_type: raw}
  intent: {classes: [buy, browse]}
alerts:
  - {name: First, metric: recall, window: 1h, below: 0.5, model: fraud}
"""


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (
            "metric: recal, window: 1h, below: 1",
            "metric: unknown metric 'recal'; did you mean 'recall'",
        ),
        ("metric: Sensitivity, window: 1h, below: 1", "'Sensitivity' is called 'recall'"),
        ("metric: fall-out, window: 1h, above: 0", "is called 'false_positive_rate'"),
        ("metric: miss rate, window: 1h, above: 0", "is called 'false_negative_rate'"),
        ("metric: decile_lift, window: 1h, below: 1", "top_decile_lift"),
        ("metric: recall, window: 1h, drop: 5", "drop: 'recall' runs from 0 to 1"),
        ("metric: recall, window: 2h, below: 1", "has no window '2h', only 5m, 1h"),
        ("metric: recall, window: 5m, below: 1, model: fraude", "did you mean 'fraud'"),
        ("metric: recall, window: 1h, below: 1, slice: contry", "did you mean 'country'"),
        ("metric: recall, window: 1h, below: 1, model: intent, class: by", "did you mean 'buy'"),
        ("metric: recall, window: 1h, below: 1, class: by", "did you mean 'buy'"),
        ("metric: recall, window: 1h, below: 1, model: fraud, class: '*'", "is binary"),
        ("metric: predictions, window: 1h, below: 1, class: buy", "not kept by class"),
        ("metric: brier, window: 1h, above: 0, model: fraud", "has raw scores"),
        ("metric: business_value, window: 1h, below: 0", "sets no value"),
        ("metric: recall, window: 1h, drop: 0.1, baseline: reference", "has no reference file"),
        ("metric: events, window: 1h, drop: 9, baseline: reference", "no duration"),
        ("metric: recall, window: 500 events, drop: 0.1", "a count window has no span of time"),
        ("metric: score_psi, window: 500 events, above: 0.2", "has no reference file"),
        ("metric: recall, window: 1h, drop: 0.1, baseline: 5m ago", "would overlap the window"),
        ("metric: f1, window: 60m, below: 1", "name: an earlier rule"),
    ],
)
def test_a_mistake_is_named_with_its_line(rule, message, tmp_path):
    (tmp_path / "config.yaml").write_text(f"{MODELS}  - {{name: First, {rule}}}\n")
    with pytest.raises(ConfigError, match=r"config\.yaml:7: alerts\[1\]") as caught:
        load_setup(tmp_path / "config.yaml")
    assert message in str(caught.value)


def test_rules_may_share_a_name_at_two_severities():
    config = config_of({"below": 0.8}, {"below": 0.5, "severity": "critical"})
    alerts = Timeline(config).send(outcomes(tp=600, fn=400)).restart().alerts
    assert [alert.state for alert in alerts] == ["firing", "ok"]


def test_check_tells_the_window_that_each_rule_really_watches():
    models = {"late": {"join": {"wait": "7d", "default_label": "0"}}, "other": {"windows": ["5m"]}}
    rules = {"drop": 0.05}, {"name": "Silent", "metric": "predictions", "below": 1}
    assert describe_rules(load_setup(config_of(*rules, models=models)).config) == [
        "Rule: recall drops by 0.05 (baseline 24h) over 1h after 7d, for late",
        "Rule: recall drops by 0.05 (baseline 24h) over 1h, for any unlisted model",
        "Silent: predictions below 1 over 1h, for late, any unlisted model",
    ]


def test_the_starter_rules_are_quiet_on_a_steady_model_and_catch_a_fall():
    line = Timeline(ROOT / "config" / "starter-rules.yaml")
    line.run(56 * 60, outcomes(tp=170, fn=30, fp=20, tn=780), every=30)
    assert {alert.state for alert in line.alerts} == {"ok"}
    assert not any(alert.is_sent for alert in line.changes)
    line.run(60, outcomes(tp=100, fn=100, fp=20, tn=780), every=30)
    assert [alert.name for alert in line.alerts if alert.is_sent] == ["RecallFell"]
