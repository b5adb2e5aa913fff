"""Pure functions from tallies and histograms to metrics, for every series in one call.

NaN means undefined. Only the outputs turn it into `null` or a missing sample.
"""

from streameval.metrics.catalogue import CATALOGUE, OTHER_NAMES, Metric
from streameval.metrics.intervals import Z_95, Interval
from streameval.metrics.measures import Measures
from streameval.metrics.summary import Reference, Summary
from streameval.metrics.tally import Tally

__all__ = [
    "CATALOGUE",
    "OTHER_NAMES",
    "Z_95",
    "Interval",
    "Measures",
    "Metric",
    "Reference",
    "Summary",
    "Tally",
]
