"""Mistakes that lie between keys, or that a value's type does not rule out.

They are apart from the schema so that a stored config stays readable when a check is added.
"""

import re
import zoneinfo
from collections.abc import Hashable, Iterable, Iterator
from urllib.parse import urlsplit

from pydantic import SecretStr

from streameval.config.alerts import CONDITIONS, AlertmanagerReceiver, Rule
from streameval.config.models import BINARY_KEYS, BINARY_SPELLINGS, Model
from streameval.config.origin import Location, suggest
from streameval.config.schema import HTTP_SOURCE, TOKEN_VARIABLE, Config
from streameval.config.sources import KafkaSource, Source
from streameval.times import format_duration

Mistakes = Iterator[tuple[Location, str]]

_OWN_LABELS = ("alert", "alertname", "model", "window", "slice", "segment", "class", "severity")
_LABEL_NAME = re.compile(r"(?!__)[A-Za-z_][A-Za-z0-9_]*")
_SOURCE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_BINARY_LABELS = (*BINARY_SPELLINGS[0], *BINARY_SPELLINGS[1], "0.0", "1.0")


def mistakes(config: Config) -> Mistakes:
    yield from _times(config)
    yield from _models(config)
    yield from _sources(config)
    yield from _rules(config)
    yield from _urls(config)
    yield from _access(config)


def _under(location: Location, found: Mistakes) -> Mistakes:
    return ((location + inner, message) for inner, message in found)


def _repeats(values: Iterable[Hashable]) -> Iterator[tuple[int, int]]:
    """The position of each value that came before, and where it first did."""
    first: dict[Hashable, int] = {}
    for at, value in enumerate(values):
        if first.setdefault(value, at) != at:
            yield at, first[value]


def _times(section: Config | Source) -> Mistakes:
    if section.timezone not in (None, "UTC"):
        zones = zoneinfo.available_timezones() - {"localtime", "Factory"}
        if section.timezone not in zones:
            hint = suggest(str(section.timezone), sorted(zones)) or "; name one like Europe/Berlin"
            yield ("timezone",), f"unknown time zone{hint}"
    if section.timestamp_format is not None and "%" not in section.timestamp_format:
        yield ("timestamp_format",), "expected strftime codes, like '%d/%m/%Y %H:%M'"


def _models(config: Config) -> Mistakes:
    limits = config.limits
    if len(config.models) > limits.max_models:
        yield ("models",), f"more models are listed than limits.max_models, {limits.max_models}"
    for name in (None, *config.models):
        if name is not None and not 0 < len(name) <= limits.max_name_length:
            yield ("models", name), f"a model's name has 1 to {limits.max_name_length} characters"
        model = config.model(name)
        for check in (_windows, _slices, _classes, _binary, _join):
            for location, message in check(model):
                yield _where_set(config, name, location), message
        if name is not None and _lacks_classes(model, config.models[name].fields.score):
            yield ("models", name, "fields", "score"), "a path for each class needs classes too"


def _lacks_classes(model: Model, own_score: object) -> bool:
    """A binary model may give paths by class too, if one of them is its positive class."""
    if model.classes or not isinstance(own_score, dict):
        return False
    return own_score.keys().isdisjoint(model.positive or BINARY_SPELLINGS[1])


def _where_set(config: Config, name: str | None, location: Location) -> Location:
    """The place of a model's setting. What every model inherits is checked first, as None."""
    if name is not None:
        return ("models", name, *location)
    if location[0] in ("windows", "fields") and location[0] not in config.defaults.model_fields_set:
        return location
    return ("defaults", *location)


def _windows(model: Model) -> Mistakes:
    if not model.windows:
        yield ("windows",), "list at least one window"
    for at, first in _repeats(model.windows):
        yield ("windows", at), f"this is the same window as {model.windows[first].name!r}"
    for at, window in enumerate(model.windows):
        if window.delay > model.join.wait:
            yield (
                ("windows", at),
                f"{window.name!r} judges predictions later than join.wait, "
                f"{format_duration(model.join.wait)}; raise join.wait",
            )


def _slices(model: Model) -> Mistakes:
    for at, fields in enumerate(model.slices):
        if not fields or len(set(fields)) < len(fields):
            yield ("slices", at), "a slice is a field, or a list of different fields"
    for at, _ in _repeats(map(frozenset, model.slices)):
        yield ("slices", at), "this slice is already listed"


def _classes(model: Model) -> Mistakes:
    scores = model.fields.score
    if not model.classes:
        return
    if len(model.classes) < 2:
        yield ("classes",), "list at least 2 classes"
    for at, _ in _repeats(model.classes):
        yield ("classes", at), f"{model.classes[at]!r} is already listed"
    for key in BINARY_KEYS:
        if getattr(model, key) not in (None, ()):
            yield (key,), f"{key} is for binary models, and this one has classes"
    if isinstance(scores, dict):
        for name in scores:
            if name not in model.classes:
                yield ("fields", "score", name), "not a class" + suggest(name, model.classes)
        for name in model.classes:
            if name not in scores:
                yield ("fields", "score"), f"the class {name!r} needs a path too"


def _binary(model: Model) -> Mistakes:
    if bool(model.positive) != bool(model.negative):
        given, other = ("positive", "negative") if model.positive else ("negative", "positive")
        yield (given,), f"give {other} too: a label in neither list is rejected, never guessed"
    positive = set(model.positive)
    for at, value in enumerate(model.negative):
        if value in positive:
            yield ("negative", at), f"{value!r} cannot be both positive and negative"
    if model.score_type == "probability" and not 0 <= (model.threshold or 0) <= 1:
        yield (
            ("threshold",),
            "a probability's threshold is from 0 to 1; for other scores set score_type to "
            "logit or raw",
        )


def _join(model: Model) -> Mistakes:
    label, here = model.join.default_label, ("join", "default_label")
    if label is None:
        if model.join.default_unless:
            yield ("join", "default_unless"), "this needs a default_label to make exceptions to"
        return
    named = model.classes or model.positive + model.negative
    if not (label in named if named else label.lower() in _BINARY_LABELS):
        hint = suggest(label, named) or f"; choose from {', '.join(map(repr, named or '10'))}"
        yield here, f"{label!r} is not one of this model's labels{hint}"
    if not model.join.wait:
        yield ("join", "wait"), "must be above 0, since default_label applies at this age"
    for window in model.windows:
        if window.events:
            yield here, f"this needs time windows, and {window.name!r} is a count window"


def _sources(config: Config) -> Mistakes:
    taken = {HTTP_SOURCE} | {source.type for source in config.sources if source.name is None}
    for at, source in enumerate(config.sources):
        here = ("sources", at)
        yield from _under(here, _times(source))
        if source.name is not None:
            if not _SOURCE_NAME.fullmatch(source.name):
                yield (*here, "name"), "use only letters and digits, with _ . or - after the first"
            if source.name in taken:
                yield (*here, "name"), f"another source already goes by {source.name!r}"
            taken.add(source.name)
        for key, values in source.where.items():
            if not values:
                yield (*here, "where", key), "list at least one value, or nothing would be read"
        if isinstance(source, KafkaSource):
            for key in ("brokers", "topics"):
                if not getattr(source, key):
                    yield (*here, key), "list at least one"
            for repeat, _ in _repeats(source.topics):
                yield (*here, "topics", repeat), "this topic is already listed"
    for at, first in _repeats(map(repr, config.sources)):
        yield ("sources", at), f"this repeats sources[{first}], so its events would count twice"


def _rules(config: Config) -> Mistakes:
    for at, rule in enumerate(config.alerts):
        yield from _under(("alerts", at), _rule(rule))


def _rule(rule: Rule) -> Mistakes:
    given = [name for name in CONDITIONS if getattr(rule, name) is not None]
    if not given:
        yield (), "a rule needs one condition: below, above, drop or rise"
    elif len(given) > 1:
        yield (given[1],), f"a rule has one condition, and this one has {' and '.join(given)}"
    elif "baseline" in rule.model_fields_set and given[0] not in ("drop", "rise"):
        yield ("baseline",), f"a baseline goes with drop or rise, not with {given[0]}"
    if 0 < rule.confidence <= 0.5:
        yield ("confidence",), "must be above 0.5, like 0.999, or 0 to turn the test off"
    for key in ("labels", "annotations"):
        for name in getattr(rule, key):
            if not _LABEL_NAME.fullmatch(name):
                yield (key, name), "use letters, digits and _, not starting with a digit or __"
    for name in rule.labels:
        if name == "severity":
            yield ("labels", name), "give severity as a key of the rule, beside its name"
        elif name in _OWN_LABELS:
            yield ("labels", name), "streameval sets this label itself; choose another name"


def _urls(config: Config) -> Mistakes:
    urls: dict[Location, SecretStr] = {}
    if config.external_url is not None:
        urls["external_url",] = SecretStr(config.external_url)
    for at, receiver in enumerate(config.notify):
        if not isinstance(receiver, AlertmanagerReceiver):
            urls["notify", at, "url"] = receiver.url
        elif receiver.urls:
            urls |= {("notify", at, "urls", n): url for n, url in enumerate(receiver.urls)}
        else:
            yield ("notify", at, "urls"), "list at least one"
    for location, url in urls.items():
        if not _is_http(url.get_secret_value()):
            yield location, "expected a URL like http://host:port or https://host/path"


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and has_address and not re.search(r"[\0-\x20]", url)


def _access(config: Config) -> Mistakes:
    for key in ("token", "read_token"):
        token = getattr(config, key)
        # Left empty by accident (`token: #abc` is a comment), it would leave the daemon open.
        if token is None and (key,) in config._origin.lines:
            yield (key,), "this is empty; give a token, in quotes, or remove the key"
        if token is not None and not re.fullmatch(r"[!-~]+", token.get_secret_value()):
            yield (key,), "a token is printable ASCII, not empty, with no spaces or line breaks"
    if config.token is None and config.read_token is not None:
        yield ("read_token",), f"set token or {TOKEN_VARIABLE} too, or anyone could write"
    if config.token is not None and config.token == config.read_token:
        yield ("read_token",), "must differ from token, which can also write"
    if config.token is not None and config.auth == "none":
        yield ("auth",), f"remove either this or the token (the key, or {TOKEN_VARIABLE})"
