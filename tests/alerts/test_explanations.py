import numpy as np
import polars as pl
import pytest

from tests.alerts.timeline import Timeline, config_of, outcomes

COUNTRIES = ["DE", "FR", "US", "JP", "BR"]


def traffic(rng, broken=(), shift=2.5, count=375):
    """Positives from the broken countries score lower. Devices make no difference."""
    country, label = rng.choice(COUNTRIES, count), rng.random(count) < 0.5
    logit = rng.normal(size=count) + label * (2 - shift * np.isin(country, broken)) - 1
    device = rng.choice(["ios", "web"], count)
    columns = {"score": 1 / (1 + np.exp(-logit)), "label": label}
    return pl.DataFrame(columns | {"country": country, "device": device})


def explanation_of(rule, broken, shift=2.5):
    rng = np.random.default_rng(1)
    line = Timeline(config_of(rule, model={"slices": ["device", "country"]}))
    for number in range(1, 170):
        line.run(1, traffic(rng, broken if number >= 130 else (), shift))
    return next(alert for alert in line.changes if alert.state == "firing").explanation


def test_the_sentence():
    line = Timeline(config_of({"drop": 0.05}, model={"slices": ["country"]}))
    well = [outcomes(tp=90, fn=10, country=country) for country in ("DE", "FR", "US")]
    line.run(150, *well, every=5).run(15, outcomes(tp=10, fn=90, country="DE"), *well[1:], every=5)
    assert line.alert.explanation == (
        "recall of 'default' over 1h is 0.8333 (between 0.8133 and 0.8516, on 3,600 positives),"
        " more than 0.05 below its baseline of 0.9 (the 24h before, held since it moved)."
        " It began about 2024-10-04 02:31 UTC."
        " When it fired, country 'DE' accounted for 100% of the extra errors,"
        " with 33% of the events."
    )


@pytest.mark.parametrize(
    "rule",
    [
        {"drop": 0.05},
        {"below": 0.79},
        {"drop": 0.04, "metric": "roc_auc"},
        {"rise": 0.02, "metric": "brier"},
        {"rise": 300, "metric": "false_negatives"},
    ],
)
def test_it_names_the_broken_segment_and_the_time(rule):
    explanation = explanation_of(rule, ["JP"])
    assert "country 'JP' accounted for" in explanation
    assert any(
        f"began about 2024-10-04 02:{minute:02} UTC" in explanation for minute in range(8, 13)
    )


@pytest.mark.parametrize(
    "rule", [{"drop": 0.05}, {"below": 0.79}, {"drop": 0.02, "metric": "roc_auc"}]
)
def test_it_blames_no_segment_for_a_fall_in_all(rule):
    assert "accounted" not in explanation_of(rule, COUNTRIES, shift=0.6)


def test_it_claims_no_moment_for_a_model_that_was_always_bad():
    line = Timeline(config_of({"below": 0.9, "for": "30m"}))
    rng = np.random.default_rng(2)
    for _ in range(40):
        line.run(1, traffic(rng))
    assert "It began gradually, or by 2024-10-04 00:02 UTC." in line.alert.explanation
