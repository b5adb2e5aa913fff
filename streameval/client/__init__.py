"""Send events from a model server without slowing it down or taking it down."""

import os
import ssl
import weakref
from datetime import datetime
from time import time_ns
from typing import Self

from streameval.client.encoding import snapshot
from streameval.client.endpoint import Endpoint
from streameval.client.sender import Sender, Stats

__all__ = ["Client", "Stats"]


class Client:
    """Buffers events, and posts them to a daemon in batches from a thread of its own.

    `log` and `label` never wait for the network and never raise. What goes wrong is counted in
    `stats` and logged, at most once a minute for each kind, to the logger `streameval.client`.
    One client may be shared by threads, and by the children of a fork.

    Args:
        url: Where the daemon listens.
        model: The model of the events that name none.
        token: By default, the environment variable `STREAMEVAL_TOKEN`.
        source: The name of an HTTP source in the daemon's config.
        tls: For an `https` URL, a file of certificates to trust, or a context of your own.
        buffer_size: While this many events wait, further ones are dropped.
        batch_size: The most events in a request.
        flush_interval: The seconds that an event waits for others to share its request.
        timeout: The seconds of silence after which a request is tried again.
        close_timeout: The seconds that `close`, and the end of the process, wait for the daemon.

    Raises:
        ValueError: An argument makes no sense. A daemon that is down is no error.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:19797",
        *,
        model: str | None = None,
        token: str | None = None,
        source: str | None = None,
        tls: ssl.SSLContext | str | os.PathLike[str] | None = None,
        buffer_size: int = 100_000,
        batch_size: int = 5_000,
        flush_interval: float = 0.5,
        timeout: float = 10.0,
        close_timeout: float = 5.0,
    ) -> None:
        if min(buffer_size, batch_size) < 1:
            raise ValueError("buffer_size and batch_size must be at least 1")
        if not all(0 < seconds <= 86_400 for seconds in (flush_interval, timeout, close_timeout)):
            raise ValueError("flush_interval and the timeouts are seconds, above 0 and up to a day")
        token = os.environ.get("STREAMEVAL_TOKEN") if token is None else token
        self._model = model
        self._sender = Sender(
            Endpoint(url, source, token, tls, timeout),
            capacity=int(buffer_size),
            batch_size=int(batch_size),
            interval=flush_interval,
            close_timeout=close_timeout,
        )
        # A forgotten client still sends what it holds, and then leaves no thread behind.
        weakref.finalize(self, self._sender.stop).atexit = False

    def log(
        self,
        /,
        score: object = None,
        *,
        label: object = None,
        prediction: object = None,
        id: object = None,
        model: str | None = None,
        weight: object = None,
        timestamp: datetime | float | str | None = None,
        **fields: object,
    ) -> None:
        """Record one prediction.

        Args:
            score: A number; for a multiclass model, a dict by class or a sequence in class order.
            label: The truth, if it is known already. Otherwise give an `id`.
            prediction: The class that was served, if the threshold does not tell.
            id: What a later call of `label` will name.
            model: By default, the client's.
            weight: By default, 1.
            timestamp: By default, the moment of this call.
            fields: What the config slices by, such as `country="DE"`.
        """
        if type(score) is not float:
            try:  # noqa: SIM105 (suppress would cost a third of the call)
                score = snapshot(score)
            except Exception:
                pass  # the sender meets the same fault, and counts and logs it
        fields["timestamp"] = time_ns() // 1000 if timestamp is None else timestamp
        fields["model"] = self._model if model is None else model
        fields["score"] = score
        if label is not None:
            fields["label"] = label
        if prediction is not None:
            fields["prediction"] = prediction
        if id is not None:
            fields["id"] = id
        if weight is not None:
            fields["weight"] = weight
        self._sender.add(fields)

    def label(
        self,
        id: object,
        label: object,
        *,
        model: str | None = None,
        weight: object = None,
        timestamp: datetime | float | str | None = None,
    ) -> None:
        """Record the truth about the prediction with this `id`, logged earlier or later.

        With no `model`, here or on the client, it joins that prediction of every model.
        """
        self.log(id=id, label=label, model=model, weight=weight, timestamp=timestamp)

    def flush(self, timeout: float | None = 10.0) -> bool:
        """Wait until each event so far is accepted, rejected or dropped; False if time ran out."""
        return self._sender.flush(timeout)

    def close(self, timeout: float | None = None) -> bool:
        """Flush, by default for `close_timeout`, and drop what is left; False if any was."""
        return self._sender.close(timeout)

    @property
    def stats(self) -> Stats:
        """What became of the events that this process logged."""
        return self._sender.stats()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
