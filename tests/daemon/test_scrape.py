"""When ranking metrics are computed, and what a scrape gets meanwhile."""

import asyncio
import threading
from contextlib import closing

import pytest
from aiohttp.test_utils import make_mocked_request

from streameval.daemon import scrape
from streameval.daemon.health import Health
from streameval.daemon.worker import Worker
from streameval.outputs.exposition import ranking_families
from tests.daemon.test_ledger import Machine

RIGHT = [{"score": 0.9, "label": 1}, {"score": 0.1, "label": 0}]
WRONG = [{"score": 0.1, "label": 1}, {"score": 0.9, "label": 0}]
AUC = b'\nstreameval_roc_auc{model="default",window="1h"} '


class Scraper:
    def __init__(self, machine):
        self.machine, self.worker = machine, Worker(machine.ledger, on_tick=lambda report: None)
        self.scrapes, self.refreshes = scrape.Scrapes(self.worker, Health()), 0

    def counting(self, report):
        self.refreshes += 1
        return ranking_families(report)

    def send(self, events):
        self.worker.submit(self.machine.parcel(*events))
        self.worker.call(self.worker.snapshot).result()

    async def get(self):
        return (await self.scrapes.handle(make_mocked_request("GET", "/metrics"))).body

    async def tick(self):
        self.scrapes.ranking.tick()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})


@pytest.fixture
def scraper(tmp_path, monkeypatch):
    with closing(Machine(tmp_path)) as machine:
        scraper = Scraper(machine)
        monkeypatch.setattr(scrape, "ranking_families", scraper.counting)
        scraper.worker.start()
        yield scraper
        scraper.worker.stop()


def test_cheap_ranking_is_fresh_in_each_scrape_and_not_repeated(scraper, monkeypatch):
    monkeypatch.setattr(scrape, "WAIT_SECONDS", 60)

    async def story():
        scraper.send(RIGHT)
        assert AUC + b"1.0" in await scraper.get()
        assert AUC + b"1.0" in await scraper.get()
        scraper.send(WRONG)
        await scraper.tick()
        assert scraper.refreshes == 1
        assert AUC + b"0.5" in await scraper.get()

    asyncio.run(story())


def test_slow_ranking_is_refreshed_between_scrapes_and_only_if_there_are_any(scraper, monkeypatch):
    monkeypatch.setattr(scrape, "WAIT_SECONDS", 0)

    async def story():
        scraper.send(RIGHT)
        await scraper.tick()
        assert AUC not in await scraper.get()
        for _ in range(2):
            await scraper.tick()
        assert (scraper.refreshes, scraper.scrapes.ranking.age()) == (1, 0)
        scraper.send(WRONG)
        assert AUC + b"1.0" in await scraper.get()
        assert scraper.scrapes.ranking.age() > 0

    asyncio.run(story())


def test_a_scrape_is_answered_while_the_worker_is_held_up(scraper, monkeypatch):
    monkeypatch.setattr(scrape, "WAIT_SECONDS", 0.01)
    scraper.send(RIGHT)
    released = threading.Event()
    scraper.worker.call(released.wait)
    try:
        assert b'streameval_events{model="default",window="1h"} 2' in asyncio.run(scraper.get())
    finally:
        released.set()
