"""`evaluate` beside MLlib's AUC, and what summaries cost the daemon. Needs the extra `spark`."""

import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from benchmarks import workload
from benchmarks.figure import Figure, at_least, at_most
from streameval.engine.summaries import Move
from streameval.spark import evaluate
from streameval.spark.reduction import Reduction
from streameval.spark.shuffling import FAN_IN
from streameval.store.summary_codec import pack_summary
from streameval.times import DAY, SECOND
from tests.support.daemon import Daemon
from tests.support.spark import session
from tests.support.summaries import plan_for, post, reduced

ROWS = 20_000_000
FILES = 4
SUMMARIES = 40
SMALL, LARGE = 200_000, 4_000_000
"""Events in a summary. Even the smaller has more scores in each series than bins."""


def run(scale=1.0):
    with tempfile.TemporaryDirectory() as folder:
        yield from executor_cost()
        yield from daemon_cost(Path(folder), max(int(SUMMARIES * scale), 10))
        yield from beside_mllib(Path(folder), int(ROWS * scale))


def executor_cost():
    """In this process, so without what Spark spends on reading and on Arrow."""
    frame, now = workload.events(LARGE, 0, 4 * SECOND), 4 * SECOND
    start = time.process_time()
    summary = reduced(frame, workload.CONFIG, now, [], partitions=1)
    rate = LARGE / (time.process_time() - start)
    yield Figure("Decoding and reducing, a second of CPU time", f"{rate / 1e6:.1f} million events")

    others = [
        reduced(workload.events(SMALL, 0, now, seed), workload.CONFIG, now, [], partitions=1)
        for seed in range(FAN_IN - 1)
    ]
    total = Reduction(plan_for(workload.CONFIG, now, []))
    start = time.process_time()
    for each in (summary, *others):
        for part in each.partials.items():
            total.add(part)
    total.summary()
    cost = (time.process_time() - start) / FAN_IN
    yield Figure("An executor's CPU time to add one summary to others", f"{cost * 1000:.1f} ms")


def daemon_cost(folder, count):
    def cost(events, summaries):
        """The size of a summary of one step, and the daemon's CPU time for so many of them."""
        with Daemon(folder / f"{events}-{summaries}", workload.CONFIG) as daemon:
            end = time.time_ns() // 1000 // (5 * SECOND) * (5 * SECOND) - 1
            frame = workload.events(events, end - 4 * SECOND, end)
            summary = reduced(frame, workload.CONFIG, end, [], partitions=2)
            moves = [Move("s", str(n - 1) if n else None, str(n)) for n in range(summaries)]
            bodies = [pack_summary(replace(summary, move=move)) for move in moves]
            before = cpu_seconds(daemon)
            for body in bodies:
                assert post(daemon, body).json()["accepted"] == events
            return len(bodies[0]), cpu_seconds(daemon) - before

    (_, small), (size, large) = cost(SMALL, count), cost(LARGE, count)
    _, more = cost(SMALL, 4 * count)
    yield Figure("A summary of one step of 104 series", f"{size / 1e6:.2f} MB")
    yield Figure("The daemon's CPU time for it, on disk", f"{large / count * 1000:.0f} ms")
    yield at_most(f"That time with {LARGE // SMALL} times the events", large / small, 1.5, "x")
    yield Figure("That time with 4 times the summaries", f"{more / small:.2g}x")


def cpu_seconds(daemon):
    """Of all its threads, read from Linux so that asking costs the daemon nothing."""
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def beside_mllib(folder, rows):
    from pyspark.ml.evaluation import BinaryClassificationEvaluator

    def written(name, count):
        (folder / name).mkdir()
        for number in range(FILES):
            start = first + number * DAY // FILES
            frame = workload.events(count // FILES, start, start + DAY // FILES, seed=number)
            frame.write_parquet(folder / name / f"{number}.parquet")
        return spark.read.parquet(str(folder / name))

    def ours(df):
        results = evaluate(df, workload.CONFIG)["results"]
        whole = (r for r in results if r["window"] == "all" and not r["slice"])
        return {result["model"]: result["metrics"]["roc_auc"] for result in whole}

    def mllib(df):
        evaluator = BinaryClassificationEvaluator(rawPredictionCol="score")
        return {name: evaluator.evaluate(df.where(df.model == name)) for name in workload.MODELS}

    first, seconds, aucs = time.time_ns() // 1000 - 2 * DAY, [], []
    with session(folder / "spark", "local[2]", **{"spark.driver.memory": "4g"}) as spark:
        warm_up, events = written("warm-up", rows // 100), written("events", rows)
        for contender in (ours, mllib):
            contender(warm_up)
            start = time.perf_counter()
            aucs.append(contender(events))
            seconds.append(time.perf_counter() - start)
    assert all(abs(aucs[0][name] - aucs[1][name]) < 1e-3 for name in workload.MODELS), aucs
    what = f"Spark `evaluate` on {rows:,} rows, against MLlib's AUC of each model"
    detail = f"{seconds[0]:.1f} s against {seconds[1]:.1f} s, one run each"
    yield at_least(what, seconds[1] / seconds[0], 2, "x", detail)
