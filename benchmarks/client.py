"""What the client costs a model server, while it sends to a real daemon."""

import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np

from benchmarks import workload
from benchmarks.figure import Figure, at_most
from streameval import Client
from tests.support.daemon import Daemon

IMPORT = "import time; t = time.time(); from streameval import Client; print(time.time() - t)"
BURST = 2_000


def microseconds_an_event(url, score, bursts):
    """The time of a call, and the process's whole CPU time with encoding and sending."""
    calls, cpu_start = [], time.process_time()
    with Client(url, model="fraud") as client:
        for _ in range(bursts):
            start = time.perf_counter()
            for number in range(BURST):
                client.log(score, id=number, country="DE")
            calls.append(time.perf_counter() - start)
            client.flush(60)
    cpu = time.process_time() - cpu_start
    assert client.stats.accepted == bursts * BURST, client.stats
    return statistics.mean(calls) / BURST * 1e6, cpu / (bursts * BURST) * 1e6


def run(scale=1.0):
    bursts = max(round(100 * scale), 1)
    with tempfile.TemporaryDirectory() as folder, Daemon(folder, workload.CONFIG) as daemon:
        for kind, score in (("a float", 0.93), ("a NumPy score", np.float32(0.93))):
            call, cpu = microseconds_an_event(daemon.url, score, bursts)
            yield at_most(
                f"Client.log of {kind}", call, 3, " µs", f"{cpu:.1f} µs of CPU with sending"
            )
    seconds = statistics.median(
        float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(5)
    )
    yield Figure("importing the client", f"{seconds * 1000:.0f} ms")
