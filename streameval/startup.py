"""Everything a config must pass before it runs. Start, reload, `check` and `replay` share this."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from streameval.alerts import check_rules
from streameval.config import DEFAULT_MODEL, Config, load_config
from streameval.config.amend import amended
from streameval.engine import References
from streameval.errors import UserError
from streameval.events import Decoder
from streameval.events.batch import score_columns
from streameval.metrics import CATALOGUE
from streameval.sources.files import read_file

ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | None


@dataclass(frozen=True)
class Setup:
    config: Config
    references: References


def load_setup(source: ConfigSource) -> Setup:
    return prepare(load_config(source))


def prepare(config: Config) -> Setup:
    check_rules(config)
    references: dict[str | None, pl.DataFrame] = {}
    for name in (None, *config.models):
        if config.model(name).reference:
            own = name is not None and config.models[name].reference
            try:
                found = _read_reference(config, name)
            except UserError as error:
                place = ("models", str(name)) if own else ("defaults",)
                raise config.error((*place, "reference"), str(error)) from None
            references |= found
    return Setup(config, references)


def _read_reference(config: Config, name: str | None) -> dict[str | None, pl.DataFrame]:
    """A model's labelled events: those that name it, or else those that name no model.

    For None, that is the events of each unlisted model in the file.
    """
    model = config.model(name)
    assert model.reference
    # Whatever model a row names, it is read with this one's settings.
    decoder = Decoder(amended(config, defaults=model, models={}), "reference")
    pieces: dict[str, list[pl.DataFrame]] = {}
    for batch in read_file(model.reference, decoder):
        for line, _, message in batch.rejects.head(1).iter_rows():
            raise UserError(f"{model.reference}:{line}: {message}")
        for of, rows in batch.predictions.items():
            pieces.setdefault(of, []).append(rows.filter(pl.col("label").is_not_null()))
    found = {of: pl.concat(frames, how="diagonal") for of, frames in pieces.items()}

    chosen: dict[str | None, pl.DataFrame] = {}
    if name is None:
        chosen = {of: rows for of, rows in found.items() if of not in config.models}
    if (own := found.get(name or DEFAULT_MODEL, found.get(DEFAULT_MODEL))) is not None:
        chosen[name] = own
    if not chosen and (name or not found):
        whose = f" of model {name!r}; it has {', '.join(map(repr, found))}" if found else ""
        raise UserError(f"{model.reference} holds no events{whose}")
    compares_scores = any(
        (metric := CATALOGUE[rule.metric]).from_scores
        and (rule.baseline.kind == "reference" or not metric.needs_labels)
        for rule in config.alerts
        if rule.model in (None, name)
    )
    for rows in chosen.values():
        if (classes := rows["label"].n_unique()) < 2:
            holds = "labels of only one class" if classes else "no labels; see `fields.label`"
            raise UserError(f"{model.reference} holds {holds}, and a reference needs two classes")
        if compares_scores and not rows[score_columns(model)[0]].count():
            raise UserError(f"{model.reference} holds no scores, which a rule compares with it")
    return chosen
