"""`/v1/summaries` on a real daemon."""

import time

import polars as pl
import pytest

from streameval.spark.link import Conflict, Link, Unavailable, patiently
from streameval.times import HOUR
from tests.support.daemon import Daemon
from tests.support.reports import CONFIG as MODELS
from tests.support.reports import events
from tests.support.summaries import post, summaries

CONFIG = MODELS | {"windows": ["24h"]}


@pytest.fixture
def frame():
    return events(1200, time.time_ns() // 1000, length=6 * HOUR)


def totals(daemon):
    report = daemon.report()
    whole = [result for result in report["results"] if not result["slice"]]
    return report["accepted"], report["rejected"], sum(r["metrics"]["predictions"] for r in whole)


def expected(frame, times=1):
    bad = frame.filter(pl.col("label") == 7, pl.col("model") != "intent").height * times
    return frame.height * times - bad, {"bad_label": bad}, frame.height * times - bad


def test_a_summary_counts_once_across_crashes_and_checkpoints(tmp_path, frame):
    config = CONFIG | {"limits": {"max_idempotency_keys": 1}}
    with Daemon(tmp_path, config) as daemon:
        (first,) = summaries(daemon, frame, CONFIG)
        answer = post(daemon, first).json()
        assert answer["accepted"] == expected(frame)[0]
        assert answer["errors"][0]["reason"] == daemon.rejects()[0]["reason"] == "bad_label"
        labels = {"source": "spark", "reason": "bad_label"}
        assert daemon.metric("streameval_events_rejected_total", **labels) == answer["rejected"]

        daemon.restart()
        assert post(daemon, first).json()["repeated"]
        assert totals(daemon) == expected(frame)
        (second,) = summaries(daemon, frame, CONFIG, batch=1)
        assert post(daemon, second).status == 200

        assert daemon.stop() == 0
        daemon.start()
        assert post(daemon, second).json()["repeated"]
        assert post(daemon, first).status == 409
        assert totals(daemon) == expected(frame, times=2)


def test_a_batch_that_was_cut_off_goes_on_where_it_was(tmp_path, frame):
    untimed = pl.when(pl.int_range(pl.len()) % 7 != 0).then("timestamp")
    frame = frame.with_columns(untimed)
    with Daemon(tmp_path, CONFIG) as daemon:
        bodies = summaries(daemon, frame, CONFIG, most_bytes=100_000)
        assert len(bodies) > 6
        for body in bodies[: len(bodies) // 2]:
            assert post(daemon, body).status == 200
        assert 0 < totals(daemon)[0] < expected(frame)[0]

        # The second run has other steps, another order of rows and a later clock.
        assert daemon.reload(CONFIG | {"windows": ["24h", "7h"]}).status == 200
        (rest,) = summaries(daemon, frame.reverse(), CONFIG)
        assert post(daemon, rest).status == 200
        assert daemon.reload(CONFIG).status == 200
        assert totals(daemon) == expected(frame)


def test_a_refused_summary_leaves_nothing(tmp_path, frame):
    config = CONFIG | {"token": "writer", "read_token": "reader"}
    with Daemon(tmp_path, config, token="writer") as daemon:
        (body,) = summaries(daemon, frame, CONFIG)
        assert post(daemon, body, {"Authorization": "Bearer wrong"}).status == 401
        assert daemon.get("/v1/summaries", {"Authorization": ""}).status == 401
        assert post(daemon, body, {"Authorization": "Bearer reader"}).status == 403

        cut = post(daemon, body[:-8])
        assert cut.status == 400
        assert cut.json()["error"] == "the summary was refused whole: model 'spam': it is cut short"

        # Only the last of its models does not fit.
        daemon.reload(config | {"models": config["models"] | {"spam": {"threshold": 0.9}}})
        misfit = post(daemon, body)
        assert misfit.status == 409
        assert "model 'spam': `threshold` is 0.5" in misfit.json()["error"]
        assert daemon.rejects()[-1]["message"] == misfit.json()["error"]

        daemon.reload(config | {"limits": {"max_request_bytes": 1000}})
        assert post(daemon, body).status == 413
        assert totals(daemon) == (0, {}, 0)
        daemon.reload(config)
        assert post(daemon, body).status == 200
        assert totals(daemon) == expected(frame)


def test_the_driver_tells_a_conflict_from_an_outage(tmp_path, frame):
    with Daemon(tmp_path, {"windows": ["24h"]}) as daemon:
        link = Link(daemon.url, None, None, None, 60)
        with pytest.raises(Conflict, match=r"409: .*`slices`"):
            link.send(summaries(daemon, frame, CONFIG)[0])
    for seconds, wanted in ((0.2, True), (3600, False)):
        with pytest.raises(Unavailable, match="cannot reach the daemon"):
            patiently(lambda: link.terms("s"), seconds, lambda wanted=wanted: wanted)
