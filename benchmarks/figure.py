"""What a benchmark reports."""

import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    what: str
    measured: str
    target: str = ""
    met: bool | None = None


def at_least(what, value, floor, unit, detail=""):
    return Figure(what, _spell(value, unit, detail), f">= {_spell(floor, unit)}", value >= floor)


def at_most(what, value, ceiling, unit, detail=""):
    target = f"<= {_spell(ceiling, unit)}"
    return Figure(what, _spell(value, unit, detail), target, value <= ceiling)


def _spell(value, unit, detail=""):
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{number}{unit}" + (f" ({detail})" if detail else "")


def seconds(action, repeats=3):
    """The median time that `action` takes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return sorted(times)[repeats // 2]
