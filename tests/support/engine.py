"""An engine on a clock that the test moves, fed through the real decoder."""

import json

from prometheus_client.openmetrics.parser import text_string_to_metric_families

from streameval.engine import Engine
from streameval.events import Decoder, Format
from streameval.outputs.exposition import quick_families, ranking_families
from streameval.outputs.json_report import report_json
from streameval.startup import load_setup
from streameval.times import SECOND

START = 1_799_056_800
"""2027-01-04T10:00:00Z, in seconds."""


def scored(scores, labels, **fields):
    return [{"score": s, "label": label, **fields} for s, label in zip(scores, labels, strict=True)]


def find(report, model="default", window="all", **slice):
    wanted = model, window, slice
    return next(r for r in report["results"] if (r["model"], r["window"], r["slice"]) == wanted)


class Bench:
    def __init__(self, config=None):
        setup = load_setup(config)
        self.engine = Engine(setup.config, START * SECOND, references=setup.references)

    def send(self, events):
        """Returns every reject as (line, reason, message)."""
        body = "".join(json.dumps(event) + "\n" for event in events).encode()
        batch = Decoder(self.engine.config).decode(body, Format.JSON_LINES)
        return sorted(batch.rejects.rows() + self.engine.ingest(batch, self.engine.now).rows())

    def wait(self, seconds):
        self.engine.advance(self.engine.now + seconds * SECOND)

    def reload(self, config):
        setup = load_setup(config)
        return self.engine.reconfigure(setup.config, setup.references)

    def restart(self):
        self.engine = Engine.restore(self.engine.config, self.engine.state())

    def report(self):
        return report_json(self.engine.report())

    def metrics(self, model="default", window="1h", **slice):
        return find(self.report(), model, window, **slice)["metrics"]

    def exposition(self, openmetrics=True):
        report = self.engine.report()
        text = quick_families(report, openmetrics) + ranking_families(report)
        return text.decode() + "# EOF\n" * openmetrics

    def samples(self):
        families = text_string_to_metric_families(self.exposition())
        return [sample for family in families for sample in family.samples]
