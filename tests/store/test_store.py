"""The store on real files, with the real engine."""

import json
import random
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from streameval.engine import Engine
from streameval.events import Decoder, Format
from streameval.outputs.json_report import report_json
from streameval.startup import load_setup
from streameval.store import Answer, Commit, Store, StoreError, parts, preview
from streameval.store.codec import pack_batch, pack_part, unpack_part
from streameval.times import DAY, HOUR, MINUTE
from tests.store import version_1
from tests.store.version_1 import START, count

CONFIG = {"windows": ["1h", "50 events"], "defaults": {"slices": ["country"]}}


def begin(folder, config=CONFIG):
    store, engine = Store(folder), Engine(load_setup(config).config, START)
    assert store.load() is None
    store.checkpoint(engine)
    return store, engine


def reloaded(folder):
    with closing(Store(folder)) as store:
        return store.load()


def rounded_report(engine):
    """Sums may be taken in another order after a restart."""
    text = json.dumps(report_json(engine.report()))
    return json.loads(text, parse_float=lambda number: round(float(number), 9))


def some_events(rng):
    def event():
        both = {"id": rng.randrange(40), "score": rng.random(), "label": rng.choice([0, 1, 1, 7])}
        both.pop(rng.choice(["id", "score", "label"]))
        return both | {"country": rng.choice("AB"), "model": rng.choice(["a", 'b", "c'])}

    return [event() for _ in range(rng.randrange(1, 30))]


@pytest.fixture
def filled(tmp_path):
    store, engine = begin(tmp_path)
    with closing(store):
        count(store, engine, some_events(random.Random(1)), START)
        store.checkpoint(engine)
        count(store, engine, some_events(random.Random(2)), START)
        store.commit(Commit(START, None, positions={("file", "a"): "12"}))
        store.save_notes({"notifier": "{}"})
    return tmp_path / "state.db"


def test_parts_come_back_as_they_went_in():
    arrays = {
        "odd": np.arange(3, dtype=np.int8),
        "grid": np.eye(3)[:, ::2],
        "none": np.ones((0, 4)),
    }
    back = unpack_part(pack_part(arrays))
    for name, array in arrays.items():
        np.testing.assert_array_equal(back[name], array, strict=True)
    frame = pl.DataFrame({"id": ["é", None], "score": [0.1, None]})
    assert_frame_equal(unpack_part(pack_part(frame)), frame)
    assert unpack_part(pack_part("é\0")) == "é\0"


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_commits_checkpoints_and_restarts_recovers(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(parts, "PIECE_BYTES", 1000)
    rng, now = random.Random(seed), START
    store, engine = begin(tmp_path)
    for _ in range(12):
        now += rng.randrange(10 * MINUTE)
        count(store, engine, some_events(rng), now)
        if rng.random() < 0.4:
            store.checkpoint(engine)
        if rng.random() < 0.4:
            expected = rounded_report(engine)
            store.close()
            engine = (store := Store(tmp_path)).load()
            assert rounded_report(engine) == expected
    store.close()


def test_a_checkpoint_writes_only_what_changed_and_empties_the_log(tmp_path):
    store, engine = begin(tmp_path, {"windows": ["1h"]})
    with closing(store), closing(sqlite3.connect(store.path)) as database:
        for minute in range(50):
            count(store, engine, [{"score": 0.9, "label": 1}], START + minute * MINUTE)
        store.checkpoint(engine)
        database.executescript(
            "CREATE TABLE written (id);"
            "CREATE TRIGGER t AFTER INSERT ON blobs BEGIN INSERT INTO written VALUES (1); END;"
        )
        count(store, engine, [{"score": 0.9, "label": 1}], START + 49 * MINUTE)
        store.checkpoint(engine)
        query = "SELECT (SELECT count(*) FROM written), count(*) FROM blobs"
        written, kept = database.execute(query).fetchone()
        assert written < 15 < 50 < kept
        assert database.execute("SELECT count(*) FROM log").fetchone() == (0,)


def test_a_commit_that_fails_leaves_nothing(tmp_path):
    store, engine = begin(tmp_path)
    batch = Decoder(engine.config).decode(b'{"score": 1, "label": 1}', Format.JSON_LINES)
    refused = {b"key": Answer(None, b"")}  # fails on the transaction's last statement
    with closing(store), pytest.raises(StoreError):
        store.commit(Commit(START, None, [pack_batch(batch)], {("file", "a"): "1"}, refused))
    with closing(Store(tmp_path)) as store:
        assert (store.load().report().accepted, store.positions) == ({"http": 0}, {})


def test_positions_are_replaced_and_removed(tmp_path):
    store, _ = begin(tmp_path)
    with closing(store):
        store.commit(Commit(START, None, positions={("f", "a"): "1", ("f", "b"): "2"}))
        store.commit(Commit(START, None, positions={("f", "a"): None, ("f", "b"): "3"}))
        assert store.positions == {"f": {"b": "3"}}
        store.load()
        assert store.positions == {"f": {"b": "3"}}


@pytest.mark.parametrize("durable", [True, False])
def test_keys_last_a_day_and_only_the_newest_are_kept(tmp_path, durable):
    store, engine = begin(tmp_path if durable else None, {"limits": {"max_idempotency_keys": 3}})
    keys = [bytes([number]) for number in range(5)]

    def known_at(now):
        engine.advance(now)
        store.checkpoint(engine)
        return sorted(store.answers(keys))

    with closing(store):
        for hour, key in enumerate(keys):
            store.commit(Commit(START + hour * HOUR, None, answers={key: Answer(200, key)}))
        assert known_at(START + 5 * HOUR) == keys[2:]
        assert known_at(START + DAY + 3 * HOUR) == keys[3:]
        assert known_at(START + 2 * DAY) == []


def run_sql(statement):
    def damage(path):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(statement)

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (run_sql("PRAGMA user_version = 2"), "version 2"),
        (run_sql("PRAGMA application_id = 5"), "not a streameval store"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: path.write_bytes(b"some other file " * 100), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "damaged"),
        (run_sql("UPDATE blobs SET data = zeroblob(length(data)) WHERE id % 2"), "checksum"),
        (run_sql("DELETE FROM blobs WHERE id % 2"), "checksum"),
        (run_sql("UPDATE log SET time = time + 1"), "checksum"),
        (run_sql("UPDATE positions SET position = '13'"), "checksum"),
        (run_sql("UPDATE notes SET note = ''"), "checksum"),
        (run_sql("UPDATE checkpoints SET config = '{}'"), "checksum"),
        (run_sql("DELETE FROM checkpoints"), "checkpoint is missing"),
    ],
)
def test_a_newer_or_damaged_store_is_refused_and_untouched(filled, damage, message):
    damage(filled)
    before = filled.read_bytes()
    with pytest.raises(StoreError, match=message):
        reloaded(filled.parent)
    assert filled.read_bytes() == before


def test_a_running_store_can_be_previewed_and_backed_up_but_not_shared(tmp_path):
    changed = load_setup(CONFIG | {"defaults": {"score_type": "logit"}})
    assert "no data yet" in preview(tmp_path / "data", changed.config, {})[0]
    store, engine = begin(tmp_path / "data")
    with closing(store):
        count(store, engine, [{"score": 0.9, "label": 1}], START)
        assert "'default' starts afresh" in preview(tmp_path / "data", changed.config, {})[0]
        with pytest.raises(StoreError, match="another streameval"):
            Store(tmp_path / "data")
        run_sql(f"VACUUM INTO '{tmp_path}/state.db'")(store.path)
    assert report_json(reloaded(tmp_path).report()) == report_json(engine.report())
    with closing(sqlite3.connect(tmp_path / "state.db")) as restored:
        assert restored.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_a_store_of_version_1_still_reads(tmp_path):
    shutil.copy(version_1.FIXTURE, tmp_path / "state.db")
    with closing(Store(tmp_path)) as store:
        engine = store.load()
        assert store.positions == {"file": {"events.jsonl": "120"}}
        assert store.answers([b"key"]) == {b"key": Answer(200, b"{}")}
        waiting_halves = [{"id": "p", "label": 1}, {"id": "l", "model": "fraud", "score": 0.9}]
        count(store, engine, waiting_halves, START + 2 * MINUTE)
    report = report_json(engine.report())
    results = {(r["window"], r["slice"].get("country")): r["metrics"] for r in report["results"]}
    hour = results["1h", None]
    assert (hour["true_positives"], hour["false_negatives"], hour["true_negatives"]) == (2, 200, 10)
    assert hour["roc_auc"] == 1
    assert (results["1h", "DE"]["events"], results["600 events", None]["events"]) == (200, 212)
    assert report["rejected"] == {"bad_label": 1}
    assert [(a["state"], a["started"]) for a in report["alerts"]] == [
        ("firing", "2027-01-04T10:00:00Z")
    ]
