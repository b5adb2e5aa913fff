"""From rows to a tally and histograms for each group of them.

`levels` says which group each row is in: once for the whole model and once for each slice. A row
whose group is `count` or more is left out.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from streameval.config import Model
from streameval.histogram import Bins, Bools, Floats, Ints, Weights, bin_sorted, sort_by_row
from streameval.metrics import Tally
from streameval.metrics.calibration import probabilities, surprise
from streameval.windows.rows import Rows

SERVED_SHARE = 4
"""Served scores get this much fewer bins: what is estimated from them is coarser than that."""


def tally_rows(rows: Rows, model: Model, levels: Sequence[Ints], count: int) -> Floats:
    classes = len(model.class_names)
    tally = Tally.zeros(model, count)
    cell = rows.label.astype(np.int16) * (classes + 1) + rows.prediction
    has_score = ~np.isnan(rows.score[0])
    amounts: dict[str, Floats | None] = {"rows": None}
    if rows.weight is not None:
        amounts |= {"weights": rows.weight, "squares": rows.weight * rows.weight}
    losses = list(_losses(rows, model, has_score & (rows.label < classes)))

    def total(index: Ints, amount: Floats | None, width: int = 1) -> Floats:
        sums = np.bincount(index, amount, count * width)[: count * width]
        return sums.reshape(count, width).astype(np.float64, copy=False)

    for group in levels:
        index = group * (classes + 1) ** 2 + cell
        for name, amount in amounts.items():
            cells = total(index, amount, (classes + 1) ** 2).reshape(count, -1, classes + 1)
            scored = cells
            if not has_score.all():
                of_scored = has_score * (1.0 if amount is None else amount)
                scored = total(index, of_scored, (classes + 1) ** 2).reshape(cells.shape)
            for column in (name,) if len(amounts) > 1 else ("rows", "weights", "squares"):
                tally[column][:] += cells[:, :classes]
                tally[f"scored_{column}"][:] += scored[:, :classes].sum(2)
            if name == "rows":
                for column, each, implied in (
                    ("predictions", rows.served, cells),
                    ("covered", rows.covered, cells[:, :classes]),
                ):
                    added = implied.sum((1, 2)) if each is None else total(group, each)[:, 0]
                    tally[column][:] += added
        for name, position, loss in losses:
            tally[name].reshape(count, -1)[:, position] += total(group, loss)[:, 0]
    if not model.classes:
        tally["log_loss"][:] = tally["class_log_loss"][:, 0]
    return tally.numbers


def _losses(rows: Rows, model: Model, judged: Bools) -> Iterator[tuple[str, int, Floats]]:
    """What each row adds to the columns of weighted losses."""
    if model.score_type == "raw" or not judged.any():
        return

    def weighted(loss: Floats) -> Floats:
        loss = loss if judged.all() else np.where(judged, loss, 0)
        return loss if rows.weight is None else loss * rows.weight

    chances = probabilities(rows.score, model)
    for position, index in enumerate(model.scored_classes):
        of_truth = np.abs(chances[position] - (rows.label != index))
        yield "class_log_loss", position, weighted(surprise(of_truth))
        yield "squared_error", position, weighted(np.square(1 - of_truth))
    if model.classes:
        of_truth = chances[np.minimum(rows.label, len(chances) - 1), np.arange(len(rows))]
        yield "log_loss", 0, weighted(surprise(of_truth))


def bin_rows(
    rows: Rows, model: Model, levels: Sequence[Ints], limits: Ints, slack: int = 1
) -> Iterator[tuple[Bins, Bins]]:
    """For each level, the labelled scores split by truth and the served ones split by prediction.

    `limits` has one limit for each row of the histograms: each group times each scored class.
    """
    scored = len(model.scored_classes)
    classes = np.array(model.scored_classes, np.int8)[:, None]
    has_score = ~np.isnan(rows.score[0])
    labelled = rows.label < len(model.class_names)
    judged = _weights_of(labelled, rows)
    # A sampled prediction's weight is already scaled up, so `served` only selects.
    served = rows.weight if rows.served is None else _weights_of(rows.served > 0, rows)
    # One byte carries both splits through the sort.
    flags = ((rows.label == classes) + 2 * (rows.prediction == classes).view(np.uint8)).ravel()

    for group in levels:
        row = group if scored == 1 else (group * scored + np.arange(scored)[:, None]).ravel()
        keep = has_score & (group < len(limits) // scored)
        if keep.all():
            layout, order, scores = sort_by_row(row, len(limits), rows.score.ravel())
        else:
            kept = np.flatnonzero(np.tile(keep, scored))
            layout, order, scores = sort_by_row(row[kept], len(limits), rows.score.ravel()[kept])
            order = kept[order]
        marks = flags.take(order)
        pair = []
        for bit, weight, limit in ((0, judged, limits), (1, served, limits // SERVED_SHARE)):
            positive = (marks >> bit) & 1
            if weight is None:
                points = Bins.of_points(layout, scores, positive, 1 - positive)
            else:
                each = weight.take(order, mode="wrap")
                positive = positive * each
                points = Bins.of_points(layout, scores, positive, each - positive).where(each > 0)
            pair.append(bin_sorted(points, limit, slack))
        yield pair[0], pair[1]


def _weights_of(chosen: Bools, rows: Rows) -> Weights | None:
    """The weights of the chosen rows and 0 for the others; None if that makes them all 1."""
    if chosen.all():
        return rows.weight
    return chosen.view(np.uint8) if rows.weight is None else chosen * rows.weight
