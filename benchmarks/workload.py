"""The standard workload: 4 models, 25 countries as a slice, windows of 5m, 1h and 24h."""

import io

import numpy as np
import polars as pl

MODELS = ["fraud", "churn", "spam", "credit"]
COUNTRIES = [a + b for a in "ABCDE" for b in "VWXYZ"]
CONFIG = {"windows": ["5m", "1h", "24h"], "defaults": {"slices": ["country"]}}
EVENTS_A_REQUEST = 20_000


def events(count, start, end, seed=0):
    """Labelled events in time order, from `start` to `end` in microseconds since the epoch."""
    rng = np.random.default_rng(seed)
    label = rng.random(count) < 0.2
    moments = np.linspace(0, end - start, count).astype(np.int64) + start
    return pl.DataFrame(
        {
            "timestamp": pl.Series(moments).cast(pl.Datetime("us", "UTC")),
            "model": pl.Series(MODELS).gather(rng.integers(len(MODELS), size=count)),
            "score": 1 / (1 + np.exp(1 - 2 * label - rng.normal(size=count))),
            "label": label.astype(np.int64),
            "country": pl.Series(COUNTRIES).gather(rng.integers(len(COUNTRIES), size=count)),
        }
    )


def json_lines(frame):
    """The events as JSON Lines, with RFC 3339 timestamps."""
    out = io.BytesIO()
    frame.with_columns(pl.col(pl.Datetime).dt.strftime("%Y-%m-%dT%H:%M:%S%.3fZ")).write_ndjson(out)
    return out.getvalue()


def arrow_stream(frame):
    return frame.write_ipc_stream(None).getvalue()
