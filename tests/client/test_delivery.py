"""The client against a server that misbehaves."""

import gc
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from streameval import Client
from streameval.client import sender
from streameval.client.endpoint import retry_seconds


def counts(client):
    stats = client.stats
    return stats.accepted, stats.rejected, stats.dropped, stats.pending


@pytest.mark.parametrize("setting", [{"flush_interval": 0.01}, {"batch_size": 1}])
def test_events_leave_without_a_flush(server, setting):
    with Client(server.url, **{"flush_interval": 3600} | setting) as client:
        client.log(0.5)
        assert server.contacted.wait(30)


def test_threads_share_a_client_and_lose_nothing(server):
    with Client(server.url, batch_size=100) as client, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: client.log(0.5, n=number), range(3000)))
        assert client.flush(30)
        assert sorted(event["n"] for event in server.events) == list(range(3000))
    assert max(len(request.events) for request in server.requests) <= 100
    keys = [request.headers["Idempotency-Key"] for request in server.requests]
    assert len(set(keys)) == len(keys)


def test_a_retry_repeats_the_key_and_the_body(server):
    server.script += [server.answer(status) for status in (503, 429, 408, 502)]
    server.script += [b"", b"not HTTP\r\n", server.answer(200, '{"rejected": 0}')[:-5]]
    with Client(server.url, close_timeout=30) as client:
        client.log(0.5)
    assert len({(r.headers["Idempotency-Key"], r.body) for r in server.requests}) == 1
    assert (counts(client), client.stats.retries) == ((1, 0, 0, 0), 7)


def test_a_silent_server_is_tried_again(server):
    server.answering.clear()
    with Client(server.url, timeout=0.05, batch_size=1) as client:
        client.log(0.5)
        for _ in range(2):
            assert server.contacted.wait(30)
            server.contacted.clear()
        server.answering.set()
    assert client.stats.retries >= 1


def test_retry_after_is_waited_for(server):
    server.script.append(server.answer(429, headers="Retry-After: 1\r\n"))
    start = time.monotonic()
    with Client(server.url, close_timeout=30) as client:
        client.log(0.5)
    assert time.monotonic() - start >= 1
    assert len(server.events) == 1


@pytest.mark.parametrize(
    ("header", "seconds"), [("", 0), ("soon", 0), ("-5", 0), ("nan", 0), ("9" * 400, 300)]
)
def test_an_odd_retry_after(header, seconds):
    assert retry_seconds(header, now=0) == seconds


def test_retries_end_before_the_daemon_forgets_the_key(server, monkeypatch):
    monkeypatch.setattr(sender, "LONGEST_RETRYING", 0)
    server.script.append(server.answer(503))
    with Client(server.url) as client:
        client.log(0.5)
    assert (counts(client), len(server.requests)) == ((0, 0, 1, 0), 1)


@pytest.mark.parametrize(
    ("status", "body", "problem"),
    [
        (401, "", "HTTP 401; check the token"),
        (404, "", "HTTP 404; check the URL"),
        (307, "", "HTTP 307"),
        (200, "<html>", "without streameval's counts"),
        (400, "[]", "without streameval's counts"),
    ],
)
def test_a_refused_batch_is_dropped_and_the_next_is_sent(server, status, body, problem):
    server.script.append(server.answer(status, body, f"Location: {server.url}/other\r\n"))
    with Client(server.url, batch_size=1) as client:
        client.log(0.1)
        client.log(0.2)
    assert (counts(client), len(server.requests)) == ((1, 0, 1, 0), 2)
    assert problem in client.stats.last_problem


def test_rejects_are_counted_and_logged_on_one_line(server, caplog):
    answer = {"accepted": 2, "rejected": 1, "errors": [{"message": "bad\nlabel"}]}
    server.script.append(server.answer(200, json.dumps(answer)))
    with Client(server.url, flush_interval=60) as client:
        for _ in range(3):
            client.log(0.5)
    assert counts(client) == (2, 1, 0, 0)
    assert caplog.messages == [r"streameval: the daemon rejected 1 events: 'bad\nlabel'"]


def test_a_batch_that_is_too_large_is_split_though_the_server_hangs_up(server):
    server.largest = 300
    with Client(server.url, close_timeout=30) as client:
        for number in range(20):
            client.log(0.5, n=number, padding="x" * 20_000_000 * (number == 7))
    assert [event["n"] for event in server.events] == [n for n in range(20) if n != 7]
    assert counts(client) == (19, 0, 1, 0)


def test_a_stalled_server_fills_the_buffer_and_blocks_nobody(server, caplog):
    server.answering.clear()
    with Client(server.url, buffer_size=10, batch_size=1, timeout=60) as client:
        client.log(0.5)
        assert server.contacted.wait(30)
        for _ in range(100):
            client.log(0.5)
        assert not client.flush(0.01)
        assert counts(client) == (0, 0, 90, 11)
        server.answering.set()
        assert client.flush(30)
    assert counts(client) == (11, 0, 90, 0)
    assert "dropped 90 events" in caplog.text


def test_closing_gives_up_on_a_stalled_server(server, caplog):
    server.answering.clear()
    client = Client(server.url, batch_size=2, timeout=60)
    for _ in range(5):
        client.log(0.5)
    assert not client.close(0.05)
    client.log(0.5)
    assert counts(client) == (0, 0, 6, 0)
    assert "dropped 5 events that were unsent" in caplog.text


def test_a_forgotten_client_sends_its_events_and_ends_its_thread(server):
    before = set(threading.enumerate())
    client = Client(server.url, flush_interval=3600)
    client.log(0.5)
    (thread,) = set(threading.enumerate()) - before
    del client
    gc.collect()
    thread.join(30)
    assert not thread.is_alive()
    assert len(server.events) == 1


def test_the_path_and_the_token(server, monkeypatch):
    monkeypatch.setenv("STREAMEVAL_TOKEN", "hunter2")
    with Client(f"{server.url}/behind/proxy/", source="a b/c") as client:
        client.log(0.5)
    assert server.requests[0].path == "/behind/proxy/v1/events/a%20b%2Fc"
    assert server.requests[0].headers["Authorization"] == "Bearer hunter2"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"url": "localhost:19797"}, "url must be like"),
        ({"url": "http://me:hunter2@localhost"}, "pass the token as token="),
        ({"token": "hunter2\r\nX: y"}, "printable ASCII"),
        ({"tls": "ca.pem"}, "https"),
        ({"buffer_size": 0}, "at least 1"),
        ({"flush_interval": float("nan")}, "seconds"),
    ],
)
def test_bad_arguments_fail_at_once(arguments, message):
    with pytest.raises(ValueError, match=message) as raised:
        Client(**arguments)
    assert "hunter2" not in str(raised.value)
