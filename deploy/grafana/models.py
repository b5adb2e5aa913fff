"""The dashboard that says whether a model got worse, where, and since when."""

from deploy.grafana.panels import (
    bars,
    board,
    curve,
    dashed,
    graph,
    matches,
    stat,
    step,
    table,
    variable,
)

MODEL = matches("instance", "model")
WINDOW = matches("instance", "model", "window")
SLICE = matches("instance", "model", "window", "slice")
SHARE = "percentunit"
_CELLS = {
    "true_positives": ("positive", "positive"),
    "false_negatives": ("positive", "negative"),
    "false_positives": ("negative", "positive"),
    "true_negatives": ("negative", "negative"),
}


def of(metric, labels=WINDOW):
    return f"streameval_{metric}{{{labels}}}"


def each(*metrics):
    return {metric: of(metric) for metric in metrics}


def dashboard():
    variables = [
        variable("model", of("events", matches("instance"))),
        variable("window", of("events", MODEL)),
        variable("slice", of("slice_events", WINDOW)),
    ]
    rows = {
        "Now": _now(),
        "Over time": _over_time(),
        "In the window": _in_the_window(),
        "Segments and classes": _segments(),
        "Labels and scores": _inputs(),
    }
    return board("streameval-models", "streameval: models", variables, rows)


def _now():
    firing = of("alert_firing", MODEL)
    labels = "alert, state, severity, window, slice, segment, class"
    return [
        stat("Alerts firing", "In any of the model's windows.", f"sum({firing})", bad="nonzero"),
        stat("Labelled events", "What the other figures rest on.", of("events")),
        stat("Precision", "TP / (TP + FP).", of("precision"), unit=SHARE),
        stat("Recall", "TP / (TP + FN).", of("recall"), unit=SHARE),
        stat("ROC AUC", "0.5 is chance.", of("roc_auc")),
        stat("Top decile lift", "1 is chance.", of("top_decile_lift")),
        table(
            "Alerts that are not ok",
            "Empty when all is well. Uncertain: past the threshold, on too little evidence.",
            f"max by ({labels}) ({of('alert_state', MODEL)})",
            step("organize", excludeByName={"Time": True, "Value": True}),
            span=12,
        ),
        graph(
            "Firing over time",
            "How many series each rule fires for.",
            {"{{alert}}": f"sum by (alert) ({firing})"},
            span=12,
        ),
    ]


def _over_time():
    levels = of("alert_threshold", WINDOW + ',slice="",class=""')
    rates = each("precision", "recall", "f1") | {"{{alert}} threshold": f"0 < {levels} < 1"}
    about = "Dashed: the thresholds between 0 and 1 of the rules on this model and window."
    return [
        dashed(graph("Rates and thresholds", about, rates, unit=SHARE), "D"),
        graph(
            "Ranking",
            "These do not depend on the threshold.",
            each("roc_auc", "average_precision", "ks"),
        ),
        graph(
            "Accuracy",
            "Accuracy means little unless it beats always answering the commonest class.",
            each("accuracy", "majority_accuracy", "balanced_accuracy"),
            unit=SHARE,
        ),
    ]


def _in_the_window():
    binary = " or ".join(
        f'label_replace(label_replace({of(cell)}, "truth", "{truth}", "", ""), '
        f'"predicted", "{predicted}", "", "")'
        for cell, (truth, predicted) in _CELLS.items()
    )
    multiclass = of("confusion")
    return [
        table(
            "Confusion matrix",
            "The truth is in rows, the prediction in columns.",
            f"sum by (truth, predicted) ({multiclass} or (({binary}) unless on () {multiclass}))",
            step("groupingToMatrix", rowField="truth", columnField="predicted", valueField="Value"),
        ),
        curve(
            "ROC curve",
            "Recall at fixed false positive rates. For several classes, their mean.",
            f"avg by (fpr) ({of('roc_curve')})",
            "fpr",
            "true positive rate",
        ),
        curve(
            "Lift by decile",
            "Decile 1 has the highest scores; a lift of 1 is chance.",
            f"max by (decile) ({of('decile_lift')})",
            "decile",
            "lift",
        ),
    ]


def _segments():
    def worst(metric):
        return f"bottomk(10, {of(f'slice_{metric}', SLICE)})"

    about = "The ten lowest. A small segment is noisy, so look at its events too."
    by_class = {"{{class}}": of("class_recall")}
    return [
        bars("Lowest recall", about, "{{segment}}", f"sort({worst('recall')})", unit=SHARE),
        bars("Lowest precision", about, "{{segment}}", f"sort({worst('precision')})", unit=SHARE),
        bars("Lowest ROC AUC", about, "{{segment}}", f"sort({worst('roc_auc')})"),
        graph("Recall by segment", about, {"{{segment}}": worst("recall")}, unit=SHARE),
        graph(
            "Labelled events by segment",
            "The ten largest.",
            {"{{segment}}": f"topk(10, {of('slice_events', SLICE)})"},
        ),
        graph("Recall by class", "For a model with several classes.", by_class, unit=SHARE),
    ]


def _inputs():
    return [
        graph(
            "Predictions and labelled events",
            "If only the labelled events fall, the label feed broke and not the model.",
            each("predictions", "events"),
        ),
        graph(
            "Coverage and base rates",
            "Precision moves with prevalence even when the model is unchanged.",
            each("label_coverage", "prevalence", "predicted_positive_rate"),
            unit=SHARE,
        ),
        graph(
            "Calibration",
            "For probabilities and logits; lower is better.",
            each("log_loss", "brier", "calibration_error"),
        ),
    ]
