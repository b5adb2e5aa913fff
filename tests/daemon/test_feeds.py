"""Files and receivers, as the daemon runs them."""

import itertools
import json
import resource
import threading
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from streameval.daemon import feeds
from streameval.daemon.clock import Clock
from streameval.daemon.health import Health
from streameval.daemon.ledger import Ledger
from streameval.daemon.parcel import Parcel
from streameval.daemon.rejects import Rejects
from streameval.daemon.room import Room
from streameval.daemon.worker import Worker
from streameval.sources.base import CHUNK_BYTES
from streameval.startup import load_setup
from streameval.store import Store
from tests.support.daemon import Daemon, json_lines, wait_until

HIT = {"score": 0.9, "label": 1}
FILE = {"type": "file", "path": "a.jsonl"}


def append(path, events):
    with path.open("ab") as file:
        file.write(json_lines(events))


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_file_counts_once_through_its_absence_a_full_disk_and_reloads(tmp_path):
    def accepted(count):
        wait_until(lambda: daemon.report()["accepted"] >= count)
        assert daemon.report()["accepted"] == count

    with Daemon(tmp_path, {"sources": [FILE]}) as daemon:
        (problem,) = wait_until(daemon.rejects)
        assert (problem["source"], problem["reason"]) == ("file", "source_error")
        assert daemon.metric("streameval_source_up", source="file") == 0

        append(tmp_path / "a.jsonl", [HIT, HIT | {"label": "maybe"}, HIT])
        accepted(2)
        reject = daemon.rejects()[-1]
        assert (reject["origin"], reject["line"]) == (str(tmp_path / "a.jsonl"), 2)
        wait_until(lambda: daemon.metric("streameval_source_lag_bytes", source="file") == 0)

        unlimited = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
        room = (daemon.data_dir / "state.db-wal").stat().st_size
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (room, unlimited[1]))
        append(tmp_path / "a.jsonl", [HIT] * 10)
        wait_until(lambda: "paused" in daemon.rejects()[-1]["message"])
        second = {"type": "file", "name": "second", "path": "b.jsonl"}
        assert daemon.reload({"sources": [second]}).status == 503
        accepted(2)
        resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, unlimited)
        accepted(12)

        append(tmp_path / "b.jsonl", [HIT] * 100)
        assert daemon.reload({"sources": [FILE | {"set": {"model": "m"}}, second]}).status == 200
        append(tmp_path / "a.jsonl", [HIT])
        accepted(113)
        assert daemon.result("m")["metrics"]["events"] == 1
        assert daemon.stop() == 0


def test_chunks_read_ahead_are_not_stored_past_one_that_failed(tmp_path, monkeypatch):
    count, decode, calls = 4 * CHUNK_BYTES // 1000, Parcel.decode, itertools.count()
    append(tmp_path / "a.jsonl", [HIT | {"padding": "x" * 1000}] * count)

    def fail_the_second(parcel, decoders):
        if next(calls) == 1:
            raise MemoryError
        decode(parcel, decoders)

    monkeypatch.setattr(Parcel, "decode", fail_the_second)
    monkeypatch.setattr(feeds, "RETRY_SECONDS", 0)
    setup, rejects = load_setup({"sources": [FILE | {"path": f"{tmp_path}/a.jsonl"}]}), Rejects()
    with closing(Store(tmp_path / "data")) as store, ExitStack() as running:
        worker = Worker(Ledger(store, setup, Clock(), Health(), rejects), lambda _: None)
        reading = feeds.Feeds(worker, Room(1 << 30), rejects)
        for part in (worker, reading):
            part.start()
            running.callback(part.stop)
        wait_until(reading.read_up_to)
        assert worker.call(worker.snapshot).result().report.accepted["file"] == count
        assert "paused" in rejects.latest()[0]["message"]


def test_a_receiver_added_by_a_reload_hears_of_an_alert_once_across_a_restart(tmp_path):
    heard = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["status"])
            self.send_response(204)
            self.end_headers()

    rule = {"name": "Busy", "metric": "predictions", "window": "1h", "above": 0}
    with HTTPServer(("127.0.0.1", 0), Hook) as hook, Daemon(tmp_path, {"alerts": [rule]}) as daemon:
        threading.Thread(target=hook.serve_forever, args=[0.01], daemon=True).start()
        notify = [{"type": "webhook", "url": f"http://127.0.0.1:{hook.server_port}"}]
        daemon.post([HIT])
        daemon.reload({"alerts": [rule], "notify": notify})
        wait_until(lambda: daemon.metric("streameval_notifications_total", result="sent"))
        daemon.stop()
        daemon.start().reload({"notify": notify})
        wait_until(lambda: "resolved" in heard)
        hook.shutdown()
    assert heard == ["firing", "resolved"]
