"""One address that alerts go to, and one attempt to reach it."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import aiohttp

from streameval import __version__
from streameval.config import Config
from streameval.config.alerts import AlertmanagerReceiver
from streameval.notify import bodies
from streameval.notify.notice import Notice

TIMEOUT_SECONDS = 10
_BODY_REFUSED = (400, 413, 422)


@dataclass(frozen=True)
class Failure:
    reason: str
    """Safe to show: it holds nothing of the URL or of the answer, which may repeat the URL."""
    final: bool = False
    """Whether the same request can never succeed."""
    retry_after: float = 0


@dataclass(frozen=True)
class Receiver:
    name: str
    """Its type, and its place among those of the type: `slack`, `slack#2`."""
    type: str
    url: str = field(repr=False)

    async def post(
        self, session: aiohttp.ClientSession, notices: Sequence[Notice]
    ) -> Failure | None:
        try:
            request = session.post(self.url, json=self._body(notices), allow_redirects=False)
            async with request as answer:
                if 200 <= answer.status < 300:
                    return None
                wait = answer.headers.get("Retry-After", "")[:9]
                return Failure(
                    f"it answered {answer.status}",
                    final=answer.status in _BODY_REFUSED,
                    retry_after=int(wait) if wait.isdecimal() else 0,
                )
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return Failure(_reason(error))

    def _body(self, notices: Sequence[Notice]) -> object:
        if self.type == "alertmanager":
            return bodies.alertmanager(notices, time.time_ns() // 1000)
        return bodies.slack(notices) if self.type == "slack" else bodies.webhook(notices, self.name)


def receivers(config: Config) -> list[Receiver]:
    """One for each URL, since every member of an Alertmanager cluster must hear."""
    found, seen = [], Counter[str]()
    for entry in config.notify:
        if isinstance(entry, AlertmanagerReceiver):
            urls = [_alerts_api(url.get_secret_value()) for url in entry.urls]
        else:
            urls = [entry.url.get_secret_value()]
        for url in urls:
            seen[entry.type] += 1
            place = f"#{seen[entry.type]}" if seen[entry.type] > 1 else ""
            found.append(Receiver(entry.type + place, entry.type, url))
    return found


def open_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS),
        headers={"User-Agent": f"streameval/{__version__}"},
        cookie_jar=aiohttp.DummyCookieJar(),
    )


def _alerts_api(url: str) -> str:
    """
    >>> _alerts_api("https://ops.example/alertmanager/")
    'https://ops.example/alertmanager/api/v2/alerts'
    """
    parts, api = urlsplit(url), "/api/v2/alerts"
    return parts._replace(path=parts.path.rstrip("/").removesuffix(api) + api).geturl()


def _reason(error: Exception) -> str:
    """An error's own message would name the address."""
    if isinstance(error, TimeoutError):
        return f"no answer within {TIMEOUT_SECONDS} s"
    if isinstance(error, aiohttp.ClientSSLError):
        return "TLS failed; check its certificate"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its host name was not found"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return type(error).__name__
