import re
import subprocess

import numpy as np
import pytest

from streameval.metrics import CATALOGUE, OTHER_NAMES
from tests.support import ROOT, program
from tests.support.engine import START, Bench, find, scored

NASTY = 'a"b\\c\nd} 1 é'


@pytest.fixture(scope="module")
def everything():
    """An engine with a sample in every family."""
    rng = np.random.default_rng(0)
    binary = {"slices": ["c", ["c", "d"]], "value": {"true_positive": 1}}
    rule = {"name": "Low", "metric": "recall", "window": "1h", "below": 0.99, "slice": "c"}
    many = {"classes": ["x", NASTY, "z"], "value": {"true_positive": 1}}
    bench = Bench({"models": {NASTY: binary, "many": many}, "alerts": [rule]})
    for time in (START - 7200, START):
        labels = rng.integers(2, size=400).tolist()
        bench.send(scored(rng.random(400), labels, model=NASTY, c=NASTY, timestamp=time))
        chances, labels = rng.dirichlet([1] * 3, 400).tolist(), rng.choice(many["classes"], 400)
        bench.send(scored(chances, labels, model="many", timestamp=time))
    bench.send([{"model": NASTY, "id": 1, "score": 0.5}, {"id": 1, "label": 1}, {"score": 9}])
    bench.engine.evaluate_alerts()
    return bench


def test_promtool_accepts_the_text_format(everything):
    command = [program("promtool"), "check", "metrics"]
    run = subprocess.run(
        command, input=everything.exposition(False), text=True, capture_output=True
    )
    assert (run.returncode, run.stdout + run.stderr) == (0, "")


def test_every_metric_has_a_gauge_that_agrees_with_the_report(everything):
    samples = {(s.name, frozenset(s.labels.items())): s.value for s in everything.samples()}

    def gauge(name, **labels):
        return samples[f"streameval_{name}", frozenset({"window": "1h", **labels}.items())]

    report = everything.report()
    whole, segment = find(report, NASTY, "1h"), find(report, NASTY, "1h", c=NASTY)
    of_class = find(report, "many", "1h")["classes"][NASTY]
    for name, metric in CATALOGUE.items():
        if metric.by_decile:
            assert gauge(name, model=NASTY, decile="3") == whole["deciles"][2][name[7:]]
            continue
        assert gauge(name, model=NASTY) == whole["metrics"][name]
        if metric.by_class:
            assert gauge(f"class_{name}", model="many", **{"class": NASTY}) == of_class[name]
        if metric.for_segments:
            labels = {"model": NASTY, "slice": "c", "segment": NASTY}
            assert gauge(f"slice_{name}", **labels) == segment["metrics"][name]


def test_the_bytes_of_a_sample():
    bench = Bench({"windows": ["1h"], "defaults": {"slices": "country"}})
    bench.send(scored([0.9, 0.4, 0.6, 0.1], [1, 1, 0, 0], model='a"\\\nb', country="DE"))
    text, model = bench.exposition(openmetrics=False), r'model="a\"\\\nb"'
    assert (
        "# HELP streameval_slice_recall TP / (TP + FN).\n"
        "# TYPE streameval_slice_recall gauge\n"
        f'streameval_slice_recall{{{model},window="1h",slice="country",segment="DE"}} 0.5\n'
    ) in text
    assert f'streameval_outcomes_total{{{model},outcome="true_positive"}} 1.0\n' in text
    heights = [s.value for s in bench.samples() if s.labels.get("fpr") in ("0", "0.45", "0.5", "1")]
    assert heights == [0.5, 0.5, 1, 1]


def test_the_docs_name_every_family_and_every_other_name(everything):
    docs = (ROOT / "docs" / "metrics.md").read_text()
    families = set(re.findall(r"# TYPE streameval_(\w+)", everything.exposition(False)))
    names = {re.sub("^(slice|class)_(?!outcomes)", "", family) for family in families}
    assert [name for name in names if not re.search(f"`(streameval_)?{name}`", docs)] == []
    plain = re.sub("[- ]", "_", docs.lower())
    assert [names[0] for names in OTHER_NAMES.values() if names[0] not in plain] == []
