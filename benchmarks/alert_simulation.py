"""Seeded traffic of known quality, and the episodes that the real engine raises on it.

Each segment draws its events as a Poisson process. Scores are normal around +gap for positives and
-gap for negatives, so with as many of each, recall and precision are both the normal CDF of gap.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtri

from streameval.engine import Engine
from streameval.events.batch import Batch
from streameval.startup import load_setup
from streameval.times import DAY, HOUR, MINUTE

START = 20_000 * DAY
WARM_UP = 25
"""Hours until a 1h window has its whole 24h baseline."""
SAMPLED = 5


@dataclass(frozen=True)
class Traffic:
    rates: np.ndarray
    """Positives an hour, by segment."""
    hours: int
    quality: Callable[[int], float]
    """By hour, the true recall and precision; or with `by_auc`, the true AUC."""
    by_auc: bool = False
    negatives: bool = True
    sampled: bool = False
    """Whether all but the true positives are kept 1 in 5, with a weight of 5."""
    seed: int = 0

    def hour(self, hour):
        """An hour's events in time order, as the decoder would give them."""
        rng = np.random.default_rng([self.seed, hour])
        counts = rng.poisson(self.rates * (1 + self.negatives))
        count = int(counts.sum())
        label = rng.random(count) < (0.5 if self.negatives else 1)
        gap = ndtri(self.quality(hour)) / (np.sqrt(2) if self.by_auc else 1)
        score = rng.normal(size=count) + np.where(label, gap, -gap)
        events = pl.DataFrame(
            {
                "time": np.sort(rng.integers(HOUR, size=count)) + START + hour * HOUR,
                "prediction": (score >= 0).astype(np.int8),
                "label": label.astype(np.int8),
                "segment": rng.permutation(np.arange(len(counts), dtype=np.int16).repeat(counts)),
            }
        )
        # Rates need no scores, and coarse ones keep a week of histograms affordable.
        kept = pl.Series(np.round(score * 4) / 4) if self.by_auc else pl.lit(None, pl.Float64)
        events = events.with_columns(kept.alias("score:1"))
        if self.sampled:
            hit = label & (score >= 0)
            events = events.with_columns(weight=np.where(hit, 1.0, SAMPLED))
            events = events.filter(hit | (rng.random(count) < 1 / SAMPLED))
        return events


def steady(scale, seed=1, **options):
    """200 segments of 5 to 5,000 positives an hour, for 7 days at 0.85 after the warm-up."""
    hours = WARM_UP + max(round(7 * 24 * scale), 1)
    return Traffic(np.geomspace(5, 5000, 200), hours, lambda _: 0.85, seed=seed, **options)


def falling(rates, hours, to=0.75, seed=2, **options):
    """Each segment is a trial: 0.85 through the warm-up, and then worse for so many hours."""
    rates = np.asarray(rates, np.float64)
    return Traffic(
        rates, WARM_UP + hours, lambda h: 0.85 if h < WARM_UP else to, seed=seed, **options
    )


def confidence_of(series, trials):
    """The confidence at which each of so many trials is tested as strictly as one of `series`."""
    return 1 - 0.001 * trials / series


def episodes(traffic, rules):
    """By rule and segment, each (start, end) in minutes after the warm-up; end is None if open."""
    alerts = [{"name": name, "window": "1h", "slice": "segment"} | r for name, r in rules.items()]
    windows = sorted({alert["window"] for alert in alerts})
    model = {"slices": ["segment"], "score_type": "logit"}
    setup = load_setup({"windows": windows, "defaults": model, "alerts": alerts})
    engine = Engine(setup.config, START, replay=True)
    names = pl.Series("field:segment", np.arange(len(traffic.rates))).cast(pl.String)
    for hour in range(traffic.hours):
        events = traffic.hour(hour).with_row_index("line")
        events = events.with_columns(names.gather(events["segment"])).drop("segment")
        engine.ingest(Batch("simulation", {"default": events}), START + (hour + 1) * HOUR)
        engine.backtest()
    engine.evaluate_alerts()

    def minutes(moment):
        return moment and (moment - START - WARM_UP * HOUR) / MINUTE

    found = {name: defaultdict(list) for name in rules}
    for alert in engine.report().episodes:
        span = minutes(alert.started), minutes(alert.ended)
        found[alert.name][int(alert.series.segment)].append(span)
    return found


def false_episodes(by_segment):
    return sum(start > 0 for spans in by_segment.values() for start, _ in spans)


def delays(by_segment, segments):
    """For each trial, the minutes from the fall to its first alert; infinite if there was none."""
    starts = ([start for start, _ in by_segment[segment] if start > 0] for segment in segments)
    return np.array([min(each, default=np.inf) for each in starts])


def unbroken(by_segment, segments):
    """The share of trials that fired once after the fall, and were still firing at the end."""
    ends = ([end for start, end in by_segment[segment] if start > 0] for segment in segments)
    return np.mean([each == [None] for each in ends])


def time_firing(by_segment, segments, until):
    """Of the time from each trial's first alert to minute `until`, the share spent firing."""
    trials = [[(s, e or until) for s, e in by_segment[segment] if s > 0] for segment in segments]
    firing = sum(end - start for spans in trials for start, end in spans)
    return firing / max(sum(until - spans[0][0] for spans in trials if spans), 1)


def spell_delays(minutes):
    median, late = np.quantile(minutes, [0.5, 0.95], method="inverted_cdf")
    return f"median {median:.0f} min, 95% by {late:.0f} min"


def show(figures):
    for figure in figures:
        verdict = (
            ""
            if figure.met is None
            else f"  [{figure.target}: {'met' if figure.met else 'MISSED'}]"
        )
        print(f"{figure.what}: {figure.measured}{verdict}", flush=True)
