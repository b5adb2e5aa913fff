"""How many events it takes to catch a fall, and what a daily cycle does to each baseline."""

import numpy as np

from benchmarks import alert_simulation as simulation
from benchmarks.figure import Figure

RATES = [50, 100, 250, 500, 1000, 2500]
FALLS = [0.05, 0.1, 0.2]


def run(scale=1.0):
    trials = max(round(100 * scale), 2)
    for fall in FALLS:
        yield from _catching(fall, trials)
    yield from _flapping(trials)
    yield from _daily_cycle(max(round(20 * scale), 1))


def _catching(fall, trials):
    # A rule's confidence is above 0.5, so fewer than 500 trials can stand for one series each.
    found = {}
    for first in range(0, len(RATES), 3):
        rates = np.repeat(RATES[first : first + 3], trials)
        part = simulation.falling(rates, 1, to=0.85 - fall, seed=first, negatives=False)
        rule = {"metric": "recall", "drop": fall / 2}
        rules = {
            str(series): rule | {"confidence": simulation.confidence_of(series, len(rates))}
            for series in (1, 200)
        }
        for series, by_segment in simulation.episodes(part, rules).items():
            caught = simulation.delays(by_segment, range(len(rates))).reshape(-1, trials) <= 60
            found.setdefault(series, []).extend(caught.mean(1))
    for series, shares in found.items():
        by_rate = ", ".join(f"{s:.0%} at {rate:,}" for s, rate in zip(shares, RATES, strict=True))
        yield Figure(f"fall of {fall} caught within 1h, rule on {series} series", by_rate)


def _flapping(trials):
    """On one series the evidence comes as the value crosses its limit, so it may cross back."""
    rule = {"metric": "recall", "drop": 0.05, "confidence": simulation.confidence_of(1, trials)}
    rules = {"alone": rule, "with keep_firing_for 15m": rule | {"keep_firing_for": "15m"}}
    found = simulation.episodes(simulation.falling([1000] * trials, 26, negatives=False), rules)
    for name, by_segment in found.items():
        delay = simulation.spell_delays(simulation.delays(by_segment, range(trials)))
        unbroken = simulation.unbroken(by_segment, range(trials))
        yield Figure(f"drop 0.05 on 1 series, {name}", f"{unbroken:.0%} unbroken; {delay}")


def _daily_cycle(segments):
    """Recall swings between 0.78 and 0.92 each day, and nothing else happens for 7 days."""

    def quality(hour):
        return 0.85 + 0.07 * np.sin(2 * np.pi * hour / 24)

    hours = simulation.WARM_UP + 7 * 24
    traffic = simulation.Traffic(np.full(segments, 1000.0), hours, quality, negatives=False)
    rule = {"metric": "recall", "drop": 0.05, "confidence": simulation.confidence_of(1, segments)}
    rules = {
        "1h against the 24h before": rule,
        "1h against 24h ago": rule | {"baseline": "24h ago"},
        "24h against the 7d before": rule | {"window": "24h", "baseline": "7d"},
    }
    for name, by_segment in simulation.episodes(traffic, rules).items():
        weekly = simulation.false_episodes(by_segment) / segments
        yield Figure(f"daily cycle, {name}", f"{weekly:.3g} false episodes a week a series")


if __name__ == "__main__":
    simulation.show(run())
