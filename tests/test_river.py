import math
import pickle
from datetime import datetime, timedelta

import numpy as np
import pytest
from river import anomaly, datasets, evaluate, linear_model, metrics, preprocessing, utils
from sklearn.metrics import roc_auc_score

from streameval.river import RollingLift, RollingROCAUC


def lift_by_counting(labels, scores, weights, top):
    """Walk down the distinct scores, taking of each as much weight as still fits."""
    room, caught = top * weights.sum(), 0
    for score in np.unique(scores)[::-1]:
        tied = scores == score
        if weights[tied].sum():
            taken = min(room, weights[tied].sum())
            caught += taken * np.average(labels[tied], weights=weights[tied])
            room -= taken
    return caught / (top * weights[labels].sum())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "shape",
    [lambda x: x, np.round, lambda x: 1 - 1e-12 * np.exp(-x), lambda x: 1e-9 * np.exp(x)],
    ids=["logits", "tied", "near 1", "near 0"],
)
def test_against_the_definitions_as_the_window_moves(seed, shape):
    rng = np.random.default_rng(seed)
    labels = rng.random(400) < 0.3
    scores = shape(rng.normal(size=400) + labels)
    weights = rng.choice([0, 0.5, 1, 7], 400) if seed % 2 else np.ones(400)
    auc, lift, top_third = RollingROCAUC(150), RollingLift(150), RollingLift(150, top=0.33)
    for count, observation in enumerate(zip(labels, scores, weights, strict=True), 1):
        for metric in (auc, lift, top_third):
            metric.update(*observation)
        if count % 80 == 0:
            y, s, w = (column[:count][-150:] for column in (labels, scores, weights))
            assert auc.get() == pytest.approx(roc_auc_score(y, s, sample_weight=w), abs=1e-12)
            assert lift.get() == pytest.approx(lift_by_counting(y, s, w, 0.1))
            assert top_third.get() == pytest.approx(lift_by_counting(y, s, w, 0.33))


def test_in_progressive_validation_beside_rivers_own():
    model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    auc, lift = RollingROCAUC(300), RollingLift(300)
    rivers = utils.Rolling(metrics.ROCAUC, window_size=300)
    evaluate.progressive_val_score(datasets.Phishing(), model.clone(), rivers)
    evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy() + auc + lift)
    assert auc.get() == pytest.approx(rivers.get())
    assert 1.5 < lift.get() <= 10
    alone = evaluate.progressive_val_score(datasets.Phishing(), model.clone(), auc.clone())
    assert alone.get() == auc.get()


def test_with_an_anomaly_detector():
    detector = anomaly.HalfSpaceTrees(n_trees=3, height=3, window_size=20, seed=1)
    labels, scores, twin = [], [], detector.clone()
    for features, label in datasets.Phishing().take(200):
        labels.append(label)
        scores.append(twin.score_one(features))
        twin.learn_one(features)
    auc = evaluate.progressive_val_score(datasets.Phishing().take(200), detector, RollingROCAUC())
    assert auc.get() == pytest.approx(roc_auc_score(labels, scores))


def test_inside_a_time_window():
    rolling = utils.TimeRolling(RollingROCAUC, period=timedelta(seconds=2))
    for second, (label, score) in enumerate([(1, 0.1), (0, 0.9), (0, 0.2), (1, 0.3)]):
        rolling.update(label, score, t=datetime(2027, 1, 4, 0, 0, second))
    assert rolling.get() == 1


def test_probabilities_by_a_named_class():
    metric = RollingROCAUC(pos_val="fraud")
    metric.update("ok", {"ok": 1.0})
    metric.update("fraud", {"ok": 0.9, "fraud": 0.1})
    assert metric.get() == 1


@pytest.mark.parametrize("kind", [RollingROCAUC, RollingLift])
def test_undefined_is_not_zero(kind):
    metric = kind()
    assert math.isnan(metric.get())
    metric.update(False, 0.3)
    assert str(metric) == f"{kind.__name__}: undefined"


def test_a_clone_starts_empty_and_a_pickle_does_not():
    metric = RollingLift(20, "yes", top=0.5)
    metric.update("yes", 0.9)
    metric.update("no", 0.1)
    assert pickle.loads(pickle.dumps(metric)).get() == 2
    clone = metric.clone()
    assert (clone.window_size, clone.pos_val, clone.top) == (20, "yes", 0.5)
    assert math.isnan(clone.get())


@pytest.mark.parametrize(("score", "weight"), [(math.nan, 1), (math.inf, 1), (0.5, -1)])
def test_a_bad_observation_is_refused(score, weight):
    with pytest.raises(ValueError, match="finite score"):
        RollingROCAUC().update(True, score, weight)
