"""The page's first screen: what fires, and each model's health."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from streameval import __version__
from streameval.alerts import Alert
from streameval.config import Config
from streameval.engine import Report, WindowResult
from streameval.outputs.curves import Json
from streameval.outputs.page.example import example_event
from streameval.outputs.page.numbers import MILLISECOND, short
from streameval.outputs.page.pipeline import pipeline_view

MOST_ALERTS = 100
MOST_PLACES = 3
URGENCY = ("firing", "pending", "no_data", "uncertain", "ok")
OF_THE_PIPELINE = ("predictions", "events", "label_coverage")
"""The metrics that tell how much data arrives, and not how good the model is."""
HEADLINE = ("precision", "recall", "accuracy", "events", "predictions")


def overview(report: Report, config: Config) -> Json:
    results: dict[str, list[WindowResult]] = defaultdict(list)
    for result in report.windows:
        results[result.model].append(result)
    raised = sorted(noteworthy(report), key=urgency)
    by_model: dict[str, list[Alert]] = defaultdict(list)
    for alert in raised:
        by_model[alert.model].append(alert)
    cells = Counter(alert.model for alert in report.alerts)
    models = [_model(name, own, by_model[name], cells[name]) for name, own in results.items()]
    shown = [
        alert
        for alert in raised
        if alert.state != "uncertain" and (alert.state != "no_data" or alert.is_sent)
    ]
    return {
        "version": __version__,
        "time": report.time // MILLISECOND,
        "alerts": [alert_view(alert) for alert in shown[:MOST_ALERTS]],
        "alerts_left_out": max(len(shown) - MOST_ALERTS, 0),
        "states": Counter(
            alert.state if alert.state != "no_data" or alert.is_sent else "uncertain"
            for alert in raised
        ),
        "timed": bool(report.trends),
        "rules": len(config.alerts),
        "models": sorted(models, key=lambda model: model["health"] not in ("model", "pipeline")),
        "pipeline": pipeline_view(report),
        "example": None if any(report.accepted.values()) else example_event(config),
        "needs_token": config.token is not None,
    }


def noteworthy(report: Report) -> Sequence[Alert]:
    """In a replay every episode, and otherwise the alerts that are not `ok`."""
    if report.episodes is not None:
        return report.episodes
    return [alert for alert in report.alerts if alert.state != "ok"]


def urgency(alert: Alert) -> tuple[object, ...]:
    critical = alert.rule.severity == "critical"
    return URGENCY.index(alert.state), alert.ended is not None, not critical, alert.started or 0


def alert_view(alert: Alert) -> Json:
    return {
        "name": alert.name,
        "state": alert.state,
        "severity": alert.rule.severity,
        "metric": alert.rule.metric,
        "threshold": alert.threshold,
        "moves": alert.rule.condition in ("drop", "rise"),
        "explanation": alert.explanation,
        "started": None if alert.started is None else alert.started // MILLISECOND,
        "ended": None if alert.ended is None else alert.ended // MILLISECOND,
        "place": _place(alert),
    }


def _place(alert: Alert) -> Json:
    return {name: text for name, text in alert.labels.items() if name != "severity"}


def _model(name: str, results: list[WindowResult], alerts: list[Alert], cells: int) -> Json:
    """Its figures are from the window of its most urgent alert, or else the first with labels."""
    health, causes = _health(results, alerts, cells)
    alerting = [r for r in results if causes and r.window.name == causes[0].window]
    labelled = [r for r in results if r.measures.value("events")[0]]
    everything = [r for r in results if not (r.window.length or r.window.events)]
    result = next(iter([*everything, *alerting, *labelled, *results]))
    places = {(alert.series, alert.class_): _place(alert) for alert in causes}
    return {
        "name": name,
        "health": health,
        "since": min(((a.started or 0) // MILLISECOND for a in causes), default=None),
        "places": list(places.values())[:MOST_PLACES],
        "places_left_out": max(len(places) - MOST_PLACES, 0),
        "window": result.window.name,
        "windows": [each.window.name for each in results],
        "classes": result.settings.classes,
        "values": {metric: short(result.measures.value(metric)[:1])[0] for metric in HEADLINE},
    }


def _health(
    results: list[WindowResult], alerts: list[Alert], cells: int
) -> tuple[str, list[Alert]]:
    """A verdict, and the alerts behind it. Missing data comes first: it can explain the rest.

    `cells` counts all of the model's alerts, with those that are `ok`.
    """
    firing = [alert for alert in alerts if alert.state == "firing"]
    if starved := [alert for alert in firing if alert.rule.metric in OF_THE_PIPELINE]:
        return "pipeline", starved
    if firing:
        return "model", firing
    if pending := [alert for alert in alerts if alert.state == "pending"]:
        return "pending", pending
    if blind := [alert for alert in alerts if alert.state == "no_data" and alert.is_sent]:
        return "no_data", blind
    if not any(result.measures.summary.tally.numbers[0].any() for result in results):
        return "empty", []
    if cells and sum(alert.state == "no_data" for alert in alerts) == cells:
        return "no_data", alerts
    if any(alert.state == "uncertain" and not alert.series.slice for alert in alerts):
        return "uncertain", []
    return "ok" if cells else "unwatched", []
