import asyncio
import json
import logging
import time
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

import pytest
from prometheus_client import CollectorRegistry, generate_latest

from streameval.alerts import Alert
from streameval.config import load_config
from streameval.errors import UserError
from streameval.notify import Notifier, outbox, send_test_alert
from streameval.windows import WHOLE, Series
from tests.notify.servers import SECRET, Recorder
from tests.support import free_port

NOW = 1_799_056_800_000_000
RULE = {"name": "RecallLow", "metric": "recall", "window": "1h", "below": 0.8}


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    for name in ("FIRST_RETRY_SECONDS", "SLACK_PAUSE_SECONDS", "RESEND_SECONDS"):
        monkeypatch.setattr(outbox, name, 0.02)


def alert(segment=None, state="firing", value=0.5, **rule):
    (rule,) = load_config({"alerts": [RULE | rule]}).alerts
    series = WHOLE if segment is None else Series(("country",), segment)
    figures = {"value": value, "threshold": 0.8, "started": NOW, "explanation": f"It is {value}."}
    return Alert(rule, "fraud", "1h", series, state=state, **figures)


def config_for(*servers, type="webhook"):
    key = "urls" if type == "alertmanager" else "url"
    return load_config({"notify": [{"type": type, key: server.url} for server in servers]})


@asynccontextmanager
async def running(config, state=None):
    registry = CollectorRegistry()
    notifier = Notifier(config, state, link="http://monitor:19797", registry=registry)
    notifier.meter = lambda name, **labels: registry.get_sample_value(f"streameval_{name}", labels)
    notifier.exposition = lambda: generate_latest(registry).decode()
    task = asyncio.create_task(notifier.run())
    try:
        yield notifier
    finally:
        await notifier.close()
        await task


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


def delivered(*updates, type="webhook"):
    """The bodies that a receiver gets for these evaluations."""

    async def scenario(server):
        async with running(config_for(server, type=type)) as notifier:
            for alerts in updates:
                notifier.update(alerts, NOW + 60_000_000)
            await until(lambda: not notifier.meter("notifications_queued", receiver=type))
        return server.bodies

    with Recorder() as server:
        return asyncio.run(scenario(server))


def test_a_webhook_hears_once_of_the_start_and_once_of_the_end():
    more = {
        "labels": {"team": "{{ $labels.model }}-team"},
        "annotations": {"note": "at {{ $value }}"},
    }
    states = [("pending", 0.6), ("firing", 0.5), ("firing", 0.4), ("ok", 0.9)]
    fired, resolved = delivered(*([alert("a&b c", *state, **more)] for state in states))
    (sent,) = fired["alerts"]
    assert sent["labels"] == {
        "alertname": "RecallLow",
        "model": "fraud",
        "window": "1h",
        "slice": "country",
        "segment": "a&b c",
        "severity": "warning",
        "team": "fraud-team",
    }
    assert sent["annotations"] == {
        "summary": "recall of 'fraud' in country 'a&b c' over 1h is low",
        "description": "It is 0.5.",
        "value": "0.5",
        "threshold": "0.8",
        "note": "at 0.5",
    }
    link = "http://monitor:19797/?model=fraud&window=1h&slice=country&segment=a%26b%20c"
    assert (sent["generatorURL"], sent["startsAt"]) == (link, "2027-01-04T10:00:00Z")
    (ended,) = resolved["alerts"]
    assert (resolved["status"], ended["endsAt"]) == ("resolved", "2027-01-04T10:01:00Z")
    assert (ended["fingerprint"], ended["annotations"]["value"]) == (sent["fingerprint"], "0.9")


def test_no_data_is_a_warning_of_its_own():
    blind = alert(state="no_data", value=None, severity="critical")
    (body,) = delivered([blind, alert("DE", "no_data"), alert("FR", "uncertain")])
    (sent,) = body["alerts"]
    assert (sent["labels"]["alertname"], sent["labels"]["severity"]) == (
        "RecallLowNoData",
        "warning",
    )


def test_a_resolved_warning_of_no_data_tells_of_the_data():
    _, body = delivered([alert(state="no_data", value=None)], [alert(state="ok", value=0.9)])
    (ended,) = body["alerts"]
    assert (ended["labels"]["alertname"], ended["status"]) == ("RecallLowNoData", "resolved")
    assert ended["annotations"]["description"] == "It is 0.9."


def test_the_link_leads_to_the_class():
    (body,) = delivered([replace(alert(), class_="buy")])
    assert body["alerts"][0]["generatorURL"].endswith("?model=fraud&window=1h&class=buy")


def test_slack_gets_one_bounded_message_in_which_names_stay_text():
    name = "<!channel> <http://elsewhere|*click*>"
    alerts = [replace(alert(f"{name}{n}"), explanation="long " * 900) for n in range(150)]
    (body,) = delivered(alerts, type="slack")
    assert "<!" not in json.dumps(body)
    assert "<http://elsewhere" not in json.dumps(body)
    sections = [block["text"] for block in body["blocks"] if block["type"] == "section"]
    assert "&lt;!channel&gt;" in sections[0]["text"]
    assert all(text["type"] == "plain_text" and len(text["text"]) <= 3000 for text in sections)
    assert len(body["blocks"]) <= 50
    assert "140 more" in sections[-1]["text"]


def test_every_alertmanager_hears_again_with_fresh_values_before_an_alert_expires():
    async def scenario(*servers):
        async with running(config_for(*servers, type="alertmanager")) as notifier:
            notifier.update([alert()], NOW)
            state = notifier.state
            await until(lambda: all(len(server.bodies) > 1 for server in servers))
            saved = state()
            notifier.update([alert(value=0.4)], NOW)
            await until(
                lambda: all(s.bodies[-1][0]["annotations"]["value"] == "0.4" for s in servers)
            )
            assert state() is saved

    with Recorder() as one, Recorder() as other:
        asyncio.run(scenario(one, other))
    (first,), (last,) = one.bodies[0], one.bodies[-1]
    assert (first["labels"], first["startsAt"]) == (last["labels"], last["startsAt"])
    assert datetime.fromisoformat(last["endsAt"]).timestamp() > time.time() + 300


def test_retries_back_off_outlast_a_restart_and_hold_up_no_other_receiver(caplog):
    async def scenario(silent, failing, well):
        config = config_for(silent, failing, well)
        async with running(config) as notifier:
            notifier.update([alert()], NOW)
            notifier.update([], NOW + 1)
            await until(lambda: len(well.bodies) == 2 and len(failing.attempts) > 4)
            assert notifier.meter("receiver_up", receiver="webhook#2") == 0
            assert notifier.meter("notifications_queued", receiver="webhook") == 2
            assert notifier.meter("notifications_total", receiver="webhook#2", result="failed") >= 4
        gaps = [later - earlier for earlier, later in pairwise(failing.attempts)]
        assert all(gap >= 0.015 * 2**number for number, gap in enumerate(gaps))
        assert SECRET not in notifier.state() + notifier.exposition() + caplog.text
        failing.status = 200
        async with running(config, notifier.state()):
            await until(lambda: len(failing.bodies) == 2)

    caplog.set_level(logging.DEBUG)
    with Recorder(None) as silent, Recorder(503) as failing, Recorder() as well:
        asyncio.run(scenario(silent, failing, well))
    assert [body["status"] for body in failing.bodies] == ["firing", "resolved"]
    assert failing.bodies[0]["alerts"] == well.bodies[0]["alerts"]
    assert len(well.bodies) == 2
    assert "receiver webhook#2: it answered 503" in caplog.text


def test_retry_after_is_obeyed():
    async def scenario(server):
        async with running(config_for(server, type="slack")) as notifier:
            notifier.update([alert()], NOW)
            await until(lambda: len(server.attempts) > 1)

    with Recorder(429, {"Retry-After": "1"}) as server:
        asyncio.run(scenario(server))
    assert server.attempts[1] - server.attempts[0] >= 0.99


def test_a_refused_body_is_dropped_so_that_it_blocks_nothing():
    async def scenario(server):
        async with running(config_for(server)) as notifier:
            notifier.update([alert("DE")], NOW)
            await until(lambda: notifier.meter("notifications_dropped_total", receiver="webhook"))
            server.status = 200
            notifier.update([alert("DE"), alert("FR")], NOW)
            await until(lambda: server.bodies)

    with Recorder(400) as server:
        asyncio.run(scenario(server))
    assert server.bodies[0]["commonLabels"]["segment"] == "FR"


def test_a_full_queue_keeps_each_alerts_latest_news(monkeypatch):
    monkeypatch.setattr(outbox, "MOST_QUEUED", 4)
    flapping = [[alert("DE"), alert("FR")], [alert("DE")]] * 20
    news = [
        (a["labels"]["segment"], a["status"]) for b in delivered(*flapping) for a in b["alerts"]
    ]
    assert len(news) <= 4
    assert dict(news) == {"DE": "firing", "FR": "resolved"}


def test_a_receiver_added_by_a_reload_hears_what_already_fires():
    async def scenario(old, new):
        async with running(config_for(old)) as notifier:
            notifier.update([alert()], NOW)
            await until(
                lambda: notifier.meter("notifications_total", receiver="webhook", result="sent")
            )
            notifier.reconfigure(config_for(old, new))
            await until(lambda: new.bodies)
            notifier.reconfigure(config_for(old))
            assert "webhook#2" not in notifier.exposition()

    with Recorder() as old, Recorder() as new:
        asyncio.run(scenario(old, new))
    assert len(old.bodies) == len(new.bodies) == 1


def test_the_test_alert_is_marked_and_each_receiver_is_accounted_for():
    with Recorder() as server:
        assert send_test_alert(config_for(server, type="slack")) == ["slack: took the test alert"]
        assert "only a test" in server.bodies[0]["text"]
        dead = {"type": "webhook", "url": f"http://me:{SECRET}@127.0.0.1:{free_port()}/{SECRET}"}
        with pytest.raises(UserError) as caught:
            send_test_alert(load_config({"notify": [dead, {"type": "slack", "url": server.url}]}))
    assert str(caught.value).splitlines()[1:] == [
        "webhook: failed: connection refused",
        "slack: took the test alert",
    ]
