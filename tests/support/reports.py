"""Comparing two JSON reports of the same events, one of them made through summaries."""

import numpy as np
import polars as pl
import pytest

from streameval.metrics import CATALOGUE
from streameval.times import DAY

COUNTRIES = ["DE", "FR", "a,b", "US", None]
CLASSES = ["buy", "browse", "support"]
EXACT_SUMS = ("log_loss", "brier")
CONFIG = {
    "defaults": {"slices": ["country", ["country", "device"]]},
    "models": {
        "intent": {
            "classes": CLASSES,
            "fields": {"score": "chances", "label": "intent"},
            "slices": ["device"],
        },
        "silent": {},
    },
}


def events(count, end, *, length=2 * DAY, seed=0):
    """Three models, crowded towards `end`, with weights, unlabelled rows and a few bad ones."""
    rng = np.random.default_rng(seed)
    label, intent = rng.random(count) < 0.3, rng.integers(3, size=count)
    chances = rng.dirichlet([1, 1, 1], count) + np.eye(3)[intent] * 0.3
    row = pl.int_range(pl.len())
    return pl.DataFrame(
        {
            "timestamp": np.sort(end - (length * rng.random(count) ** 4).astype(np.int64)),
            "model": pl.Series(["fraud", "spam", "intent"]).gather(rng.integers(3, size=count)),
            "score": 1 / (1 + np.exp(1 - 2 * label - rng.normal(size=count))),
            "label": label.astype(np.int64),
            "chances": pl.Series(chances / 1.3).arr.to_list(),
            "intent": pl.Series(CLASSES).gather(intent),
            "weight": rng.integers(0, 5, size=count) / 2,
            "country": pl.Series(COUNTRIES).gather(rng.integers(5, size=count)),
            "device": pl.Series(["ios", "web"]).gather(rng.integers(2, size=count)),
        }
    ).with_columns(
        pl.col("timestamp").cast(pl.Datetime("us", "UTC")),
        label=pl.when(row % 501 == 0).then(7).when(row % 10 != 0).then("label"),
    )


def by_series(report):
    return {(r["model"], r["window"], *r["slice"].items()): r for r in report["results"]}


def assert_agree(report, expected, *, also=("time", "since")):
    """Counts are equal, AUC is within the bounds, and the rest from histograms is near."""
    assert report.keys() == expected.keys()
    for key in {"accepted", "rejected", "filtered", *also} - {"since"}:
        assert report[key] == expected[key], key
    results, wanted = by_series(report), by_series(expected)
    assert list(results) == list(wanted)
    for place, result in results.items():
        assert result.keys() == wanted[place].keys()
        assert result["confusion"] == wanted[place]["confusion"], place
        assert "since" not in also or result["since"] == wanted[place]["since"], place
        _metrics_agree(result["metrics"], wanted[place]["metrics"], place)
        for name, metrics in result.get("classes", {}).items():
            _metrics_agree(metrics, wanted[place]["classes"][name], (*place, name))


def _metrics_agree(metrics, expected, place):
    assert {n for n, v in metrics.items() if v is None} == {
        n for n, v in expected.items() if v is None
    }, place
    bound = (metrics["roc_auc_error_bound"] or 0) + (expected["roc_auc_error_bound"] or 0)
    near = {"roc_auc": bound + 1e-12, "score_psi": 0.03, "estimated_roc_auc": 0.02}
    for name, value in metrics.items():
        if value is None:
            continue
        if name in near:
            assert value == pytest.approx(expected[name], abs=near[name], rel=0), (place, name)
        elif name in EXACT_SUMS:
            assert value == pytest.approx(expected[name], rel=1e-9), (place, name)
        elif not CATALOGUE[name].from_scores:
            assert value == expected[name], (place, name)
