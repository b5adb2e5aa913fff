"""Many series: what a scrape costs, and the memory of an engine whose every step is full."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks import workload
from benchmarks.figure import Figure, at_least, at_most, seconds
from benchmarks.load import peak_in
from streameval.config import load_config
from streameval.engine import Engine
from streameval.events import Decoder
from streameval.outputs.exposition import quick_families, ranking_families
from streameval.times import DAY, MINUTE, SECOND

START = 20_000 * DAY
STEPS = [24 * MINUTE] * 60 + [MINUTE] * 60 + [5 * SECOND] * 60


def events_of(series, count, start, end, seed):
    """The standard events, over enough segments to make so many series."""
    segments = series // len(workload.MODELS) - 2
    country = np.random.default_rng(seed + 1000).integers(segments, size=count)
    frame = workload.events(count, start, end, seed)
    return frame.with_columns(country=pl.Series(country).cast(pl.String))


def filled(series, events_a_step):
    """An engine after a day in which each step of each window got so many events a series."""
    config = load_config(workload.CONFIG)
    engine, decoder, now = Engine(config, START), Decoder(config), START
    for seed, step in enumerate(STEPS):
        frame = events_of(series, series * events_a_step, now, now + step - 1, seed)
        now += step
        engine.ingest(decoder.decode_frame(frame), now - 1)
        engine.report()
    return engine


def scrape(report):
    return quick_families(report, openmetrics=False) + ranking_families(report)


def cost_when_full(series):
    """Run in a process of its own: the seconds to fill and scrape, and the peak memory."""
    start = time.perf_counter()
    engine = filled(series, 300)
    scrape(engine.report())
    engine.state()
    return time.perf_counter() - start, peak_in(Path("/proc/self/status").read_text())


def scrapes(series):
    engine = filled(series, 30)
    decoder, text = Decoder(engine.config), scrape(engine.report())
    families = list(text_string_to_metric_families(text.decode()))
    registry = SimpleNamespace(collect=lambda: families)
    theirs = seconds(lambda: generate_latest(registry))
    samples = sum(len(family.samples) for family in families)

    def after_new_events(render):
        times = []
        for seed in range(5):
            frame = events_of(series, 2000, engine.now, engine.now, seed)
            engine.ingest(decoder.decode_frame(frame), engine.now)
            start = time.perf_counter()
            render(engine.report())
            times.append(time.perf_counter() - start)
        return float(np.median(times))

    quick = after_new_events(lambda report: quick_families(report, openmetrics=False))
    report = engine.report()
    whole = seconds(lambda: scrape(report), 5)
    what = f"rendering {series:,} series, {samples:,} samples, beside generate_latest"
    yield at_least(what, theirs / whole, 10, "x", f"{whole:.3f} s against {theirs:.3f} s")
    yield Figure("fresh counts and rates for them, after new events", f"{quick:.3f} s")
    yield Figure("fresh ranking metrics for them", f"{after_new_events(ranking_families):.2f} s")


def run(scale=1.0):
    yield from scrapes(max(round(1000 * scale), 20))
    few, costs = max(round(200 * scale), 12), []
    for series in (few, 10 * few):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            costs.append(process.submit(cost_when_full, series).result())
    (time_few, bytes_few), (time_many, bytes_many) = costs
    detail = f"{time_many:.1f} s against {time_few:.1f} s"
    yield at_most("time, ten times the series", time_many / time_few, 10, "x", detail)
    yield at_most("peak memory, ten times the series", bytes_many / bytes_few, 10, "x")
    yield at_most(
        f"peak memory, {10 * few:,} series with every step full", bytes_many / 1e9, 2.5, " GB"
    )
