"""`replay` as a whole process, beside DuckDB computing the same series and windows."""

import csv
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq
import yaml

from benchmarks import workload
from benchmarks.figure import at_least, at_most
from benchmarks.load import peak_in
from streameval.times import DAY, SECOND
from tests.support import ROOT

MIDNIGHT = 1_772_323_200 * SECOND
REPEATS = 3


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    out: str


# The process reads its own peak: the one that `wait4` gives would start from this process's.
_MEASURED = """
import atexit, runpy, sys
atexit.register(lambda: sys.stderr.write(open("/proc/self/status").read()))
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


def timed(module, *arguments, repeats=REPEATS):
    """The run of median length."""
    command, runs = [sys.executable, "-c", _MEASURED, module, *arguments], []
    for _ in range(repeats):
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=True)
        runs.append(Run(time.perf_counter() - start, peak_in(done.stderr), done.stdout))
    return statistics.median_low(runs)


def write_days(path, events_a_day, days):
    """In time order, a day at a time."""
    writer = None
    for day in range(days):
        start = MIDNIGHT + day * DAY
        table = workload.events(events_a_day, start, start + DAY - SECOND, seed=day).to_arrow()
        writer = writer or pq.ParquetWriter(
            path, table.schema, use_dictionary=["model", "country", "label"]
        )
        writer.write_table(table, row_group_size=1 << 18)
    writer.close()


def assert_agree(ours, theirs):
    rows = {(r["window"], r["model"], r["segment"]): r for r in csv.DictReader(ours.splitlines())}
    for name, results in json.loads(theirs).items():
        for *keys, tp, fp, _, events, auc, _ in results:
            row = rows[name.split()[0], keys[0], "".join(keys[1:])]
            assert [float(row[n]) for n in ("true_positives", "false_positives", "events")] == [
                tp,
                fp,
                events,
            ]
            if row["roc_auc"]:
                assert math.isclose(
                    float(row["roc_auc"]), auc, abs_tol=float(row["roc_auc_error_bound"]) + 1e-9
                )


def run(scale=1.0):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        rules = yaml.safe_load((ROOT / "config" / "starter-rules.yaml").read_text())
        (folder / "plain.yaml").write_text(yaml.safe_dump(workload.CONFIG))
        (folder / "rules.yaml").write_text(yaml.safe_dump(rules | workload.CONFIG))

        def replay(name, config="plain.yaml", **options):
            return timed(
                "streameval",
                "replay",
                folder / name,
                "-c",
                folder / config,
                "--format",
                "csv",
                **options,
            )

        a_day = round(12_000_000 * scale)
        write_days(folder / "day.parquet", a_day, 1)
        lines = workload.json_lines(workload.events(a_day // 3, MIDNIGHT, MIDNIGHT + DAY - SECOND))
        (folder / "day.jsonl").write_bytes(lines)
        (folder / "small.jsonl").write_bytes(b"".join(lines[:200_000].splitlines(True)[:1000]))
        del lines

        runs = {}
        for name, events, floor in (("day.parquet", a_day, 2), ("day.jsonl", a_day // 3, 1)):
            ours = runs[name] = replay(name)
            theirs = timed("benchmarks.duckdb_peer", folder / name)
            assert_agree(ours.out, theirs.out)
            what = f"{events:,} events in {name}, beside DuckDB"
            detail = f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s"
            yield at_least(what, theirs.seconds / ours.seconds, floor, "x", detail)

        day, backtest = runs["day.parquet"], replay("day.parquet", "rules.yaml")
        share, detail = 100 * day.seconds / backtest.seconds, f"{backtest.seconds:.2f} s"
        yield at_least("a backtest of the starter rules, beside no rules", share, 33.3, "%", detail)
        yield at_most("a file of 1,000 events", replay("small.jsonl").seconds, 1, " s")

        write_days(folder / "ten.parquet", a_day, 10)
        ten = replay("ten.parquet", repeats=1)
        detail = f"{ten.peak_bytes / 1e6:,.0f} MB against {day.peak_bytes / 1e6:,.0f} MB"
        yield at_most(
            "peak memory, ten days beside one", ten.peak_bytes / day.peak_bytes, 1.2, "x", detail
        )
