"""Plays the daemon's part towards a feed: decodes its chunks and keeps its positions."""

import json
import time

from streameval.config import load_config
from streameval.events import Decoder
from streameval.sources import open_feed


def event(number, **more):
    """A prediction that is known by its id, as one line."""
    return json.dumps({"id": number, "score": 0.5, **more}) + "\n"


def events(start, stop):
    return "".join(map(event, range(start, stop)))


class Reader:
    def __init__(self, source, **config):
        self.positions, self.ids, self.rejects, self.problems = {}, [], [], []
        self.ahead = 0
        self.feed = None
        self.restart(source, **config)

    def restart(self, source=None, **config):
        """Forget all but what was stored, as a killed daemon does."""
        if self.feed:
            self.feed.close()
        if source:
            self.config = load_config({"sources": [source | {"name": "it"}], **config})
        self.decoder = Decoder(self.config, "it")
        self.feed = open_feed("it", self.config.sources[0], self.decoder, dict(self.positions))

    def now(self):
        return time.time_ns() // 1000 + self.ahead

    def poll(self):
        self.feed.idle_seconds = 0
        chunk = self.feed.poll(self.now())
        self.problems += self.feed.take_problems()
        return chunk

    def store(self, chunk):
        batch = self.decoder.decode(
            chunk.data, chunk.format, headers=chunk.headers, first_line=chunk.first_line
        )
        for frame in batch.predictions.values():
            self.ids += map(int, frame["id"])
        for line, reason, _ in batch.rejects.iter_rows():
            place = chunk.origin_of(line) if chunk.origin_of else (chunk.origin, line)
            self.rejects.append((place, reason))
        merged = self.positions | dict(chunk.positions)
        self.positions = {key: value for key, value in merged.items() if value is not None}
        self.feed.committed(chunk)

    def read(self, *, after=0):
        """The ids that are new, sorted, once `after` microseconds have passed."""
        self.ahead += after
        known = len(self.ids)
        while chunk := self.poll():
            self.store(chunk)
        return sorted(self.ids[known:])

    def until(self, condition):
        deadline = time.monotonic() + 40
        while not condition():
            assert time.monotonic() < deadline, (self.status, self.problems, len(self.ids))
            self.read(after=200_000)
            time.sleep(0.01)

    def catch_up(self):
        moment = self.now()
        self.until(lambda: self.status.read_up_to >= moment)
        return sorted(self.ids)

    @property
    def status(self):
        return self.feed.status()
