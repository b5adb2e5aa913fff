"""The accuracy table of docs/metrics.md, on hard shapes of scores in hard orders of arrival."""

import numpy as np
import pytest
from sklearn import metrics

from streameval.config import ALL, Window
from streameval.times import HOUR, SECOND
from tests.support.scores import SHAPES, gain, ks
from tests.support.windows import open_windows, rows_of

SIZE = 200_000
ORDERS = {
    "in time": lambda score, label, rng: np.arange(len(score)),
    "shuffled": lambda score, label, rng: rng.permutation(len(score)),
    "by score": lambda score, label, rng: score.argsort(),
    "by label": lambda score, label, rng: label.argsort(kind="stable"),
}


def assert_within_the_table(measures, score, label, weight):
    value = {name: measures.value(name)[0] for name in ("roc_auc", "roc_auc_error_bound")}
    error = abs(value["roc_auc"] - metrics.roc_auc_score(label, score, sample_weight=weight))
    assert error <= 3e-4
    assert error - 1e-12 <= value["roc_auc_error_bound"] <= 5e-3
    precision = metrics.average_precision_score(label, score, sample_weight=weight)
    assert measures.value("average_precision")[0] == pytest.approx(precision, abs=2e-3)
    assert measures.value("ks")[0] == pytest.approx(ks(score, label, weight), abs=3e-3)
    least, most = 10 * gain(score, label, weight, [0.097, 0.103])
    assert least - 1e-9 <= measures.value("top_decile_lift")[0] <= most + 1e-9


@pytest.mark.parametrize(
    ("shape", "order"),
    [
        (shape, order)
        for n, shape in enumerate(SHAPES)
        for order in ("in time", list(ORDERS)[1 + n % 3])
    ],
)
def test_the_table_holds(shape, order):
    rng = np.random.default_rng(1)
    score, label, weight = SHAPES[shape](rng, SIZE)
    windows = open_windows(HOUR, windows=["1h", "24h", f"{SIZE} events"], score_type="raw")
    time = np.linspace(HOUR // 60, HOUR, SIZE).astype(np.int64)
    rows = rows_of(windows.model, score, label, weight=weight, time=time)
    for piece in rows[ORDERS[order](score, label, rng)].iter_slices(SIZE // 8):
        windows.add(piece, 0)
        windows.flush()
    # Each advance closes the steps that hold these events: first of one window, then of the other.
    windows.advance(HOUR + HOUR // 60 - 1)
    assert_within_the_table(windows.measures(Window.parse("1h")), score, label, weight)
    windows.advance(2 * HOUR)
    for window in (Window.parse("24h"), Window.parse(f"{SIZE} events"), ALL):
        assert_within_the_table(windows.measures(window), score, label, weight)


@pytest.mark.parametrize("shape", ["random", "fraud, near 0", "drifting", "skewed weights"])
@pytest.mark.parametrize("pause", [1, 10 * SECOND], ids=["open", "reopened"])
def test_a_step_that_is_merged_hundreds_of_times_keeps_its_accuracy(shape, pause):
    score, label, weight = SHAPES[shape](np.random.default_rng(2), SIZE)
    windows = open_windows(HOUR, windows=["24h"], score_type="raw", replay=False)
    rows = rows_of(windows.model, score, label, weight=weight)
    for number, piece in enumerate(rows.iter_slices(SIZE // 200)):
        windows.add(piece, 0)
        windows.state()
        windows.advance(HOUR + (number + 1) * pause)
    windows.advance(2 * HOUR)
    assert_within_the_table(windows.measures(Window.parse("24h")), score, label, weight)


def test_a_window_is_exact_while_no_step_has_more_distinct_scores_than_bins():
    rng = np.random.default_rng(3)
    score, label, _ = SHAPES["plain"](rng, 60 * 1024)
    windows = open_windows(0, windows=["1h"], replay=False)
    for step, piece in enumerate(rows_of(windows.model, score, label).iter_slices(1024)):
        windows.advance(step * HOUR // 60)
        windows.add(piece.with_columns(time=piece["time"] + windows.now), 0)
        measures = windows.measures(Window.parse("1h"))
    assert measures.value("roc_auc")[0] == pytest.approx(
        metrics.roc_auc_score(label, score), abs=1e-12
    )
    assert measures.value("roc_auc_error_bound")[0] == 0


@pytest.mark.parametrize("count", [255, 65_535])
def test_counts_outgrow_the_type_that_held_them(count):
    windows = open_windows(HOUR, windows=["1h"], score_type="raw")
    score = np.repeat([0.1, 0.1, 0.9], [count, count, 1])
    label = np.repeat([0, 1, 1], [count, count, 1])
    for _ in range(3):
        windows.add(rows_of(windows.model, score, label, time=HOUR), 0)
        windows.state()
    bins = windows.measures(Window.parse("1h")).summary.scores()
    assert bins.positive.tolist() == [3 * count, 3]
    assert bins.negative.tolist() == [3 * count, 0]
