"""The real daemon, fed by River models that learn online from data sets bundled with River.

The data sets have no regions, so each event is given one at random. For a while in every cycle,
the features of one region reach the `phishing` model inverted, as after a bad deploy upstream.
"""

import asyncio
import logging
import random
import threading
import time
from collections import deque
from collections.abc import Iterator
from itertools import count, cycle
from typing import Any

from streameval.client import Client
from streameval.daemon import serve

REGIONS = ("africa", "americas", "asia", "europe", "oceania")
BROKEN_REGION = "europe"
BREAKS_AT, HEALS_AT, CYCLE = 15, 150, 300
"""Seconds into each cycle."""
TICK = 0.1
PAGES_A_TICK, IMAGES_A_TICK = 25, 3
LATE_SHARE, LATE_BY = 0.2, 2.0
IMAGE_CLASSES = ("brickface", "cement", "foliage", "grass", "path", "sky", "window")

_PHISHING = {"slices": ["region"], "value": {"false_negative": -20, "false_positive": -2}}
CONFIG: dict[str, Any] = {
    "windows": ["30s", "5m"],
    "defaults": {"join": {"wait": "5m"}},
    "models": {
        "phishing": _PHISHING,
        "phishing-tree": _PHISHING,
        "images": {"classes": IMAGE_CLASSES},
    },
    "alerts": [
        {
            "name": "RecallLow",
            "metric": "recall",
            "window": "30s",
            "slice": "region",
            "below": 0.7,
            "for": "3s",
            "severity": "critical",
        },
        {
            "name": "AucLow",
            "model": "phishing",
            "metric": "roc_auc",
            "window": "30s",
            "below": 0.87,
        },
        {"name": "Silent", "metric": "predictions", "window": "30s", "below": 1},
    ],
}

log = logging.getLogger(__name__)


def run_demo(listen: str, alertmanager: str | None = None) -> None:
    async def feed(url: str) -> None:
        stop = threading.Event()
        sending = asyncio.create_task(asyncio.to_thread(_send_traffic, url, stop))
        try:
            await asyncio.shield(sending)
        finally:
            stop.set()
            await sending  # The client has its last events to send while the daemon still listens.

    notify = [{"type": "alertmanager", "urls": [alertmanager]}] if alertmanager else []
    serve(CONFIG | {"notify": notify}, listen, None, alongside=feed)


def _send_traffic(url: str, stop: threading.Event) -> None:
    traffic = Traffic()
    log.info("Open %s/ to watch; the gauges are at %s/metrics. Ctrl-C stops.", url, url)
    log.info("In %d seconds, model phishing will break in region %s.", BREAKS_AT, BROKEN_REGION)
    with Client(url, flush_interval=TICK) as client:
        start, was_broken = time.monotonic(), False
        while not stop.wait(TICK):
            seconds = time.monotonic() - start
            if is_broken(seconds) != was_broken:
                was_broken = not was_broken
                log.info(
                    "Region %s is %s.", BROKEN_REGION, "broken now" if was_broken else "mended"
                )
            for event in traffic.tick(seconds):
                client.log(**event)


def is_broken(seconds: float) -> bool:
    return BREAKS_AT <= seconds % CYCLE < HEALS_AT


class Traffic:
    """Each model scores a sample before it learns from it. Some labels follow later, by id."""

    def __init__(self) -> None:
        from river import datasets, linear_model, naive_bayes, preprocessing, tree

        self._random = random.Random(0)
        self._ids = count()
        self._late: deque[tuple[float, dict[str, Any]]] = deque()
        self._pages, self._images = cycle(datasets.Phishing()), cycle(datasets.ImageSegments())
        self._of_pages: dict[str, Any] = {
            "phishing": preprocessing.StandardScaler() | linear_model.LogisticRegression(),
            "phishing-tree": tree.HoeffdingTreeClassifier(grace_period=50),
        }
        self._of_images: Any = naive_bayes.GaussianNB()
        # A model that knows nothing yet would raise alerts of its own.
        for _ in range(20):
            list(self.tick(0))
        self._late.clear()

    def tick(self, seconds: float) -> Iterator[dict[str, Any]]:
        for _ in range(PAGES_A_TICK):
            yield from self._page(seconds)
        for _ in range(IMAGES_A_TICK):
            features, label = next(self._images)
            chances = self._of_images.predict_proba_one(features)
            self._of_images.learn_one(features, label)
            yield {
                "model": "images",
                "score": [chances.get(c, 0.0) for c in IMAGE_CLASSES],
                "label": label,
            }
        while self._late and self._late[0][0] <= seconds:
            yield self._late.popleft()[1]

    def _page(self, seconds: float) -> Iterator[dict[str, Any]]:
        (features, label), region = next(self._pages), self._random.choice(REGIONS)
        truth: dict[str, Any] = {"label": label}
        if self._random.random() < LATE_SHARE:
            truth = {"id": next(self._ids)}
            self._late.append((seconds + LATE_BY, truth | {"label": label}))
        for name, model in self._of_pages.items():
            seen = features
            if name == "phishing" and region == BROKEN_REGION and is_broken(seconds):
                seen = {feature: 1 - value for feature, value in features.items()}
            score = model.predict_proba_one(seen).get(True, 0.0)
            model.learn_one(features, label)
            yield {"model": name, "score": score, "region": region, **truth}
