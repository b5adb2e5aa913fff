"""An event that a config accepts, to show before any has come."""

import json
import shlex

from streameval.config import Config
from streameval.events.paths import Path, parse_path, spell


def example_event(config: Config) -> str:
    """As one word of a shell command.

    >>> print(example_event(Config()))
    '{"score": 0.93, "label": 1}'
    """
    name = next(iter(config.models), None)
    model = config.model(name)
    fields = model.fields
    values: dict[str, object] = {} if name is None else {config.fields.model or "model": name}
    if isinstance(fields.score, dict):
        values |= dict.fromkeys(fields.score.values(), 1 / len(fields.score))
    else:
        even = [1 / len(model.classes) for _ in model.classes]
        values[fields.score or "score"] = even or 0.93
    values[fields.label or "label"] = next(iter(model.classes or model.positive), 1)
    event: object = {}
    for text, value in values.items():
        event = _holding(event, _steps(text), value)
    return shlex.quote(json.dumps(event))


def _steps(text: str) -> Path:
    """One key may spell a whole path, up to its first `[*]`."""
    path = parse_path(text)
    return (spell(path[: path.index(...)]), *path[path.index(...) :]) if ... in path else (text,)


def _holding(old: object, path: Path, value: object) -> object:
    if not path:
        return value
    step, rest = path[0], path[1:]
    if isinstance(step, str):
        fields = old if isinstance(old, dict) else {}
        return fields | {step: _holding(fields.get(step), rest, value)}
    at = step if isinstance(step, int) else 0
    items = old if isinstance(old, list) else []
    items += [0] * (abs(at) + 1 - len(items))
    items[at] = _holding(items[at], rest, value)
    return items
