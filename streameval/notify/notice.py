"""An alert as receivers know it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote, urlencode

from streameval.alerts import Alert

Identity = tuple[tuple[str, str], ...]

_PLACEHOLDER = re.compile(r"\{\{\s*\$(value|labels\.\w+)\s*\}\}")


@dataclass(frozen=True)
class Notice:
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    link: str
    started: int
    ended: int | None = None

    @cached_property
    def identity(self) -> Identity:
        return tuple(sorted(self.labels.items()))

    @property
    def name(self) -> str:
        return self.labels["alertname"]

    @property
    def status(self) -> str:
        return "firing" if self.ended is None else "resolved"


def notice_of(alert: Alert, page: str) -> Notice:
    """`page` is the address of the status page. Whatever changes goes in annotations."""
    own = alert.labels
    known = {f"labels.{name}": value for name, value in own.items()}
    labels = {"alertname": alert.name} | _filled(alert.rule.labels, known) | own
    known = {f"labels.{name}": value for name, value in labels.items()}
    figures = {"value": alert.value, "threshold": alert.threshold, "baseline": alert.baseline}
    numbers = {name: f"{figure:.10g}" for name, figure in figures.items() if figure is not None}
    annotations = {"summary": _summary(alert), "description": alert.explanation} | numbers
    given = _filled(alert.rule.annotations, known | {"value": numbers.get("value", "undefined")})
    if alert.state == "no_data":
        labels |= {"alertname": f"{alert.name}NoData", "severity": "warning"}
        annotations = given | annotations  # The rule's own summary would tell of a fall.
    else:
        annotations |= given
    where = {name: text for name, text in own.items() if name != "severity"}
    link = f"{page.rstrip('/')}/?{urlencode(where, quote_via=quote)}"
    return Notice(labels, annotations, link, alert.started or 0)


def _filled(texts: Mapping[str, str], known: Mapping[str, str]) -> dict[str, str]:
    """Fill in the two placeholders that Prometheus rules mostly use.

    >>> _filled({"note": "{{ $labels.model }}: {{$value}}"}, {"labels.model": "m", "value": "1"})
    {'note': 'm: 1'}
    """
    return {
        name: _PLACEHOLDER.sub(lambda found: known.get(found[1], ""), text)
        for name, text in texts.items()
    }


def _summary(alert: Alert) -> str:
    rule = alert.rule
    verbs = {"below": "is low", "above": "is high", "drop": "fell", "rise": "rose"}
    what = "cannot be judged" if alert.state == "no_data" else verbs[rule.condition]
    return f"{alert.subject} {what}"
