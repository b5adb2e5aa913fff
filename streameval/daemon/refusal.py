"""Saying no to a request."""

from aiohttp import web

_RETRY = {"Retry-After": "1"}
_HEADERS = {
    401: {"WWW-Authenticate": 'Basic realm="streameval", charset="UTF-8"'},
    429: _RETRY,
    503: _RETRY,
}


class Refusal(Exception):
    """Raised in a handler; the client gets the status, and the message as JSON."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    def response(self) -> web.Response:
        headers = _HEADERS.get(self.status)
        return web.json_response({"error": str(self)}, status=self.status, headers=headers)
