"""Python values as a line of JSON."""

import json
import math
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from enum import Enum
from numbers import Integral, Real
from typing import Any
from uuid import UUID

Event = dict[str, Any]


def snapshot(score: Any) -> Any:
    """A copy of a score, since a model server may reuse its output array for the next request."""
    if isinstance(score, dict):
        return score.copy()
    if isinstance(score, list):
        return score[:]
    if hasattr(score, "keys"):  # a pandas row, whose index names the classes
        return dict(score)
    return score.tolist() if hasattr(score, "tolist") else score


def _plain(value: Any, nan: str | None = None) -> Any:
    """The nearest thing that JSON has. By default NaN is missing, as it is to pandas."""
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, float):
        return nan if math.isnan(value) else value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, str | int):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID | Decimal):
        return str(value)
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item, nan) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, nan) for item in value]
    if isinstance(value, Real) and not isinstance(value, Integral):
        return _plain(float(value), nan)
    if hasattr(value, "tolist"):
        return _plain(value.tolist(), nan)
    raise TypeError(f"JSON has nothing like {type(value).__name__}")


_to_json = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


def encode(event: Event) -> str:
    """One line of ASCII. May raise anything, since it runs the methods of the caller's values.

    >>> encode({"id": 17, "score": float("nan"), "country": float("nan"), "label": None})
    '{"id":"17","score":"NaN","country":null}'
    """
    given = {key: value for key, value in event.items() if value is not None}
    if type(given.get("id")) is int:  # it may be too long for a JSON reader's integers
        given["id"] = str(given["id"])
    try:
        return _to_json(given)
    except (ValueError, TypeError):  # only unusual values pay for the walk in Python
        return _to_json({key: _field(key, value) for key, value in given.items()})


def _field(key: str, value: Any) -> Any:
    # A NaN score or weight is a fault for the daemon to reject and show, not a missing value.
    if key in ("score", "weight"):
        return _plain(value, nan="NaN")
    return _plain(value)
