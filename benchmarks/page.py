"""The status page with 1,000 series: how soon it is usable, and what leaving it open costs."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

from benchmarks import workload
from benchmarks.figure import Figure, at_most
from benchmarks.load import Requests, recent_events, running

RULE = {"name": "Low", "metric": "recall", "window": "1h", "slice": "country", "below": 0.55}
PLACE = "model=fraud&window=1h"
SEGMENT = f"{PLACE}&slice=country&segment=AV0"
SCREENS = {
    "the overview": ("", "tbody a"),
    "a model's segments": (f"{PLACE}&view=segments", "tbody a"),
    "a segment's figures": (SEGMENT, ".tile"),
}
ROUNDS = 4
WHEN_SHOWN = """async selector => {
    while (!document.querySelector(selector)) await new Promise(resume => setTimeout(resume, 5));
    return performance.now();
}"""


def seconds_until_shown(chromium, url, selector):
    """By the browser's own clock, from the start of the navigation, with an empty cache."""
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(url, wait_until="commit")
        return page.evaluate(WHEN_SHOWN, selector) / 1000


def opening(daemon):
    if not (path := shutil.which("chromium")):
        yield Figure("opening the page", "not measured: chromium is not installed")
        return
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path) as chromium,
    ):

        def median(query, selector):
            url = f"{daemon.url}/?{query}"
            return np.median([seconds_until_shown(chromium, url, selector) for _ in range(3)])

        for what, screen in SCREENS.items():
            yield at_most(f"{what} on screen, 1,000 series", median(*screen), 1, " s")
        drawn = median(f"{SEGMENT}&view=curves", "#plot-roc .main-svg")
        yield Figure("a segment's ROC curve drawn, loading the library too", f"{drawn:.2f} s")


def keep_open(daemon, closed):
    """Asks for all that any view does, as often as the page may. A browser would add its own work
    to the machine's, which is not where a reader's browser runs.
    """
    while True:
        wait = daemon.get("/page/overview").json()["wait"]
        for view in ("segments", "series", "curves"):
            assert daemon.get(f"/page/{view}?{SEGMENT}", {"Accept-Encoding": "gzip"}).status == 200
        if closed.wait(min(max(2, wait), 30)):
            return


def run(scale=1.0):
    frame, events = recent_events(round(2_000_000 * scale)), 10_000_000 * scale
    digit = pl.Series(np.random.default_rng(0).integers(10, size=frame.height)).cast(pl.String)
    requests = Requests(frame.with_columns(pl.col("country") + digit))  # 4 x 250 segments
    with running(workload.CONFIG | {"alerts": [RULE]}) as daemon, ThreadPoolExecutor(1) as reader:
        requests.send(daemon, frame.height)
        time.sleep(2)
        yield from opening(daemon)

        def ingest():
            start = time.perf_counter()
            requests.send(daemon, events)
            return time.perf_counter() - start

        alone = watched = 0.0
        for _ in range(ROUNDS):  # in turns, so that a drift in the machine's speed hits both
            alone += ingest()
            closed = threading.Event()
            page = reader.submit(keep_open, daemon, closed)
            watched += ingest()
            closed.set()
            page.result()
    detail = f"{ROUNDS * events / watched:,.0f} and {ROUNDS * events / alone:,.0f} events/s"
    what = "ingest lost to an open page, 1,000 series"
    yield at_most(what, 100 * (1 - alone / watched), 5, "%", detail)
