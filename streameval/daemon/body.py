"""Reading a request's body within the limits."""

import asyncio
import zlib
from collections.abc import Iterator
from typing import Self

from aiohttp import web
from aiohttp.http import HttpProcessingError

from streameval.daemon.refusal import Refusal
from streameval.daemon.room import Room
from streameval.events import Format

PATIENCE_SECONDS = 10.0
SLOWEST_BYTES_A_SECOND = 16 << 10
_INFLATE_BYTES = 1 << 20
_MAX_GZIP_MEMBERS = 10_000

_TABLES = {
    "text/csv": Format.CSV,
    "text/tab-separated-values": Format.CSV,
    "application/csv": Format.CSV,
    "application/vnd.apache.arrow.stream": Format.ARROW,
    "application/vnd.apache.parquet": Format.PARQUET,
}
_UNLABELLED = {"", "application/x-www-form-urlencoded", "application/octet-stream", "text/plain"}


def declared_format(content_type: str) -> Format:
    """Clients label JSON and JSON Lines as they please, so the decoder tells those apart."""
    name = content_type.partition(";")[0].strip().lower()
    if name in _UNLABELLED or "json" in name:
        return Format.JSON
    if name not in _TABLES:
        raise Refusal(415, f"Content-Type must be application/json or one of {', '.join(_TABLES)}")
    return _TABLES[name]


class Body:
    """A request's body, which holds room in the queue from its first byte until it is left."""

    def __init__(self, room: Room, limit: int) -> None:
        self._room = room
        self._limit = limit
        self._pieces: list[bytes] = []
        self._held = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._room.release(self._held)

    async def read(self, request: web.Request) -> bytes:
        encoding = request.headers.get("Content-Encoding", "identity").lower()
        if encoding not in ("identity", "gzip", "x-gzip"):
            raise Refusal(415, "Content-Encoding must be gzip, or left out")
        gunzip = None if encoding == "identity" else _Gunzip()
        self._check_size(declared := request.content_length or 0)
        if not self._room.fits(declared):
            raise _queue_full()
        loop, stream, received = asyncio.get_running_loop(), request.content, 0
        deadline = loop.time() + PATIENCE_SECONDS
        try:
            while not stream.at_eof():
                if not (chunk := stream.read_nowait()) and not stream.at_eof():
                    async with asyncio.timeout_at(deadline):
                        chunk = await stream.readany()
                self._check_size(received := received + len(chunk))
                if gunzip is None:
                    self._keep(chunk)
                else:
                    for piece in gunzip.feed(chunk):
                        self._keep(piece)
                        await asyncio.sleep(0)
                # Bytes buy time, but none can be saved up for a trickle later.
                bought = len(chunk) / SLOWEST_BYTES_A_SECOND
                deadline = min(deadline + bought, loop.time() + PATIENCE_SECONDS)
        except TimeoutError:
            raise Refusal(408, "the body arrived too slowly") from None
        except (OSError, RuntimeError, HttpProcessingError, web.RequestPayloadError):
            # RuntimeError is aiohttp's for a connection that we closed to make room.
            raise Refusal(400, "the body was cut short or badly framed") from None
        if gunzip and not gunzip.whole:
            raise Refusal(400, "the gzip data is cut short")
        data, self._pieces = b"".join(self._pieces), []
        return data

    def _keep(self, piece: bytes) -> None:
        self._check_size(self._held + len(piece))
        if not self._room.take(len(piece), self._held):
            raise _queue_full()
        self._held += len(piece)
        self._pieces.append(piece)

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise Refusal(
                413,
                f"the body is over limits.max_request_bytes ({self._limit} bytes, after gunzip); "
                "send it in parts",
            )


def _queue_full() -> Refusal:
    return Refusal(429, "the ingest queue is full; nothing was counted, so send this again")


class _Gunzip:
    """Inflates a piece at a time, so that a bomb is caught before it fills memory."""

    def __init__(self) -> None:
        self._member = zlib.decompressobj(wbits=31)
        self._members = 1

    @property
    def whole(self) -> bool:
        return self._member.eof

    def feed(self, data: bytes) -> Iterator[bytes]:
        while data:
            if self._member.eof:
                self._member = zlib.decompressobj(wbits=31)
                self._members += 1
                if self._members > _MAX_GZIP_MEMBERS:
                    raise Refusal(413, f"the gzip data has over {_MAX_GZIP_MEMBERS} members")
            try:
                yield self._member.decompress(data, _INFLATE_BYTES)
            except zlib.error as error:
                raise Refusal(400, f"the body is not valid gzip: {error}") from None
            data = self._member.unused_data if self._member.eof else self._member.unconsumed_tail
