"""The join between the real decoder and the real windows."""

import json
import random
import re
import shlex
import subprocess
import sys
from collections import Counter

import polars as pl
import pytest

from streameval.events import Decoder, Format
from streameval.times import DAY, HOUR, SECOND
from tests.join import brute_force
from tests.join.driver import Label
from tests.support import ROOT, shared_data
from tests.support.engine import START, Bench, find

CELLS = {
    (True, 1): "true_positives",
    (True, 0): "false_positives",
    (False, 1): "false_negatives",
    (False, 0): "true_negatives",
}
ZERO = START * SECOND
MANUAL = (ROOT / "docs" / "late-labels.md").read_text()


def as_json(event):
    fields = event._asdict()
    return json.dumps({"timestamp": START + fields.pop("time") // SECOND, **fields})


def is_in(window, time, now):
    step = window.length // 60
    return not step or 0 <= (ZERO + now) // step - (ZERO + time) // step < 60


@pytest.mark.parametrize("seed", range(200, 206))
def test_the_windows_agree_with_brute_force(seed):
    rng = random.Random(seed)
    events = brute_force.stream(rng, 120, disorder=rng.choice([0, 3 * HOUR, DAY]))
    bench, end = Bench(brute_force.settings()), 30 * HOUR
    config = bench.engine.config
    for batch, now, read_up_to in brute_force.batches(rng, events):
        body = "\n".join(map(as_json, batch)).encode()
        decoded = Decoder(config).decode(body, Format.JSON_LINES)
        assert bench.engine.ingest(decoded, ZERO + now, ZERO + read_up_to).is_empty()
        if rng.random() < 0.2:
            bench.restart()
    bench.engine.advance(ZERO + end)

    report = bench.report()
    for name in brute_force.MODELS:
        model = config.model(name)
        for window in model.windows:
            delay = model.label_delay(window)
            judged, _, _ = brute_force.expected(events, name, model, delay)
            cells = Counter()
            for time, score, label, weight, _ in judged:
                if is_in(window, time, end - delay):
                    cells.update({CELLS[score >= 0.5, label]: weight, "events": 1})
            metrics = find(report, name, window.name)["metrics"]
            assert +Counter({key: metrics[key] for key in ("events", *CELLS.values())}) == +cells
    readable = sum(isinstance(e, Label) and e.label in brute_force.CLASSES for e in events)
    assert sum(report["join"]["labels"].values()) + report["join"]["waiting_labels"] == readable


def test_the_loan_set_with_shuffled_late_labels_gives_its_published_values():
    loans = pl.read_csv(shared_data("psds_loan_default.csv.gz"))
    classes = {"positive": "default", "negative": "paid off", "slices": ["home"]}
    bench = Bench({"windows": ["24h", "24h after 1h"], "defaults": classes})
    predictions = loans.select("id", "score", "home").sample(fraction=1, shuffle=True, seed=1)
    labels = loans.select("id", "label").sample(fraction=1, shuffle=True, seed=2)
    for part in (labels[:5000], *predictions.iter_slices(15_000), labels[4000:]):
        assert bench.send(part.to_dicts()) == []
        bench.wait(60)
        bench.restart()
    bench.wait(3600)

    report = bench.report()
    assert report["join"]["labels"]["duplicate"] == 1000
    for window in ("24h", "24h after 1h"):
        metrics = find(report, window=window)["metrics"]
        assert [metrics[name] for name in CELLS.values()] == [14337, 8149, 8334, 14522]
        assert (metrics["predictions"], metrics["label_coverage"]) == (45_342, 1)
        assert metrics["roc_auc"] == pytest.approx(0.6917108, abs=3e-4)
        assert find(report, window=window, home="OWN")["metrics"]["true_positives"] == 1226


def test_the_manuals_example_gives_the_manuals_table(tmp_path):
    for name, text in re.findall(r"^`(\w+\.csv)`.*\n\n```csv\n([^`]*)", MANUAL, re.MULTILINE):
        (tmp_path / name).write_text(text)
    (tmp_path / "config").symlink_to(ROOT / "config")
    command = shlex.split(re.search(r"```sh\n(.*)", MANUAL)[1])
    report = json.loads(subprocess.check_output([sys.executable, "-m", *command], cwd=tmp_path))
    rows = re.findall(r"^\| `(7d after \w+)` \| .*? \| (.*) \|$", MANUAL, re.MULTILINE)
    assert len(rows) == 2
    for window, figures in rows:
        metrics = find(report, "fraud", window)["metrics"]
        shown = [float(figure) for figure in figures.split("|")]
        assert [metrics[name] for name in (*CELLS.values(), "recall")] == shown


def test_the_manuals_metrics_are_exported():
    bench = Bench()
    bench.send([{"id": 1, "score": 0.9}, {"id": 1, "label": 1}])
    table = MANUAL.partition("| metric, after")[2].partition("\n\n")[0]
    names = re.findall(r"(?:^\| |`, )`(\w+)", table, re.MULTILINE)
    assert len(names) == 10
    exposition = bench.exposition(openmetrics=False)
    assert [name for name in names if f"# TYPE streameval_{name} " not in exposition] == []
