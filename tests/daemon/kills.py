"""kill -9 at random moments under load, against a run that was never killed.

Each sender has a model of its own, so that every model's events have one order in both runs.
"""

import http.client
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tests.support.daemon import Daemon, json_lines, wait_until

SENDERS = ["one", "two", "three", "file"]
CONFIG = {
    "windows": ["24h", "500 events"],
    "defaults": {"slices": ["country"]},
    "sources": [{"type": "file", "path": "events.jsonl"}],
    "limits": {"max_log_bytes": "200KiB"},  # so that many kills fall in a checkpoint
}
COUNTS = ["events", "true_positives", "false_positives", "false_negatives", "true_negatives"]


class Outcome(NamedTuple):
    sent: int
    retries: int
    killed: dict
    never_killed: dict


def request(seed, model, number):
    """Labelled events, predictions, the labels for the previous request's, and one bad event."""
    rng = random.Random(f"{seed} {model} {number}")
    events = [
        {"score": rng.random(), "label": rng.randrange(2), "country": rng.choice("ABC")}
        for _ in range(rng.choice([1, 30, 300]))
    ]
    events += [{"id": f"{number}-{row}", "score": rng.random()} for row in range(5)]
    events += [{"id": f"{number - 1}-{row}", "label": rng.randrange(2)} for row in range(5)]
    return [event | {"model": model} for event in [*events, {"score": "bad"}]]


def send(daemon, seed, model, numbers):
    """Send each request until it is acknowledged. Returns requests, events and retries."""
    requests = sent = retries = 0
    for number in numbers:
        events = request(seed, model, number)
        if model == "file":
            with (daemon.folder / "events.jsonl").open("ab") as file:
                file.write(json_lines(events))
        else:
            while not acknowledged(daemon, events, f"{model} {number}"):
                assert daemon.process, "the run was given up"
                retries += 1
                time.sleep(0.05)
        requests, sent = requests + 1, sent + len(events)
    return requests, sent, retries


def acknowledged(daemon, events, key):
    try:
        response = daemon.post(events, {"Idempotency-Key": key})
    except (OSError, http.client.HTTPException):
        return False
    if response.status == 503:
        return False
    assert (response.status, response.json()["accepted"]) == (200, len(events) - 1)
    return True


def counts(daemon, sent):
    def total():
        report = daemon.report("?model=file")
        return report["accepted"] + sum(report["rejected"].values())

    wait_until(lambda: total() >= sent, 300)
    report = daemon.report()
    return {"accepted": report["accepted"], "rejected": report["rejected"]} | {
        (r["model"], r["window"], str(r["slice"])): [r["metrics"][name] for name in COUNTS]
        for r in report["results"]
        # Whether a pair is counted before or after its batch's other events is left open.
        if r["window"] == "24h" or r["model"] != "file"
    }


def run(folder, kills, seed=0):
    rng, done = random.Random(seed), threading.Event()

    def numbers(pause):
        return itertools.takewhile(lambda _: not done.wait(pause), itertools.count())

    with Daemon(folder / "killed", CONFIG) as daemon, ThreadPoolExecutor(len(SENDERS)) as pool:
        senders = [
            pool.submit(send, daemon, seed, model, numbers(0.05 if model == "file" else 0))
            for model in SENDERS
        ]
        try:
            for kill in range(1, kills + 1):
                time.sleep(rng.uniform(0, 0.4))
                daemon.kill()
                if kill % 10 == 0:  # and now and then while it recovers
                    daemon.launch()
                    time.sleep(rng.uniform(0.3, 1))
                    daemon.kill()
                daemon.start()
        except BaseException:
            daemon.kill()
            daemon.process = None
            raise
        finally:
            done.set()
        requests, sent, retries = zip(*(sender.result() for sender in senders), strict=True)
        killed = counts(daemon, sum(sent))

    with Daemon(folder / "never killed", CONFIG) as daemon, ThreadPoolExecutor() as pool:
        list(pool.map(lambda model, n: send(daemon, seed, model, range(n)), SENDERS, requests))
        return Outcome(sum(sent), sum(retries), killed, counts(daemon, sum(sent)))
