"""Choosing bin edges by rank, and merging histograms."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from streameval.histogram.bins import Bins
from streameval.histogram.ragged import Bools, Floats, Ints, Ragged, unit_scale
from streameval.histogram.sorting import sort_by_row

RANK_UNITS = 2.0**36


def merge(parts: Sequence[Bins], limits: Ints, slack: int = 1) -> Bins:
    """Add histograms row by row, with a limit for each row of the result; see `bin_sorted`."""
    parts = [part for part in parts if part.rows.entries]
    if not parts:
        return Bins.empty(len(limits))
    if len(parts) == 1 and len(parts[0].rows) == len(limits):
        return bin_sorted(parts[0], limits, slack)

    def joined(column: str) -> Floats:
        return np.concatenate([getattr(part, column) for part in parts])

    rows = np.concatenate([part.rows.row_of_entries() for part in parts])
    layout, order, mean = sort_by_row(rows, len(limits), joined("mean"))
    low = high = mean
    if not all(part.all_points for part in parts):
        low, high = joined("low").take(order), joined("high").take(order)
    positive, negative = joined("positive").take(order), joined("negative").take(order)
    return bin_sorted(Bins(layout, mean, low, high, positive, negative), limits, slack)


def bin_sorted(entries: Bins, limits: Ints, slack: int = 1) -> Bins:
    """Pool tied entries, and bring each row with over `slack` times its limit within that limit."""
    rows = entries.rows
    opens = tie_openings(rows, entries.mean)
    tie_edges = None if opens.all() else np.flatnonzero(opens)
    ties = rows if tie_edges is None else Ragged(tie_edges.searchsorted(rows.offsets))
    over = ties.sizes > limits * slack
    if over.any():
        edges = np.flatnonzero(_rank_edges(entries, ties, tie_edges, np.where(over, limits, 0)))
        return _pool(entries, edges if tie_edges is None else tie_edges[edges])
    return entries if tie_edges is None else _pool(entries, tie_edges)


def tie_openings(rows: Ragged, scores: Floats) -> Bools:
    """Which of these sorted entries begin a block of equal scores; the end counts as one."""
    opens = np.ones(rows.entries + 1, np.bool_)
    np.not_equal(scores[1:], scores[:-1], out=opens[1:-1])
    opens[rows.offsets] = True
    return opens


def _rank_edges(entries: Bins, ties: Ragged, tie_edges: Ints | None, limits: Ints) -> Bools:
    """Which blocks of tied scores open a bin; all of them in a row whose limit is 0.

    An edge goes on the nearer side of the block that holds its rank. So a block that holds several
    ranks, as a heavy tie or a lone member of a rare class does, gets a bin of its own.
    """
    opens = np.append(ties.spread(limits == 0), True)
    opens[ties.offsets] = True
    classes = entries.positive, entries.negative
    totals = [entries.rows.sum(weights) for weights in classes]
    # The classes that a row has share its limit.
    budgets = limits // np.maximum(np.count_nonzero(totals, 0), 1)
    for weights, total in zip(classes, totals, strict=True):
        # Edges need no exact ranks, and NumPy sums integers ten times as fast as floats.
        below = np.empty(len(weights) + 1, np.int64)
        below[0] = 0
        scale = entries.rows.spread(unit_scale(total) * RANK_UNITS)
        np.multiply(weights, scale, out=below[1:], casting="unsafe")
        below.cumsum(out=below)
        if tie_edges is not None:
            below = below[tie_edges]
        for budget in set(budgets.tolist()) - {0}:
            rows = np.flatnonzero((budgets == budget) & (total > 0))[:, None]
            first, stop = ties.offsets[rows], ties.offsets[rows + 1]
            shares = (below[stop] - below[first]) * _rank_grid(budget)
            ranks = below[first] + shares.astype(np.int64)
            after = below.searchsorted(ranks).clip(first + 1, stop)
            opens[after - (2 * ranks < below[after - 1] + below[after])] = True
    return opens


@lru_cache
def _rank_grid(budget: int) -> Floats:
    """One class's edges as shares of its weight: two thirds even, the rest dense in the tails."""
    even = budget - budget // 3
    reach = np.log(budget * budget / 2)
    by_log_odds = 1 / (1 + np.exp(np.linspace(-reach, reach, budget // 3)))
    return np.sort(np.concatenate([np.arange(1, even) / even, by_log_odds]))


def _pool(entries: Bins, edges: Ints) -> Bins:
    starts = edges[:-1]
    layout = Ragged(edges.searchsorted(entries.rows.offsets))
    positive = np.add.reduceat(entries.positive, starts)
    negative = np.add.reduceat(entries.negative, starts)
    first, last = entries.mean[starts], entries.mean[edges[1:] - 1]
    if not entries.all_points:
        low, high = (
            np.minimum.reduceat(entries.low, starts),
            np.maximum.reduceat(entries.high, starts),
        )
    elif np.array_equal(first, last):
        return Bins.of_points(layout, first, positive, negative)
    else:
        low, high = first, last
    with np.errstate(over="ignore", invalid="ignore"):
        moment = np.add.reduceat((entries.positive + entries.negative) * entries.mean, starts)
        # Rounding or overflow must not move a single score, nor a bin past its neighbour.
        mean = np.fmin(np.fmax(moment / (positive + negative), first), last)
    return Bins(layout, mean, low, high, positive, negative)
