"""The driver's side of `/v1/summaries`."""

import http.client
import json
import logging
import ssl
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any
from urllib.parse import urlencode

from streameval.client.endpoint import Endpoint
from streameval.errors import UserError
from streameval.store.summary_codec import CONTENT_TYPE

TIMEOUT_SECONDS = 120.0
LONGEST_PAUSE_SECONDS = 5.0

log = logging.getLogger(__name__)


class Unavailable(UserError):
    """The daemon is down or busy. What was sent may or may not have arrived."""


class Conflict(UserError):
    """The summary does not fit the daemon as it is now, and nothing of it was counted."""


class Link(Endpoint):
    """Stays on the driver, and with it the token."""

    def terms(self, stream: str) -> dict[str, Any]:
        return self._ask("GET", f"?{urlencode({'stream': stream})}", None)

    def send(self, summary: bytes) -> None:
        self._ask("POST", "", summary)

    def _ask(self, method: str, query: str, body: bytes | None) -> dict[str, Any]:
        path = f"{self._path.removesuffix('events')}summaries{query}"
        try:
            with closing(self._connection()) as connection:
                connection.connect()
                # A server may refuse, and hang up, before it has read the body. Hear it out.
                with suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
                    headers = self._headers | {"Content-Type": CONTENT_TYPE}
                    connection.request(method, path, body, headers)
                with connection.getresponse() as response:
                    status, text = response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable(f"cannot reach the daemon: {error}") from None
        answer: object = None
        with suppress(ValueError):
            answer = json.loads(text)
        if not isinstance(answer, dict):
            answer = {"error": "the answer is not streameval's; check the URL"}
        if status == 200 and "error" not in answer:
            return answer
        problem = f"the daemon answered {status}: {answer.get('error')}"
        if status in (408, 429) or status >= 500:
            raise Unavailable(problem)
        raise (Conflict if status == 409 else UserError)(problem)


def patiently(action: Callable[[], Any], seconds: float, wanted: Callable[[], bool]) -> Any:
    """Try an action until the daemon is there for it, for as long as it is still `wanted`."""
    deadline, pause = time.monotonic() + seconds, 0.1
    while True:
        try:
            return action()
        except Unavailable as error:
            if time.monotonic() >= deadline or not wanted():
                raise
            if pause == 0.1:
                log.warning("%s; trying again for up to %g s", error, seconds)
        time.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
