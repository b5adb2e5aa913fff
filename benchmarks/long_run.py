"""50 million events beside 5 million: memory, the store's size, and a restart after kill -9."""

import time

from benchmarks import workload
from benchmarks.figure import at_most
from benchmarks.load import Requests, held, peak_memory, running
from streameval.daemon.clock import wall_time
from streameval.times import MINUTE

MB = 1e6
SPAN = 4 * MINUTE


def fill(daemon, pieces, size):
    """Send events in time order over the same span. Returns peak memory and store size, in MB."""
    start, length, sizes = wall_time() - SPAN, SPAN // pieces, []
    for piece in range(pieces):
        frame = workload.events(size, start + piece * length, start + (piece + 1) * length, piece)
        Requests(frame, workload.arrow_stream).send(daemon)
        sizes.append(sum(file.stat().st_size for file in daemon.data_dir.iterdir()))
    return peak_memory(daemon) / MB, max(sizes) / MB


def run(scale=1.0):
    size = round(5_000_000 * scale)
    with running() as daemon:
        few = fill(daemon, 1, size)
    with running() as daemon:
        many = fill(daemon, 10, size)
        for what, before, after in zip(("peak memory", "store size"), few, many, strict=True):
            detail = f"{before:.0f} MB, then {after:.0f} MB"
            yield at_most(f"{what}, ten times the events", after / before, 1.2, "x", detail)

        daemon.kill()
        start = time.perf_counter()
        daemon.start()
        seconds = time.perf_counter() - start
        assert held(daemon) == 10 * size
        yield at_most(f"ready after kill -9 at {10 * size:,} events", seconds, 5, " s")
