"""The log's advice on fields that go by another name."""

from streameval.config import load_config
from streameval.daemon.advice import ENOUGH_BATCHES, ENOUGH_EVENTS, Advice
from streameval.events import Decoder, Format
from tests.support.daemon import Daemon, json_lines

MISNAMED = {"score": 0.9, "truth": 1}


def advice_on(batches, caplog):
    advice, decoder = Advice(load_config()), Decoder(load_config())
    for events in batches:
        advice.consider(decoder.decode(json_lines(events), Format.JSON_LINES))
    return caplog.messages


def test_a_label_under_another_name_is_told_once(tmp_path):
    with Daemon(tmp_path) as daemon:
        for _ in range(2):
            assert daemon.post([MISNAMED] * ENOUGH_EVENTS).status == 200
        (line,) = (line for line in daemon.log().splitlines() if "fields.label" in line)
        assert "source http: No event has a label" in line
        assert "'truth'" in line


def test_a_trickle_of_events_is_enough(caplog):
    assert len(advice_on([[MISNAMED]] * ENOUGH_BATCHES, caplog)) == 1


def test_a_field_that_one_early_event_has_is_not_missed(caplog):
    batches = [[MISNAMED], [{"score": 0.9, "label": 1}], [MISNAMED] * ENOUGH_EVENTS]
    assert advice_on(batches, caplog) == []
