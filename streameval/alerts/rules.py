"""Which models a rule covers, and whether it can ever work."""

import re
from collections.abc import Iterator
from itertools import combinations

from streameval.alerts.plan import EVERY_CLASS, Plan, compares_scores_with_history
from streameval.config import Config, Model, Rule, suggest
from streameval.metrics import CATALOGUE, OTHER_NAMES

Mistake = tuple[str, str]
"""A rule's key, and what is wrong with it."""

_OUR_NAME = {other: name for name, others in OTHER_NAMES.items() for other in others}
_NEED_PROBABILITIES = ("log_loss", "brier", "calibration_error")


def plans(config: Config, model_name: str) -> list[Plan]:
    """The rules that cover a model, in the config's order."""
    model = config.model(model_name)
    rules = (rule for rule in config.alerts if _covers(rule, model_name, model))
    return [Plan(rule, model_name, model) for rule in rules]


def check_rules(config: Config) -> None:
    """Raise for the first rule that could never fire, or whose alerts would pass for another's."""
    for at, rule in enumerate(config.alerts):
        for key, message in _mistakes(config, rule):
            raise config.error(("alerts", at, key), message)
    for (_, one), (at, other) in combinations(enumerate(config.alerts), 2):
        if _clash(config, one, other):
            message = f"an earlier rule gives the same alerts the name {other.name!r}"
            raise config.error(("alerts", at, "name"), f"{message}; change its name or severity")


def describe_rules(config: Config) -> list[str]:
    """A line for each rule and each window that it really watches, naming the models."""
    lines = []
    for rule in config.alerts:
        by_window: dict[str, list[str]] = {}
        for name in _covered(config, rule):
            plan = Plan(rule, name or "", config.model(name))
            window = plan.window_name + plan.implied_delay
            by_window.setdefault(window, []).append(name or "any unlisted model")
        for window, names in by_window.items():
            lines.append(f"{rule.name}: {_condition(rule)} over {window}, for {', '.join(names)}")
    return lines


def _condition(rule: Rule) -> str:
    words = [rule.metric]
    if rule.class_ is not None:
        words.append("of each class" if rule.class_ == EVERY_CLASS else f"of class {rule.class_}")
    if rule.slice:
        words.append(f"by {','.join(rule.slice)}")
    if rule.condition in ("drop", "rise"):
        words.append(f"{rule.condition}s by {rule.threshold:g} (baseline {rule.baseline})")
    else:
        words.append(f"{rule.condition} {rule.threshold:g}")
    return " ".join(words)


def _candidates(config: Config, rule: Rule) -> list[str | None]:
    return [rule.model] if rule.model is not None else [*config.models, None]


def _covered(config: Config, rule: Rule) -> list[str | None]:
    return [name for name in _candidates(config, rule) if _covers(rule, name, config.model(name))]


def _covers(rule: Rule, name: str | None, model: Model) -> bool:
    return rule.model in (None, name) and not any(_obstacles(rule, model))


def _mistakes(config: Config, rule: Rule) -> Iterator[Mistake]:
    metric = CATALOGUE.get(rule.metric)
    if metric is None:
        yield "metric", _unknown_metric(rule.metric)
        return
    if metric.by_decile:
        yield "metric", f"{rule.metric!r} has ten values; alert on top_decile_lift or lift_auc"
    if rule.class_ is not None and metric.by_class is None:
        yield "class", f"{rule.metric!r} is not kept by class"
    never_met = rule.threshold < 0 if rule.condition == "below" else rule.threshold > 1
    if metric.class_interval and never_met:
        yield rule.condition, f"{rule.metric!r} runs from 0 to 1; write 5% as 0.05"
    if rule.condition in ("drop", "rise"):
        yield from (("baseline", message) for message in _baseline_mistakes(rule))
    if not _covered(config, rule):
        # The model that comes nearest to being covered is likely the one that was meant.
        found = {n: list(_obstacles(rule, config.model(n))) for n in _candidates(config, rule)}
        name = min(found, key=lambda n: (len(found[n]), "did you mean" not in found[n][0][1]))
        key, lack = found[name][0]
        subject = "a model" if name is None else f"model {name!r}"
        hint = suggest(name, config.models) if name and name not in config.models else ""
        yield key, f"the rule covers no model: {subject} {lack}{hint}"


def _unknown_metric(name: str) -> str:
    spelled = re.sub(r"[\s-]+", "_", name.lower())
    if ours := _OUR_NAME.get(spelled):
        return f"{name!r} is called {ours!r} here"
    return f"unknown metric {name!r}{suggest(spelled, CATALOGUE) or '; docs/metrics.md lists them'}"


def _baseline_mistakes(rule: Rule) -> Iterator[str]:
    baseline, window = rule.baseline, rule.window
    if baseline.kind == "reference":
        if CATALOGUE[rule.metric].is_count:
            yield "a reference file has no duration to compare a count with; use one like 24h"
    elif window.events:
        yield "a count window has no span of time before it; use a time window, or reference"
    elif baseline.kind == "ago" and baseline.duration < window.length:
        yield f"{baseline} would overlap the window itself; go back at least its length"


def _obstacles(rule: Rule, model: Model) -> Iterator[Mistake]:
    """Why a rule cannot cover a model. Each ends a sentence that begins with the model."""
    if rule.window not in model.windows:
        windows = ", ".join(map(str, model.windows))
        yield "window", f"has no window {rule.window.name!r}, only {windows}"
    if rule.slice and rule.slice not in model.slices:
        wanted, slices = ",".join(rule.slice), [",".join(fields) for fields in model.slices]
        yield "slice", f"has no slice {wanted!r}{suggest(wanted, slices) or ' in its slices'}"
    if rule.class_ is not None and not model.classes:
        yield "class", "is binary, and class is for models with classes"
    elif rule.class_ is not None and rule.class_ not in (EVERY_CLASS, *model.classes):
        yield "class", f"has no class {rule.class_!r}{suggest(rule.class_, model.classes)}"
    if rule.metric in _NEED_PROBABILITIES and model.score_type == "raw":
        yield "metric", f"has raw scores, for which {rule.metric} is undefined"
    if rule.metric == "business_value" and model.value is None:
        yield "metric", "sets no value, without which business_value is undefined"
    if model.reference is None:
        if rule.baseline.kind == "reference":
            yield "baseline", "has no reference file"
        if rule.window.events and compares_scores_with_history(rule, model):
            yield "metric", f"has no reference file, which {rule.metric} needs on a count window"


def _clash(config: Config, one: Rule, other: Rule) -> bool:
    if len({(rule.name, rule.severity, rule.window, rule.slice) for rule in (one, other)}) > 1:
        return False
    for name in {*config.models, one.model, other.model}:
        model = config.model(name)
        first, second = (
            set(Plan(rule, name or "", model).classes) if _covers(rule, name, model) else set()
            for rule in (one, other)
        )
        if first & second:
            return True
    return False
