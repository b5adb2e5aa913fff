"""Rules on recall beside a plain threshold and River's drift detectors, on the same events.

A detector gets each segment's positives in order, as 1 for a miss. Only a signal that misses have
risen counts. Page-Hinkley is also given settings tuned to this very fall and this many events.
"""

from collections import defaultdict
from functools import partial

import numpy as np
from river import drift

from benchmarks import alert_simulation as simulation
from benchmarks.figure import Figure
from streameval.times import HOUR, MINUTE

RULES = {
    "drop 0.05 over 1h": {"drop": 0.05},
    "drop 0.05 over 30m": {"drop": 0.05, "window": "30m"},
    "below 0.8 over 1h": {"below": 0.8},
    "plain threshold of 0.8 over 1h": {"below": 0.8, "confidence": 0},
}
DETECTORS = {
    "ADWIN": drift.ADWIN,
    "Page-Hinkley": partial(drift.PageHinkley, mode="up"),
    "Page-Hinkley, tuned": partial(drift.PageHinkley, mode="up", delta=0.05, threshold=24, alpha=1),
}


def run(scale=1.0):
    trials = range(max(round(200 * scale), 2))
    steady = simulation.steady(scale, negatives=False)
    falling = simulation.falling([1000] * len(trials), hours=3, negatives=False)
    rules = {name: {"metric": "recall"} | rule for name, rule in RULES.items()}
    among_200 = {"confidence": simulation.confidence_of(200, len(trials))}
    quiet = simulation.episodes(steady, rules) | signals(steady)
    found = simulation.episodes(falling, {name: among_200 | rule for name, rule in rules.items()})
    found |= signals(falling)
    for name in quiet:
        delay = simulation.spell_delays(simulation.delays(found[name], trials))
        yield Figure(name, f"{simulation.false_episodes(quiet[name]):,} false alarms; {delay}")


def signals(traffic):
    """In the form of `simulation.episodes`."""
    detectors = {name: defaultdict(make) for name, make in DETECTORS.items()}
    found = {name: defaultdict(list) for name in DETECTORS}
    for hour in range(traffic.hours):
        for (segment,), events in traffic.hour(hour).group_by("segment"):
            misses = (1 - events["prediction"]).to_list()
            minutes = (
                events["time"].to_numpy() - simulation.START - simulation.WARM_UP * HOUR
            ) / MINUTE
            for name, by_segment in detectors.items():
                at = np.array(_rises(by_segment[segment], misses), np.int64)
                found[name][segment] += [(minute, None) for minute in minutes[at].tolist()]
    return found


def _rises(detector, misses):
    # ADWIN signals either way, and then keeps only the newer events.
    two_sided, rises = isinstance(detector, drift.ADWIN), []
    for index, miss in enumerate(misses):
        before = two_sided and detector.estimation
        detector.update(miss)
        if detector.drift_detected and (not two_sided or detector.estimation > before):
            rises.append(index)
    return rises


if __name__ == "__main__":
    simulation.show(run())
