from streameval.demo import BREAKS_AT, BROKEN_REGION, CONFIG, TICK, Traffic
from tests.support.engine import Bench


def test_the_demo_is_quiet_until_one_region_breaks_and_then_names_it():
    bench, traffic, first_fired = Bench(CONFIG), Traffic(), {}
    for second in range(BREAKS_AT + 20):
        events = [event for tick in range(10) for event in traffic.tick(second + tick * TICK)]
        assert bench.send(events) == []
        bench.wait(1)
        for alert in bench.engine.evaluate_alerts():
            if alert.state == "firing":
                first_fired.setdefault((alert.name, alert.model, alert.series.segment), second)
    assert first_fired["RecallLow", "phishing", BROKEN_REGION] > BREAKS_AT
    assert set(first_fired) <= {
        ("RecallLow", "phishing", BROKEN_REGION),
        ("AucLow", "phishing", ""),
    }
    assert min(first_fired.values()) > BREAKS_AT
