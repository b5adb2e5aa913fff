"""The ledger on a clock that the test moves."""

import json
from contextlib import closing

import pytest

from streameval.daemon.clock import Clock
from streameval.daemon.health import Health
from streameval.daemon.ledger import Ledger
from streameval.daemon.parcel import Decoders, Parcel
from streameval.daemon.rejects import Rejects
from streameval.daemon.worker import InternalError, Worker
from streameval.engine import Engine
from streameval.engine.roster import WORTH_THREADS
from streameval.events import Format
from streameval.outputs.json_report import report_json
from streameval.startup import load_setup
from streameval.store import Store, StoreError
from streameval.times import DAY, HOUR, MINUTE, SECOND, format_time
from tests.support.daemon import json_lines

START = 1_799_056_800 * SECOND
YEAR = 365 * DAY
CONFIG = {"windows": ["1h", "24h"]}
HIT = {"score": 0.9, "label": 1}


class Machine:
    """`true` time passes evenly; the system clock is off by `error`."""

    def __init__(self, folder):
        self.folder, self.true, self.error, self.ledger = folder, START, 0, None
        self.restart()

    def restart(self, downtime=0):
        self.close()
        self.true += downtime
        clock = Clock(lambda: self.true + self.error, lambda: self.true)
        self.ledger = Ledger(Store(self.folder), load_setup(CONFIG), clock, Health(), Rejects())
        self.ledger.open()

    def close(self):
        if self.ledger:
            self.ledger.store.close()

    def wait(self, duration):
        for _ in range(0, duration, 5 * MINUTE):
            self.true += 5 * MINUTE
            self.ledger.advance()
            self.ledger.checkpoint_if_due()

    def parcel(self, *events, key=None):
        parcel = Parcel("http", json_lines(events), Format.JSON_LINES, keys=[key])
        parcel.decode(self.ledger.decoders)
        return parcel

    def send(self, *events, key=None):
        return json.loads(self.ledger.record([self.parcel(*events, key=key)])[0][0].body)

    def dated_hit(self):
        return HIT | {"timestamp": format_time(self.true)}

    def counts(self, metric="events"):
        self.ledger.advance()
        results = report_json(self.ledger.engine.report())["results"]
        return [result["metrics"][metric] for result in results]


@pytest.fixture
def machine(tmp_path):
    with closing(Machine(tmp_path)) as machine:
        yield machine


def test_windows_age_by_the_downtime(machine):
    machine.send(HIT)
    machine.restart(downtime=30 * MINUTE)
    assert machine.counts() == [1, 1]
    machine.restart(downtime=HOUR)
    assert machine.counts() == [0, 1]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("jumps", [[YEAR], [2 * DAY], [YEAR, 2 * YEAR]])
def test_a_jump_forward_that_is_taken_back_loses_nothing(machine, jumps, restarts):
    def set_clock(error):
        machine.error = error
        if restarts:
            machine.restart(downtime=MINUTE)
        machine.wait(5 * MINUTE)

    machine.restart(downtime=DAY)  # a rightful jump comes first
    machine.send(machine.dated_hit(), key=b"k")
    for jump in jumps:
        set_clock(jump)
        assert machine.counts() == [0, 0]
    machine.send(HIT)
    set_clock(0)
    assert machine.ledger.engine.now == machine.true
    assert machine.send(machine.dated_hit())["accepted"] == 1
    assert machine.counts() == [3, 3]
    assert machine.ledger.store.answers([b"k"])
    machine.restart()
    assert machine.counts() == [3, 3]


def test_a_rewind_point_is_given_up_after_a_day(machine):
    machine.restart(downtime=HOUR)
    assert len(machine.ledger.store.rewind_points) == 1
    machine.wait(DAY + HOUR)
    assert machine.ledger.store.rewind_points == []


def test_time_goes_on_without_a_clock_that_is_years_behind(machine):
    machine.restart(downtime=HOUR)
    machine.send(machine.dated_hit())
    machine.error = -20 * YEAR
    machine.wait(2 * HOUR)
    assert machine.send(machine.dated_hit())["accepted"] == 1
    machine.error = 0
    assert machine.counts() == [1, 2]


def test_a_clock_set_back_a_little_is_met_without_going_back(machine):
    machine.send(HIT)
    machine.error = -10 * MINUTE
    times = []
    for _ in range(5):
        machine.wait(5 * MINUTE)
        times.append(machine.ledger.engine.now)
    assert times == sorted(times)
    assert times[-1] == machine.true + machine.error
    assert machine.counts() == [1, 1]


def test_a_batch_decoded_before_a_reload_is_decoded_again(machine):
    parcel = machine.parcel(HIT)
    setup = load_setup(CONFIG | {"defaults": {"threshold": 0.95}})
    machine.ledger.reconfigure(setup, Decoders(setup.config, durable=True))
    machine.ledger.record([parcel])
    assert machine.counts("false_negatives") == [1, 1]


def test_a_reload_that_cannot_be_stored_changes_nothing(machine):
    machine.send(HIT)
    setup, writer = load_setup({"windows": ["2h"]}), machine.ledger.store._writer
    writer.execute("PRAGMA query_only = ON")  # as a read-only disk would answer
    with pytest.raises(StoreError):
        machine.ledger.reconfigure(setup, Decoders(setup.config, durable=True))
    with pytest.raises(StoreError):
        machine.send(HIT)
    assert machine.counts() == [1, 1]
    writer.execute("PRAGMA query_only = OFF")
    machine.wait(5 * MINUTE)
    machine.send(HIT)
    assert machine.counts() == [2, 2]


def test_a_batch_that_crashes_the_engine_is_not_logged_and_spares_its_group(machine, monkeypatch):
    ingest = Engine.ingest

    def crashing(engine, batch, *arguments):
        rejects = ingest(engine, batch, *arguments)
        assert batch.size != 2
        return rejects

    monkeypatch.setattr(Engine, "ingest", crashing)
    parcels = [machine.parcel(*[HIT] * size) for size in (1, 2, 4)]
    worker = Worker(machine.ledger, on_tick=lambda report: None)
    for parcel in parcels:
        worker.submit(parcel)
    worker.start()
    worker.stop()
    assert isinstance(parcels[1].outcome.exception(), InternalError)
    machine.restart()
    assert machine.counts() == [5, 5]


def test_a_default_label_waits_for_the_feeds_also_in_a_replay_of_the_log(machine):
    setup = load_setup(
        {"windows": ["24h"], "defaults": {"join": {"wait": "1h", "default_label": 0}}}
    )
    machine.ledger.reconfigure(setup, Decoders(setup.config, durable=True))
    machine.ledger.read_up_to = lambda: START
    machine.send({"id": 1, "score": 0.9}, {"id": 2, "score": 0.9})
    machine.wait(3 * HOUR)
    machine.send({"id": 1, "label": 1, "timestamp": format_time(START + MINUTE)})
    machine.ledger.engine = machine.ledger.store.load()
    assert machine.counts() == [0]
    machine.ledger.read_up_to = lambda: machine.true
    assert machine.counts("true_positives") == machine.counts("false_positives") == [1]


def test_binning_on_several_cores_changes_no_result(tmp_path):
    events = [
        {"model": f"m{n % 5}", "score": n * 7919 % 10007 / 10007, "label": n % 3 == 0}
        for n in range(WORTH_THREADS)
    ]
    with closing(Machine(tmp_path / "a")) as several, closing(Machine(tmp_path / "b")) as one:
        several.send(*events)
        several.ledger.bin_scores()
        one.send(*events)
        assert several.counts() == [WORTH_THREADS // 5] * 10
        assert several.counts("roc_auc") == one.counts("roc_auc")
