"""Rejects that depend on the clock or on what is kept, so that a decoder cannot make them."""

from collections.abc import Sequence
from typing import cast

import polars as pl

from streameval.events.batch import REJECTS, Reason
from streameval.times import MINUTE, format_duration, format_time

AHEAD = 5 * MINUTE
"""How far ahead of ours a producer's clock may be."""
_NO_REJECTS = REJECTS.to_frame()
_time = pl.col("time")
_spelled = _time.cast(pl.Datetime("us")).dt.strftime("%Y-%m-%dT%H:%M:%SZ").fill_null("out of range")


class Screen:
    """Each method returns the rows that pass, and notes the others."""

    def __init__(self) -> None:
        self._rejects: list[pl.DataFrame] = []

    def rejects(self) -> pl.DataFrame:
        return pl.concat(self._rejects).sort("line") if self._rejects else _NO_REJECTS

    def not_future(self, frame: pl.DataFrame, now: int) -> pl.DataFrame:
        """What is only a little ahead counts as now."""
        if frame.is_empty() or (cast(int | None, frame["time"].max()) or now) <= now:
            return frame
        why = f" is more than {format_duration(AHEAD)} ahead of now, {format_time(now)}"
        why += "; check the sender's clock and `timezone`"
        frame = self._reject(
            frame, _time > now + AHEAD, Reason.FUTURE, ["timestamp ", _spelled, why]
        )
        return frame.with_columns(_time.clip(upper_bound=now))

    def not_too_old(self, frame: pl.DataFrame, for_windows: int, for_join: int) -> pl.DataFrame:
        """`for_join` applies to the rows that wait for their other half."""
        if frame.is_empty() or cast(int, frame["time"].min()) >= for_windows:
            return frame
        old = _time < for_windows
        if "id" in frame:
            old &= pl.col("id").is_null() | (_time < for_join)
        why = " is older than any window or join holds; use a longer window, or `streameval replay`"
        return self._reject(frame, old, Reason.TOO_OLD, ["timestamp ", _spelled, why])

    def no_room_for_model(self, frame: pl.DataFrame, name: str, limit: int) -> None:
        why = f"model {name!r} would be one more than `limits.max_models` ({limit})"
        self._reject(frame, pl.lit(True), Reason.TOO_MANY_MODELS, [why])

    def _reject(
        self, frame: pl.DataFrame, bad: pl.Expr, reason: Reason, words: Sequence[str | pl.Expr]
    ) -> pl.DataFrame:
        message = pl.concat_str(pl.lit(word) if isinstance(word, str) else word for word in words)
        rejects = frame.filter(bad).select("line", reason=pl.lit(reason.value), message=message)
        if rejects.height:
            self._rejects.append(rejects)
        return frame.remove(bad)


def arriving_at(frame: pl.DataFrame, now: int) -> pl.DataFrame:
    return frame.with_columns(_time.fill_null(now)) if frame["time"].has_nulls() else frame
