"""JSON Lines over HTTP in shapes that nothing was tuned to, beside the standard workload."""

import numpy as np
import polars as pl

from benchmarks import workload
from benchmarks.figure import at_least
from benchmarks.load import Requests, recent_events, running
from streameval.times import HOUR

RNG = np.random.default_rng(0)
CLASSES = list("abcdefghij")


def wide(events):
    numbers = {f"feature_{n}": RNG.normal(size=events.height).round(4) for n in range(20)}
    return events.with_columns(
        agent=pl.lit('Mozilla/5.0 "X11" {é}'), tags=["a", "b"], **numbers
    ), {}


def nested(events):
    output = pl.struct(proba=pl.concat_list(1 - pl.col("score"), "score"))
    frame = events.select(
        "timestamp", "model", output=output, truth=pl.struct("label"), user=pl.struct("country")
    )
    fields = {"score": "output.proba[1]", "label": "truth.label"}
    return frame, {"fields": fields, "slices": ["user.country"]}


def string_labels(events):
    frame = events.with_columns(pl.col("label").replace_strict({0: "ok", 1: "fraud"}))
    return frame, {"positive": "fraud", "negative": "ok"}


def shuffled_timestamps(events):
    return recent_events(events.height, 20 * HOUR).sample(fraction=1, shuffle=True, seed=0), {}


def weights(events):
    return events.with_columns(weight=RNG.lognormal(size=events.height).round(3)), {}


def one_huge_segment(events):
    tiny = RNG.integers(450, size=events.height)
    country = np.where(RNG.random(events.height) < 0.95, 999, tiny)
    return events.with_columns(country=pl.Series(country).cast(pl.String)), {}


def ten_classes(events):
    label = RNG.integers(10, size=events.height)
    odds = np.exp(RNG.normal(size=(events.height, 10)) + 2 * np.eye(10)[label])
    score = pl.Series((odds / odds.sum(1, keepdims=True)).round(6))
    return events.with_columns(score=score, label=pl.Series(CLASSES).gather(label)), {
        "classes": CLASSES
    }


def with_bad_lines(body):
    """One line in a hundred is not JSON, or has a bad score or label."""
    lines = body.splitlines()
    damages = (
        (b'"score":', b'"score'),
        (b'"score":', b'"score":"n/a","x":'),
        (b'"label":', b'"label":7'),
    )
    for number, at in enumerate(RNG.choice(len(lines), len(lines) // 100, replace=False)):
        lines[at] = lines[at].replace(*damages[number % 3])
    return b"\n".join(lines) + b"\n"


def rates(frame, settings, damage=None):
    """Events and bytes a second."""
    requests = Requests(frame)
    if damage:
        requests.bodies, requests.rejects = list(map(damage, requests.bodies)), True
    with running(workload.CONFIG | {"defaults": workload.CONFIG["defaults"] | settings}) as daemon:
        rate = requests.rate(daemon, 3 * frame.height)
    return rate, rate * sum(map(len, requests.bodies)) / frame.height


def run(scale=1.0):
    def events():
        return recent_events(round(1_000_000 * scale))

    tuned_events, tuned_bytes = rates(events(), {})
    shapes = wide, nested, string_labels, shuffled_timestamps, weights, one_huge_segment
    cases = {
        shape.__name__.replace("_", " "): lambda s=shape: rates(*s(events())) for shape in shapes
    }
    for name, case in (
        cases | {"1% bad lines": lambda: rates(events(), {}, with_bad_lines)}
    ).items():
        per_event, per_byte = case()
        detail = f"{per_event:,.0f} events/s"
        yield at_least(f"{name}, per byte", 100 * per_byte / tuned_bytes, 33.3, "%", detail)
    per_event, _ = rates(*ten_classes(events()))
    detail = f"{per_event:,.0f} against {tuned_events:,.0f} events/s"
    yield at_least("10 classes, per event", 100 * per_event / tuned_events, 20, "%", detail)
