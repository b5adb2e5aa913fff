"""What each kind of receiver is sent. The notices of one request share their name."""

import html
import json
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urljoin

from streameval.notify.notice import Notice
from streameval.times import MINUTE, format_time

Json = dict[str, Any]

VALID_FOR = 10 * MINUTE
"""Alertmanager resolves an alert that it has not heard of for this long, so a restart fits."""
SHOWN_IN_SLACK = 10
_SLACK_TEXT = 3000
"""The most characters that Slack takes in a section."""
_NO_END = "0001-01-01T00:00:00Z"


def alertmanager(notices: Sequence[Notice], now: int) -> list[Json]:
    """The body of POST /api/v2/alerts."""
    return [_alert(notice, format_time(now + VALID_FOR)) for notice in notices]


def webhook(notices: Sequence[Notice], receiver: str) -> Json:
    """Version 4 of the body that Alertmanager's own webhooks send."""
    name = notices[0].name
    return {
        "version": "4",
        "groupKey": f"{{}}:{{alertname={json.dumps(name)}}}",
        "truncatedAlerts": 0,
        "status": "firing" if any(notice.ended is None for notice in notices) else "resolved",
        "receiver": receiver,
        "groupLabels": {"alertname": name},
        "commonLabels": _common([notice.labels for notice in notices]),
        "commonAnnotations": _common([notice.annotations for notice in notices]),
        "externalURL": urljoin(notices[0].link, ".").rstrip("/"),
        "alerts": [
            {"status": n.status, **_alert(n, _NO_END), "fingerprint": _fingerprint(n)}
            for n in notices
        ],
    }


def slack(notices: Sequence[Notice]) -> Json:
    """One message. Users' words go in plain text, so that they can neither ping nor link."""
    shown = sorted(notices, key=lambda notice: notice.ended is not None)[:SHOWN_IN_SLACK]
    texts = [_slack_text(notice) for notice in shown]
    blocks: list[Json] = []
    for notice, text in zip(shown, texts, strict=True):
        link = {"type": "mrkdwn", "text": f"<{_escaped(notice.link)}|Status page>"}
        blocks.append(_section(text))
        if len(link["text"]) <= _SLACK_TEXT:
            blocks.append({"type": "context", "elements": [link]})
    if more := len(notices) - len(shown):
        firing = sum(notice.ended is None for notice in notices)
        texts.append(
            f"And {more} more: {firing} firing and {len(notices) - firing} resolved in all."
        )
        blocks.append(_section(texts[-1]))
    return {"text": "\n\n".join(texts), "mrkdwn": False, "unfurl_links": False, "blocks": blocks}


def _alert(notice: Notice, open_end: str) -> Json:
    return {
        "labels": notice.labels,
        "annotations": notice.annotations,
        "startsAt": format_time(notice.started),
        "endsAt": open_end if notice.ended is None else format_time(notice.ended),
        "generatorURL": notice.link,
    }


def _common(mappings: Sequence[Mapping[str, str]]) -> dict[str, str]:
    first = mappings[0].items()
    return {key: value for key, value in first if all(m.get(key) == value for m in mappings)}


def _fingerprint(notice: Notice) -> str:
    """As Alertmanager makes it: FNV-1a over the sorted labels, each text ended by byte 255."""
    digest = 0xCBF29CE484222325
    for byte in b"".join(text.encode() + b"\xff" for pair in notice.identity for text in pair):
        digest = ((digest ^ byte) * 0x100000001B3) % (1 << 64)
    return f"{digest:016x}"


def _slack_text(notice: Notice) -> str:
    notes = notice.annotations
    title = f"[{notice.status.upper()}] {notice.name} ({notice.labels['severity']})"
    told = ("summary", "description", "value", "threshold", "baseline")
    others = [f"{name}: {text}" for name, text in notes.items() if name not in told]
    text = _escaped("\n".join([f"{title}: {notes['summary']}", notes["description"], *others]))
    return text if len(text) <= _SLACK_TEXT else text[: _SLACK_TEXT - 3] + "..."


def _section(text: str) -> Json:
    return {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
