"""`streameval.evaluate` beside scikit-learn's confusion matrix, AUC and average precision."""

import math

from sklearn import metrics

from benchmarks import workload
from benchmarks.figure import Figure, at_least, seconds
from streameval import evaluate


def with_scikit_learn(frame):
    label, score = frame["label"].to_numpy(), frame["score"].to_numpy()
    metrics.confusion_matrix(label, score >= 0.5)
    return metrics.roc_auc_score(label, score), metrics.average_precision_score(label, score)


def compared(rows, repeats):
    frame = workload.events(rows, 0, 1).select("score", "label").to_pandas()
    (result,) = evaluate(frame)["results"]
    assert math.isclose(result["metrics"]["roc_auc"], with_scikit_learn(frame)[0], abs_tol=3e-4)
    ours = seconds(lambda: evaluate(frame), repeats)
    theirs = seconds(lambda: with_scikit_learn(frame), repeats)
    what = f"{rows:,} rows of pandas, beside scikit-learn"
    return what, theirs / ours, f"{1000 * ours:,.0f} ms against {1000 * theirs:,.0f} ms"


def run(scale=1.0):
    what, ratio, detail = compared(round(10_000_000 * scale), 3)
    yield at_least(what, ratio, 3, "x", detail)
    what, ratio, detail = compared(1000, 21)
    yield Figure(what, f"{ratio:.2g}x ({detail})")
