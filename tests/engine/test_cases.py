"""Small inputs that other monitors have got wrong."""

import pytest

from tests.support.engine import START, Bench, find, scored


def metrics_of(events, config=None):
    bench = Bench(config)
    assert bench.send(events) == []
    return bench.metrics()


def test_scores_that_would_share_a_fixed_bin_still_rank():
    assert metrics_of(scored([1e-6, 2e-6, 3e-6, 4e-6], [0, 0, 1, 1]))["roc_auc"] == 1


@pytest.mark.parametrize("size", [1, 2, 3])
def test_logits_rank_however_they_are_batched(size):
    bench, events = (
        Bench({"defaults": {"score_type": "logit"}}),
        scored([1.2, 0.9678, 1.7], [1, 0, 1]),
    )
    for first in range(0, 3, size):
        bench.send(events[first : first + size])
        auc = bench.metrics()["roc_auc"]
    assert auc == 1


def test_logits_are_not_taken_for_probabilities():
    rejects = Bench().send(scored([1.2, 0.9678, 1.7], [1, 0, 1]))
    assert [(line, "score_type" in message) for line, _, message in rejects] == [
        (1, True),
        (3, True),
    ]


def test_one_class_leaves_what_needs_two_undefined():
    metrics = metrics_of(scored([0.9, 0.1], [1, 1]))
    assert (metrics["recall"], metrics["roc_auc"], metrics["specificity"]) == (0.5, None, None)


def test_a_model_that_predicts_no_positives_scores_0_and_alerts():
    bench = Bench({"alerts": [{"name": "Low", "metric": "recall", "window": "1h", "below": 0.8}]})
    bench.send(scored([0.1] * 400, [0, 1] * 200))
    bench.engine.evaluate_alerts()
    assert [bench.metrics()[name] for name in ("precision", "recall", "f1")] == [None, 0, 0]
    assert [alert["state"] for alert in bench.report()["alerts"]] == ["firing"]


@pytest.mark.parametrize("bad", [float("nan"), float("inf"), "n/a"])
def test_a_score_that_is_no_number_is_rejected_alone(bad):
    bench = Bench()
    assert [line for line, *_ in bench.send(scored([0.9, bad, 0.2], [1, 1, 0]))] == [2]
    assert bench.metrics()["events"] == 2


def test_named_labels_are_never_guessed():
    bench = Bench({"defaults": {"positive": "fraud", "negative": "ok"}})
    rejects = bench.send(scored([0.9, 0.1, 0.5], ["fraud", "ok", "pending"]))
    assert [reject[:2] for reject in rejects] == [(3, "bad_label")]
    assert (bench.metrics()["true_positives"], bench.metrics()["true_negatives"]) == (1, 1)


def test_one_block_of_ties_has_no_lift_whatever_its_order():
    bench = Bench()
    bench.send(scored([0.3] * 100, [1] * 20 + [0] * 80))
    result = find(bench.report(), window="1h")
    assert [decile["lift"] for decile in result["deciles"]] == pytest.approx([1] * 10)
    assert result["metrics"]["roc_auc"] == 0.5


def test_events_of_one_moment_all_count_and_leave_together():
    bench = Bench()
    bench.send(scored([0.7] * 1000, [1] * 1000, timestamp=START))
    bench.wait(299)
    assert bench.metrics(window="5m")["events"] == 1000
    bench.wait(1)
    assert bench.metrics(window="5m")["events"] == 0


def test_an_event_from_next_year_does_not_move_the_window():
    bench = Bench()
    events = [*scored([0.7], [1]), *scored([0.7], [1], timestamp="2028-01-04T10:00:00Z")]
    assert [reject[:2] for reject in bench.send(events)] == [(2, "future")]
    assert bench.metrics(window="5m")["events"] == 1


def test_a_late_label_that_is_delivered_twice_counts_once():
    bench = Bench()
    for events in (
        [{"id": 17, "score": 0.9}],
        [{"id": "17", "label": 1}],
        [{"id": 17, "label": 1}],
    ):
        bench.send(events)
    assert (bench.metrics()["events"], bench.metrics()["label_coverage"]) == (1, 1)


def test_rates_vanish_from_the_gauges_when_their_window_empties():
    bench = Bench({"windows": ["5m"]})
    bench.send(scored([0.9, 0.1], [1, 0]))
    assert {"streameval_recall", "streameval_roc_auc"} <= {s.name for s in bench.samples()}
    bench.wait(300)
    samples = {sample.name: sample.value for sample in bench.samples()}
    assert samples["streameval_events"] == 0
    assert not {"streameval_recall", "streameval_roc_auc"} & set(samples)


def test_a_slice_on_a_unique_field_stays_within_the_limit():
    bench = Bench({"windows": ["1h"], "defaults": {"slices": ["user"]}})
    bench.send({"score": 0.9, "label": 1, "user": user} for user in range(5000))
    events = [s.value for s in bench.samples() if s.name == "streameval_slice_events"]
    assert (len(events), sum(events), max(events)) == (1001, 5000, 4000)


def test_accuracy_on_a_rare_class_stands_beside_the_majoritys():
    metrics = metrics_of(scored([0.01] * 100_000, [1] * 100 + [0] * 99_900))
    assert [metrics[name] for name in ("accuracy", "majority_accuracy", "recall")] == [
        0.999,
        0.999,
        0,
    ]
