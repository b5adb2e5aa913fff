"""Every metric beside an outside reference, on random events split into random batches."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

from streameval.config import ALL
from streameval.metrics import CATALOGUE
from tests.support.scores import gain, ks
from tests.support.windows import open_windows, rows_of

VALUE = {"true_positive": 90, "false_positive": -40, "false_negative": -5, "true_negative": 1}
TENTHS = np.arange(1, 11) / 10


def cell(index):
    return lambda y, p, s, w: sk.confusion_matrix(y, p, sample_weight=w).ravel()[index]


def of_predictions(function, **options):
    return lambda y, p, s, w: function(y, p, sample_weight=w, **options)


def of_scores(function):
    return lambda y, p, s, w: function(y, s, sample_weight=w)


def money(y, p, w):
    return sk.confusion_matrix(y, p, sample_weight=w).ravel() @ [1, -40, -5, 90] / w.sum()


def best_threshold(y, p, s, w):
    thresholds = np.unique(s)[::-1]
    return thresholds[np.argmax([w[s >= t] @ np.where(y[s >= t], 95, -41) for t in thresholds])]


def gains_auc(y, p, s, w):
    shares = np.append(0, [w[s >= t].sum() / w.sum() for t in np.unique(s)[::-1]])
    return sk.auc(shares, gain(s, y, w, shares))


def calibration_error(y, p, s, w):
    band = np.searchsorted(np.arange(1, 10) / 10, s)
    return np.abs(np.bincount(band, w * (s - y))).sum() / w.sum()


def lifts(y, p, s, w):
    return 10 * np.diff(gain(s, y, w, TENTHS), prepend=0)


REFERENCE = {
    "events": lambda y, p, s, w: len(y),
    "predictions": lambda y, p, s, w: len(y),
    "label_coverage": lambda y, p, s, w: 1,
    "true_negatives": cell(0),
    "false_positives": cell(1),
    "false_negatives": cell(2),
    "true_positives": cell(3),
    "accuracy": of_predictions(sk.accuracy_score),
    "precision": of_predictions(sk.precision_score),
    "recall": of_predictions(sk.recall_score),
    "specificity": of_predictions(sk.recall_score, pos_label=0),
    "false_positive_rate": lambda y, p, s, w: np.average(p[~y], weights=w[~y]),
    "false_negative_rate": lambda y, p, s, w: np.average(~p[y], weights=w[y]),
    "negative_predictive_value": of_predictions(sk.precision_score, pos_label=0),
    "f1": of_predictions(sk.f1_score),
    "balanced_accuracy": of_predictions(sk.balanced_accuracy_score),
    "mcc": of_predictions(sk.matthews_corrcoef),
    "kappa": of_predictions(sk.cohen_kappa_score),
    "prevalence": lambda y, p, s, w: np.average(y, weights=w),
    "predicted_positive_rate": lambda y, p, s, w: np.average(p, weights=w),
    "majority_accuracy": lambda y, p, s, w: np.bincount(y, w).max() / w.sum(),
    "roc_auc": of_scores(sk.roc_auc_score),
    "roc_auc_error_bound": lambda y, p, s, w: 0,
    "average_precision": of_scores(sk.average_precision_score),
    "ks": lambda y, p, s, w: ks(s, y, w),
    "gini": lambda y, p, s, w: 2 * sk.roc_auc_score(y, s, sample_weight=w) - 1,
    "top_decile_lift": lambda y, p, s, w: lifts(y, p, s, w)[0],
    "gains_auc": gains_auc,
    "lift_auc": lambda y, p, s, w: np.mean(gain(s, y, w, x := np.arange(1, 101) / 100) / x),
    "decile_response": lambda y, p, s, w: lifts(y, p, s, w) * np.average(y, weights=w),
    "decile_lift": lifts,
    "decile_cumulative_lift": lambda y, p, s, w: gain(s, y, w, TENTHS) / TENTHS,
    "decile_gain": lambda y, p, s, w: gain(s, y, w, TENTHS),
    "log_loss": of_scores(sk.log_loss),
    "brier": of_scores(sk.brier_score_loss),
    "calibration_error": calibration_error,
    "business_value": lambda y, p, s, w: money(y, p, w),
    "best_threshold": best_threshold,
}
TRUE_MULTICLASS = ("accuracy", "balanced_accuracy", "mcc", "kappa", "log_loss", "majority_accuracy")


def measured(rng, rows, windows):
    cuts = np.unique([0, *rng.integers(rows.height, size=rng.integers(6)), rows.height])
    shuffled = rows[rng.permutation(rows.height)]
    for first, stop in pairwise(cuts):
        windows.add(shuffled[first:stop], 0)
        if rng.random() < 0.5:
            windows.flush()
    return windows.measures(ALL)


def test_every_metric_has_a_reference():
    tested_with_a_reference_period = {
        n for n in CATALOGUE if n.startswith(("estimated", "score_psi"))
    }
    assert set(REFERENCE) == set(CATALOGUE) - tested_with_a_reference_period


@pytest.mark.parametrize("seed", range(8))
def test_binary_metrics_of_the_model_and_of_each_segment(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(150, 400)
    label = rng.random(size) < 0.4
    score = expit(rng.normal(size=size) + 2 * label - 1).round(rng.choice([1, 2, 12]))
    weight = rng.lognormal(size=size) if seed % 2 else np.ones(size)
    segment = rng.choice(["a", "b"], size)
    windows = open_windows(slices=["part"], value=VALUE)
    rows = rows_of(windows.model, score, label, weight=weight if seed % 2 else None, part=segment)
    measures = measured(rng, rows, windows)
    for number, series in enumerate(windows.segments.names):
        own = (segment == series.segment) | (number == 0)
        for name, reference in REFERENCE.items():
            expected = reference(label[own], score[own] >= 0.5, score[own], weight[own])
            assert measures.value(name)[number] == pytest.approx(expected, abs=1e-9), name


@pytest.mark.parametrize("seed", range(4))
def test_multiclass_metrics_by_class_and_overall(seed):
    rng = np.random.default_rng(seed)
    classes, size = 3 + seed // 2, 300
    label = rng.integers(classes, size=size)
    logits = rng.normal(size=(size, classes)) + 1.5 * np.eye(classes)[label]
    score, weight = softmax(logits, 1), rng.lognormal(size=size)
    kind = "logit" if seed % 2 else "probability"
    windows = open_windows(classes=list("abcd"[:classes]), score_type=kind, value=VALUE)
    rows = rows_of(windows.model, logits if seed % 2 else score, label, weight=weight)
    measures, predicted = measured(rng, rows, windows), score.argmax(1)
    for name, reference in REFERENCE.items():
        by_class = [
            reference(label == c, predicted == c, score[:, c], weight) for c in range(classes)
        ]
        assert measures.by_class(name)[0] == pytest.approx(np.array(by_class), abs=1e-9), name
        whole = reference(label, predicted, score, weight) if name in TRUE_MULTICLASS else None
        expected = np.mean(by_class, 0) if whole is None else whole
        assert measures.value(name)[0] == pytest.approx(expected, abs=1e-9), name


def test_binary_logits_are_calibrated_through_the_sigmoid():
    rng = np.random.default_rng(0)
    label = rng.random(500) < 0.5
    logits = rng.normal(size=500) + 2 * label - 1
    windows = open_windows(score_type="logit")
    measures = measured(rng, rows_of(windows.model, logits, label), windows)
    assert measures.value("log_loss")[0] == pytest.approx(sk.log_loss(label, expit(logits)))
    observed, predicted = calibration_curve(label, expit(logits), n_bins=10)
    reliability = measures.summary.reliability
    assert reliability.observed[0][reliability.weight[0] > 0] == pytest.approx(observed)
    assert reliability.predicted[0][reliability.weight[0] > 0] == pytest.approx(predicted)


def test_without_value_the_best_threshold_is_that_of_the_best_f1():
    rng = np.random.default_rng(0)
    label = rng.random(500) < 0.2
    score = expit(rng.normal(size=500) + 2 * label - 2)
    windows = open_windows()
    best = measured(rng, rows_of(windows.model, score, label), windows).value("best_threshold")[0]
    precision, recall, _ = sk.precision_recall_curve(label, score)
    assert sk.f1_score(label, score >= best) == pytest.approx(
        stats.hmean([precision, recall]).max()
    )
