"""Driving the engine through inputs."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain
from typing import Protocol

from streameval.config import Config, Model
from streameval.config.amend import amended
from streameval.engine import Engine, Report
from streameval.engine.hints import Hints
from streameval.engine.screening import arriving_at
from streameval.errors import UserError
from streameval.events.batch import Batch
from streameval.join import JoinStats, LabelResult
from streameval.replay.intake import SOURCE, Input, Intake
from streameval.replay.ordering import OutOfOrder, sorted_whole, streamed
from streameval.replay.pieces import split, time_range
from streameval.startup import Setup


class Watcher(Protocol):
    """Looks at the engine as the replay passes moments of its choice."""

    def begin(self, config: Config, first_event: int | None) -> None:
        """Forget anything seen, since a replay may start again. None: the events have no times."""

    def next_stop(self, earliest: int, last_event: int, next_event: int) -> int:
        """When to look next, not before `earliest`. No event lies between the two others."""

    def look(self, engine: Engine) -> None:
        """The engine holds every event up to its `now`. Called after the last event too."""


@dataclass(frozen=True)
class Outcome:
    report: Report
    notes: list[str]
    """What was rejected or skipped, and why."""


def replay(
    inputs: Sequence[Input], setup: Setup, wall_clock: int, watcher: Watcher | None = None
) -> Outcome:
    """Raises `UserError` when no event is accepted."""
    try:
        return _attempt(inputs, setup, wall_clock, watcher, streamed)
    except OutOfOrder:
        pass  # Leaving the handler first frees what the attempt held.
    return _attempt(inputs, setup, wall_clock, watcher, sorted_whole)


def _attempt(
    inputs: Sequence[Input],
    setup: Setup,
    wall_clock: int,
    watcher: Watcher | None,
    order: Callable[[Sequence[Iterator[Batch]]], Iterator[Batch]],
) -> Outcome:
    intake = Intake(wall_clock, hints=Hints(setup.config))
    with ThreadPoolExecutor(1) as reader:
        batches = order([intake.read(source, reader) for source in inputs])
        first = next(batches, None)
        if first is None:
            raise UserError("\n".join(["no event was accepted", *intake.summary()]))
        times = time_range(first)
        config = setup.config if times else without_time_windows(setup.config)
        start = times[0] if times else wall_clock
        engine = Engine(config, start, references=setup.references, replay=True)
        if watcher:
            watcher.begin(config, start if times else None)
        player = _Player(engine, intake, watcher if times else None)
        for batch in chain([first], batches):
            player.play(batch)
    engine.bin_scores(0)
    engine.evaluate_alerts()
    if watcher:
        watcher.look(engine)

    report = engine.report()
    if not report.windows:
        raise UserError("there are labels, and no predictions; replay the files of both together")
    report = replace(
        report,
        accepted={SOURCE: report.accepted[SOURCE]},
        rejected={(SOURCE, reason): count for reason, count in intake.rejected.items()},
        filtered={SOURCE: intake.filtered},
    )
    notes = [*intake.summary(), *_join_notes(report.join)]
    if skipped := [rule.name for rule in setup.config.alerts if rule not in config.alerts]:
        notes.append(
            f"The events have no timestamps, so these rules were not tried: {', '.join(skipped)}"
        )
    return Outcome(report, notes)


def _join_notes(join: JoinStats) -> Iterator[str]:
    if unused := join.labels[LabelResult.UNMATCHED] + join.waiting_labels:
        yield f"{unused:,} labels found no prediction with their id within `join.wait`."
    fractions = [join.sample_fraction, *(model.sample_fraction for model in join.models.values())]
    if min(fractions) < 1 or join.labels[LabelResult.SAMPLED_OUT]:
        yield (
            "More waited than `limits.max_pending`, so the results are estimates from a weighted "
            "sample; raise that limit for exact ones."
        )


class _Player:
    def __init__(self, engine: Engine, intake: Intake, watcher: Watcher | None) -> None:
        self._engine, self._intake, self._watcher = engine, intake, watcher
        self._last_event = self._unseen = engine.now

    def play(self, batch: Batch) -> None:
        """Ingest a batch, pausing wherever the backtest or the watcher needs to."""
        engine = self._engine
        first, last = time_range(batch) or (engine.now, engine.now)
        predictions = {name: arriving_at(rows, first) for name, rows in batch.predictions.items()}
        batch = replace(batch, predictions=predictions)
        for cut in [*(int(cut) for cut in engine.backtest_cuts(batch) if cut < last), last]:
            while (stop := self._next_stop(batch)) is not None and stop <= min(cut, last - 1):
                batch = self._ingest_until(batch, stop)
                assert self._watcher
                self._watcher.look(engine)
                self._unseen = stop + 1
            batch = self._ingest_until(batch, cut)

    def _next_stop(self, batch: Batch) -> int | None:
        if self._watcher is None or (times := time_range(batch)) is None:
            return None
        earliest = max(self._unseen, self._engine.now)
        return self._watcher.next_stop(earliest, self._last_event, times[0])

    def _ingest_until(self, batch: Batch, moment: int) -> Batch:
        piece, rest = split(batch, moment)
        if times := time_range(piece):
            self._last_event = times[1]
        self._intake.note("", self._engine.ingest(piece, moment))
        self._engine.backtest()
        return rest


def without_time_windows(config: Config) -> Config:
    def counted(model: Model) -> Model:
        return model.model_copy(update={"windows": tuple(w for w in model.windows if w.events)})

    return amended(
        config,
        defaults=counted(config.model(None)),
        models={name: counted(config.model(name)) for name in config.models},
        alerts=tuple(rule for rule in config.alerts if rule.window.events and not rule.for_),
    )
