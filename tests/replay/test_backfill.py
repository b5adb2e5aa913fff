import json
import subprocess
import urllib.request
from contextlib import suppress
from urllib.parse import urlencode

import numpy as np
import polars as pl
import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from tests.support import free_port, program
from tests.support.daemon import wait_until

START = 1_772_323_200  # 2026-03-01


@pytest.fixture
def backfill(streameval, tmp_path):
    """Two hours of one positive a minute, caught and then missed; one more a year before."""
    minutes = np.append(-525_600, np.arange(120))
    events = {"timestamp": START + 60 * minutes + 30, "score": 1.0 * (minutes < 60), "label": 1}
    pl.DataFrame(events).write_csv(tmp_path / "past.csv")
    run = streameval(
        "replay", tmp_path / "past.csv", "--format", "openmetrics", config={"windows": ["1h"]}
    )
    assert run.status == 0, run.err
    return run.out


def test_each_step_has_a_sample_and_empty_stretches_have_none(backfill):
    families = {family.name: family.samples for family in text_string_to_metric_families(backfill)}
    recall = {
        float(sample.timestamp) - START: sample.value for sample in families["streameval_recall"]
    }
    expected = {60 * minute: min(1, (120 - minute) / 60) for minute in range(1, 120)}
    assert {time: recall[time] for time in expected} == pytest.approx(expected)
    assert recall[7170] == 0
    assert len(families["streameval_events"]) < 200


def test_prometheus_gives_the_past_back(backfill, tmp_path):
    (tmp_path / "past.txt").write_text(backfill)
    (tmp_path / "empty.yml").touch()
    create = [program("promtool"), "tsdb", "create-blocks-from", "openmetrics", "past.txt", "data"]
    subprocess.run(create, cwd=tmp_path, check=True, capture_output=True)
    address = f"127.0.0.1:{free_port()}"
    options = (
        "--config.file=empty.yml",
        "--storage.tsdb.path=data",
        "--storage.tsdb.retention.time=99y",
    )
    command = [program("prometheus"), *options, f"--web.listen-address={address}"]
    query = {"query": "streameval_recall", "start": START + 3600, "end": START + 6300, "step": 900}

    def answer():
        url = f"http://{address}/api/v1/query_range?{urlencode(query)}"
        with suppress(OSError), urllib.request.urlopen(url) as response:
            return json.load(response)["data"]["result"]

    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as server:
        try:
            (series,) = wait_until(answer)
        finally:
            server.kill()
    assert series["metric"] == {"__name__": "streameval_recall", "model": "default", "window": "1h"}
    assert [float(value) for _, value in series["values"]] == [1, 0.75, 0.5, 0.25]


def test_events_without_timestamps_cannot_be_backfilled(streameval, tmp_path):
    (tmp_path / "past.csv").write_text("score,label\n0.9,1\n")
    run = streameval("replay", tmp_path / "past.csv", "--format", "openmetrics")
    assert (run.status, "timestamps" in run.err) == (1, True)
