"""The samples of the metric gauges, built as columns: there may be a hundred thousand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np
import polars as pl

from streameval.engine import WindowResult
from streameval.histogram import Floats
from streameval.metrics import CATALOGUE, Metric
from streameval.metrics.ranking import recall_at
from streameval.windows import Series

PREFIX = "streameval_"
ROC_RATES = ("0", "0.001", "0.005", "0.01", "0.02", *(f"{n / 20:g}" for n in range(1, 21)))
"""The false positive rates at which the ROC curve is exported."""
_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def spell_labels(labels: Mapping[str, str]) -> str:
    r"""Label pairs without their braces.

    >>> print(spell_labels({"model": 'a"b\n', "window": "1h"}))
    model="a\"b\n",window="1h"
    """
    return ",".join(f'{name}="{value.translate(_ESCAPES)}"' for name, value in labels.items())


def spell_header(name: str, kind: str, help: str) -> str:
    return f"# HELP {PREFIX}{name} {help}\n# TYPE {PREFIX}{name} {kind}\n"


@dataclass(frozen=True)
class _Block:
    """Some families' values in one window, by family and by set of further labels."""

    families: tuple[tuple[str, str], ...]
    labels: Sequence[str]
    values: Floats


def gauge_samples(results: Sequence[WindowResult], *, from_scores: bool) -> Iterator[pl.DataFrame]:
    """Tables of `header`, `name`, `labels` and `value`, in which each family's rows are together.

    `from_scores` chooses the gauges that need histograms, or the others.
    """
    metrics = [metric for metric in CATALOGUE.values() if metric.from_scores == from_scores]
    groups: dict[tuple[tuple[str, str], ...], tuple[list[str], list[Floats]]] = {}
    for result in results:
        own = spell_labels({"model": result.model, "window": result.window.name})
        for block in _blocks(result, metrics, from_scores):
            labels, values = groups.setdefault(block.families, ([], []))
            labels += [f"{{{own}{further}}}" for further in block.labels]
            values.append(block.values.reshape(len(block.families), len(block.labels)))
    for families, (labels, values) in groups.items():
        table = np.hstack(values)
        family, row = np.nonzero(np.isfinite(table))
        headers = pl.Series([spell_header(name, "gauge", help) for name, help in families])
        yield pl.DataFrame(
            {
                "header": headers.gather(family),
                "name": pl.Series([PREFIX + name for name, _ in families]).gather(family),
                "labels": pl.Series(labels).gather(row),
                "value": table[family, row],
            }
        )


def _blocks(result: WindowResult, metrics: list[Metric], from_scores: bool) -> Iterator[_Block]:
    measures = result.measures.whole if from_scores else result.measures
    classes = result.settings.classes
    values = {metric.name: measures.value(metric.name) for metric in metrics}
    deciles = [f',decile="{number}"' for number in range(1, 11)]
    of_class = _each("class", classes)
    for by_decile, further in ((False, [""]), (True, deciles)):
        if chosen := [metric for metric in metrics if metric.by_decile == by_decile]:
            yield _Block(
                _families("", chosen), further, np.array([values[m.name][0] for m in chosen])
            )
            if classes:
                chosen = [metric for metric in chosen if metric.by_class]
                by_class = np.array([measures.by_class(metric.name)[0] for metric in chosen])
                yield _Block(_families("class_", chosen), _pairs(of_class, further), by_class)

    if segments := list(result.shown)[1:]:
        chosen = [metric for metric in metrics if metric.for_segments]
        labels = [_segment_labels(result.shown[number]) for number in segments]
        by_segment = np.array([result.measures.value(metric.name) for metric in chosen])[
            :, segments
        ]
        yield _Block(_families("slice_", chosen), labels, by_segment)

    if from_scores:
        heights = recall_at(measures.summary.curve, np.array(ROC_RATES, np.float64))
        family = "roc_curve", "True positive rate at a false positive rate."
        labels = _pairs(of_class or [""], _each("fpr", ROC_RATES))
        yield _Block((family,), labels, heights[: len(result.settings.scored_classes)])
    elif classes:
        family = "confusion", "Weight of events by true and predicted class."
        labels = _pairs(_each("truth", classes), _each("predicted", classes))
        yield _Block((family,), labels, measures.summary.confusion.matrix()[0])


def _families(prefix: str, metrics: Sequence[Metric]) -> tuple[tuple[str, str], ...]:
    return tuple((prefix + metric.name, metric.help) for metric in metrics)


def _each(label: str, values: Sequence[str]) -> list[str]:
    return ["," + spell_labels({label: value}) for value in values]


def _pairs(outer: Sequence[str], inner: Sequence[str]) -> list[str]:
    return [first + second for first, second in product(outer, inner)]


@lru_cache(maxsize=8192)
def _segment_labels(series: Series) -> str:
    return "," + spell_labels({"slice": series.slice_name, "segment": series.segment})
