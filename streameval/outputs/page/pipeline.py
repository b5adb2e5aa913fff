"""What arrives, what is rejected and what waits."""

import numpy as np

from streameval import trends
from streameval.engine import Report
from streameval.metrics.arithmetic import ratio
from streameval.outputs.curves import Json
from streameval.outputs.page.numbers import MILLISECOND, short
from streameval.times import MINUTE, SECOND


def pipeline_view(report: Report) -> Json:
    """Rates are over about the last minute, as far as it was recorded."""
    counts = trends.counts_by_row(report.accepted, report.rejected)
    track = report.trends.get(trends.PIPELINE, ())
    history = trends.read(track, list(counts))
    rates = [None] * len(counts)
    if len(history.times):
        at = max(int(history.times.searchsorted(report.time - MINUTE, "right")) - 1, 0)
        at += int(np.isnan(history.figures["count"][at]).all())  # not from within a gap
        earlier = np.nan_to_num(history.figures["count"][at])
        seconds = np.full(len(counts), (report.time - history.times[at]) / SECOND)
        rates = short(ratio(np.array(list(counts.values())) - earlier, seconds))
    rows = [
        {"source": source, "reason": next(iter(reason), None), "count": count, "rate": rate}
        for ((source, *reason), count), rate in zip(counts.items(), rates, strict=True)
    ]
    join = report.join
    return {
        "accepted": [row for row in rows if not row["reason"]],
        "rejected": sorted((row for row in rows if row["reason"]), key=lambda row: -row["count"]),
        "filtered": report.filtered,
        "trend": _rates(history, [len(key) > 1 for key in counts]),
        "waiting": {name: stats.waiting for name, stats in join.models.items()},
        "waiting_labels": join.waiting_labels,
        "labels": {result.value: count for result, count in join.labels.items()},
        "sample_fraction": join.sample_fraction,
        "folded": [[*key, count] for key, count in report.folded.items() if count],
    }


def _rates(history: trends.History, is_rejected: list[bool]) -> Json | None:
    """Records a second between one point and the next."""
    if len(history.times) < 2:
        return None
    counts, rejected = history.figures["count"], np.array(is_rejected)
    gap = np.where(np.isnan(counts).all(1), np.nan, 0)
    seconds = np.diff(history.times) / SECOND
    return {"times": (history.times[1:] // MILLISECOND).tolist()} | {
        name: short(ratio(np.diff(np.nansum(counts[:, rows], 1) + gap), seconds))
        for name, rows in (("accepted", ~rejected), ("rejected", rejected))
    }
