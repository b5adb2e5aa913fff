"""Run the benchmarks, one after another, and print a Markdown table of figures and targets."""

import argparse
import os
import platform
from importlib import import_module

TIMED = (
    "ingest", "serving", "long_run", "shapes", "replay", "frames", "series",
    "join", "sources", "client", "page",
)  # fmt: skip
ON_REQUEST = ("spark", "alerts", "alert_peers", "alert_tuning", "kills", "soak")

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument(
    "names", nargs="*", help=f"default: {' '.join(TIMED)}; also: {' '.join(ON_REQUEST)}"
)
parser.add_argument("--scale", type=float, default=1.0, help="shrink the inputs, for a quick try")
options = parser.parse_args()
if unknown := set(options.names) - {*TIMED, *ON_REQUEST}:
    parser.error(f"no such benchmark: {', '.join(unknown)}")

print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
print("| benchmark | what | measured | target | met |\n|---|---|---|---|---|")
for name in options.names or TIMED:
    for figure in import_module(f"benchmarks.{name}").run(options.scale):
        met = {True: "yes", False: "**no**", None: ""}[figure.met]
        print(
            f"| {name} | {figure.what} | {figure.measured} | {figure.target} | {met} |", flush=True
        )
