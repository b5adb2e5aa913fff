"""The daemon's small parts, on their own."""

import asyncio
import json
import logging

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from streameval import logs
from streameval.daemon import body
from streameval.daemon.budget import Budget
from streameval.daemon.refusal import Refusal
from streameval.daemon.room import Room


@pytest.mark.parametrize("cost", [0.01, 0.4, 5])
def test_a_budget_holds_eager_work_to_its_share(cost):
    now = worked = 0.0
    budget = Budget(0.2, lambda: now)
    while now < 1000:
        with budget.spending():
            now, worked = now + cost, worked + cost
        now += budget.wait()
    assert worked / now == pytest.approx(0.2, abs=0.002)


def test_a_body_that_trickles_is_given_up_and_frees_its_room(monkeypatch):
    monkeypatch.setattr(body, "PATIENCE_SECONDS", 0.1)
    room = Room(1 << 20)

    async def handle(request):
        try:
            with body.Body(room, 1 << 20) as held:
                return web.Response(body=await held.read(request))
        except Refusal as refusal:
            return refusal.response()

    async def trickle():
        async with RawTestServer(handle) as server:
            reader, writer = await asyncio.open_connection(server.host, server.port)
            writer.write(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\n")
            answer = asyncio.ensure_future(reader.readline())
            while not answer.done():
                writer.write(b" ")
                await asyncio.sleep(0.02)
            writer.close()
            return answer.result()

    assert b" 408 " in asyncio.run(trickle())
    assert room.used == 0


@pytest.mark.parametrize("format", ["text", "json"])
def test_users_text_cannot_forge_a_log_line(capsys, monkeypatch, format):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    forged = "x\n2027-01-04T10:00:00.000Z ERROR forged\r\x1b[2J\x85\u2028"
    logs.configure(format)
    logging.getLogger("streameval.test").info("segment %s", forged, exc_info=ValueError(forged))
    logging.getLogger("streameval.test").debug("not at this level")
    (line,) = capsys.readouterr().err.splitlines()
    assert line.isprintable()
    if format == "json":
        assert json.loads(line)["message"].startswith(f"segment {forged}")


def test_a_throttle_counts_what_it_held_back():
    now = 0
    throttle = logs.Throttle(60, lambda: now)
    assert [throttle.admit(*call) for call in [("a", 2), ("a", 3), ("b", 1)]] == [2, 0, 1]
    now = 60
    assert throttle.admit("a") == 4
