"""Score histograms whose bins follow rank, not value; one row a series, all rows in one object.

The guarantee: a row is exact while it has no more distinct scores than its limit. Past that, each
bin still knows its lowest and highest score, so the pairs whose order was lost can be counted and
the error in AUC has a proven bound. No range of scores is assumed, and histograms merge in any
order.
"""

from streameval.histogram.binning import bin_sorted, interleave, merge, tie_openings
from streameval.histogram.bins import Bins, Weights
from streameval.histogram.ragged import Bools, Floats, Ints, Ragged
from streameval.histogram.sorting import sort_by_row

__all__ = [
    "Bins",
    "Bools",
    "Floats",
    "Ints",
    "Ragged",
    "Weights",
    "bin_sorted",
    "interleave",
    "merge",
    "sort_by_row",
    "tie_openings",
]
