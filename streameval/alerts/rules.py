"""Which models a rule covers, and whether it can ever work."""

from streameval.config import Config, Model, Rule, suggest
from streameval.metrics import CATALOGUE


def covers(rule: Rule, name: str | None, model: Model) -> bool:
    has_slice = not rule.slice or rule.slice in model.slices
    return rule.model in (None, name) and rule.window in model.windows and has_slice


def check_rules(config: Config) -> None:
    for at, rule in enumerate(config.alerts):
        if rule.metric not in CATALOGUE:
            message = f"unknown metric {rule.metric!r}{suggest(rule.metric, CATALOGUE)}"
            raise config.error(("alerts", at, "metric"), message)


def describe_rules(config: Config) -> list[str]:
    return [
        f"{rule.name}: {rule.metric} {rule.condition} {rule.threshold:g} over {rule.window}"
        for rule in config.alerts
    ]
