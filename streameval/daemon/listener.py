"""The listening socket, and a bound on connections that idle ones cannot use up."""

import asyncio
import logging
import resource
import socket
import ssl
import time
from contextlib import suppress

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.web_protocol import RequestHandler

from streameval.daemon.access import is_loopback
from streameval.errors import UserError

IDLE_SECONDS = 120
HANDSHAKE_SECONDS = 10
STOP_SECONDS = 10

log = logging.getLogger(__name__)


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp would log each garbled request, quoting the bad line, which may hold a token."""
    error = record.exc_info[1] if record.exc_info else None
    return not isinstance(error, HttpProcessingError | web.RequestPayloadError)


log.addFilter(_is_our_fault)


def bind(listen: str) -> socket.socket:
    host, colon, port = listen.rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 1 << 16):
        raise UserError(f"--listen takes HOST:PORT, like 127.0.0.1:19797, not {listen!r}")
    try:
        found = socket.getaddrinfo(host.strip("[]") or "0.0.0.0", port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise UserError(f"cannot listen on {listen}: {error}") from None


class Listener:
    def __init__(self, sock: socket.socket, tls: ssl.SSLContext | None, limit: int) -> None:
        host, port = sock.getsockname()[:2]
        self.loopback = is_loopback(host)
        if host in ("0.0.0.0", "::"):
            host = socket.gethostname()
        self.url = f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
        self.tls = tls
        self.limit = limit
        self.busy: set[RequestHandler] = set()
        """Connections that wait for us, not we for them. They are never closed to make room."""
        self._socket = sock
        self._last_used: dict[RequestHandler, float] = {}

    async def start(self, application: web.Application) -> None:
        with suppress(ValueError, OSError):
            most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self._runner = web.AppRunner(
            application,
            access_log=None,
            logger=log,
            auto_decompress=False,
            keepalive_timeout=IDLE_SECONDS,
            shutdown_timeout=STOP_SECONDS,
        )
        await self._runner.setup()
        if self.tls:
            # Each handshake takes the latest context, so that a reload renews the certificate.
            self.tls.sni_callback = lambda peer, _, __: setattr(peer, "context", self.tls)
        self._server = await asyncio.get_running_loop().create_server(
            self._accept,
            sock=self._socket,
            ssl=self.tls,
            ssl_handshake_timeout=HANDSHAKE_SECONDS if self.tls else None,
        )

    async def stop(self) -> None:
        """Take no more connections, and let the requests under way finish."""
        self._server.close()
        for connection in self.connections():
            if connection not in self.busy:
                connection.force_close()
        await self._runner.cleanup()

    def connections(self) -> list[RequestHandler]:
        server = self._runner.server
        return [each for each in server.connections if each.transport] if server else []

    def used(self, connection: RequestHandler) -> None:
        self._last_used[connection] = time.monotonic()

    def _accept(self) -> RequestHandler:
        """At the limit, a new connection replaces the one that has gone unused the longest."""
        now = time.monotonic()
        last_used = {each: self._last_used.get(each, now) for each in self.connections()}
        self._last_used = last_used
        if (excess := len(last_used) + 1 - self.limit) > 0:
            idle = sorted(last_used.keys() - self.busy, key=last_used.__getitem__)
            for connection in idle[:excess]:
                if connection.transport:
                    connection.transport.abort()
                connection.force_close()
        assert self._runner.server is not None
        return self._runner.server()
