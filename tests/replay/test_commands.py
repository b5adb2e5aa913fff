"""`replay` and `check` as a user types them, and `evaluate`."""

import csv
import gzip
import io
import json
import os
import pty
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from streameval import UserError, evaluate
from tests.support.engine import find

EVENTS = pl.DataFrame(
    {
        "timestamp": [f"2026-03-01T{hour:02}:00:00Z" for hour in (1, 2, 3, 4)],
        "score": [0.9, 0.4, 0.6, 0.1],
        "label": [1, 1, 0, 0],
        "country": ["DE", "NO", "=1+1", "\x1b[2J"],
    }
)
WRITERS = {
    "events.jsonl": EVENTS.write_ndjson,
    "events.csv": EVENTS.write_csv,
    "events.parquet": EVENTS.write_parquet,
    "events.jsonl.gz": lambda path: path.write_bytes(gzip.compress(EVENTS.write_ndjson().encode())),
}


@pytest.fixture
def file(tmp_path):
    EVENTS.write_csv(tmp_path / "events.csv")
    return tmp_path / "events.csv"


@pytest.mark.parametrize("name", WRITERS)
def test_every_kind_of_file_gives_what_evaluate_gives(streameval, tmp_path, name):
    WRITERS[name](tmp_path / name)
    report = streameval("replay", tmp_path / name, "--format", "json", "--slice", "country").json()
    assert report == evaluate(EVENTS, {"defaults": {"slices": "country"}})
    assert (report["time"], find(report)["metrics"]["roc_auc"]) == ("2026-03-01T04:00:00Z", 0.75)
    assert find(report, window="1h")["metrics"]["events"] == 1


@pytest.mark.parametrize("table", [pd.DataFrame, pa.table, pl.LazyFrame])
def test_evaluate_takes_any_kind_of_table(table):
    assert evaluate(table(EVENTS.to_dict(as_series=False))) == evaluate(EVENTS)


def test_evaluate_reads_pandas_as_people_use_it():
    frame = pd.DataFrame(
        {
            "score": [0.9, 0.4, 0.6, 0.1],
            "label": [1, "yes", 0.0, None],
            "country": pd.Categorical(["DE", "DE", None, "NO"]),
            "unused": [object()] * 4,
        },
        pd.date_range("2026-03-01", periods=4, freq="h", tz="Europe/Berlin", name="timestamp"),
    )
    report = evaluate(frame, {"defaults": {"slices": "country"}})
    assert (report["time"], report["rejected"]) == ("2026-03-01T02:00:00Z", {})
    assert (find(report)["metrics"]["events"], find(report, country="DE")["metrics"]["recall"]) == (
        3,
        0.5,
    )


def test_evaluate_warns_of_rejects_and_fails_without_events():
    with pytest.warns(UserWarning, match="line 2: score"):
        assert evaluate(pl.DataFrame({"score": [0.5, 7.0], "label": [1, 0]}))["accepted"] == 1
    with pytest.raises(UserError, match="no event was accepted"):
        evaluate(pl.DataFrame({"probability": [0.5]}))


def test_the_table_shows_the_essentials_and_keeps_names_harmless(streameval, file):
    status, out, err = streameval("replay", file, "--slice", "country")
    assert (status, err) == (0, "")
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert {"actual positive 1 1", "recall 0.5000 0.0945 to 0.9055"} <= set(lines)
    assert "1 0.9000 1.0000 2.0000 2.0000 0.2000" in lines
    assert "no better than always answering the commonest class" in out
    assert "\x1b" not in out


def test_csv_has_a_row_for_each_series_and_no_formulas(streameval, file):
    out = streameval("replay", file, "--slice", "country", "--format", "csv").out
    rows = {(row["window"], row["segment"]): row for row in csv.DictReader(io.StringIO(out))}
    assert (len(rows), rows["all", ""]["roc_auc"], rows["all", "'=1+1"]["recall"]) == (
        20,
        "0.75",
        "",
    )


def test_standard_input_with_a_progress_bar_on_a_terminal():
    terminal, device = pty.openpty()
    command = [sys.executable, "-m", "streameval", "replay", "-", "--format", "json"]
    body, env = EVENTS.reverse().write_csv().encode(), os.environ | {"TERM": "xterm"}
    run = subprocess.run(
        command, input=body, stdout=subprocess.PIPE, stderr=device, env=env, check=True
    )
    os.close(device)
    assert b"Replaying" in os.read(terminal, 1 << 16)
    os.close(terminal)
    assert json.loads(run.stdout)["accepted"] == 4


def test_without_files_the_configs_file_sources_are_read_as_they_say(streameval, file):
    source = {
        "type": "file",
        "path": "*.csv",
        "set": {"model": "m"},
        "where": {"country": ["DE", "NO"]},
    }
    report = streameval("replay", "--format", "json", config={"sources": [source]}).json()
    assert (find(report, "m")["metrics"]["events"], report["filtered"]) == (2, 2)


def test_the_future_goes_by_the_wall_clock(streameval, file):
    file.write_text(file.read_text() + "2999-01-01T00:00:00Z,0.5,1,DE\n")
    run = streameval("replay", file, "--format", "json")
    assert (run.json()["time"], run.json()["rejected"]) == ("2026-03-01T04:00:00Z", {"future": 1})
    assert "events.csv:6: timestamp 2999-01-01T00:00:00Z" in run.err


@pytest.mark.parametrize("command", ["replay", "check"])
@pytest.mark.parametrize(
    ("content", "status", "words"),
    [
        ("p,label\n0.9,1\n", 1, ["'p'", "fields.score"]),
        ("score,y_true\n0.9,1\n", 0, ["'y_true'", "fields.label"]),
        ("score,label\n0.9,spam\n0.1,ham\n", 1, ["'spam'", "'ham'", "positive"]),
        (None, 1, ["cannot read", "events.csv"]),
    ],
)
def test_what_is_not_recognised_is_named_with_the_remedy(
    streameval, tmp_path, command, content, status, words
):
    if content:
        (tmp_path / "events.csv").write_text(content)
    run = streameval(command, tmp_path / "events.csv")
    assert run.status == status
    assert [word for word in words if word not in run.out + run.err] == []


def test_check_shows_how_events_are_read_and_what_rules_watch(streameval, file):
    rule = {"name": "Low", "metric": "recall", "window": "1h", "below": 0.8}
    config = {"defaults": {"slices": "country", "threshold": 0.7}, "alerts": [rule]}
    run = streameval("check", file, config=config)
    lines = [" ".join(line.split()) for line in run.out.splitlines()]
    assert "4 2026-03-01T03:00:00Z 0.6 negative negative =1+1" in lines
    assert any(line.startswith("Low") and "1h" in line for line in lines)


def test_another_name_for_a_metric_leads_to_ours(streameval):
    rule = {"name": "Low", "metric": "sensitivity", "window": "1h", "below": 0.8}
    run = streameval("check", config={"alerts": [rule]})
    assert run.status == 1
    assert "config.yaml:3" in run.err
    assert "recall" in run.err


def test_check_finds_a_kafka_option_that_would_stop_the_start(streameval):
    source = {"type": "kafka", "brokers": "127.0.0.1:1", "topics": "t", "options": {"no.such": "x"}}
    run = streameval("check", config={"sources": [source]})
    assert (run.status, "no.such" in run.err) == (1, True)


@pytest.mark.parametrize("command", ["replay", "check"])
def test_a_misspelt_slice_is_pointed_out(streameval, file, command):
    run = streameval(command, file, config={"defaults": {"slices": "contry"}})
    assert "did you mean 'country'?" in run.out + run.err


def test_labels_that_the_join_could_not_use_are_pointed_out(streameval, tmp_path):
    (tmp_path / "p.csv").write_text("timestamp,id,score\n2026-01-01,a,0.9\n")
    (tmp_path / "l.csv").write_text("timestamp,id,label\n2026-03-01,a,1\n")
    assert (
        "1 labels found no prediction"
        in streameval("replay", tmp_path / "p.csv", tmp_path / "l.csv").err
    )
    alone = streameval("replay", tmp_path / "l.csv", "--format", "csv")
    assert (alone.status, "no predictions" in alone.err) == (1, True)


def test_results_from_a_sample_say_so():
    ids = pl.DataFrame({"id": range(3000), "timestamp": 1_772_323_200, "score": 0.9})
    with pytest.warns(UserWarning, match="weighted sample"):
        evaluate(ids, {"limits": {"max_pending": 500}})


def test_a_32_bit_score_reaches_the_threshold_that_it_equals():
    frame = pl.DataFrame({"score": pl.Series([0.7], dtype=pl.Float32), "label": 1})
    assert find(evaluate(frame, {"defaults": {"threshold": 0.7}}))["metrics"]["recall"] == 1


def test_evaluate_takes_seconds_arrays_and_repeated_names_from_pandas():
    frame = pd.DataFrame(
        {"score": [np.array([0.2, 0.7, 0.1]), None], "prediction": "b", "label": "b"}
    )
    frame["timestamp"] = pd.to_datetime(["2026-03-01"] * 2, utc=True).as_unit("s")
    unused = pd.DataFrame({"x": np.array([0, 1], "M8[s]"), "y": np.array([0, 1], "m8[s]")})
    report = evaluate(
        pd.concat([frame, unused, unused], axis=1), {"defaults": {"classes": list("abc")}}
    )
    assert (report["time"], find(report)["metrics"]["events"]) == ("2026-03-01T00:00:00Z", 2)


def test_output_is_utf_8_in_any_locale_and_a_closed_pipe_is_no_error(file):
    file.write_text(file.read_text().replace("DE", "Côte"), encoding="utf-8")
    command = f"{sys.executable} -m streameval replay {file} --slice country"
    script = f"{command} && {command} --format openmetrics | head -c 1"
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    run = subprocess.run(script, shell=True, capture_output=True, env=env)
    assert ("Côte".encode() in run.stdout, run.stderr) == (True, b"")
