"""YAML as plain data, with the line of every value.

Scalars stay text, since only the schema knows whether `NO` or `010` is a name or a number. The data
is built from the parser's events, so that limits apply before an alias is expanded.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from streameval.config.origin import ConfigError, Location, Origin

MAX_DEPTH = 20
MAX_VALUES = 100_000
MAX_TEXT = 4 << 20
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH}"

_NULLS = ("", "~", "null", "Null", "NULL")
_MERGE = "<<"
_QUOTE_IT = "put quotes around text that"


@dataclass(frozen=True)
class _Node:
    line: int
    value: "str | list[_Node] | dict[str, _Node] | None"


def parse_yaml(data: bytes, origin: Origin) -> object:
    """Nested dicts, lists, text and None. Fills in `origin.lines`."""
    try:
        # libyaml's messages, unlike those of the pure Python parser, never quote the input.
        root = _Composer(yaml.parse(data, yaml.CBaseLoader), origin).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, origin) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise origin.error_on_line(line, f"this is not UTF-8 text: {error.reason}") from None
    return _plain(root, (), origin.lines)


def _syntax_error(error: yaml.MarkedYAMLError, origin: Origin) -> ConfigError:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    if "nesting depth" in str(error.problem):  # libyaml reads ahead, so its limit may come first
        return origin.error_on_line(line, TOO_DEEP)
    message = f"not valid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line + 1 != line:
        message += f" ({error.context} that starts on line {error.context_mark.line + 1})"
    if "flow" in (error.context or ""):
        message += f"; inside [...] or {{...}}, {_QUOTE_IT} holds ${{VAR}}, brackets or commas"
    elif "cannot start any token" in message or "tab" in message:
        message += f"; indent with spaces, not tabs, and {_QUOTE_IT} starts with @, % or `"
    return origin.error_on_line(line, message)


def _plain(node: _Node, location: Location, lines: dict[Location, int]) -> object:
    lines[location] = node.line
    if isinstance(node.value, dict):
        return {key: _plain(item, (*location, key), lines) for key, item in node.value.items()}
    if isinstance(node.value, list):
        return [_plain(item, (*location, at), lines) for at, item in enumerate(node.value)]
    return node.value


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


def _is_blank(event: yaml.Event) -> bool:
    return isinstance(event, yaml.ScalarEvent) and not event.value and not event.style


class _Composer:
    def __init__(self, events: Iterator[yaml.Event], origin: Origin) -> None:
        self._events = events
        self._origin = origin
        self._anchors: dict[str, _Node] = {}
        self._values = 0
        self._text = 0

    def document(self) -> _Node:
        root = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), ())
                if node.value is not None:
                    if root:
                        raise self._error(event, "a config is one YAML document; remove this ---")
                    root = node
        return root or _Node(1, None)

    def _node(self, event: yaml.Event, location: Location) -> _Node:
        assert isinstance(event, yaml.NodeEvent)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"no anchor has this name; {_QUOTE_IT} starts with *")
            self._count_copy(self._anchors[event.anchor], len(location), event)
            return self._anchors[event.anchor]
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise self._error(event, f"YAML tags are not supported; {_QUOTE_IT} starts with !")
        self._count(getattr(event, "value", ""), len(location), event)
        node = _Node(_line(event), self._value(event, location))
        if event.anchor:
            if node.value is None:
                raise self._error(event, f"this anchor has no value; {_QUOTE_IT} starts with &")
            self._anchors[event.anchor] = node
        return node

    def _value(
        self, event: yaml.Event, location: Location
    ) -> str | list[_Node] | dict[str, _Node] | None:
        if isinstance(event, yaml.ScalarEvent):
            is_null = event.value in _NULLS and not event.style and not event.tag
            return None if is_null else event.value
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(event, location)
        return [self._node(item, (*location, at)) for at, item in enumerate(self._members())]

    def _mapping(self, start: yaml.MappingStartEvent, location: Location) -> dict[str, _Node]:
        own: dict[str, _Node] = {}
        for event in self._members():
            key = self._node(event, (*location, "")).value
            if not isinstance(key, str):
                raise self._error(event, f"a key must be text; {_QUOTE_IT} starts with [ or {{")
            first = next(self._events)
            if start.flow_style and _is_blank(first):
                raise self._error(
                    event, f"a key has no value; write 'key: value', and {_QUOTE_IT} holds a comma"
                )
            if key in own:
                self._origin.lines[*location, key] = _line(event)
                raise self._origin.error(
                    (*location, key), f"this key is already given on line {own[key].line}"
                )
            own[key] = _Node(_line(event), self._node(first, (*location, key)).value)
        return self._merged(own.pop(_MERGE)) | own if _MERGE in own else own

    def _merged(self, node: _Node) -> dict[str, _Node]:
        merged: dict[str, _Node] = {}
        for part in node.value if isinstance(node.value, list) else [node]:
            if not isinstance(part.value, dict):
                raise self._origin.error_on_line(node.line, "<< takes a mapping or a list of them")
            for key, item in part.value.items():
                merged.setdefault(key, item)
        return merged

    def _members(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _count_copy(self, node: _Node, depth: int, alias: yaml.Event) -> None:
        self._count(node.value if isinstance(node.value, str) else "", depth, alias)
        if isinstance(node.value, dict):
            for key, item in node.value.items():
                self._count(key, depth, alias)
                self._count_copy(item, depth + 1, alias)
        elif isinstance(node.value, list):
            for item in node.value:
                self._count_copy(item, depth + 1, alias)

    def _count(self, text: str, depth: int, event: yaml.Event) -> None:
        self._values += 1
        self._text += len(text)
        if depth > MAX_DEPTH:
            raise self._error(event, TOO_DEEP)
        if self._values > MAX_VALUES or self._text > MAX_TEXT:
            raise self._error(
                event,
                f"with its aliases written out, the config passes the limit of {MAX_VALUES:,} "
                f"keys and values or {MAX_TEXT >> 20} MiB of text",
            )

    def _error(self, event: yaml.Event, message: str) -> ConfigError:
        return self._origin.error_on_line(_line(event), message)
