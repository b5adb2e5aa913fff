"""Late labels in a real, durable daemon: pairs a second, and memory and restart at the limit."""

import re
import statistics
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import workload
from benchmarks.figure import Figure, at_least, at_most
from benchmarks.load import Requests, cpu_seconds, held, peak_memory, recent_events, running

PAIRS = 2_000_000
WAITING = 10_000_000
MADE_AT_ONCE = 1_000_000


def predictions_and_labels(count, seed):
    """The standard workload, split by UUID. The labels are shuffled, and name no model."""
    random = np.frombuffer(np.random.default_rng(seed).bytes(16 * count), "V16")
    digits = pl.Series(random.tolist()).bin.encode("hex")
    groups = [digits.str.slice(*span) for span in ((0, 8), (8, 4), (12, 4), (16, 4), (20, 12))]
    events = recent_events(count).with_columns(id=pl.concat_str(groups, separator="-"))
    labels = events.select("timestamp", "id", "label").sample(fraction=1, shuffle=True, seed=seed)
    return events.drop("label"), labels


def send(daemon, requests):
    return requests.send(daemon, len(requests.bodies) * workload.EVENTS_A_REQUEST)


def resident_memory(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+) kB", status)[1]) * 1024


def pairs_a_second(count):
    """Both sides are timed, until the report holds every pair."""
    sides = [Requests(side) for side in predictions_and_labels(count, seed=0)]
    with running() as daemon:
        start, cpu = time.perf_counter(), cpu_seconds(daemon)
        for side in sides:
            send(daemon, side)
        assert held(daemon) == count
        rate = count / (time.perf_counter() - start)
        note = f"{(cpu_seconds(daemon) - cpu) / count * 1e6:.1f} us of the daemon's CPU a pair"
    yield at_least("joined pairs over HTTP, durable", rate, 200_000, " a second", note)


def small_batches(size, requests=100):
    """One model's server posts a few events at a time, and so does the source of its labels."""
    predictions, labels = predictions_and_labels(size * requests, seed=0)
    sides = {"predictions": predictions.with_columns(model=pl.lit("fraud")), "labels": labels}
    with running() as daemon:
        for name, side in sides.items():
            seconds = []
            for body in map(workload.json_lines, side.iter_slices(size)):
                start = time.perf_counter()
                assert daemon.post(body).status == 200
                seconds.append(time.perf_counter() - start)
            median = f"{statistics.median(seconds) * 1e3:.1f} ms"
            yield Figure(f"a POST of {name} with ids, {size} at a time, durable: median", median)
        assert held(daemon) == size * requests


def at_the_limit(count):
    with running() as daemon:
        for start in range(0, count, MADE_AT_ONCE):
            predictions, labels = predictions_and_labels(min(MADE_AT_ONCE, count - start), start)
            assert send(daemon, Requests(predictions)) == predictions.height
        time.sleep(2)
        what = f"{count:,} waiting predictions, with UUIDs and one slice"
        peak = f"{peak_memory(daemon) / 1e9:.2f} GB at the peak"
        yield at_most(f"{what}: resident", resident_memory(daemon) / 1e9, 1.2, " GB", peak)

        start = time.perf_counter()
        daemon.restart()
        seconds = time.perf_counter() - start
        resident = f"{resident_memory(daemon) / 1e9:.2f} GB resident"
        yield Figure(f"{what}: ready after kill -9", f"{seconds:.1f} s ({resident})")
        assert daemon.post(workload.json_lines(labels.head(1000))).status == 200
        assert held(daemon) == 1000


def run(scale=1.0):
    yield from pairs_a_second(round(PAIRS * scale))
    for size in (1, 100):
        yield from small_batches(size)
    yield from at_the_limit(round(WAITING * scale))
