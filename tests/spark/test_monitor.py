"""`streameval.spark.monitor` on two executors, with a real daemon."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest

from streameval.errors import UserError
from streameval.spark import monitor
from streameval.spark.delivery import Position
from streameval.spark.link import Link
from streameval.times import HOUR, MINUTE, format_time
from tests.spark import doomed_driver
from tests.support import ROOT
from tests.support.daemon import Daemon, json_lines, wait_until
from tests.support.reports import assert_agree, events

TOKEN = "never-written-down"


def now():
    return time.time_ns() // 1000


@contextmanager
def running(query):
    try:
        yield query
    finally:
        query.stop()


def test_killing_the_driver_and_then_the_daemon_loses_and_repeats_nothing(
    spark, tmp_path, caplog, monkeypatch
):
    config = {"windows": ["6h", "24h"], "defaults": {"slices": ["country"]}}
    frame = events(5000, now(), length=4 * HOUR).select(
        "timestamp", "model", "score", "label", "country"
    )
    (tmp_path / "events").mkdir()

    def arrive(number):
        frame.gather_every(5, number).write_parquet(tmp_path / "draft")
        (tmp_path / "draft").rename(tmp_path / "events" / f"{number}.parquet")

    for number in range(4):
        arrive(number)
    # So small a limit that each micro-batch takes several summaries.
    own = config | {"token": TOKEN, "limits": {"max_request_bytes": 400_000}}
    with Daemon(tmp_path / "daemon", own, token=TOKEN) as daemon:
        arguments = tmp_path, daemon.config_path, daemon.url
        with (tmp_path / "driver.log").open("wb") as log:
            command = [sys.executable, "-m", doomed_driver.__name__, *arguments]
            driver = subprocess.Popen(command, cwd=ROOT, stderr=log, start_new_session=True)
        try:
            assert driver.wait(600) == -signal.SIGKILL, (tmp_path / "driver.log").read_text()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(driver.pid, signal.SIGKILL)

        stream = json.loads((tmp_path / "checkpoint" / "metadata").read_text())["id"]
        cut_off = Position.parse(daemon.get(f"/v1/summaries?stream={stream}").json()["position"])
        assert cut_off.batch == 1
        assert cut_off.model is not None

        # The daemon dies with a summary on disk that the driver has had no answer to.
        send, sent = Link.send, []

        def send_and_lose_the_answer(link, summary):
            send(link, summary)
            sent.append(summary)
            if len(sent) == 2:
                daemon.kill()
                send(link, summary)

        monkeypatch.setattr(Link, "send", send_and_lose_the_answer)
        with running(doomed_driver.start(spark, *arguments)) as query:
            wait_until(lambda: "trying again" in caplog.text or not query.isActive, 300)
            arrive(4)
            daemon.start()
            query.processAllAvailable()
        assert sent[1] == sent[2]
        assert TOKEN not in caplog.text
        report = daemon.report()

    with Daemon(tmp_path / "single", config) as single:
        arrow = {"Content-Type": "application/vnd.apache.arrow.stream"}
        single.post(frame.write_ipc_stream(None).getvalue(), arrow)
        assert_agree(report, single.report(), also=())
    written = [
        path for path in tmp_path.rglob("*") if path.is_file() and path != daemon.config_path
    ]
    assert not [path for path in written if TOKEN.encode() in path.read_bytes()]


def test_the_example_joins_late_labels_and_a_batch_run_again_counts_once(spark, tmp_path):
    from examples import spark_late_labels

    made, labelled = (format_time(now() - age) for age in (3 * HOUR, 10 * MINUTE))
    folders = [tmp_path / name for name in ("predictions", "labels", "checkpoint")]

    def arrive(side, name, rows):
        folders[side].mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(json_lines(rows))
        (tmp_path / name).rename(folders[side] / name)

    def label(id, value):
        return {"id": id, "timestamp": labelled, "label": value}

    def run():
        with running(spark_late_labels.start(spark, *map(str, folders), daemon.url)) as query:
            query.processAllAvailable()
        return daemon.result(window="1h")["confusion"]["matrix"]

    scores = {"a": 0.9, "b": 0.8, "c": 0.1, "d": 0.2}
    arrive(0, "0", [{"id": id, "timestamp": made, "score": s} for id, s in scores.items()])
    arrive(1, "0", [label("a", 1), label("a", 1), label("b", 0), label("unknown", 1)])
    spark.conf.set("spark.sql.streaming.noDataMicroBatches.enabled", "false")
    with Daemon(tmp_path / "daemon") as daemon:
        assert run() == [[0, 1], [0, 1]]
        # As if the driver had died after the daemon's answer.
        for commit in (folders[2] / "commits").iterdir():
            commit.unlink()
        arrive(1, "1", [label("c", 1), label("a", 1)])
        assert run() == [[0, 1], [1, 1]]


def test_a_daemon_that_would_refuse_says_so_at_the_start(spark, tmp_path):
    stream = spark.readStream.format("rate").load()
    with Daemon(tmp_path, {"token": TOKEN, "models": {"fraud": {"threshold": 0.8}}}) as daemon:
        for config, token, reason in [
            ({}, "wrong", "401: send the token"),
            ({"models": {"fraud": {}}}, TOKEN, "models.fraud: `threshold` is 0.5 at the sender"),
            ({"defaults": {"slices": ["os"]}}, TOKEN, "does not fit the daemon's: .*`slices`"),
        ]:
            with pytest.raises(UserError, match=reason):
                monitor(stream, config, daemon.url, checkpoint=tmp_path / "c", token=token)
    assert not spark.streams.active
