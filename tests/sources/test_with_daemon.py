"""Sources in a real daemon, which is killed on the way."""

import json
import time

import polars as pl
import pytest

from tests.sources.files import append, compress
from tests.support import shared_data
from tests.support.daemon import Daemon, json_lines, wait_until

LOANS = {
    "windows": ["1h"],
    "defaults": {"positive": "default", "negative": "paid off", "slices": ["home"]},
}
# From the notebook of Practical Statistics for Data Scientists, chapter 5.
PUBLISHED_COUNTS = {
    "true_positives": 14337,
    "false_positives": 8149,
    "false_negatives": 8334,
    "true_negatives": 14522,
}
PUBLISHED_AUC = 0.6917108


def accepted(daemon):
    return daemon.report()["accepted"]


@pytest.mark.parametrize("way", ["http", "file", "kafka"])
def test_the_loan_set_with_late_labels_gives_its_published_values(tmp_path, cluster, way):
    loans = pl.read_csv(shared_data("psds_loan_default.csv.gz"))
    parts = {
        name: list(
            loans.select(columns).sample(fraction=1, shuffle=True, seed=seed).iter_slices(12_000)
        )
        for seed, (name, columns) in enumerate(
            {"scores": ["id", "score", "home"], "labels": ["id", "label"]}.items()
        )
    }
    sources = {
        "http": [],
        "file": [{"type": "file", "path": "scores.jsonl"}, {"type": "file", "path": "labels.csv"}],
        "kafka": [{"type": "kafka", "brokers": [cluster.address], "topics": list(parts)}],
    }
    for topic in parts:
        cluster.create(topic, 3)

    def send(name, turn):
        part = parts[name][turn]
        if way == "http":
            key = {"Idempotency-Key": f"{name}-{turn}"}
            assert daemon.post(part.write_ndjson().encode(), key).status == 200
        elif way == "kafka":
            cluster.send(name, part.write_ndjson().splitlines())
        elif name == "labels":
            append(tmp_path / "labels.csv", part.write_csv(include_header=turn == 0))
        else:
            if (log := tmp_path / "scores.jsonl").exists():
                compress(log.rename(tmp_path / f"scores.jsonl.{turn}"))
            append(log, part.write_ndjson())

    with Daemon(tmp_path, LOANS | {"sources": sources[way]}) as daemon:
        for turn in range(4):
            before = accepted(daemon)
            send("scores", turn)
            send("labels", turn)
            wait_until(lambda before=before: accepted(daemon) > before)
            if turn % 2 == 0:
                daemon.restart()
                if way == "http":
                    send("labels", turn)  # as a sender does that missed the answer
        wait_until(lambda: accepted(daemon) >= 2 * loans.height)
        wait_until(lambda: all(each == 0 for each in lags(daemon)))
        report = daemon.report()
        assert (report["accepted"], report["rejected"]) == (2 * loans.height, {})
        metrics = daemon.result()["metrics"]
        assert {name: metrics[name] for name in PUBLISHED_COUNTS} == PUBLISHED_COUNTS
        assert metrics["predictions"] == metrics["events"] == loans.height
        assert metrics["roc_auc"] == pytest.approx(PUBLISHED_AUC, abs=3e-4)
        assert daemon.result(slice={"home": "OWN"})["metrics"]["true_positives"] == 1226


def lags(daemon):
    lines = daemon.get("/metrics").body.decode().splitlines()
    names = "streameval_source_lag_bytes{", "streameval_source_lag_messages{"
    return [float(line.split()[-1]) for line in lines if line.startswith(names)]


def test_a_backlog_lands_at_its_own_times_while_other_sources_are_in_trouble(tmp_path, cluster):
    now = time.time()
    backlog = [{"timestamp": now - age, "score": 0.9, "label": 1} for age in (7200, 1800, 10)]
    append(tmp_path / "backlog.jsonl", json_lines(backlog))
    cluster.create("mixed", 1)
    cluster.send("mixed", ["not an event", json.dumps(backlog[0])])
    sources = [
        {"type": "file", "name": "backlog", "path": "backlog.jsonl"},
        {"type": "file", "name": "absent", "path": "absent/*.csv"},
        {"type": "kafka", "name": "mixed", "brokers": [cluster.address], "topics": ["mixed"]},
    ]
    with Daemon(tmp_path, {"sources": sources}) as daemon:
        wait_until(lambda: accepted(daemon) == 4 and len(daemon.rejects()) >= 2)
        counts = [daemon.result(window=each)["metrics"]["events"] for each in ("5m", "1h", "24h")]
        assert counts == [1, 2, 4]
        rejects = {each["source"]: each for each in daemon.rejects()}
        assert rejects["absent"]["message"] == f"no file matches {tmp_path}/absent/*.csv"
        assert rejects["mixed"]["origin"] == "topic mixed, partition 0, offset 0"
        assert daemon.metric("streameval_source_up", source="absent") == 0
        assert daemon.metric("streameval_source_up", source="mixed") == 1
        cluster.stop()
        append(tmp_path / "backlog.jsonl", json_lines(backlog))
        wait_until(lambda: accepted(daemon) == 7)


def test_adding_a_source_in_front_of_another_counts_nothing_again(tmp_path):
    old, new = ({"type": "file", "path": f"{name}.jsonl"} for name in ("old", "new"))
    for source in (old, new):
        append(tmp_path / source["path"], json_lines([{"score": 0.9, "label": 1}]))
    with Daemon(tmp_path, {"sources": [old]}) as daemon:
        wait_until(lambda: accepted(daemon) == 1)
        assert daemon.reload({"sources": [new, old]}).status == 200
        wait_until(lambda: accepted(daemon) >= 2)
        daemon.restart()
        append(tmp_path / old["path"], json_lines([{"score": 0.1, "label": 1}]))
        wait_until(lambda: daemon.result()["metrics"]["false_negatives"])
        assert accepted(daemon) == 3
