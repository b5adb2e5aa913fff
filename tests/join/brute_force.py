"""The join's rules, one event at a time, and random streams to hold the real one against them."""

from collections import Counter
from itertools import accumulate

from streameval.times import HOUR
from tests.join.driver import Label, Prediction

CLASSES = {"1": 1, "true": 1, "0": 0}
MODELS = ("plain", "cohort", "default")


def settings(cohort_windows=("1d", "50 events", "30h after 3h", "30h after 6h")):
    return {
        "windows": ["1d", "50 events"],
        "defaults": {"slices": ["country"], "join": {"wait": "5h"}},
        "models": {
            "cohort": {"windows": list(cohort_windows), "join": {"wait": "8h"}},
            "default": {
                "windows": ["30h", "30h after 2h"],
                "join": {"wait": "4h", "default_label": 0, "default_unless": {"country": ["NO"]}},
            },
        },
    }


def stream(rng, size, *, disorder, undated=False):
    """Events on few ids and whole hours, so that repeats, ties and edges are the rule."""
    uuid = "0123abcd-4567-89ef-0000-0000000000"
    starts = rng.choice([["", "é", uuid.upper(), uuid], [uuid] * 7 + [""], [uuid]])
    ids = [f"{rng.choice(starts)}{n:02}" for n in range(size // 6)]
    events = []
    for _ in range(size):
        id, time, roll = rng.choice(ids), rng.randrange(24) * HOUR, rng.random()
        weight = rng.choice([None, None, 0.0, 2.0])
        if roll < 0.1 and events:
            events.append(rng.choice(events))
        elif roll < 0.55:
            text, model = rng.choice([*CLASSES, "1", "0", "odd"]), rng.choice([None, None, *MODELS])
            events.append(Label(id, None if undated and roll < 0.2 else time, text, model, weight))
        else:
            label = rng.choice([0, 1]) if roll > 0.95 else None
            score, country = rng.choice([0.2, 0.6, 0.8]), rng.choice(["DE", "NO", None])
            id = None if roll > 0.9 else id
            events.append(Prediction(id, time, score, rng.choice(MODELS), label, weight, country))
    return sorted(events, key=lambda e: -1 if e.time is None else e.time + rng.random() * disorder)


def batches(rng, events):
    """Pieces of a stream, each with the clock and the moment up to which all is read before it."""
    times = [event.time or 0 for event in events]
    latest, earliest = list(accumulate(times, max)), list(accumulate(times[::-1], min))[::-1]
    start, largest = 0, rng.choice([3, 20, len(events)])
    while start < len(events):
        end = min(start + rng.randint(1, largest), len(events))
        yield events[start:end], latest[end - 1], earliest[start] - 1
        start = end


def _predictions(events, name):
    seen = set()
    for arrival, event in enumerate(events):
        if isinstance(event, Prediction) and event.model == name:
            if event.id is None or event[:3] not in seen:
                yield arrival, event
            seen.add(event[:3])


def _labels(events, prediction, wait, age):
    """The arrival, date and event of each label that a prediction could have at an age."""
    latest = {}
    for arrival, event in enumerate(events):
        if isinstance(event, Label) and event.id == prediction.id:
            is_copy = latest.get((event.model, event.time)) == event
            latest[event.model, event.time] = event
            if is_copy or event.label not in CLASSES:
                continue
            time = prediction.time if event.time is None else event.time
            if event.model in (None, prediction.model) and -wait <= time - prediction.time <= age:
                yield arrival, time, event


def _row(time, prediction, label, *weights):
    weight = next(w for w in (*weights, prediction.weight, 1.0) if w is not None)
    return time, prediction.score, label, weight, prediction.country


def expected(events, name, model, delay):
    """The judged rows, by when they were completed; and what is served and covered, by time."""
    judged, served, covered = [], Counter(), Counter()
    wait = model.join.wait
    for arrival, p in _predictions(events, name):
        labels = list(_labels(events, p, wait, delay or wait))
        served[p.time] += 1
        covered[p.time] += bool(labels) or p.label is not None
        if p.label is not None:
            judged.append((arrival, p.time, _row(p.time, p, p.label)))
        elif labels and delay:
            *_, label = max(labels, key=lambda found: (found[1], found[0]))
            judged.append((arrival, p.time, _row(p.time, p, CLASSES[label.label], label.weight)))
        elif labels:
            came, time, label = labels[0]
            row = _row(max(time, p.time), p, CLASSES[label.label], label.weight)
            judged.append((max(arrival, came), p.time, row))
        elif delay and model.join.default_label and p.id is not None and p.country != "NO":
            judged.append((arrival, p.time, _row(p.time, p, 0)))
    return [row for *_, row in sorted(judged, key=lambda entry: entry[:2])], served, +covered
