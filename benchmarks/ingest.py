"""Batches over HTTP, beside River's rolling metrics for the same series and windows."""

import json
import statistics
import time
from collections import defaultdict
from datetime import datetime, timedelta

from river import metrics, utils

from benchmarks import workload
from benchmarks.figure import Figure, at_least
from benchmarks.load import Requests, recent_events, running
from streameval.times import parse_duration

REPEATS = 3


def river_rate(body):
    """Events a second from JSON Lines, with no HTTP and no disk, and ROCAUC's 10 thresholds."""
    periods = [timedelta(microseconds=parse_duration(w)) for w in workload.CONFIG["windows"]]
    kinds = metrics.ConfusionMatrix, metrics.ROCAUC
    series = defaultdict(
        lambda: [[utils.TimeRolling(kind, period=period) for kind in kinds] for period in periods]
    )
    lines, start = body.splitlines(), time.perf_counter()
    for line in lines:
        event = json.loads(line)
        moment = datetime.fromisoformat(event["timestamp"]).replace(tzinfo=None)
        label, score = bool(event["label"]), event["score"]
        for key in (event["model"], (event["model"], event["country"])):
            for matrix, auc in series[key]:
                matrix.update(label, score >= 0.5, t=moment)
                auc.update(label, score, t=moment)
    return len(lines) / (time.perf_counter() - start)


def daemon_rate(requests, **options):
    with running(**options) as daemon:
        return requests.rate(daemon)


def run(scale=1.0):
    sample = workload.json_lines(recent_events(round(50_000 * scale)))
    river = statistics.median(river_rate(sample) for _ in range(REPEATS))
    yield Figure("River's rolling ConfusionMatrix and ROCAUC", f"{river:,.0f} events/s")

    for name, encode, events, floor in (
        ("JSON Lines", workload.json_lines, 5_000_000, 50),
        ("Arrow", workload.arrow_stream, 10_000_000, 150),
    ):
        requests = Requests(recent_events(round(events * scale)), encode)
        pairs = [
            [daemon_rate(requests, durable=durable) for durable in (True, False)]
            for _ in range(REPEATS)
        ]
        rate, without = map(statistics.median, zip(*pairs, strict=True))
        what = f"{name} over HTTP, durable"
        yield at_least(f"{what}, beside River", rate / river, floor, "x", f"{rate:,.0f} events/s")
        detail = f"{without:,.0f} events/s without"
        yield at_least(f"{what}, beside not durable", 100 * rate / without, 80, "%", detail)
