"""What goes on the wire for each kind of Python value."""

import enum
import time
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pytest

from streameval import Client


class Verdict(enum.Enum):
    FRAUD = "fraud"


class Hostile:
    def __getattr__(self, name):
        raise RuntimeError("no")

    __repr__ = __str__ = __bool__ = __eq__ = __getattr__


@pytest.mark.parametrize(
    ("key", "value", "sent"),
    [
        ("score", np.float32(0.25), 0.25),
        ("score", np.longdouble(0.25), 0.25),
        ("score", np.array([0.25, 0.75]), [0.25, 0.75]),
        ("score", {np.int64(3): np.float32(1), Verdict.FRAUD: 0}, {"3": 1, "fraud": 0}),
        ("score", pd.Series({"b": 0.75, "a": 0.25}), {"a": 0.25, "b": 0.75}),
        ("score", float("nan"), "NaN"),
        ("weight", np.float32("inf"), "inf"),
        ("label", np.True_, True),
        ("label", 0, 0),
        ("prediction", Verdict.FRAUD, "fraud"),
        ("id", 2**70, str(2**70)),
        ("id", UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        ("timestamp", datetime(2027, 1, 4, 10, tzinfo=UTC), "2027-01-04T10:00:00+00:00"),
        ("timestamp", pd.Timestamp("2027-01-04 10:00"), "2027-01-04T10:00:00"),
        ("timestamp", np.datetime64("2027-01-04T10:00:00"), "2027-01-04T10:00:00"),
        ("country", float("nan"), None),
        ("country", pd.NA, None),
        ("country", pd.NaT, None),
        ("country", "é\n\u2028".encode(), "é\n\u2028"),
        ("amount", Decimal("1.10"), "1.10"),
        ("self", 1, 1),
    ],
)
def test_value(server, key, value, sent):
    with Client(server.url) as client:
        client.log(**{key: value})
    assert server.events[0][key] == sent


def test_a_value_that_json_cannot_hold_costs_only_its_event(server, caplog):
    endless = []
    endless.append(endless)
    bad = [object(), Hostile(), endless, b"\xff", 1j, {(1, 2): 3}, 10**5000]
    with Client(server.url) as client:
        for value in bad:
            client.log(value)
            client.label(value, value)
            client.log(0.5)
    assert (client.stats.accepted, client.stats.dropped) == (len(bad), 2 * len(bad))
    assert caplog.messages == [
        "streameval: dropped an event that cannot be sent as JSON: JSON has nothing like object"
    ]


def test_the_time_and_the_score_are_those_of_the_call(server):
    with Client(server.url, flush_interval=60) as client:
        scores = np.array([0.25, 0.75])
        before = time.time_ns() // 1000
        client.log(scores)
        after = time.time_ns() // 1000
        scores[:] = 0
    assert before <= server.events[0]["timestamp"] <= after
    assert server.events[0]["score"] == [0.25, 0.75]


def test_the_model_is_the_calls_or_else_the_clients(server):
    with Client(server.url, model="a") as client:
        client.log(0.5, timestamp=1, model="b")
        client.label("x", False, timestamp=2)
    assert server.events == [
        {"timestamp": 1, "model": "b", "score": 0.5},
        {"timestamp": 2, "model": "a", "id": "x", "label": False},
    ]
