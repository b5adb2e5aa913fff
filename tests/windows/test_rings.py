"""Windows beside a list of all events, filtered by the definition."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from streameval.config import Limits, Window
from streameval.times import MINUTE, SECOND
from streameval.windows import MISSING, OTHER, ModelWindows, Series, SeriesBudget
from tests.support.windows import open_windows, rows_of

START = 1_799_056_800 * SECOND


def held(window, now, time, labelled):
    """Which of a series' events, in order of arrival, the window holds."""
    if window.length:
        return time * 60 // window.length > now * 60 // window.length - 60
    step = np.maximum(labelled.cumsum() - 1, 0) * 60 // window.events
    return step > step.max(initial=0) - 60


def assert_matches(windows, events):
    time, score, label, weight, part = (
        np.concatenate(column) for column in zip(*events, strict=True)
    )
    for window in windows.windows:
        measures = windows.measures(window)
        alone, among = (each.value("roc_auc")[0] for each in (measures.whole, measures))
        assert alone == pytest.approx(among, nan_ok=True)
        for number, series in enumerate(windows.segments.names):
            own = np.flatnonzero((part == series.segment) | (number == 0))
            own = own[held(window, windows.now, time[own], label[own] >= 0)]
            judged = own[label[own] >= 0]
            scored = judged[~np.isnan(score[judged])]
            assert measures.value("predictions")[number] == len(own)
            assert measures.value("events")[number] == len(judged)
            hits = judged[(label[judged] == 1) & (score[judged] >= 0.5)]
            assert measures.value("true_positives")[number] == pytest.approx(weight[hits].sum())
            auc = np.nan
            if len(set(label[scored][weight[scored] > 0])) == 2:
                auc = roc_auc_score(label[scored], score[scored], sample_weight=weight[scored])
            assert measures.value("roc_auc")[number] == pytest.approx(auc, nan_ok=True)


@pytest.mark.parametrize("seed", range(6))
def test_any_order_and_batching_with_restarts_on_the_way(seed):
    rng = np.random.default_rng(seed)
    names = ["70s", "5m", "7 events", "250 events"]
    windows = open_windows(START, replay=False, windows=names, slices=["part"])
    events = []
    for _ in range(25):
        windows.advance(windows.now + int(rng.choice([0, 1, 20, 100]) * rng.random() * SECOND))
        size = rng.integers(1, 90)
        time = windows.now - (rng.exponential(MINUTE, size) * rng.integers(2)).astype(np.int64)
        score = np.where(rng.random(size) < 0.1, np.nan, rng.random(size).round(2))
        label, part = (
            rng.integers(-1, 2, size),
            rng.choice(["a", "b", "c"], size, p=[0.6, 0.38, 0.02]),
        )
        weight = rng.integers(0, 4, size) / 3 if (weighted := rng.random() < 0.3) else np.ones(size)
        events.append((time, score, label, weight, part))
        weights = weight if weighted else None
        windows.add(rows_of(windows.model, score, label, time=time, weight=weights, part=part), 0)
        if rng.random() < 0.2:
            budget = windows.segments.budget
            windows = ModelWindows(windows.model, budget, windows.now, state=windows.state())
        if rng.random() < 0.2:
            assert_matches(windows, events)
    assert_matches(windows, events)


def test_state_that_did_not_change_is_the_same_object():
    windows = open_windows(START, replay=False, windows=["1m"])
    windows.add(rows_of(windows.model, [0.2], [1], time=START - 30 * SECOND), 0)
    before = windows.state()
    windows.add(rows_of(windows.model, [0.2], [1], time=START), 0)
    after = windows.state()
    old_step = "step", windows.span(Window.parse("1m")).key, str(START // SECOND - 30)
    assert after[old_step] is before[old_step]
    assert len(after) > len(before)


def test_a_snapshot_is_not_changed_by_later_events():
    windows = open_windows(START, replay=False, windows=["1m", "9 events"])
    windows.add(rows_of(windows.model, [0.9, 0.1], [1, 0], time=START), 0)
    snapshots = [windows.measures(window) for window in windows.windows]
    windows.add(rows_of(windows.model, [0.1, 0.9], [1, 0], time=START), 0)
    windows.flush()
    assert [(s.value("events")[0], s.value("roc_auc")[0]) for s in snapshots] == [(2, 1), (2, 1)]


def test_segments_past_the_limit_fold_in_the_order_of_arrival():
    model = open_windows(windows=["1m"], slices=["part"]).model
    windows = ModelWindows(model, SeriesBudget(Limits(max_segments=2)), START)
    part = ["z", None, "a", "z", "b"]
    windows.add(rows_of(model, np.ones(5), np.ones(5), time=START, part=part), 0)
    events = windows.measures(Window.parse("1m")).value("events")
    segments = [series.segment for series in windows.segments.names]
    assert dict(zip(segments, events, strict=True)) == {"": 5, "z": 2, MISSING: 1, OTHER: 2}


def test_values_with_commas_do_not_run_together_in_a_slice_of_two_fields():
    windows = open_windows(slices=[["a", "b"]])
    pairs = [("x,y", "z"), ("x", "y,z"), ("x\\", ",z")]
    a, b = zip(*pairs, strict=True)
    windows.add(rows_of(windows.model, np.ones(3), np.ones(3), a=a, b=b), 0)
    assert [tuple(s.by_field().values()) for s in windows.segments.names[1:]] == pairs
    assert Series(("a", "b"), OTHER).by_field() == {"a": OTHER, "b": OTHER}
