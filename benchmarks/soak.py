"""Twenty minutes of HTTP, a rotating file, Kafka, joins, alerts, reloads and scrapes at once."""

import statistics
import time
from contextlib import closing
from pathlib import Path

import polars as pl

from benchmarks import workload
from benchmarks.figure import Figure, at_most
from benchmarks.load import running
from streameval.daemon.clock import wall_time
from streameval.times import SECOND
from tests.sources.cluster import Cluster
from tests.support.daemon import wait_until

EVENTS_A_SECOND = {"http": 6000, "file": 3000, "waiting": 1000}


def config(cluster, threshold):
    """Every window and history here is full within the first half of the run."""
    rule = {"name": "Fell", "window": "10s", "slice": "country", "drop": 0.1, "baseline": "1m"}
    return {
        "windows": ["10s", "20s", "20s after 10s", "5000 events"],
        "defaults": {"slices": ["country"], "threshold": threshold, "join": {"wait": "30s"}},
        "sources": [
            {"type": "file", "path": "events-*.jsonl"},
            {"type": "kafka", "brokers": [cluster.address], "topics": ["labels"]},
        ],
        "alerts": [rule | {"name": metric, "metric": metric} for metric in ("recall", "roc_auc")],
    }


def send_a_second(daemon, cluster, second):
    def events(kind):
        now = wall_time()
        return workload.events(EVENTS_A_SECOND[kind], now - SECOND, now, seed=second)

    with (daemon.folder / f"events-{second // 30}.jsonl").open("ab") as file:
        file.write(workload.json_lines(events("file")))
    (daemon.folder / f"events-{second // 30 - 3}.jsonl").unlink(missing_ok=True)
    waiting = events("waiting").with_columns(id=pl.int_range(pl.len()) + second * 10**6)
    assert daemon.post(workload.json_lines(waiting.drop("label"))).status == 200
    cluster.send("labels", workload.json_lines(waiting.select("id", "label")).splitlines())
    body, start = workload.json_lines(events("http")), time.perf_counter()
    assert daemon.post(body).status == daemon.get("/metrics").status == 200
    return time.perf_counter() - start


def run(scale=1.0):
    seconds, samples = round(1200 * scale), []
    with closing(Cluster()) as cluster:
        cluster.create("labels", 4)
        with running(config(cluster, 0.5)) as daemon:
            process, start = Path(f"/proc/{daemon.process.pid}"), time.monotonic()
            for second in range(seconds):
                time.sleep(max(0, start + second - time.monotonic()))
                latency = send_a_second(daemon, cluster, second)
                if second % 20 == 19:
                    assert daemon.reload(config(cluster, 0.5 + second % 40 / 10_000)).status == 200
                    daemon.report()
                memory = int((process / "statm").read_text().split()[1]) * 4096 / 1e6
                store = sum(file.stat().st_size for file in daemon.data_dir.iterdir()) / 1e6
                files = len(list((process / "fd").iterdir()))
                samples.append((memory, store, files, 1000 * latency))
            sent = seconds * (sum(EVENTS_A_SECOND.values()) + EVENTS_A_SECOND["waiting"])
            wait_until(lambda: daemon.report("?model=none")["accepted"] == sent)
            assert "Traceback" not in daemon.log(), daemon.log()

    yield Figure(f"events sent in {seconds / 60:.0f} minutes, each counted once", f"{sent:,}")
    names = "memory (MB)", "store (MB)", "open files", "a POST and a scrape (ms)"
    for name, values in zip(names, zip(*samples, strict=True), strict=True):
        sixth = seconds // 6
        early, late = (
            statistics.median(v) for v in (values[3 * sixth : 4 * sixth], values[-sixth:])
        )
        what = f"{name}: median of the last sixth of the run, beside the fourth"
        yield at_most(what, late / early, 1.05, "x", f"{late:,.0f} against {early:,.0f}")
