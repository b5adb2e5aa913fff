"""Every metric, once. The gauges, the report, alert rules and the docs all follow this table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from streameval.histogram import Floats
from streameval.metrics import confusion, cutoff, lift, ranking, unlabelled
from streameval.metrics.arithmetic import ratio
from streameval.metrics.confusion import Confusion, Share
from streameval.metrics.intervals import Interval
from streameval.metrics.summary import Summary, scored_counts

Formula = Callable[[Summary], Floats]
IntervalFormula = Callable[[Summary, float], Interval]
Group = Literal[
    "counts", "rates", "rare classes", "ranking", "lift", "by decile", "calibration", "cut-off",
    "without labels",
]  # fmt: skip
Uses = Literal["nothing", "both classes", "scored events", "events", "predictions"]


@dataclass(frozen=True)
class Metric:
    name: str
    group: Group
    help: str
    by_class: Formula | None
    """Each scored class against the rest. None if classes make no difference."""
    overall: Formula | None = None
    """The model's own value, where that is not the mean over its classes."""
    class_interval: IntervalFormula | None = None
    overall_interval: IntervalFormula | None = None
    share: Callable[[Confusion], Share] | None = None
    """For a proportion, its hits and misses by class."""
    uses: Uses = "both classes"
    """The events that must be many for the value to mean something."""
    from_scores: bool = False
    """Whether it needs histograms, which cost far more than tallies."""
    needs_labels: bool = True

    @property
    def is_count(self) -> bool:
        """Whether it grows with the length of the window."""
        return self.uses == "nothing"

    @property
    def by_decile(self) -> bool:
        return self.group == "by decile"

    @property
    def for_segments(self) -> bool:
        """Whether segments export it as a gauge; the report has them all."""
        few = ("roc_auc", "roc_auc_error_bound", "top_decile_lift", "predictions")
        return self.group in ("counts", "rates") or self.name in few


def _count(name: str, help: str, cell: Callable[[Confusion], Floats]) -> Metric:
    return Metric(name, "counts", help, lambda s: cell(s.confusion), uses="nothing")


def _proportion(
    name: str,
    help: str,
    share: Callable[[Confusion], Share],
    overall: Callable[[Confusion], Share] | None = None,
) -> Metric:
    return Metric(
        name,
        "rates",
        help,
        by_class=lambda s: share(s.confusion).value,
        overall=overall and (lambda s: overall(s.confusion).value),
        class_interval=lambda s, z: share(s.confusion).interval(z),
        overall_interval=overall and (lambda s, z: overall(s.confusion).interval(z)),
        share=share,
    )


def _of_matrix(name: str, help: str, formula: Callable[[Floats], Floats]) -> Metric:
    return Metric(
        name,
        "rates",
        help,
        by_class=lambda s: formula(s.confusion.class_matrices()),
        overall=lambda s: formula(s.confusion.matrix()),
    )


def _of_scores(
    name: str, group: Group, help: str, formula: Formula, uses: Uses = "both classes"
) -> Metric:
    needs_labels = group != "without labels"
    return Metric(
        name, group, help, formula, uses=uses, from_scores=True, needs_labels=needs_labels
    )


def _mean_loss(summary: Summary, column: str) -> Floats:
    weight = summary.tally["scored_weights"].sum(1) * (summary.model.score_type != "raw")
    return ratio(summary.tally[column].T, weight).T


def _majority(weights: Floats) -> Floats:
    return ratio(weights.max(-1), weights.sum(-1))


def _business_value(summary: Summary) -> Floats:
    c = summary.confusion
    tp, fp, fn, tn = c.tp.weight, c.fp.weight, c.fn.weight, c.tn.weight
    return cutoff.business_value(summary.model.value, tp=tp, fp=fp, fn=fn, tn=tn)


def _auc_interval(summary: Summary, z: float) -> Interval:
    positives, negatives = scored_counts(summary.confusion)
    return ranking.roc_auc_interval(summary.curve, positives.ravel(), negatives.ravel(), z)


# fmt: off
_METRICS = (
    Metric("events", "counts", "Labelled events.",
           None, lambda s: s.tally["rows"].sum((1, 2)), uses="nothing"),
    _count("true_positives", "Weight of positives predicted positive.", lambda c: c.tp.weight),
    _count("false_positives", "Weight of negatives predicted positive.", lambda c: c.fp.weight),
    _count("false_negatives", "Weight of positives predicted negative.", lambda c: c.fn.weight),
    _count("true_negatives", "Weight of negatives predicted negative.", lambda c: c.tn.weight),

    _proportion("accuracy", "Share of events predicted correctly.",
                lambda c: Share(c.tp + c.tn, c.fp + c.fn), Confusion.correct),
    _proportion("precision", "TP / (TP + FP).", lambda c: Share(c.tp, c.fp)),
    _proportion("recall", "TP / (TP + FN).", lambda c: Share(c.tp, c.fn)),
    _proportion("specificity", "TN / (TN + FP).", lambda c: Share(c.tn, c.fp)),
    _proportion("false_positive_rate", "FP / (FP + TN).", lambda c: Share(c.fp, c.tn)),
    _proportion("false_negative_rate", "FN / (FN + TP).", lambda c: Share(c.fn, c.tp)),
    _proportion("negative_predictive_value", "TN / (TN + FN).", lambda c: Share(c.tn, c.fn)),
    Metric("f1", "rates", "2TP / (2TP + FP + FN).", lambda s: confusion.f1(s.confusion),
           class_interval=lambda s, z: confusion.f1_interval(s.confusion, z)),
    _of_matrix("balanced_accuracy", "Mean recall of the classes.", confusion.balanced_accuracy),
    _of_matrix("mcc", "Matthews correlation coefficient.", confusion.mcc),
    _of_matrix("kappa", "Cohen's kappa.", confusion.kappa),
    _proportion("prevalence", "Share of events that are positive.",
                lambda c: Share(c.positives, c.negatives)),
    _proportion("predicted_positive_rate", "Share of labelled events predicted positive.",
                lambda c: Share(c.tp + c.fp, c.tn + c.fn)),

    Metric("majority_accuracy", "rare classes", "Accuracy of always answering the commonest class.",
           lambda s: _majority(np.stack(s.confusion.split(s.tally["weights"].sum(2)), -1)),
           lambda s: _majority(s.tally["weights"].sum(2)), uses="events"),

    Metric("roc_auc", "ranking", "Area under the ROC curve.", lambda s: ranking.roc_auc(s.curve),
           class_interval=_auc_interval, from_scores=True),
    _of_scores("roc_auc_error_bound", "ranking", "The most that binning can have moved roc_auc.",
               lambda s: ranking.roc_auc_error_bound(s.curve)),
    _of_scores("average_precision", "ranking", "Mean over positives of precision at their score.",
               lambda s: ranking.average_precision(s.curve)),
    _of_scores("ks", "ranking", "Kolmogorov-Smirnov distance between the classes' scores.",
               lambda s: ranking.ks(s.curve)),
    _of_scores("gini", "ranking", "2 * roc_auc - 1.", lambda s: 2 * ranking.roc_auc(s.curve) - 1),

    _of_scores("top_decile_lift", "lift", "Lift of the highest-scored tenth of events.",
               lambda s: s.deciles.lift[:, 0]),
    _of_scores("gains_auc", "lift", "Area under the cumulative gains curve; 0.5 if random.",
               lambda s: lift.gains_auc(s.curve)),
    _of_scores("lift_auc", "lift", "Mean cumulative lift at 1%, 2%, ... 100%; 1 if random.",
               lambda s: lift.lift_auc(s.curve)),

    _of_scores("decile_response", "by decile", "Share of the decile that is positive.",
               lambda s: s.deciles.response),
    _of_scores("decile_lift", "by decile", "The decile's response over prevalence.",
               lambda s: s.deciles.lift),
    _of_scores("decile_cumulative_lift", "by decile", "Lift of this decile and those above it.",
               lambda s: s.deciles.cumulative_lift),
    _of_scores("decile_gain", "by decile", "Share of all positives in this decile or above it.",
               lambda s: s.deciles.gain),

    Metric("log_loss", "calibration", "Mean negative log of the probability given to the truth.",
           lambda s: _mean_loss(s, "class_log_loss"), lambda s: _mean_loss(s, "log_loss"),
           uses="scored events"),
    Metric("brier", "calibration", "Mean squared error of the probability.",
           lambda s: _mean_loss(s, "squared_error"), uses="scored events"),
    _of_scores("calibration_error", "calibration",
               "Mean gap between probability and outcome over ten bands of probability.",
               lambda s: s.reliability.error),

    Metric("business_value", "cut-off", "Money per event, by the model's value.", _business_value),
    _of_scores("best_threshold", "cut-off", "Threshold with the best business value, or else F1.",
               lambda s: cutoff.best_threshold(s.curve, s.model.value)),

    Metric("predictions", "without labels", "Predictions made, with a label or without.",
           None, lambda s: s.tally["predictions"], uses="nothing", needs_labels=False),
    Metric("label_coverage", "without labels", "Share of the predictions that have a label by now.",
           None, lambda s: np.minimum(ratio(s.tally["covered"], s.tally["predictions"]), 1),
           uses="predictions", needs_labels=False),
    _of_scores("score_psi", "without labels", "Population stability index against the reference.",
               lambda s: unlabelled.score_psi(*s.served_and_reference), "predictions"),
    _of_scores("estimated_precision", "without labels", "Precision expected from the scores.",
               lambda s: s.estimates.precision, "predictions"),
    _of_scores("estimated_recall", "without labels", "Recall expected from the scores.",
               lambda s: s.estimates.recall, "predictions"),
    _of_scores("estimated_roc_auc", "without labels", "AUC expected from the scores.",
               lambda s: s.estimates.roc_auc, "predictions"),
)
# fmt: on

CATALOGUE = {metric.name: metric for metric in _METRICS}

OTHER_NAMES = {
    "recall": ("sensitivity", "tpr", "true_positive_rate", "hit_rate"),
    "precision": ("ppv", "positive_predictive_value"),
    "specificity": ("tnr", "true_negative_rate", "selectivity"),
    "false_positive_rate": ("fall_out", "fallout", "fpr"),
    "false_negative_rate": ("miss_rate", "fnr"),
    "negative_predictive_value": ("npv",),
    "roc_auc": ("auc", "auroc"),
    "average_precision": ("pr_auc", "auprc"),
    "calibration_error": ("ece",),
    "score_psi": ("psi",),
}
"""What else people call our metrics. These are not accepted: they lead to our name."""
