"""Scores: one number for a binary model, one for each class otherwise."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from streameval.config import Model
from streameval.events.batch import Reason
from streameval.events.paths import Kind
from streameval.events.rejects import Mask, Sieve, quote, quote_all
from streameval.events.values import NO_NUMBER, Floats, as_text, holds, present, read_numbers
from streameval.events.walk import members, parse_inner

SUM_TOLERANCE = 0.02
_ROUNDING = 0.0005  # for each class: scores that were cut to three decimals must pass


def read_scores(
    columns: Sequence[pl.Series], model: Model, sieve: Sieve, *, decimal_comma: bool
) -> tuple[list[Floats], Mask]:
    """The scores of each scored class, NaN in rows that have none; and which rows have them."""
    scores, filled = [], []
    for index, values in zip(model.scored_classes, columns, strict=True):
        name = f"the score of {quote(model.classes[index])}," if model.classes else "score"
        numbers, given = read_numbers(values, decimal_comma=decimal_comma)
        if model.score_type == "probability":
            fits = (numbers >= 0) & (numbers <= 1)
        else:
            fits = np.isfinite(numbers)
        if (bad := given & ~fits).any():
            _explain(values, bad, np.isfinite(numbers), name, sieve)
        scores.append(numbers)
        filled.append(given)
    if not model.classes:
        return scores, filled[0]
    scored = np.logical_or.reduce(filled)
    for name, given in zip(model.classes, filled, strict=True):
        sieve.reject(scored & ~given, Reason.BAD_SCORE, f"the class {quote(name)} has no score")
    if model.score_type == "probability":
        with np.errstate(all="ignore"):
            total = np.sum(scores, axis=0)
        off = np.abs(total - 1) > max(SUM_TOLERANCE, _ROUNDING * len(scores))
        message = "the scores sum to {}, not 1; if they are no probabilities, set score_type"
        sieve.reject(scored & off, Reason.BAD_SCORE, message, pl.Series(total))
    return scores, scored


def _explain(values: pl.Series, bad: Mask, finite: Mask, name: str, sieve: Sieve) -> None:
    message = f"{name} {{}} is outside 0..1; if it is no probability, set score_type: logit or raw"
    sieve.reject(bad & finite, Reason.BAD_SCORE, message, values)
    if not values.dtype.is_numeric():
        values = as_text(values)
        message = (
            f"{name} {{}} is not one number; set fields.score (--score) to the positive class's, "
            "like score[1], or set classes"
        )
        several = holds(values.str.starts_with("[") | values.str.starts_with("{"))
        sieve.reject(bad & several, Reason.BAD_SCORE, message, values)
    sieve.reject(bad, Reason.BAD_SCORE, f"{name} {{}} is not a finite number", values)


def split_by_class(
    values: pl.Series, classes: Sequence[str], sieve: Sieve, max_nesting: int
) -> list[pl.Series]:
    """A column for each class, from lists in the order of `classes` or objects keyed by them."""
    if not isinstance(values.dtype, pl.List | pl.Map | pl.Struct):
        return _split_text(as_text(values), classes, sieve, max_nesting)
    if values.dtype == pl.List:
        sizes = values.list.len()
        message = f"{{}} scores for {len(classes)} classes: {quote_all(classes)}"
        sieve.reject(holds(sizes != len(classes)), Reason.BAD_SCORE, message, sizes)
        return [values.list.get(at, null_on_oob=True) for at in range(len(classes))]
    if values.dtype == pl.Struct:
        found = values.struct.unnest().to_dict()
        others = [present(column) for name, column in found.items() if name not in classes]
        unknown = np.logical_or.reduce([np.zeros(len(values), np.bool_), *others])
    else:
        found = members(values, classes)
        sizes = values.to_frame().select(pl.first().map.len()).to_series().fill_null(0)
        known = np.sum([present(column) for column in found.values()], axis=0)
        unknown = sizes.to_numpy() > known
        if unknown.any():  # null for every class is no score, and no fault
            unknown &= (known > 0) | _has_other_keys(values, classes)
    if unknown.any():
        message = f"score {{}} must have a number for just these classes: {quote_all(classes)}"
        sieve.reject(unknown, Reason.BAD_SCORE, message, as_text(values))
    return [found.get(name, pl.Series(dtype=pl.Float64).clear(len(values))) for name in classes]


def _has_other_keys(maps: pl.Series, classes: Sequence[str]) -> Mask:
    other = ~pl.element().cast(pl.String).is_in(classes)
    keys = pl.first().map.keys()
    return holds(maps.to_frame().select(keys.list.eval(other).list.any()).to_series())


def _split_text(
    text: pl.Series, classes: Sequence[str], sieve: Sieve, max_nesting: int
) -> list[pl.Series]:
    text = text.str.strip_chars()
    columns: list[pl.Series] = []
    other = present(text) & ~holds(text.is_in(NO_NUMBER))
    for opening, loose in (("[", pl.List(pl.String)), ("{", pl.Map(pl.String, pl.String))):
        parsed, _ = parse_inner(text, {(): Kind.NUMBERS}, opening, loose, max_nesting)
        other &= ~present(parsed)
        more = split_by_class(parsed, classes, sieve, max_nesting)
        if not columns or not any(present(column).any() for column in columns):
            columns = more
        elif present(parsed).any():
            taken = parsed.is_not_null()
            pairs = zip(more, columns, strict=True)
            columns = [as_text(new).zip_with(taken, as_text(old)) for new, old in pairs]
    message = f"score {{}} is not a list or an object of scores for {quote_all(classes)}"
    sieve.reject(other, Reason.BAD_SCORE, message, text)
    return columns
