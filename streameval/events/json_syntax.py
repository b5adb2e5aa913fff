"""Telling, for a column of text, which rows are JSON that Polars can safely parse."""

import numpy as np
import polars as pl

from streameval.events.rejects import Mask
from streameval.events.values import holds, present

_ANY_STRING = r'"(?:[^"\\]|\\.)*"'
_SPACE = r"[ \t\r]*"
_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u(?:[0-9a-cA-CeEfF][0-9a-fA-F]{3}))*"'
_NUMBER = r"-?(?:0|[1-9][0-9]{0,19})(?:\.[0-9]+)?(?:[eE][-+]?[0-9][0-9]?)?"
_SCALAR = f"{_STRING}|{_NUMBER}|true|false|null"

# Python writes NaN and Infinity, and Polars refuses them along with very large numbers.
_HUGE_POWER = r"(?:0|[1-9][0-9]*)(?:\.[0-9]+)?[eE][-+]?[0-9]{3,}"
_MANY_DIGITS = r"[1-9][0-9]{38,}(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_ODD_NUMBER = f"NaN|-?(?:Infinity|{_HUGE_POWER}|{_MANY_DIGITS})"
_HALF = r"[dD][89a-fA-F][0-9a-fA-F]{2}"
_PAIR = r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_MARK = "\n"  # a line cannot hold it


def _listed(opening: str, item: str, closing: str) -> str:
    return f"{opening}{_SPACE}(?:{item}{_SPACE}(?:,{_SPACE}{item}{_SPACE})*)?{closing}"


def _object(value: str) -> str:
    return _listed(r"\{", f"{_STRING}{_SPACE}:{_SPACE}(?:{value})", r"\}")


def _value(depth: int) -> str:
    if not depth:
        return _SCALAR
    inner = _value(depth - 1)
    return "|".join([_SCALAR, _object(inner), _listed(r"\[", f"(?:{inner})", r"\]")])


# Most records match this, which is several times quicker than parsing them.
_SHALLOW_OBJECT = f"^{_SPACE}{_object(_value(2))}{_SPACE}$"
_LIKE_AN_OBJECT = rf'^[\x{{FEFF}} \t\r]*\{{{_SPACE}(?:".*:.*)?\}}{_SPACE}$'


def too_deep(text: pl.Series, limit: int) -> Mask:
    """Which rows nest deeper than `limit`. Polars would overflow its stack on some of them.

    >>> too_deep(pl.Series(["[[[1]]]", '["[[[[", [], []]']), 2).tolist()
    [True, False]
    """
    deep = np.zeros(len(text), np.bool_)
    rows = np.flatnonzero(holds(text.str.len_bytes() > limit))
    long = text.gather(rows)
    opened = long.str.count_matches("[", literal=True) + long.str.count_matches("{", literal=True)
    rows = rows[holds(opened > limit)]
    if not len(rows):
        return deep
    bare = text.gather(rows).str.replace_all(_ANY_STRING, '""')
    sizes = bare.str.len_bytes().to_numpy().astype(np.int64)
    starts = sizes.cumsum() - sizes
    folded = np.frombuffer(bare.str.join("").item().encode(), np.uint8) | 0x20  # [ becomes {
    steps = (folded == ord("{")).view(np.int8) - (folded == ord("}")).view(np.int8)
    depth = steps.cumsum(dtype=np.int32)
    deep[rows] = np.maximum.reduceat(depth, starts) - (depth[starts] - steps[starts]) > limit
    return deep


def check_objects(text: pl.Series) -> tuple[pl.Series, Mask]:
    """The lines, mended where only a writer's habit is in the way; and which are JSON objects.

    >>> text, valid = check_objects(pl.Series(['{"a": NaN, "b": "NaN"}', '{"a": 1', "[]"]))
    >>> text[0], valid.tolist()
    ('{"a": "NaN", "b": "NaN"}', [True, False, False])
    """
    valid = holds(text.str.contains(_SHALLOW_OBJECT)).copy()
    rows = np.flatnonzero(~valid)
    rows = rows[holds(text.gather(rows).str.contains(_LIKE_AN_OBJECT))]
    if not len(rows):
        return text, valid
    rest = text.gather(rows).str.strip_chars_start("\ufeff \t\r")
    odd = np.flatnonzero(holds(rest.str.contains(rf"{_ODD_NUMBER}|\\u{_HALF}")))
    if len(odd):
        rest.scatter(odd, _mend(rest.gather(odd)))
    valid[rows] = present(rest.str.json_path_match("$"))
    return text.clone().scatter(rows, rest), valid


def _mend(text: pl.Series) -> pl.Series:
    """Put quotes around odd numbers, and replace the halves of characters that were cut in two."""
    kept = rf"{_ANY_STRING}|\.[0-9]+"
    return (
        text.str.replace_all(f"({kept})|({_ODD_NUMBER})", f"${{1}}{_MARK}${{2}}{_MARK}")
        .str.replace_all(_MARK * 2, "", literal=True)
        .str.replace_all(f"{_MARK}{_SPACE}:", ":")  # a number is still no key
        .str.replace_all(_MARK, '"', literal=True)
        .str.replace_all(rf"(\\\\|{_PAIR})|(\\u){_HALF}", f"${{1}}${{2}}{_MARK}")
        .str.replace_many([rf"\u{_MARK}", _MARK], [r"\ufffd", ""])
    )


def too_deep_message(what: str, limit: int) -> str:
    return f"{what} is nested deeper than limits.max_nesting, {limit}"
