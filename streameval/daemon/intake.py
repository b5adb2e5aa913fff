"""From requests to parcels: weed out repeats, merge what is small, and decode in a thread."""

import asyncio
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate

from streameval.daemon.parcel import Decoders, Parcel
from streameval.daemon.worker import Worker
from streameval.events import Format
from streameval.events.json_document import is_json_lines
from streameval.store import Answer

GATHER_BELOW = 64 << 10
QUIET_TURNS = 4
"""It takes aiohttp three turns of the loop to get a request from its socket to its handler."""
MERGE_BELOW = 1 << 20
MERGE_UP_TO = 4 << 20


@dataclass(slots=True)
class _Request:
    source: str
    data: bytes
    format: Format
    headers: Mapping[str, str]
    key: bytes | None
    answer: asyncio.Future[Answer]


class Intake:
    """Lives on the event loop. Requests that arrive during one decoding share the next."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._loop = asyncio.get_running_loop()
        self._thread = ThreadPoolExecutor(1, "decode")
        self._waiting: list[_Request] = []
        self._waiting_bytes = 0
        self._busy = False
        """Whether requests are being gathered or decoded."""
        self._under_way = 0
        """How many requests have been taken and not yet answered."""
        self._unanswered: dict[bytes, asyncio.Future[Answer]] = {}

    def submit(
        self, source: str, data: bytes, format: Format, headers: Mapping[str, str]
    ) -> asyncio.Future[Answer]:
        """The answer comes once the events are on disk. A repeated key gets its first answer."""
        key = None
        if name := headers.get("Idempotency-Key"):
            scoped = f"{source}\n{name}".encode(errors="surrogateescape")
            key = hashlib.blake2b(scoped, digest_size=16).digest()
            if key in self._unanswered:
                return asyncio.shield(self._unanswered[key])
        answer: asyncio.Future[Answer] = self._loop.create_future()
        if key:
            self._unanswered[key] = answer
        self._waiting.append(_Request(source, data, format, headers, key, answer))
        self._waiting_bytes += len(data)
        self._look_soon()
        return answer

    def close(self) -> None:
        self._waiting.clear()
        self._thread.shutdown()

    def _look_soon(self) -> None:
        if self._waiting and not self._busy:
            self._busy = True
            self._loop.call_soon(self._gather, 0, 0)

    def _gather(self, seen: int, quiet_turns: int) -> None:
        """Decoding and committing cost much the same for one small request as for a hundred.

        So small ones wait for the requests before them, and then for as long as more keep coming.
        """
        if self._waiting_bytes < GATHER_BELOW:
            if self._under_way:
                self._busy = False
                return
            if quiet_turns < QUIET_TURNS:
                count = len(self._waiting)
                self._loop.call_soon(self._gather, count, quiet_turns + 1 if count == seen else 0)
                return
        requests, self._waiting, self._waiting_bytes = self._waiting, [], 0
        self._under_way += len(requests)
        decoded = self._loop.run_in_executor(self._thread, self._decode, requests)
        decoded.add_done_callback(self._decoded)

    def _decoded(self, _: object) -> None:
        self._busy = False
        self._look_soon()

    def _decode(self, requests: Sequence[_Request]) -> None:
        ledger = self._worker.ledger
        try:
            known = ledger.store.answers([request.key for request in requests if request.key])
        except Exception as error:
            self._when_done(requests).set_exception(error)
            return
        if known:
            repeats = [request for request in requests if request.key in known]
            self._when_done(repeats).set_result([known[each.key] for each in repeats if each.key])
            requests = [request for request in requests if request.key not in known]
        for group in _groups(requests, ledger.decoders):
            self._decode_together(group)

    def _decode_together(self, requests: Sequence[_Request]) -> None:
        parcel = _merge(requests, self._when_done(requests))
        try:
            parcel.decode(self._worker.ledger.decoders)
            alone = parcel.told_better_alone()
        except BaseException as error:  # a panic in Polars is no Exception
            if len(requests) == 1:
                parcel.outcome.set_exception(self._worker.noted(error))
                return
            alone = set(range(len(requests)))
        if not alone:
            self._worker.submit(parcel)
            return
        for number in sorted(alone):
            self._decode_together([requests[number]])
        if others := [request for number, request in enumerate(requests) if number not in alone]:
            self._decode_together(others)

    def _when_done(self, requests: Sequence[_Request]) -> Future[list[Answer]]:
        outcome: Future[list[Answer]] = Future()
        outcome.add_done_callback(
            lambda _: self._loop.call_soon_threadsafe(self._answer, requests, outcome)
        )
        return outcome

    def _answer(self, requests: Sequence[_Request], outcome: Future[list[Answer]]) -> None:
        error = outcome.exception()
        answers = [] if error else outcome.result()
        for number, request in enumerate(requests):
            if request.key:
                del self._unanswered[request.key]
            if request.answer.cancelled():
                continue
            if error:
                request.answer.set_exception(error)
            else:
                request.answer.set_result(answers[number])
        self._under_way -= len(requests)
        self._look_soon()


def _groups(requests: Sequence[_Request], decoders: Decoders) -> Iterator[list[_Request]]:
    """Runs of requests that can be decoded as one: small JSON Lines, to the same source."""
    plain = {name for name, decoder in decoders.by_source.items() if not decoder.uses_headers}
    groups: dict[str, list[_Request]] = {}
    sizes: dict[str, int] = {}
    for request in requests:
        source, data = request.source, request.data
        # A byte-order mark, say, means something only at the start of a body.
        small = len(data) < MERGE_BELOW and request.format is Format.JSON and source in plain
        if not (small and data.startswith(b"{") and is_json_lines(data)):
            yield [request]
            continue
        groups.setdefault(source, []).append(request)
        sizes[source] = sizes.get(source, 0) + len(data)
        if sizes[source] >= MERGE_UP_TO:
            del sizes[source]
            yield groups.pop(source)
    yield from groups.values()


def _merge(requests: Sequence[_Request], outcome: Future[list[Answer]]) -> Parcel:
    first, keys = requests[0], [request.key for request in requests]
    if len(requests) == 1:
        return Parcel(
            first.source, first.data, first.format, first.headers, keys=keys, outcome=outcome
        )
    bodies = [each.data if each.data.endswith(b"\n") else each.data + b"\n" for each in requests]
    starts = list(accumulate((body.count(b"\n") for body in bodies[:-1]), initial=1))
    data = b"".join(bodies)
    return Parcel(first.source, data, Format.JSON_LINES, starts=starts, keys=keys, outcome=outcome)
