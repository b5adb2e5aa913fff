"""The config: its schema and its loader."""

from streameval.config.alerts import Rule
from streameval.config.loader import load_config
from streameval.config.models import DEFAULT_MODEL, Fields, Model
from streameval.config.origin import ConfigError, suggest
from streameval.config.schema import HTTP_SOURCE, Config, Limits
from streameval.config.sources import Source
from streameval.config.window import ALL, Baseline, Window

__all__ = [
    "ALL",
    "DEFAULT_MODEL",
    "HTTP_SOURCE",
    "Baseline",
    "Config",
    "ConfigError",
    "Fields",
    "Limits",
    "Model",
    "Rule",
    "Source",
    "Window",
    "load_config",
    "suggest",
]
