"""Import, exit and fork, each in a process of its own."""

import subprocess
import sys
import textwrap

from tests.support import ROOT


def run(server, script, **settings):
    start = (
        "import multiprocessing, os, sys, streameval\n"
        f"client = streameval.Client({server.url!r}, flush_interval=3600, **{settings!r})\n"
    )
    command = [sys.executable, "-W", "ignore", "-c", start + textwrap.dedent(script)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60, check=True)


def test_nothing_heavy_is_imported(server):
    modules = run(server, "client.log(0.5); client.flush(); print(*sys.modules)").stdout.split()
    assert "streameval.client" in modules
    assert not {"polars", "numpy", "pydantic", "aiohttp", "yaml", "river"} & set(modules)


def test_events_are_sent_at_exit(server):
    assert run(server, "client.log(0.5)").stderr == ""
    assert len(server.events) == 1


def test_a_stalled_server_does_not_hold_up_the_exit(server):
    server.answering.clear()
    result = run(server, "client.log(0.5)", close_timeout=0.1, timeout=3600)
    assert result.stderr == "streameval: dropped 1 events that were unsent at closing\n"


def test_after_a_fork_each_process_sends_its_own_events(server):
    script = """
        client.log(0.5, who="before")
        if child := os.fork():
            os.waitpid(child, 0)
            client.log(0.5, who="parent")
        else:
            client.log(0.5, who="child")
            print(client.stats.pending)
        """
    assert run(server, script).stdout == "1\n"
    assert sorted(event["who"] for event in server.events) == ["before", "child", "parent"]
    assert len({request.headers["Idempotency-Key"] for request in server.requests}) == 2


def test_a_multiprocessing_worker_sends_its_events_before_it_ends(server):
    script = """
        client.log(0.1)
        worker = multiprocessing.get_context("fork").Process(target=client.log, args=[0.2])
        worker.start()
        worker.join()
        """
    run(server, script)
    assert [event["score"] for event in server.events] == [0.2, 0.1]
