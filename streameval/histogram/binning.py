"""Choosing bin edges by rank, and merging histograms."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from streameval.histogram.bins import Bins, Weights, are_counts, narrowest
from streameval.histogram.ragged import Bools, Floats, Ints, Ragged, unit_scale
from streameval.histogram.sorting import sort_by_row

RANK_UNITS = 2.0**36
FEW_ENTRIES = 8


def merge(parts: Sequence[Bins], limits: Ints, slack: int = 1) -> Bins:
    """Add histograms row by row, with a limit for each row of the result; see `bin_sorted`."""
    return bin_sorted(interleave(parts, len(limits)), limits, slack)


def interleave(parts: Sequence[Bins], count: int) -> Bins:
    """All the entries of some histograms, in order within each of `count` rows."""
    parts = [part for part in parts if part.rows.entries]
    if not parts:
        return Bins.empty(count)
    if len(parts) == 1 and len(parts[0].rows) == count:
        return parts[0]

    def joined(column: str) -> Weights:
        return np.concatenate([getattr(part, column) for part in parts])

    rows = np.concatenate([part.rows.row_of_entries() for part in parts])
    layout, order, mean = sort_by_row(rows, count, joined("mean"))
    low = high = mean
    if not all(part.all_points for part in parts):
        low, high = joined("low").take(order), joined("high").take(order)
    positive, negative = joined("positive").take(order), joined("negative").take(order)
    return Bins(layout, mean, low, high, positive, negative)


def bin_sorted(entries: Bins, limits: Ints, slack: int | Ints = 1) -> Bins:
    """Pool tied entries, and bring each row with over `slack` times its limit within that limit."""
    rows = entries.rows
    opens = tie_openings(rows, entries.mean)
    tie_edges = None if opens.all() else np.flatnonzero(opens)
    ties = rows if tie_edges is None else Ragged(tie_edges.searchsorted(rows.offsets))
    over = ties.sizes > limits * slack
    if tie_edges is None and not over.any():
        return entries
    below = [_weight_below(rows, weights) for weights in (entries.positive, entries.negative)]
    if over.any():
        by_block = below if tie_edges is None else [each.take(tie_edges) for each in below]
        chosen = _rank_edges(ties, by_block, np.where(over, limits, 0))
        opens[slice(None) if tie_edges is None else tie_edges] = chosen
    return _pool(entries, opens, below)


def tie_openings(rows: Ragged, scores: Floats) -> Bools:
    """Which of these sorted entries begin a block of equal scores; the end counts as one."""
    opens = np.ones(rows.entries + 1, np.bool_)
    np.not_equal(scores[1:], scores[:-1], out=opens[1:-1])
    opens[rows.offsets] = True
    return opens


def _weight_below(rows: Ragged, weights: Weights) -> Ints:
    """A running total over all rows, from 0. Counts are exact; other weights only give ranks.

    Edges need no exact ranks, and NumPy sums integers ten times as fast as floats.
    """
    below = np.empty(len(weights) + 1, np.int64)
    below[0] = 0
    if are_counts(weights):
        below[1:] = weights
    else:
        below[1:] = weights * rows.spread(unit_scale(rows.sum(weights)) * RANK_UNITS)
    return below.cumsum(out=below)


def _rank_edges(ties: Ragged, below: Sequence[Ints], limits: Ints) -> Bools:
    """Which blocks of tied scores open a bin; all of them in a row whose limit is 0.

    An edge goes on the nearer side of the block that holds its rank. So a block that holds several
    ranks, as a heavy tie or a lone member of a rare class does, gets a bin of its own.
    """
    opens = np.append(ties.spread(limits == 0), True)
    opens[ties.offsets] = True
    at_rows = [each[ties.offsets] for each in below]
    totals = np.diff(at_rows)
    # The classes that a row has share its limit.
    budgets = limits // np.maximum(np.count_nonzero(totals, 0), 1)
    for each, start, total in zip(below, at_rows, totals, strict=True):
        middles = each[:-1] + each[1:]  # These and the ranks are doubled, to stay whole.
        for budget in set(budgets.tolist()) - {0}:
            rows = np.flatnonzero((budgets == budget) & (total > 0))[:, None]
            ranks = (2.0 * total[rows] * _rank_grid(budget)).astype(np.int64)
            ranks += 2 * start[rows]
            opens[middles.searchsorted(ranks, "right")] = True
    return opens


@lru_cache
def _rank_grid(budget: int) -> Floats:
    """One class's edges as shares of its weight: two thirds even, the rest dense in the tails."""
    even = budget - budget // 3
    reach = np.log(budget * budget / 2)
    by_log_odds = 1 / (1 + np.exp(np.linspace(-reach, reach, budget // 3)))
    return np.sort(np.concatenate([np.arange(1, even) / even, by_log_odds]))


def _pool(entries: Bins, opens: Bools, below: Sequence[Ints]) -> Bins:
    edges = np.flatnonzero(opens)
    starts, layout = edges[:-1], Ragged(edges.searchsorted(entries.rows.offsets))
    reduce = _reducer(opens, starts)
    positive, negative = (
        narrowest(np.diff(each.take(edges))) if are_counts(weights) else reduce(np.add, weights, 0)
        for weights, each in zip((entries.positive, entries.negative), below, strict=True)
    )
    low, high = first, last = entries.mean.take(starts), entries.mean.take(edges[1:] - 1)
    if not entries.all_points:
        low = reduce(np.minimum, entries.low, np.inf)
        high = reduce(np.maximum, entries.high, -np.inf)
    elif np.array_equal(first, last):
        return Bins.of_points(layout, first, positive, negative)
    with np.errstate(over="ignore", invalid="ignore"):
        moments = np.add(entries.positive, entries.negative, dtype=np.float64)
        moments *= entries.mean
        mean = reduce(np.add, moments, 0)
        mean /= np.add(positive, negative, dtype=np.float64)
    # Rounding or overflow must not move a single score, nor a bin past its neighbour.
    np.fmin(np.fmax(mean, first, out=mean), last, out=mean)
    return Bins(layout, mean, low, high, positive, negative)


def _reducer(opens: Bools, starts: Ints) -> Callable[[np.ufunc, Floats, float], Floats]:
    """Reduces each bin's entries. NumPy's cost goes by bins one way, and by entries the other."""
    if len(opens) > FEW_ENTRIES * len(starts):
        return lambda operation, values, _: operation.reduceat(values, starts)
    bins = opens[:-1].astype(np.int64)
    bins[0] = 0
    bins.cumsum(out=bins)

    def reduce(operation: np.ufunc, values: Floats, neutral: float) -> Floats:
        result = np.full(len(starts), neutral, np.float64)
        operation.at(result, bins, values)
        return result

    return reduce
