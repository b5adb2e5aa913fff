"""Shapes of scores that are hard on histograms, and metrics worked out the slow way."""

import numpy as np
from scipy.special import expit
from sklearn import metrics


def _separated(rng, size, prevalence=0.3, gap=1.5):
    label = rng.random(size) < prevalence
    return rng.normal(size=size) + gap * label, label


def _mapped(change, **settings):
    def shape(rng, size):
        signal, label = _separated(rng, size, **settings)
        return change(signal, rng), label, None

    return shape


def _weighted(weigh):
    def shape(rng, size):
        signal, label = _separated(rng, size)
        return expit(signal), label, weigh(label, rng)

    return shape


def _with_outliers(signal, rng):
    return np.where(rng.random(len(signal)) < 0.02, rng.random(len(signal)), 0.5 + 1e-5 * signal)


SHAPES = {
    "plain": _mapped(lambda s, rng: expit(s)),
    "random": _mapped(lambda s, rng: expit(s), gap=0),
    "inverted": _mapped(lambda s, rng: expit(-s)),
    "nearly perfect": _mapped(lambda s, rng: expit(s), gap=5),
    "fraud, near 0": _mapped(lambda s, rng: expit(2 * s - 12), prevalence=0.002, gap=3),
    "mostly positive": _mapped(lambda s, rng: expit(s), prevalence=0.995),
    "crowded near 1": _mapped(lambda s, rng: expit(2 * s + 25)),
    "saturated": _mapped(lambda s, rng: np.clip(0.4 * s + 0.3, 0, 1)),
    "narrow band with outliers": _mapped(_with_outliers),
    "rounded": _mapped(lambda s, rng: expit(s).round(4)),
    "one heavy tie": _mapped(lambda s, rng: np.where(rng.random(len(s)) < 0.6, 0.7, expit(s))),
    "clustered": _mapped(lambda s, rng: s.round() + 1e-9 * s * rng.random(len(s))),
    "heavy tails": _mapped(lambda s, rng: np.sinh(20 * s)),
    "drifting": _mapped(lambda s, rng: s + np.linspace(0, 6, len(s))),
    "skewed weights": _weighted(lambda label, rng: rng.lognormal(0, 2, len(label))),
    "sampled negatives": _weighted(lambda label, rng: np.where(label, 1.0, 100.0)),
}


def gain(score, label, weight, shares):
    """The share of positives in the top shares of the weight, with ties shared pro rata."""
    weight = np.ones(len(score)) if weight is None else weight
    _, block = np.unique(-score, return_inverse=True)
    flagged = np.append(0, np.bincount(block, weight).cumsum())
    caught = np.append(0, np.bincount(block, weight * label).cumsum())
    return np.interp(np.asarray(shares) * flagged[-1], flagged, caught) / caught[-1]


def ks(score, label, weight):
    fpr, tpr, _ = metrics.roc_curve(label, score, sample_weight=weight)
    return np.abs(tpr - fpr).max()
