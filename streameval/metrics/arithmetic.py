"""Arithmetic in which NaN means undefined."""

import numpy as np

from streameval.histogram import Floats


def ratio(part: Floats, whole: Floats) -> Floats:
    """Divide, giving NaN where `whole` is 0."""
    result = np.full(np.broadcast_shapes(part.shape, whole.shape), np.nan)
    np.divide(part, whole, out=result, where=whole > 0)
    return result


def mean_of_defined(values: Floats) -> Floats:
    """The mean over axis 1, of those that are defined.

    >>> mean_of_defined(np.array([[0.5, np.nan, 1.0], [np.nan] * 3])).tolist()
    [0.75, nan]
    """
    if values.shape[1] == 1:
        return values[:, 0]
    defined = ~np.isnan(values)
    return ratio(np.where(defined, values, 0).sum(1), defined.sum(1))


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))
