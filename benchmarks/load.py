"""Loading a real daemon over HTTP, and watching its process."""

import itertools
import json
import os
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks import workload
from streameval.daemon.clock import wall_time
from streameval.times import MINUTE
from tests.support.daemon import Daemon

CONNECTIONS = 8
CONTENT_TYPES = {
    workload.json_lines: "application/x-ndjson",
    workload.arrow_stream: "application/vnd.apache.arrow.stream",
}


def recent_events(count, span=MINUTE):
    now = wall_time()
    return workload.events(count, now - span, now)


class Requests:
    """Events as request bodies. To send more than there are, they go round again."""

    def __init__(self, frame, encode=workload.json_lines):
        self.bodies = [encode(part) for part in frame.iter_slices(workload.EVENTS_A_REQUEST)]
        self.headers = {"Content-Type": CONTENT_TYPES[encode]}
        self.rejects = False
        """Whether the bodies hold bad lines on purpose."""

    def send(self, daemon, events=None, rate=None):
        """Send all, or about so many, at most `rate` a second. Returns the number accepted."""
        total = max(round(events / workload.EVENTS_A_REQUEST), 1) if events else len(self.bodies)
        numbers, start = itertools.count(), time.perf_counter()

        def sender(_):
            accepted = 0
            with closing(daemon.connect()) as connection:
                while (number := next(numbers)) < total:
                    if rate:
                        due = start + number * workload.EVENTS_A_REQUEST / rate
                        time.sleep(max(0, due - time.perf_counter()))
                    body = self.bodies[number % len(self.bodies)]
                    connection.request("POST", "/v1/events", body, self.headers)
                    answer = json.load(connection.getresponse())
                    assert answer["accepted"], answer
                    assert self.rejects or not answer["rejected"], answer
                    accepted += answer["accepted"]
            return accepted

        with ThreadPoolExecutor(CONNECTIONS) as pool:
            return sum(pool.map(sender, range(CONNECTIONS)))

    def rate(self, daemon, events=None):
        """Events a second, timed until the report's windows hold them all."""
        before = held(daemon)
        start = time.perf_counter()
        accepted = self.send(daemon, events)
        assert held(daemon) == before + accepted
        return accepted / (time.perf_counter() - start)


def held(daemon):
    results = daemon.report("?window=24h")["results"]
    return sum(result["metrics"]["events"] for result in results if not result["slice"])


@contextmanager
def running(config=workload.CONFIG, **options):
    with tempfile.TemporaryDirectory() as folder, Daemon(folder, config, **options) as daemon:
        yield daemon


def peak_memory(daemon):
    return peak_in(Path(f"/proc/{daemon.process.pid}/status").read_text())


def peak_in(status):
    """The peak resident bytes in the text of /proc/PID/status."""
    return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024


def cpu_seconds(daemon):
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
