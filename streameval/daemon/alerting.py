"""Evaluating alerts within a budget, and logging their changes."""

import logging
from collections.abc import Sequence

from streameval.alerts import Alert
from streameval.daemon.budget import ALERTS_SHARE, Budget
from streameval.engine import Engine

IDLE_SHARE = 0.005
"""While the windows stand still, only the rules' timers can change anything."""
MAX_LINES = 20

log = logging.getLogger(__name__)


class Alerting:
    def __init__(self) -> None:
        self._busy = Budget(ALERTS_SHARE)
        self._idle = Budget(IDLE_SHARE)
        self._ranked: object = None

    def evaluate(self, engine: Engine, version: object) -> bool:
        """Whether any alert changed its state. Rules on ranking metrics wait for their budget."""
        budget = self._idle if version == self._ranked else self._busy
        if budget.wait():
            changed = engine.evaluate_alerts(ranking=False)
        else:
            with budget.spending():
                changed = engine.evaluate_alerts(ranking=True)
            self._ranked = version
        _log(changed)
        return bool(changed)


def _log(changed: Sequence[Alert]) -> None:
    """Small segments go in and out of `uncertain` all day, so that shows only when debugging."""
    firing_first = sorted(changed, key=lambda alert: alert.state != "firing")
    lines = [(level, alert) for alert in firing_first if log.isEnabledFor(level := _level(alert))]
    for level, alert in lines[:MAX_LINES]:
        labels = " ".join(f"{name}={value!r}" for name, value in alert.labels.items())
        state = "resolved" if alert.ended and alert.state != "firing" else alert.state
        log.log(level, "alert %s is %s (%s) %s", alert.name, state, labels, alert.explanation)
    if len(lines) > MAX_LINES:
        log.info("%d more alerts changed; /v1/report lists them", len(lines) - MAX_LINES)


def _level(alert: Alert) -> int:
    if alert.state == "firing" or (alert.state == "no_data" and not alert.series.slice):
        return logging.WARNING
    return logging.INFO if alert.state == "pending" or alert.ended else logging.DEBUG
