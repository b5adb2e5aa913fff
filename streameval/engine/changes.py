"""What a new config does to a model's data, in words."""

from collections.abc import Iterable

from streameval.config import Model


def describe_change(name: str, old: Model, new: Model) -> str:
    if old.meaning != new.meaning:
        keys = ("classes", "positive", "negative", "score_type")
        changed = (key for key, a, b in zip(keys, old.meaning, new.meaning, strict=True) if a != b)
        return f"Model {name!r} starts afresh, because its {' and '.join(changed)} changed."
    before, after = _holdings(old), _holdings(new)
    clauses = [
        _clause("keeps", (text for key, text in after.items() if key in before)),
        _clause("starts afresh", (text for key, text in after.items() if key not in before)),
        _clause("drops", (text for key, text in before.items() if key not in after)),
        "applies its new threshold to later events" if old.cut_off != new.cut_off else "",
    ]
    return f"Model {name!r} {'; '.join(filter(None, clauses))}."


def _holdings(model: Model) -> dict[object, str]:
    windows: dict[object, str] = {
        (window.length, window.events, model.label_delay(window)): f"window {window}"
        for window in model.windows
    }
    return windows | {fields: f"slice {','.join(fields)}" for fields in model.slices}


def _clause(verb: str, things: Iterable[str]) -> str:
    listed = ", ".join(things)
    return listed and f"{verb} {listed}"
