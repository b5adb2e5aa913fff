"""What stands in for an `ago` baseline once that would fall within the episode itself.

No single number will do, as the baseline follows a cycle. So when an alert begins, the whole period
before it is noted, and repeats for as long as the alert holds its baseline.
"""

import numpy as np

from streameval.alerts.readings import Readings
from streameval.histogram import Floats, Ints

Cycle = tuple[int, list[int], list[float], list[float]]
"""When it was noted, some offsets from then, and at each the baseline and the worst it can be."""

POINTS_A_WINDOW = 4
MOST_POINTS = 168


def noted(readings: Readings, at: int, numbers: Ints) -> list[Cycle]:
    """The coming period's baselines of these cells, which are all in the past already."""
    plan, now = readings.plan, int(readings.times[at])
    points = min(plan.untainted * POINTS_A_WINDOW // plan.span.length, MOST_POINTS) + 1
    offsets = np.linspace(0, plan.untainted, points).astype(np.int64)
    series, classes = np.divmod(numbers, len(plan.classes))
    own = np.arange(len(numbers)) * len(plan.classes) + classes
    values, worst = [], []
    for times in np.split(now + offsets, points if plan.metric.from_scores else 1):
        ahead = Readings(
            plan,
            readings.sampler,
            readings.windows,
            times,
            readings.series[series],
            np.ones(1, int),
        )
        ahead.z = np.full(len(times), readings.z[at])
        values.append(ahead.baseline[:, own])
        worst.append(ahead.baseline_at_worst[:, own])
    by_cell = zip(np.vstack(values).T.tolist(), np.vstack(worst).T.tolist(), strict=True)
    return [(now, offsets.tolist(), *each) for each in by_cell]


def repeat(readings: Readings, cycles: dict[int, Cycle]) -> None:
    """Put these cycles, by cell number, in place of the baselines that their episodes taint."""
    plan, period = readings.plan, readings.plan.rule.baseline.duration
    baseline: Floats = readings.own_baseline.copy()
    worst: Floats = readings.own_baseline_at_worst.copy()
    for number, (began, offsets, *figures) in cycles.items():
        age = readings.times - began
        value, at_worst = (np.interp(age, offsets, each, period=period) for each in figures)
        used = (age > plan.untainted) & ~np.isnan(value)
        baseline[used, number], worst[used, number] = value[used], at_worst[used]
    readings.baseline, readings.baseline_at_worst = baseline, worst
