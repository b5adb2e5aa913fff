"""`monitor`: a Structured Streaming query that feeds a daemon with summaries."""

import logging
import os
import ssl
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from streameval.config import Config, Limits, load_config
from streameval.engine.summaries import difference, settings_of
from streameval.errors import UserError
from streameval.spark.delivery import Position, parts
from streameval.spark.link import TIMEOUT_SECONDS, Conflict, Link, Unavailable, patiently
from streameval.spark.reading import Reader, refuse_unmergeable
from streameval.spark.reduction import Plan, reduce
from streameval.startup import ConfigSource
from streameval.store.summary_codec import VERSION
from streameval.windows import Series

if TYPE_CHECKING:
    from pyspark.sql import DataFrame
    from pyspark.sql.streaming import StreamingQuery

log = logging.getLogger(__name__)


def monitor(
    stream_df: "DataFrame",
    config: ConfigSource,
    url: str,
    *,
    checkpoint: str | os.PathLike[str],
    token: str | None = None,
    tls: ssl.SSLContext | str | os.PathLike[str] | None = None,
    trigger: Mapping[str, Any] | None = None,
    patience: float = 3600.0,
) -> "StreamingQuery":
    """Start a query that sends each micro-batch to the daemon at `url` as summaries, once.

    `token` defaults to the config's, or `STREAMEVAL_TOKEN`. `trigger` holds the arguments of
    Spark's `trigger`, such as `{"processingTime": "5 seconds"}`. The query waits up to `patience`
    seconds for a daemon that is down, and then fails; started again, it goes on where it was.

    Raises `UserError` for a bad config, count windows, a join, or a daemon that would refuse.
    """
    settings = load_config(config)
    refuse_unmergeable(settings)
    reader = Reader.of(stream_df, settings, streaming=True)
    token = token or (settings.token and settings.token.get_secret_value()) or None
    try:
        link = Link(url, None, token, tls, TIMEOUT_SECONDS)
    except ValueError as error:
        raise UserError(str(error)) from None
    try:
        check_terms(link.terms(""), settings)
    except Unavailable as error:
        log.warning("%s; the query will wait for it", error)

    started: Future[StreamingQuery] = Future()

    def each_batch(frame: "DataFrame", number: int) -> None:
        query = started.result()
        Sink(reader, link, str(query.id), patience, lambda: query.isActive).send(frame, number)

    writer = reader.select(stream_df).writeStream.foreachBatch(each_batch)
    writer = writer.option("checkpointLocation", os.fspath(checkpoint))
    started.set_result((writer.trigger(**trigger) if trigger else writer).start())
    return started.result()


def check_terms(terms: Mapping[str, Any], config: Config) -> None:
    """Raise for a difference between the configs that is sure to make the daemon refuse."""
    if terms.get("version") != VERSION:
        raise UserError(
            f"the daemon takes summaries of version {terms.get('version')!r}, not {VERSION}; "
            "run the same release of streameval on both sides"
        )

    def problem(name: str | None, theirs: Mapping[str, Any]) -> str | None:
        if theirs["obstacle"]:
            return f"at the daemon, {theirs['obstacle']}"
        return difference(settings_of(config.model(name)), theirs["settings"])

    for name in config.models:
        if found := problem(name, terms["models"].get(name, terms["unlisted"])):
            raise config.error(("models", name), found)
    # Which models the stream holds is not known yet, so one that fits is enough.
    candidates = [terms["unlisted"], *terms["models"].values()]
    if not config.models and all(problem(None, theirs) for theirs in candidates):
        raise UserError(f"the config does not fit the daemon's: {problem(None, candidates[-1])}")


class Sink:
    """`stream` names the query. Spark keeps its id in the checkpoint, so it outlasts restarts."""

    def __init__(
        self, reader: Reader, link: Link, stream: str, patience: float, active: Callable[[], bool]
    ) -> None:
        self._reader, self._link, self._stream = reader, link, stream
        self._patiently = partial(patiently, seconds=patience, wanted=active)

    def send(self, frame: "DataFrame", number: int) -> None:
        # The daemon may reload, or get a dead driver's last summary, while the executors work.
        with suppress(Conflict):
            return self._attempt(frame, number)
        return self._attempt(frame, number)

    def _attempt(self, frame: "DataFrame", number: int) -> None:
        terms = self._patiently(partial(self._link.terms, self._stream))
        check_terms(terms, self._reader.config())
        start = Position(number, terms["now"])
        reached = Position.parse(terms["position"]) if terms["position"] else None
        if reached and reached.batch > number:
            raise UserError(
                f"the daemon has counted micro-batch {reached.batch} of this query, which is at "
                f"{number}: its checkpoint was copied or set back. Use the latest, or a new one"
            )
        if reached and reached.batch == number:
            if reached.model is None:
                # Counted already, but a stateful query must still run to save its state.
                frame.write.format("noop").mode("append").save()
                return
            start = reached

        limits = Limits.model_validate(terms["limits"], extra="ignore")
        known = {
            name: tuple(Series(tuple(fields), segment) for fields, segment in model["series"])
            for name, model in terms["models"].items()
        }
        plan = Plan(self._reader, start.now, np.array(terms["edges"], np.int64), known, limits)
        whole = reduce(frame, frame.rdd.getNumPartitions(), plan, start.uncounted).summary()
        for part in parts(whole, self._stream, terms["position"], start, limits.max_request_bytes):
            self._patiently(partial(self._link.send, part))
