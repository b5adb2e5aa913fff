"""However events are spread over inputs and batches, a replay takes them in time order."""

from functools import partial

import numpy as np
import polars as pl
import pytest

from streameval.events import Decoder
from streameval.outputs.json_report import report_json
from streameval.replay import replay
from streameval.replay.intake import Input
from streameval.startup import load_setup
from streameval.times import SECOND
from tests.support.engine import START, find

RULE = {"name": "Low", "metric": "recall", "window": "5m", "below": 0.6, "for": "1m"}
CONFIG = {"windows": ["5m", "100 events"], "defaults": {"slices": "part"}, "alerts": [RULE]}


def replayed(config, *files):
    """Each file is a list of tables, one a batch. Also gives how often files were opened."""
    setup, opened = load_setup(config), []

    def read(tables):
        opened.append(tables)
        return map(Decoder(setup.config).decode_frame, tables)

    inputs = [Input("file", partial(read, tables)) for tables in files]
    return report_json(replay(inputs, setup, START * SECOND).report), len(opened)


def essence(report):
    names = "events", "true_positives", "false_positives", "roc_auc"
    results = [
        [r["window"], r["slice"], r["since"], *map(r["metrics"].get, names)]
        for r in report["results"]
    ]
    return (
        report["time"],
        results,
        [(alert["started"], alert["ended"]) for alert in report["alerts"]],
    )


@pytest.fixture(scope="module")
def events():
    rng, size = np.random.default_rng(0), 4000
    label = rng.random(size) < 0.5
    broken = (np.arange(size) // 1000) == 1
    return pl.DataFrame(
        {
            "timestamp": START - size + np.arange(size),
            "score": (0.6 * rng.random(size) + 0.4 * (label & ~broken)).round(2),
            "label": label,
            "part": rng.choice(["a", "b"], size),
        }
    )


def batches(table, size=300):
    return list(table.iter_slices(size))


LAYOUTS = {
    "in batches": (lambda e: [batches(e)], True),
    "nearly in order": (
        lambda e: [batches(e[np.argsort(np.arange(4000) + np.arange(4000) % 7 * 20)])],
        True,
    ),
    "interleaved files": (
        lambda e: [batches(e.gather_every(3, n), 100 + 70 * n) for n in range(3)],
        True,
    ),
    "files newest first": (lambda e: [batches(e.tail(1500)), batches(e.head(2500))], True),
    "reversed": (lambda e: [batches(e.reverse())], True),
    "shuffled": (lambda e: [batches(e.sample(fraction=1, shuffle=True, seed=0))], False),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_layout_makes_no_difference(events, layout):
    arrange, streams = LAYOUTS[layout]
    expected, _ = replayed(CONFIG, [events])
    assert len(expected["alerts"]) == 1
    report, opened = replayed(CONFIG, *(files := arrange(events)))
    assert essence(report) == essence(expected)
    assert opened == len(files) * (1 if streams else 2)


@pytest.mark.parametrize("labels_first", [True, False])
def test_a_label_without_a_time_arrives_with_its_prediction(events, labels_first):
    events = events.with_row_index("id")
    files = [batches(events.drop("label")), batches(events.select("id", "label").reverse())]
    report, _ = replayed(CONFIG, *(files[::-1] if labels_first else files))
    assert essence(report) == essence(replayed(CONFIG, [events])[0])


def test_a_prediction_without_a_time_takes_that_of_the_one_before(events):
    gaps = events.with_columns(pl.when(pl.col("timestamp") % 5 == 0).then("timestamp"))
    report, _ = replayed({"windows": ["5m"]}, batches(gaps, 7))
    assert find(report, window="5m")["metrics"]["events"] == 300


def test_timestamps_that_begin_late_are_still_noticed(events):
    report, _ = replayed(
        {"windows": ["5m"]}, [events.head(500).drop("timestamp"), events.tail(3500)]
    )
    assert [result["metrics"]["events"] for result in report["results"]] == [300, 4000]


def test_with_a_default_label_all_holds_only_what_is_older_than_the_wait(events):
    predictions = events.with_row_index("id").drop("label")
    config = {"defaults": {"join": {"wait": "10m", "default_label": 0}}}
    assert find(replayed(config, batches(predictions))[0])["metrics"]["events"] == 4000 - 600
