"""Makes the small store of format version 1 that the tests keep: python -m tests.store.version_1

Once a version has been released, its fixture must never be made again: it stands for users' data.
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from streameval.config import load_config
from streameval.engine import Engine
from streameval.events import Decoder, Format
from streameval.store import Answer, Commit, Store
from streameval.store.codec import pack_batch
from streameval.times import MINUTE, SECOND
from tests.support.daemon import json_lines

FIXTURE = Path(__file__).with_name("version_1.sqlite")
START = 1_799_056_800 * SECOND
CONFIG = {
    "windows": ["1h", "600 events"],
    "models": {"fraud": {"slices": ["country"]}},
    "alerts": [{"name": "RecallLow", "metric": "recall", "window": "1h", "below": 0.8}],
}


def count(store, engine, events, now):
    batch = Decoder(engine.config).decode(json_lines(events), Format.JSON_LINES)
    engine.ingest(batch, now)
    store.commit(Commit(now, None, [pack_batch(batch)]))


def make():
    """Windows, a firing alert and both halves waiting in the checkpoint; more in the log."""
    fraud = {"model": "fraud"}
    misses = [fraud | {"score": 0.3, "label": 1, "country": "DE"}] * 200
    waiting = [fraud | {"id": "p", "score": 0.8}, {"id": "l", "label": 1}]
    later = [fraud | {"score": 0.1, "label": 0}] * 10 + [fraud | {"score": 0.1, "label": "maybe"}]
    with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        store.load()
        engine = Engine(load_config(CONFIG), START)
        count(store, engine, misses + waiting, START)
        engine.evaluate_alerts()
        store.checkpoint(engine)
        count(store, engine, later, START + MINUTE)
        position, answer = {("file", "events.jsonl"): "120"}, {b"key": Answer(200, b"{}")}
        store.commit(Commit(START + MINUTE, None, [], position, answer))
        FIXTURE.unlink(missing_ok=True)
        with closing(sqlite3.connect(store.path)) as database:
            database.execute("VACUUM INTO ?", (str(FIXTURE),))


if __name__ == "__main__":
    make()
