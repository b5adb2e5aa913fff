"""A report as Prometheus text or OpenMetrics, less the closing `# EOF`."""

import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import IO

import polars as pl

from streameval.engine import Report
from streameval.events.batch import Reason
from streameval.join import DELAY_BUCKETS, JoinStats
from streameval.metrics.confusion import Confusion
from streameval.outputs.gauges import PREFIX, gauge_samples, spell_header, spell_labels
from streameval.times import SECOND

Sample = tuple[Mapping[str, str], float]


@dataclass(frozen=True)
class _Family:
    name: str
    help: str
    samples: Iterable[Sample]

    def spell(self, openmetrics: bool) -> str:
        # Only OpenMetrics names a counter's family without its suffix.
        family = self.name.removesuffix("_total") if openmetrics else self.name
        kind = "counter" if self.name.endswith("_total") else "gauge"
        lines = _lines(self.name, self.samples)
        return lines and spell_header(family, kind, self.help) + lines


def quick_families(report: Report, openmetrics: bool) -> bytes:
    """All that needs no histogram."""
    families = (*_intake(report), *_models(report), *_join(report.join), *_alerts(report))
    text = "".join(family.spell(openmetrics) for family in families) + _label_delay(report.join)
    return text.encode() + _gauges(report, from_scores=False)


def ranking_families(report: Report) -> bytes:
    """The gauges that need histograms, which read the same in both formats."""
    return _gauges(report, from_scores=True)


def _gauges(report: Report, *, from_scores: bool) -> bytes:
    out = io.BytesIO()
    for samples in gauge_samples(report.windows, from_scores=from_scores):
        write_samples(samples.lazy(), out)
    return out.getvalue()


def write_samples(samples: pl.LazyFrame, out: IO[bytes], *further: pl.Expr) -> None:
    """Write a table of `gauge_samples`, each family under its header."""
    opens = pl.col("name").ne_missing(pl.col("name").shift())
    header = pl.when(opens).then("header").otherwise(pl.lit(""))
    lines = samples.select(pl.concat_str(header, "name", "labels"), "value", *further)
    lines.sink_csv(out, include_header=False, separator=" ", quote_style="never")


def _lines(name: str, samples: Iterable[Sample]) -> str:
    return "".join(
        f"{PREFIX}{name}{f'{{{spell_labels(labels)}}}' if labels else ''} {float(value)!r}\n"
        for labels, value in samples
    )


def _by(label: str, values: Mapping[str, float]) -> Iterator[Sample]:
    return (({label: key}, value) for key, value in values.items())


def _intake(report: Report) -> Iterator[_Family]:
    yield _Family("events_accepted_total", "Events accepted.", _by("source", report.accepted))
    # Every reason starts at 0, or rate() would miss the first reject of its kind.
    rejected = (
        ({"source": source, "reason": reason}, report.rejected.get((source, reason), 0))
        for source in report.accepted
        for reason in Reason
    )
    yield _Family("events_rejected_total", "Events rejected.", rejected)
    filtered = _by("source", report.filtered)
    yield _Family("events_filtered_total", "Records that a source's where left out.", filtered)
    folded = (({"model": model, "slice": by}, n) for (model, by), n in report.folded.items())
    yield _Family("events_folded_total", "Predictions folded into segment __other__.", folded)


def _models(report: Report) -> Iterator[_Family]:
    binary: list[Sample] = []
    by_class: list[Sample] = []
    for model, tally in report.lifetime.items():
        c = Confusion(tally)
        cells = {
            "true_positive": c.tp,
            "false_positive": c.fp,
            "false_negative": c.fn,
            "true_negative": c.tn,
        }
        for outcome, cell in cells.items():
            labels = {"model": model, "outcome": outcome}
            if tally.model.classes:
                pairs = zip(tally.model.classes, cell.weight[0], strict=True)
                by_class += [(labels | {"class": name}, weight) for name, weight in pairs]
            else:
                binary.append((labels, cell.weight[0, 0]))
    yield _Family("outcomes_total", "Weight of labelled events by outcome.", binary)
    yield _Family("class_outcomes_total", "The same for each class against the rest.", by_class)

    windows = [({"model": r.model, "window": r.window.name}, r) for r in report.windows]
    yield _Family(
        "window_since_timestamp_seconds",
        "Since when the window has been collecting.",
        ((labels, result.since[0] / SECOND) for labels, result in windows),
    )
    yield _Family(
        "window_delay_seconds",
        "The age at which the window judges predictions; 0 if it takes labels as they come.",
        ((labels, r.settings.label_delay(r.window) / SECOND) for labels, r in windows),
    )


def _join(join: JoinStats) -> Iterator[_Family]:
    results = {result.value: count for result, count in join.labels.items()}
    yield _Family("labels_total", "Labels that came alone, by result.", _by("result", results))
    yield _Family("waiting_labels", "Labels waiting for a prediction.", [({}, join.waiting_labels)])
    yield _Family("join_held", "Predictions and labels held by the join.", [({}, join.held)])
    for name, help, attribute in (
        ("waiting_predictions", "Predictions waiting for a label.", "waiting"),
        ("join_sample_fraction", "Share of new predictions kept to wait.", "sample_fraction"),
        ("repeated_predictions_total", "Waiting predictions that came again.", "repeated"),
        ("default_labels_total", "Predictions given the default label.", "defaulted"),
        ("missed_labels_total", "Labels that came after the default was given.", "missed"),
    ):
        values = {model: getattr(stats, attribute) for model, stats in join.models.items()}
        yield _Family(name, help, _by("model", values))


def _label_delay(join: JoinStats) -> str:
    name, text = "label_delay_seconds", ""
    bounds = [*(repr(bound / SECOND) for bound in DELAY_BUCKETS), "+Inf"]
    for model, stats in join.models.items():
        labels, buckets = {"model": model}, zip(bounds, accumulate(stats.delay_counts), strict=True)
        text += _lines(f"{name}_bucket", ((labels | {"le": le}, n) for le, n in buckets))
        text += _lines(f"{name}_count", [(labels, stats.pairs)])
        text += _lines(f"{name}_sum", [(labels, stats.delay_seconds)])
    return text and spell_header(name, "histogram", "Time from a prediction to its label.") + text


def _alerts(report: Report) -> Iterator[_Family]:
    alerts = [({"alert": alert.name, **alert.labels}, alert) for alert in report.alerts]
    firing = ((labels, alert.state == "firing") for labels, alert in alerts)
    yield _Family("alert_firing", "1 while the alert fires, else 0.", firing)
    thresholds = ((labels, a.threshold) for labels, a in alerts if a.threshold is not None)
    yield _Family("alert_threshold", "The level that the rule holds its metric to.", thresholds)
    states = ((labels | {"state": a.state}, 1) for labels, a in alerts if a.state != "ok")
    yield _Family("alert_state", "1 for the state of an alert that is not ok.", states)
