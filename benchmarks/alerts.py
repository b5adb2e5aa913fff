"""False alarms in a week when nothing changes, and the delay when something does.

These are counts from seeded traffic, so they do not depend on the machine. AUC takes far longer
than the rest, and runs only by `python -m benchmarks.alerts auc`.
"""

import sys

import numpy as np

from benchmarks import alert_simulation as simulation
from benchmarks.figure import Figure, at_least, at_most

TRIALS = 200
CONDITIONS = {"drop 0.05": {"drop": 0.05}, "below 0.8": {"below": 0.8}}


def run(scale=1.0):
    yield from measure(scale, ["recall", "precision"])
    yield from measure(scale, ["recall", "precision"], sampled=True)
    yield from _sampled_from_more(scale)


def _sampled_from_more(scale):
    """With five times the traffic, the sample holds as many errors as the unsampled runs do."""
    trials = range(max(round(TRIALS / 2 * scale), 2))
    rule = {"drop": 0.05, "confidence": simulation.confidence_of(200, len(trials))}
    rules = {metric: {"metric": metric} | rule for metric in ("recall", "precision")}
    found = simulation.episodes(simulation.falling([5000] * len(trials), 2, sampled=True), rules)
    for metric in rules:
        minutes = simulation.delays(found[metric], trials)
        what = f"{metric} drop 0.05, sampled 1 in 5 of 5,000: falls caught within 1h"
        yield at_least(
            what, 100 * np.mean(minutes <= 60), 95, "%", simulation.spell_delays(minutes)
        )


def measure(scale, metrics, **options):
    kind = ", sampled 1 in 5" if options.get("sampled") else ""
    rules = {
        f"{metric} {name}{kind}": {"metric": metric} | condition
        for metric in metrics
        for name, condition in CONDITIONS.items()
    }
    quiet = simulation.episodes(simulation.steady(scale, **options), rules)
    for name in rules:
        yield at_most(f"{name}: false episodes", simulation.false_episodes(quiet[name]), 2, "")

    # The fall outlasts the baseline's span, to show that it does not become normal.
    trials = range(max(round(TRIALS * scale), 2))
    traffic = simulation.falling([1000] * len(trials), hours=26, **options)
    among_200 = {"confidence": simulation.confidence_of(200, len(trials))}
    found = simulation.episodes(traffic, {name: rule | among_200 for name, rule in rules.items()})
    for name, rule in rules.items():
        minutes = simulation.delays(found[name], trials)
        caught, detail = 100 * np.mean(minutes <= 60), simulation.spell_delays(minutes)
        unbroken = f"{simulation.unbroken(found[name], trials):.1%}"
        if "drop" in rule:
            yield at_least(f"{name}: falls caught within 1h", caught, 95, "%", detail)
        else:
            yield Figure(f"{name}: falls caught within 1h", f"{caught:.3g}% ({detail})")
        firing = simulation.time_firing(found[name], trials, 26 * 60)
        yield Figure(f"{name}: firing from then on", f"{firing:.2%} of 26h; {unbroken} unbroken")


if __name__ == "__main__":
    simulation.show(measure(1.0, ["roc_auc"], by_auc=True) if sys.argv[1:] == ["auc"] else run())
