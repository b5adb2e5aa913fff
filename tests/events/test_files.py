import gzip
import io
import json
from pathlib import Path

import polars as pl
import pytest

from streameval.errors import UserError
from streameval.events import Format
from streameval.sources.files import read_file
from tests.events.reading import decoder, rejected
from tests.support import shared_data

FRAME = pl.DataFrame({"score": [n / 40 for n in range(40)], "note": 'a\n"b"', "label": 1})


def parquet():
    out = io.BytesIO()
    FRAME.write_parquet(out)
    return out.getvalue()


# Each format's bytes, the line of its first record, and the lines that a record takes.
FILES = {
    "jsonl": (FRAME.write_ndjson().encode(), 1, 1),
    "json": (json.dumps(FRAME.to_dicts(), indent=1).encode(), 2, 5),
    "csv": (b"Title\n" + FRAME.write_csv().encode(), 3, 2),
    "parquet": (parquet(), 1, 1),
}


@pytest.mark.parametrize("way", ["named", "unnamed and gzipped", "piped"])
@pytest.mark.parametrize("format", FILES)
def test_every_format_in_small_pieces(format, way, tmp_path, monkeypatch):
    monkeypatch.setattr("streameval.sources.files.PIECE_BYTES", 300)
    monkeypatch.setattr("streameval.sources.files.PIECE_ROWS", 15)
    monkeypatch.setattr("streameval.events.json_document._ENOUGH", 300)
    data, first, step = FILES[format]
    path = tmp_path / (f"events.{format}" if way == "named" else "events")
    path.write_bytes(data if way == "named" else gzip.compress(data))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
    shares = []
    batches = list(read_file("-" if way == "piped" else path, decoder(), shares.append))
    assert len(batches) > 1
    assert batches[0].fields_seen == ("score", "note", "label")
    found = pl.concat(batch.predictions["default"] for batch in batches)
    assert found.select("line", "score:1").rows() == [(first + n * step, n / 40) for n in range(40)]
    assert shares == sorted(shares)
    assert way == "piped" or shares[-1] == 1


def test_an_endless_line_is_rejected_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("streameval.sources.files.PIECE_BYTES", 50)
    path = tmp_path / "events.jsonl"
    path.write_bytes(b'{"score":1}\n{"x":"' + b"x" * 5000 + b'"}\n{"score":0}')
    batches = list(read_file(path, decoder(limits={"max_record_bytes": 100})))
    assert [reject for batch in batches for reject in rejected(batch)] == [(2, "too_large")]
    assert sum(batch.size for batch in batches) == 2


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "No such file"),
        (gzip.compress(FILES["csv"][0])[:-20], "cut short"),
        (parquet()[:-20], "Parquet"),
        ("score\n1".encode("utf-16"), "UTF-8"),
        (b"PK\x03\x04", "save it as CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_names_itself_and_the_cause(data, cause, tmp_path):
    path = tmp_path / "events"
    if data:
        path.write_bytes(data)
    with pytest.raises(UserError, match=f"events.*{cause}"):
        list(read_file(path, decoder()))


def test_a_damaged_parquet_page_does_not_end_the_daemon(tmp_path):
    damaged, whole = Path(__file__).with_name("damaged.parquet"), tmp_path / "whole.parquet"
    with pytest.raises(UserError, match="not a readable Parquet file"):
        list(read_file(damaged, decoder("reference")))
    assert decoder().decode(damaged.read_bytes(), Format.PARQUET).rejects.height == 1
    whole.write_bytes(parquet())
    assert sum(batch.size for batch in read_file(whole, decoder("reference"))) == FRAME.height


def test_the_tied_game_is_the_only_reject_among_real_forecasts():
    fields = {"score": "prob1", "label": "prob1_outcome", "timestamp": "date"}
    (batch,) = read_file(shared_data("fte_mlb_games.csv.gz"), decoder(fields=fields))
    assert batch.rejected == {"bad_label": 1}
    cells = batch.predictions["default"].group_by("label", "prediction").len().rows()
    assert sorted(cells) == [(0, 0, 3199), (0, 1, 4130), (1, 0, 2420), (1, 1, 5998)]
