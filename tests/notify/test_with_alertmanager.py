"""The real daemon and the real Alertmanager."""

from tests.notify.servers import SECRET, Recorder, alertmanager, held_by
from tests.support.daemon import Daemon, wait_until


def test_an_alert_arrives_lasts_through_a_crash_and_resolves(tmp_path):
    rule = {"name": "RecallLow", "metric": "recall", "window": "1h", "slice": "city", "below": 0.8}
    with Recorder() as theirs, Recorder() as ours, alertmanager(tmp_path, theirs.url) as url:
        notify = [{"type": "alertmanager", "urls": [url]}, {"type": "webhook", "url": ours.url}]
        config = {"defaults": {"slices": ["city"]}, "alerts": [rule], "notify": notify}
        with Daemon(tmp_path, config) as daemon:
            daemon.post([{"score": 0.1, "label": 1, "city": 'São "Paulo"'}] * 100)
            (before,) = wait_until(lambda: held_by(url))
            assert "is 0 (between 0 and" in before["annotations"]["description"]
            assert before["generatorURL"].startswith(f"{daemon.url}/?model=default&window=1h")

            daemon.restart()
            wait_until(lambda: held_by(url)[0]["updatedAt"] != before["updatedAt"])
            (after,) = held_by(url)
            assert (after["fingerprint"], after["startsAt"]) == (
                before["fingerprint"],
                before["startsAt"],
            )

            wait_until(lambda: theirs.bodies)
            daemon.post([{"score": 0.9, "label": 1, "city": 'São "Paulo"'}] * 900)
            wait_until(lambda: held_by(url) == [])
            wait_until(lambda: all(s.bodies[-1]["status"] == "resolved" for s in (ours, theirs)))
            assert daemon.metric("streameval_receiver_up", receiver="alertmanager") == 1
            assert SECRET not in daemon.log()
    assert not any(SECRET.encode() in path.read_bytes() for path in daemon.data_dir.iterdir())

    # Our webhook's body is Alertmanager's own, but for who sends it and the spelling of times.
    assert [body["status"] for body in theirs.bodies] == ["firing", "resolved"]
    for mine, real in ((ours.bodies[n], theirs.bodies[n]) for n in (0, -1)):
        assert mine.keys() == real.keys()
        assert mine["alerts"][0].keys() == real["alerts"][0].keys()
        for key in mine.keys() - {"alerts", "receiver", "externalURL"}:
            assert mine[key] == real[key], key
        for key in ("status", "labels", "annotations", "fingerprint", "generatorURL"):
            assert mine["alerts"][0][key] == real["alerts"][0][key], key
    assert ours.bodies[0]["alerts"][0]["endsAt"] == theirs.bodies[0]["alerts"][0]["endsAt"]


def test_a_retry_outlasts_a_restart_of_the_daemon(tmp_path):
    rule = {"name": "RecallLow", "metric": "recall", "window": "1h", "below": 0.8}
    with Recorder(503) as server:
        config = {"alerts": [rule], "notify": [{"type": "webhook", "url": server.url}]}
        with Daemon(tmp_path, config) as daemon:
            daemon.post([{"score": 0.1, "label": 1}] * 100)
            wait_until(lambda: server.attempts)
            daemon.post([{"score": 0.9, "label": 1}] * 900)
            wait_until(lambda: daemon.metric("streameval_notifications_queued") == 2)
            assert daemon.stop() == 0
            server.status = 200
            daemon.start()
            wait_until(lambda: len(server.bodies) == 2)
    assert [body["status"] for body in server.bodies] == ["firing", "resolved"]
