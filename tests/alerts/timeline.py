"""The real engine on a clock that the test moves."""

import numpy as np
import polars as pl

from streameval.engine import Engine
from streameval.events import Decoder
from streameval.startup import load_setup
from streameval.times import DAY, MINUTE

START = 20_000 * DAY


def config_of(*rules, model=None, **rest):
    """Each rule is on recall over 1h unless it says otherwise."""
    alerts = [{"name": "Rule", "metric": "recall", "window": "1h"} | rule for rule in rules]
    return {"windows": ["1h"], "defaults": model or {}, "alerts": alerts} | rest


def outcomes(tp=0, fn=0, fp=0, tn=0, **fields):
    counts = [tp, fn, fp, tn]
    columns = {
        "score": np.repeat([0.9, 0.1, 0.8, 0.2], counts),
        "label": np.repeat([1, 1, 0, 0], counts),
    }
    return pl.DataFrame(columns).with_columns(**{k: pl.lit(v) for k, v in fields.items()})


class Timeline:
    """`log` has a (minute, state) for each change that the engine has reported."""

    def __init__(self, config):
        self.setup = load_setup(config)
        self.engine = Engine(self.setup.config, START, references=self.setup.references)
        self.changes, self.log = [], []

    @property
    def minute(self):
        return (self.engine.now - START) / MINUTE

    @property
    def alerts(self):
        return self.engine.report().alerts

    @property
    def alert(self):
        (only,) = self.alerts
        return only

    def batch(self, *frames):
        return Decoder(self.setup.config).decode_frame(pl.concat(frames, how="diagonal"))

    def send(self, *frames):
        self.engine.ingest(self.batch(*frames), self.engine.now)
        return self.evaluate()

    def evaluate(self):
        changed = self.engine.evaluate_alerts()
        self.changes += changed
        self.log += [(self.minute, alert.state) for alert in changed]
        return self

    def run(self, minutes, *frames, every=1):
        """Let time pass, with these events at the end of every so many minutes."""
        batch = self.batch(*frames) if frames else None
        for _ in range(minutes // every):
            self.engine.advance(self.engine.now + every * MINUTE)
            if batch:
                self.engine.ingest(batch, self.engine.now)
            self.evaluate()
        return self

    def restart(self):
        config, references = self.setup.config, self.setup.references
        self.engine = Engine.restore(config, self.engine.state(), references=references)
        return self

    def reload(self, config):
        self.setup = load_setup(config)
        self.engine.reconfigure(self.setup.config, self.setup.references)
        return self
