"""Noticing a field that is probably in the data under a name that the config does not know."""

import re

from streameval.events.batch import Batch

MOST_FIELDS = 20
_LIKE_A_TIME = re.compile(r"time|date|(?<![a-z])(ts|at)$", re.IGNORECASE)


def unread_fields(batch: Batch) -> dict[str, str]:
    """For each of `label`, `score` and `timestamp` that seems to have been missed, what to do.

    Events may lack any of them, so they are not rejected for it.
    """
    frames = list(batch.predictions.values())

    def absent(*prefixes: str) -> bool:
        columns = (c for frame in frames for c in frame if c.name.startswith(prefixes))
        return all(column.null_count() == len(column) for column in columns)

    missed = {
        "label": "so nothing can be judged" if absent("label", "id") else "",
        "score": "so there are no ranking metrics" if absent("score") else "",
    }
    if absent("time") and any(map(_LIKE_A_TIME.search, batch.fields_seen)):
        missed["timestamp"] = "so none is placed in time"
    if not frames or not any(missed.values()):
        return {}
    seen = ", ".join(repr(name[:60]) for name in batch.fields_seen[:MOST_FIELDS])
    return {
        field: f"No event has a {field}, {effect}. The fields seen are {seen}; "
        f"if one of them is the {field}, set `fields.{field}` (in replay, --{field})."
        for field, effect in missed.items()
        if effect
    }
