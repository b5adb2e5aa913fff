"""Each limit, just under and far over, on a daemon whose memory is capped."""

import random
import re
import resource
import socket
import zlib
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.daemon import Daemon, json_lines, wait_until

MIB = 1 << 20
GOOD = {"score": 0.9, "label": 1}
CONFIG = {"windows": ["1h"], "models": {"sliced": {"slices": ["user"]}}}

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("limits"), CONFIG) as daemon:
        resource.prlimit(daemon.process.pid, resource.RLIMIT_DATA, (4096 * MIB,) * 2)
        yield daemon


@pytest.fixture
def daemon(capped):
    """Afterwards, memory has stayed in bounds and the next scrape is valid."""
    yield capped
    assert capped.reload(CONFIG).status == 200
    status = Path(f"/proc/{capped.process.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 1200 * 1024
    assert list(text_string_to_metric_families(capped.get("/metrics").body.decode()))
    wait_until(lambda: capped.metric("streameval_queue_bytes") == 0)
    assert "Traceback" not in capped.log()


def limit(daemon, **limits):
    assert daemon.reload(CONFIG | {"limits": limits}).status == 200


def begin_post(daemon, declared, sent):
    connection = socket.create_connection(("127.0.0.1", daemon.port), timeout=60)
    head = f"POST /v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: {declared}\r\n\r\n"
    connection.sendall(head.encode() + sent)
    return connection


def reasons(response):
    answer = response.json()
    return answer["accepted"], {error["reason"] for error in answer["errors"]}


def test_a_request_at_the_limit_and_over_it(daemon):
    line = json_lines([GOOD | {"pad": "x" * (MIB // 2 - 38)}])
    assert len(line) == MIB // 2
    assert reasons(daemon.post(line * 128)) == (128, set())
    with begin_post(daemon, 64 * MIB + 1, b"") as connection:
        assert b" 413 " in connection.recv(100)
    assert daemon.post(iter([line] * 130)).status == 413  # chunked: no length is declared


def test_a_small_gzip_that_expands_to_gigabytes(daemon):
    packer = zlib.compressobj(wbits=31)
    first, again = (packer.compress(b"\n" * MIB) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "12")
    response = daemon.post(first + again * 4096, {"Content-Encoding": "gzip"})
    assert response.status == 413
    assert "max_request_bytes" in response.json()["error"]


def test_a_record_under_and_over_its_size_depth_and_name_limits(daemon):
    def nested(depth):
        return b'{"score": 0.9, "label": 1, "x": ' + b"[" * depth + b"]" * depth + b"}\n"

    padded = [GOOD | {"pad": "x" * size} for size in (MIB - 100, 8 * MIB)]
    assert reasons(daemon.post(padded)) == (1, {"too_large"})
    assert reasons(daemon.post(nested(63) + nested(200_000))) == (1, {"too_deep"})
    assert daemon.post(b"[" * 200_000 + b"]" * 200_000).status == 400
    named = [GOOD | {"model": "m" * length} for length in (200, 100_000)]
    assert reasons(daemon.post(named)) == (1, {"bad_name"})


@pytest.mark.parametrize(
    "content_type", ["application/json", "text/csv", "application/vnd.apache.arrow.stream"]
)
def test_bytes_that_are_not_text(daemon, content_type):
    response = daemon.post(random.Random(0).randbytes(MIB), {"Content-Type": content_type})
    assert (response.status, response.json()["accepted"]) == (400, 0)


def test_a_body_in_which_every_second_line_is_broken(daemon):
    answer = daemon.post((json_lines([GOOD]) + b'{"score": 0.\n') * 100_000).json()
    assert (answer["accepted"], answer["rejected"]) == (100_000, 100_000)
    assert [error["line"] for error in answer["errors"][:3]] == [2, 4, 6]


def test_a_million_distinct_segments(daemon):
    frame = pl.select(user=pl.int_range(1_000_000), model=pl.lit("sliced"), score=0.9, label=1)
    assert daemon.post(frame.write_ndjson().encode()).json()["accepted"] == 1_000_000
    lines = daemon.get("/metrics").body.decode().splitlines()
    events = [
        float(line.split()[-1]) for line in lines if line.startswith("streameval_slice_events")
    ]
    assert (len(events), sum(events)) == (1001, 1_000_000)


def test_more_models_than_the_limit(daemon):
    response = daemon.post([GOOD | {"model": f"m{number}"} for number in range(20_000)])
    assert reasons(response)[1] == {"too_many_models"}
    assert daemon.get("/metrics").body.count(b"\nstreameval_events{") == 100


def test_bodies_still_being_read_fill_the_queue_but_leave_room_for_small_ones(daemon):
    limit(daemon, max_queue_bytes="1MiB")
    large = json_lines([GOOD] * 10_000)
    with begin_post(daemon, 900_000, b"\n" * 800_000):
        wait_until(lambda: daemon.metric("streameval_queue_bytes") == 800_000)
        response = daemon.post(large)
        assert (response.status, response.headers["Retry-After"]) == (429, "1")
        assert daemon.post([GOOD]).status == 200
    wait_until(lambda: daemon.post(large * 5).status == 200)


def test_idle_and_slow_connections_make_way_for_new_ones(daemon):
    limit(daemon, max_connections=20)
    with ExitStack() as stack:
        for _ in range(50):
            stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port)))
            stack.enter_context(begin_post(daemon, 1000, b"{"))
        assert daemon.post([GOOD]).status == 200
        wait_until(lambda: daemon.metric("streameval_http_connections") <= 20)
