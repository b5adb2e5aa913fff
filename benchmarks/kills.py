"""200 times kill -9 under load, with retrying clients and a followed file. It takes minutes."""

import tempfile
from pathlib import Path

from benchmarks.figure import at_most
from tests.daemon import kills


def run(scale=1.0):
    count = max(round(200 * scale), 1)
    with tempfile.TemporaryDirectory() as folder:
        sent, retries, killed, never_killed = kills.run(Path(folder), count)
    keys = killed.keys() | never_killed.keys()
    differing = sum(killed.get(key) != never_killed.get(key) for key in keys)
    detail = f"of {len(keys)}; {sent:,} events, {retries:,} retries"
    yield at_most(f"counts that {count} kills change", differing, 0, "", detail)
