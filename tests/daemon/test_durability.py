"""What was acknowledged survives, and counts once."""

import resource
import signal

import pytest

from tests.daemon import kills
from tests.support.daemon import Daemon, wait_until

MISS = {"score": 0.1, "label": 1}
RULE = {"name": "RecallLow", "metric": "recall", "window": "1h", "below": 0.8}


def events(daemon, **where):
    return daemon.result(**where)["metrics"]["events"]


def test_random_kills_end_with_the_counts_of_a_run_never_killed(tmp_path):
    outcome = kills.run(tmp_path, kills=3)
    assert outcome.retries > 0
    assert outcome.killed == outcome.never_killed
    assert outcome.killed["accepted"] + outcome.killed["rejected"]["bad_score"] == outcome.sent


def test_a_kill_and_a_changed_config_keep_events_keys_and_alerts(tmp_path):
    with Daemon(tmp_path, {"windows": ["1h"], "alerts": [RULE]}) as daemon:
        first = daemon.post([MISS] * 200, {"Idempotency-Key": "k"})
        wait_until(lambda: [alert["state"] for alert in daemon.report()["alerts"]] == ["firing"])
        started = daemon.report()["alerts"][0]["started"]

        second = Daemon(tmp_path / "second")
        second.data_dir = daemon.data_dir
        assert "another streameval is using" in second.refusal()

        daemon.configure({"windows": ["1h", "2h"], "defaults": {"threshold": 0}, "alerts": [RULE]})
        daemon.restart()
        assert daemon.post([MISS] * 200, {"Idempotency-Key": "k"}).body == first.body
        daemon.post([MISS])
        metrics = daemon.result()["metrics"]
        assert (metrics["false_negatives"], metrics["true_positives"]) == (200, 1)
        assert events(daemon, window="2h") == 1
        assert daemon.report()["alerts"][0]["started"] == started

        assert daemon.stop() == 0
        assert sorted(file.name for file in daemon.data_dir.iterdir()) == ["lock", "state.db"]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_refuses_whole_requests_and_recovers_by_itself(tmp_path):
    many = [{"score": number / 30_011, "label": 1} for number in range(30_000)]
    with Daemon(tmp_path) as daemon:
        daemon.post([MISS])
        unlimited = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
        room = (daemon.data_dir / "state.db-wal").stat().st_size + 50_000
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (room, unlimited[1]))
        for _ in range(2):
            response = daemon.post(many, {"Idempotency-Key": "k"})
            assert (response.status, response.headers["Retry-After"]) == (503, "1")
        assert daemon.metric("streameval_events", window="1h") == 1
        assert daemon.metric("streameval_store_writable") == 0
        assert (daemon.get("/-/healthy").status, daemon.get("/-/ready").status) == (200, 503)

        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, unlimited)
        wait_until(lambda: daemon.post(many, {"Idempotency-Key": "k"}).status == 200)
        assert events(daemon) == events(daemon.restart()) == 30_001


def test_reload_is_all_or_nothing(tmp_path):
    with Daemon(tmp_path, {"windows": ["1h"]}) as daemon:
        daemon.post([MISS, MISS | {"model": "churn"}])

        response = daemon.reload("token: s3cret-s3cret\nwindoes: [2h]\n")
        assert response.status == 400
        assert "config.yaml:2" in response.json()["error"]
        assert daemon.metric("streameval_config_last_reload_successful") == 0

        changed = {"windows": ["1h"], "models": {"churn": {"score_type": "logit"}}}
        named = {"sources": [{"type": "http", "name": "new"}], "token": "s3cret-s3cret"}
        daemon.configure(changed | named)
        daemon.process.send_signal(signal.SIGHUP)
        wait_until(lambda: daemon.get("/metrics").status == 401)
        daemon.token = "s3cret-s3cret"
        assert daemon.metric("streameval_config_last_reload_successful") == 1
        assert daemon.post([MISS, MISS | {"model": "churn"}], path="/v1/events/new").status == 200
        assert (events(daemon), events(daemon, model="churn")) == (2, 1)
        assert "churn" in daemon.log()
        assert "s3cret" not in daemon.log()
        assert not any(b"s3cret" in file.read_bytes() for file in daemon.data_dir.iterdir())
