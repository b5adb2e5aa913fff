"""The bytes of a summary, sound and damaged."""

import json
import random
import struct
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from streameval.config import load_config
from streameval.engine import Engine
from streameval.engine.summaries import Move
from streameval.engine.summary_checks import Incompatible, Malformed, check_fits
from streameval.outputs.json_report import report_json
from streameval.store.summary_codec import pack_summary, unpack_summary
from streameval.times import SECOND
from tests.support.summaries import reduced

NOW = 1_799_056_801 * SECOND
CONFIG = {"windows": ["5m"], "defaults": {"slices": [["a", "b"]]}}
WIDTH = 29
# Where each array of the first cell begins, in numbers: 2 series, with 2 bins each.
SIZES, MEAN, LOW, HIGH, POSITIVE, NEGATIVE = 2 * WIDTH + np.array([0, 2, 6, 10, 14, 18])


def sound(config=CONFIG, edges=(NOW - SECOND,), now=NOW):
    times = [now - 3 * SECOND, now - 2 * SECOND, now]
    frame = pl.DataFrame(
        {"timestamp": times, "score": [0.25, 0.75, 0.5], "label": [0, 1, 1], "a": "x", "b": "y"}
    )
    summary = reduced(frame, config, now, edges, partitions=1)
    return pack_summary(replace(summary, move=Move("s", None, "1")))


def opened(data):
    (length,) = struct.unpack_from("<I", data, 12)
    return json.loads(data[16 : 16 + length]), data[16 + length :]


def closed(header, body):
    text = json.dumps(header).encode()
    return b"SEsummry" + struct.pack("<II", 1, len(text)) + text + body


def with_header(*path, value):
    header, body = opened(sound())
    place = header
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    return closed(header, body)


def with_numbers(changes):
    header, body = opened(sound())
    numbers = np.frombuffer(body, "<f8").copy()
    for at, value in changes.items():
        (numbers.view("<i8") if SIZES <= at < MEAN else numbers)[at] = value
    return closed(header, numbers.tobytes())


def test_the_layout_is_the_documented_one():
    data = sound()
    header, body = opened(data)
    assert data[:12] == b"SEsummry\1\0\0\0"
    assert list(header) == ["stream", "before", "after", "rejected", "examples", "models"]
    model = header["models"]["default"]
    assert model["series"] == [[[], ""], [["a", "b"], "x,y"]]
    assert model["cells"] == [[NOW - 3 * SECOND, NOW - 2 * SECOND], [NOW, NOW]]
    numbers = np.frombuffer(body, "<f8")
    assert numbers[:8].tolist() == [2, 2, 1, 0, 0, 0, 1, 0]
    assert numbers.view("<i8")[SIZES:MEAN].tolist() == [2, 2]
    assert numbers[MEAN : NEGATIVE + 4].tolist() == [0.25, 0.75] * 6 + [0, 1] * 2 + [1, 0] * 2
    assert pack_summary(unpack_summary(data)) == data


MODEL = "models", "default"
DAMAGE = {
    "not a streameval summary": lambda: b'{"score": 0.5}',
    "version 2, and this streameval reads version 1": lambda: sound().replace(b"y\1", b"y\2", 1),
    "cut short": lambda: sound()[:-8],
    "goes on after": lambda: sound() + bytes(8),
    "header.stream": lambda: with_header("stream", value=""),
    "header.rejected.rude": lambda: with_header("rejected", value={"rude": 1}),
    "greater than or equal to 0": lambda: with_header("rejected", value={"future": -1}),
    "more examples": lambda: with_header("examples", value=[["future", "x"]]),
    "first series": lambda: with_header(*MODEL, "series", 0, value=[["a", "b"], "p,q"]),
    "named twice": lambda: with_header(*MODEL, "series", 1, value=[[], ""]),
    "match its slices": lambda: with_header(*MODEL, "series", 1, value=[["c"], "x"]),
    "one value for each": lambda: with_header(*MODEL, "series", 1, value=[["a", "b"], "x"]),
    "time order": lambda: with_header(*MODEL, "cells", 1, value=[NOW - 2 * SECOND, NOW]),
    "over 1000 cells": lambda: with_header(*MODEL, "cells", value=[[0, 0]] * 1001),
    "tally must be finite": lambda: with_numbers({WIDTH - 1: np.nan}),
    "not negative": lambda: with_numbers({8: -1}),
    "must be whole": lambda: with_numbers({0: 2.5}),
    "contradict": lambda: with_numbers({0: 1}),
    "add up to the whole": lambda: with_numbers({0: 3}),
    "impossible size": lambda: with_numbers({SIZES: -1}),
    "from 0 to 1": lambda: with_numbers({HIGH: 1.5}),
    "mean must lie": lambda: with_numbers({LOW: 0.3}),
    "rising order": lambda: with_numbers({MEAN: 0.9, HIGH: 0.9}),
    "not both 0": lambda: with_numbers({NEGATIVE: 0}),
    "differ from its tally": lambda: with_numbers({POSITIVE + 1: 2}),
}


@pytest.mark.parametrize("reason", DAMAGE)
def test_damage_is_named(reason):
    with pytest.raises(Malformed, match=reason):
        unpack_summary(DAMAGE[reason]())


@pytest.mark.parametrize(
    ("daemons", "reason"),
    [
        ({"threshold": 0.8}, "`threshold` is 0.5 at the sender but 0.8 at the daemon"),
        ({"score_type": "logit"}, "`score_type`"),
        ({"positive": ["1"], "negative": ["0"]}, "`positive`"),
        ({"classes": ["x", "y", "z"]}, "`classes`"),
        ({"slices": ["a"]}, "`slices`"),
        ({"bins": 64}, "`bins`"),
        ({"windows": ["100 events"]}, "count window"),
        ({"windows": ["1h after 1h"]}, "own join"),
        ({"join": {"default_label": 0}}, "own join"),
        ({"windows": ["1m"]}, "crosses an edge of the daemon's steps of 1s"),
    ],
)
def test_another_config_is_refused(daemons, reason):
    engine = Engine(load_config(CONFIG | {"defaults": CONFIG["defaults"] | daemons}), NOW)
    with pytest.raises(Incompatible, match=reason):
        check_fits(unpack_summary(sound()), engine)


def test_the_future_and_long_names_are_refused():
    with pytest.raises(Incompatible, match="daemon's future"):
        check_fits(unpack_summary(sound()), Engine(load_config(CONFIG), NOW - 1))
    long = with_header(*MODEL, "series", 1, value=[["a", "b"], "x," + "y" * 201])
    with pytest.raises(Incompatible, match="max_name_length"):
        check_fits(unpack_summary(long), Engine(load_config(CONFIG), NOW))


def test_changed_bytes_are_refused_or_harmless():
    rng, data, engine, taken = random.Random(0), sound(), Engine(load_config(CONFIG), NOW), 0
    for _ in range(1500):
        changed = bytearray(data)
        changed[rng.randrange(len(data))] = rng.randrange(256)
        try:
            check_fits(summary := unpack_summary(bytes(changed)), engine)
        except (Malformed, Incompatible):
            continue
        engine.ingest(summary, NOW)
        taken += 1
    assert 0 < taken < 750
    json.dumps(report_json(engine.report()), allow_nan=False)
