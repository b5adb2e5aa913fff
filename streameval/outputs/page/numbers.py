"""Numbers as the page takes them."""

from typing import Any

import numpy as np

from streameval.histogram import Floats
from streameval.outputs.curves import plain

MILLISECOND = 1000
"""The page's times are in milliseconds since the epoch."""


def short(values: Floats) -> Any:
    """Nested lists of numbers with five digits, or whole, and None for what is undefined.

    >>> short(np.array([0.123456789, 1234567.8, 0, np.nan]))
    [0.12346, 1234568.0, 0.0, None]
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = 10 ** (4 - np.floor(np.log10(np.abs(values)))).clip(0, 15)
        return plain(np.round(values * scale) / scale)


def shortened(curves: Any) -> Any:
    """Curves with five digits, but for their scores, which may differ only in later ones.

    >>> shortened([{"recall": 1 / 3, "threshold": 0.9999999}])
    [{'recall': 0.33333, 'threshold': 0.9999999}]
    """
    if isinstance(curves, dict):
        scores = ("threshold", "min_score")
        return {key: part if key in scores else shortened(part) for key, part in curves.items()}
    if isinstance(curves, list):
        return [shortened(part) for part in curves]
    return float(f"{curves:.5g}") if isinstance(curves, float) else curves
