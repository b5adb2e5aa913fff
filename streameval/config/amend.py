"""Configs derived from a loaded one."""

from typing import Any

from streameval.config.checks import mistakes
from streameval.config.models import Fields, Model
from streameval.config.schema import Config
from streameval.errors import UserError


def amended(config: Config, **sections: Any) -> Config:
    """A copy with these sections replaced, unchecked."""
    given = {name: getattr(config, name) for name in config.model_fields_set}
    copy = Config.model_construct(**given | sections)
    copy._origin = config._origin
    return copy


def overridden(config: Config, fields: dict[str, str], settings: dict[str, Any]) -> Config:
    """A copy in which these fields and model settings win everywhere, as a command's flags do."""

    def with_fields(section: Any, **more: Any) -> Any:
        merged: Fields = section.fields.model_copy(update=fields)
        return section.model_copy(update={"fields": merged, **more})

    def of_model(model: Model) -> Model:
        changed: Model = with_fields(model, **settings)
        return changed

    copy = amended(
        config,
        defaults=of_model(config.defaults),
        models={name: of_model(model) for name, model in config.models.items()},
        sources=tuple(map(with_fields, config.sources)),
    )
    for _, message in mistakes(copy):
        raise UserError(f"with these options: {message}")
    return copy
