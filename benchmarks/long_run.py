"""50 million events: memory, the store's size, and a restart after kill -9."""

import time

from benchmarks import workload
from benchmarks.figure import at_most
from benchmarks.load import Requests, held, peak_memory, recent_events, running
from streameval.times import MINUTE

MB = 1e6


def run(scale=1.0):
    tenth = round(5_000_000 * scale)
    requests = Requests(recent_events(tenth // 2, 4 * MINUTE), workload.arrow_stream)
    with running() as daemon:
        accepted, memory, sizes = 0, [], []
        for _ in range(10):
            accepted += requests.send(daemon, tenth)
            memory.append(peak_memory(daemon) / MB)
            sizes.append(daemon.metric("streameval_store_bytes") / MB)
        detail = f"{memory[0]:.0f} MB, then {memory[-1]:.0f} MB"
        yield at_most("peak memory, ten times the events", memory[-1] / memory[0], 1.2, "x", detail)
        # The file has its full size once the log has filled and been emptied a few times.
        detail = f"{sizes[2]:.0f} MB after {0.3 * accepted:,.0f} events, then {sizes[-1]:.0f} MB"
        yield at_most(
            "store size, over three times the events", sizes[-1] / sizes[2], 1.2, "x", detail
        )

        daemon.kill()
        start = time.perf_counter()
        daemon.start()
        seconds = time.perf_counter() - start
        assert held(daemon) == accepted
        yield at_most(f"ready after kill -9 at {accepted:,} events", seconds, 5, " s")
