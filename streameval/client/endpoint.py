"""One attempt to post a batch to the daemon."""

import http.client
import json
import os
import re
import ssl
from contextlib import closing, suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from time import time
from urllib.parse import quote, urlsplit

_LONGEST_ANSWER = 4 << 20
_LONGEST_RETRY_AFTER = 300.0
_HINTS = {401: "check the token", 403: "check the token", 404: "check the URL and the source"}


@dataclass(frozen=True)
class Taken:
    """The daemon has the batch on disk, less the events that it rejected."""

    rejected: int
    first_error: str


@dataclass(frozen=True)
class Busy:
    """The batch may or may not have arrived: send it again, under the same key."""

    problem: str
    retry_after: float = 0


@dataclass(frozen=True)
class Refused:
    """Sending the same batch again would not help."""

    problem: str
    too_large: bool = False


class Endpoint:
    def __init__(
        self,
        url: str,
        source: str | None,
        token: str | None,
        tls: ssl.SSLContext | str | os.PathLike[str] | None,
        timeout: float,
    ) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"\s", url):
            raise ValueError("url must be like http://127.0.0.1:19797")
        if "@" in parts.netloc or parts.query:
            raise ValueError("url cannot hold a password or a query; pass the token as token=")
        if token and not re.fullmatch(r"[!-~]+", token):
            raise ValueError("a token is printable ASCII, with no spaces or line breaks")
        if tls is not None and parts.scheme != "https":
            raise ValueError("tls needs an https:// url")
        self._tls = None
        if parts.scheme == "https":
            self._tls = (
                tls if isinstance(tls, ssl.SSLContext) else ssl.create_default_context(cafile=tls)
            )
        self._address = parts.hostname, parts.port or (443 if self._tls else 80)
        self._timeout = timeout
        base = quote(parts.path.rstrip("/").removesuffix("/v1/events"), safe="/%")
        self._path = f"{base}/v1/events" + (f"/{quote(source, safe='')}" if source else "")
        self._headers = {"Content-Type": "application/x-ndjson"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"

    def post(self, body: bytes, key: str) -> Taken | Busy | Refused:
        try:
            # A connection a batch: none goes stale, is shared by a fork or idles at the daemon.
            with closing(self._connection()) as connection:
                headers = self._headers | {"Idempotency-Key": key}
                connection.connect()
                # A server may refuse, and hang up, before it has read the body. Hear it out.
                with suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
                    connection.request("POST", self._path, body, headers)
                with connection.getresponse() as response:
                    answer = response.read(_LONGEST_ANSWER)
                    if response.length and len(answer) < _LONGEST_ANSWER:
                        raise http.client.IncompleteRead(answer)
        except OSError as error:
            return Busy(f"cannot reach the daemon: {error}")
        except (http.client.HTTPException, ValueError) as error:
            return Busy(f"the answer is not whole HTTP: {type(error).__name__}")
        return _outcome(response.status, answer, response.getheader("Retry-After", ""))

    def _connection(self) -> http.client.HTTPConnection:
        if self._tls is None:
            return http.client.HTTPConnection(*self._address, timeout=self._timeout)
        return http.client.HTTPSConnection(*self._address, timeout=self._timeout, context=self._tls)


def _outcome(status: int, answer: bytes, retry_after: str) -> Taken | Busy | Refused:
    problem = f"HTTP {status}"
    if status in (408, 429) or status >= 500:
        return Busy(problem, retry_seconds(retry_after, time()))
    if status not in (200, 400):
        return Refused(problem + (f"; {_HINTS[status]}" if status in _HINTS else ""), status == 413)
    try:
        counts = json.loads(answer)
        errors = counts.get("errors")
        return Taken(int(counts["rejected"]), repr(errors[0]["message"])[:500] if errors else "")
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        return Refused(f"{problem}, without streameval's counts; check the URL")


def retry_seconds(retry_after: str, now: float) -> float:
    """The wait that a Retry-After header asks for, as seconds or as a date.

    >>> retry_seconds("2", 0), retry_seconds("Thu, 01 Jan 1970 00:01:00 GMT", 50)
    (2.0, 10.0)
    """
    try:
        moment = parsedate_tz(retry_after)
        seconds = mktime_tz(moment) - now if moment else float(retry_after)
    except (ValueError, OverflowError):
        return 0.0
    return min(float(seconds), _LONGEST_RETRY_AFTER) if seconds > 0 else 0.0
