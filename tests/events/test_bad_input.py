import gzip
import io
import json

import polars as pl
import pyarrow as pa
import pytest

from benchmarks import fuzz_decoder
from streameval.events import Format
from tests.events.reading import column, decode, decoder, rejected

GOOD = {"score": 0.5, "label": 1}
DEEP = b"[" * 200_000 + b"]" * 200_000


def nested(depth):
    return b'{"score":1,"x":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"score": 0.5', "malformed"),
        (b'{"score": 0.5}{"score": 0.5}', "malformed"),
        (b"[1]", "malformed"),
        (b'{"score": 0.5, "x": "\xff"}', "malformed"),
        (gzip.compress(b'{"score": 1}', mtime=0), "malformed"),
        (b'{"score": 1e999}', "bad_score"),
        (nested(65), "too_deep"),
        (nested(200_000), "too_deep"),
        (b'{"score":1,"geo":"' + DEEP + b'"}', "too_deep"),
        (b'{"score":1,"x":"' + b"x" * 2**20 + b'"}', "too_large"),
        ({"score": 1, "model": "m" * 201}, "bad_name"),
        ({"score": 1, "geo": {"city": "c" * 201}}, "bad_name"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_record_is_rejected_alone(line, reason):
    config = {"defaults": {"slices": ["geo.city"]}}
    batch = decode(GOOD, b"", line, b"  ", GOOD, **config)
    assert (rejected(batch), column(batch, "line")) == ([(3, reason)], [1, 5])
    batch = decode(line, GOOD, **config)
    assert (rejected(batch), column(batch, "line")) == ([(1, reason)], [2])
    assert len(batch.rejects["message"][0]) < 200


def test_records_just_within_the_limits_count():
    brackets_in_text = {"score": 1, "x": '\\"' + "[" * 500}
    many_rows = {"score": 1, "x": [[1]] * 500}
    python_habits = b'{"score": 1, "x": NaN, "y": "\\ud83d"}'
    batch = decode(
        nested(64), brackets_in_text, many_rows, python_habits, GOOD | {"model": "é" * 200}
    )
    assert (batch.size, batch.rejected) == (5, {})


def test_a_json_array_has_true_lines_and_loses_only_the_broken_record(monkeypatch):
    text = '[\n {"score": 0.1,\n  "x": "],\\\\\\"{"},\n {"score": oops},\n 5, {"score": 0.2}\n]'
    for block in (1, 2, 7, 1000):
        monkeypatch.setattr("streameval.events.json_document._BLOCK", block)
        monkeypatch.setattr("streameval.events.json_document._ENOUGH", block)
        batch = decoder().decode(text.encode(), Format.JSON)
        assert column(batch, "line") == [2, 5]
        assert rejected(batch) == [(4, "malformed"), (5, "malformed")]
        batch = decoder().decode((json.dumps(GOOD, indent=1) + "\n").encode() * 2, Format.JSON)
        assert column(batch, "line") == [1, 5]


def test_a_flood_of_rejects_is_counted_in_full_but_not_listed(monkeypatch):
    monkeypatch.setattr("streameval.events.rejects.MAX_LISTED_REJECTS", 1500)
    batch = decode(*[GOOD, b"x"] * 2000)
    assert (batch.size, batch.rejected, batch.rejects.height) == (2000, {"malformed": 2000}, 1500)


def test_a_flood_of_model_names_spares_the_listed_and_the_busy():
    names = ["listed", *(f"m{n}" for n in range(50)), "busy", "busy"]
    events = ({"score": 1, "model": name} for name in names)
    batch = decode(*events, models={"listed": {}}, limits={"max_models": 1})
    assert {"listed", "busy"} < batch.predictions.keys()
    assert batch.rejected == {"too_many_models": 42}


def arrow(table, compression=None):
    out, options = io.BytesIO(), pa.ipc.IpcWriteOptions(compression=compression)
    with pa.ipc.new_stream(out, table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=100_000)
    return out.getvalue()


def parquet(table):
    out = io.BytesIO()
    pl.DataFrame(table).write_parquet(out)
    return out.getvalue()


@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_arrow_from_another_writer(compression):
    models = pa.array(["a", "b", "a"]).dictionary_encode()
    data = arrow(pa.table({"Score": [0.1, 7, 0.3], "model": models}), compression)
    batch = decoder().decode(data, Format.ARROW)
    assert (column(batch, "line", "a"), rejected(batch)) == ([1, 3], [(2, "bad_score")])
    for broken in (data[:-30], data + data, b"not arrow"):
        assert rejected(decoder().decode(broken, Format.ARROW)) == [(1, "malformed")]


def test_tables_that_unpack_past_the_limit_are_refused():
    small = decoder(limits={"max_request_bytes": "1MiB"})
    zeros = pa.table({"score": pa.repeat(0.0, 1_000_000)})
    shared = pa.DictionaryArray.from_arrays([0] * 1000, ["x" * 100_000])
    for data, format in [
        (arrow(zeros, "zstd"), Format.ARROW),
        (arrow(pa.table({"score": pa.nulls(2_000_000)})), Format.ARROW),
        (arrow(pa.table({"model": shared})), Format.ARROW),
        (parquet(zeros), Format.PARQUET),
    ]:
        assert len(data) < 2**20
        assert rejected(small.decode(data, format)) == [(1, "too_large")]


def test_parquet_as_bytes():
    data = parquet(pa.table({"score": [0.1, 0.9]}))
    assert column(decoder().decode(data, Format.PARQUET), "score:1") == [0.1, 0.9]
    assert rejected(decoder().decode(data[:-9], Format.PARQUET)) == [(1, "malformed")]


def test_a_second_of_fuzzing():
    assert fuzz_decoder.fuzz(1)["failed"] == 0
