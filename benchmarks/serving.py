"""The daemon under other loads: single events, scrapes during ingest, and nothing at all."""

import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

from benchmarks import workload
from benchmarks.figure import Figure, at_least, at_most
from benchmarks.load import Requests, cpu_seconds, recent_events, running
from streameval.times import SECOND
from streameval.windows.time_ring import QUIET

EMPTY_SERVER = """
import socket, sys
from aiohttp import web
async def handle(request):
    return web.Response()
app = web.Application()
app.add_routes([web.post("/v1/events", handle)])
web.run_app(app, sock=socket.socket(fileno=int(sys.argv[1])), access_log=None, print=None)
"""
AS_PROMETHEUS = {"Accept": "application/openmetrics-text;version=1.0.0", "Accept-Encoding": "gzip"}


def posts_a_second(port, seconds):
    """From wrk, on 64 connections, with the events of the standard workload in turn."""
    lines = workload.json_lines(recent_events(1000)).decode().splitlines()
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(
            f"bodies = {{{','.join(f'[[{line}]]' for line in lines)}}}; n = 0\n"
            "function request() n = n % #bodies + 1\n"
            "return wrk.format('POST', nil, nil, bodies[n]) end"
        )
        script.flush()
        command = ["wrk", "-t1", "-c64", f"-d{seconds}s", "-s", script.name]
        output = subprocess.check_output(
            [*command, f"http://127.0.0.1:{port}/v1/events"], text=True
        )
    assert "Non-2xx" not in output, output
    return float(re.search(r"Requests/sec:\s*(\S+)", output)[1])


def single_events(scale):
    what, seconds = (
        "one event a POST, 64 connections, beside an empty handler",
        round(5 * scale) + 1,
    )
    if not shutil.which("wrk"):
        return Figure(what, "not measured: wrk is not installed")
    with socket.create_server(("127.0.0.1", 0)) as sock:
        command = [sys.executable, "-c", EMPTY_SERVER, str(sock.fileno())]
        with subprocess.Popen(command, pass_fds=[sock.fileno()]) as server:
            try:
                posts_a_second(sock.getsockname()[1], 1)  # while it starts
                empty = posts_a_second(sock.getsockname()[1], seconds)
            finally:
                server.kill()
    with running() as daemon:
        ours = posts_a_second(daemon.port, seconds)
    return at_least(what, 100 * ours / empty, 50, "%", f"{ours:,.0f} and {empty:,.0f} a second")


def during(load, action, every):
    """Run `load`, and `action` at intervals until that ends. Returns the results of both."""
    with ThreadPoolExecutor(1) as pool:
        loading, results = pool.submit(load), []
        while not loading.done():
            start = time.perf_counter()
            results.append(action())
            time.sleep(max(0, start + every - time.perf_counter()))
        return loading.result(), results


def seconds_until_scraped(daemon):
    """From sending one event until /metrics counts it."""

    def count():
        sample = rb'\nstreameval_events\{model="probe",window="1h"\} (\S+)'
        found = re.search(sample, daemon.get("/metrics").body)
        return float(found[1]) if found else 0

    before, start = count(), time.perf_counter()
    assert daemon.post([{"model": "probe", "score": 0.9, "label": 1}]).status == 200
    while count() == before:
        time.sleep(0.05)
    return time.perf_counter() - start


def run(scale=1.0):
    yield single_events(scale)

    frame, events = recent_events(round(2_000_000 * scale)), 12_000_000 * scale
    digit = pl.Series(np.random.default_rng(0).integers(10, size=frame.height)).cast(pl.String)
    requests = Requests(frame.with_columns(pl.col("country") + digit))  # 4 x 250 segments
    with running() as daemon:
        requests.send(daemon, frame.height)

        def ingest():
            start = time.perf_counter()
            return requests.send(daemon, events) / (time.perf_counter() - start)

        alone = ingest()
        scraped, statuses = during(ingest, lambda: daemon.get("/metrics", AS_PROMETHEUS).status, 1)
        assert set(statuses) == {200}
        what = "ingest while scraped every second, 1,000 series, beside ingest alone"
        detail = f"{scraped:,.0f} and {alone:,.0f} events/s"
        yield at_least(what, 100 * scraped / alone, 70, "%", detail)

    with running() as idle:
        requests.send(idle, frame.height)
        time.sleep(QUIET / SECOND + 3)  # Until its last steps close, it is still at work.
        before, seconds = cpu_seconds(idle), max(20 * scale, 2)
        time.sleep(seconds)
        share = 100 * (cpu_seconds(idle) - before) / seconds
        yield at_most("an idle daemon that holds 1,000 series", share, 2, "% of a core")

    requests = Requests(frame)
    with running() as daemon:
        half = requests.rate(daemon, events / 3) / 2
        _, delays = during(
            lambda: requests.send(daemon, half * 25 * scale, rate=half),
            lambda: seconds_until_scraped(daemon),
            0.2,
        )
        detail = f"{len(delays)} POSTs beside {half:,.0f} events/s"
        what = "from a POST to /metrics at half load, 99th percentile"
        yield at_most(what, float(np.quantile(delays, 0.99)), 2, " s", detail)
