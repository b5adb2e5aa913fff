"""Tells you within seconds that a production classifier got worse, and where."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = ["Client", "UserError", "evaluate"]

# Loaded on first use, so that a model server that wants the client does not pay for Polars.
_HOMES = {"Client": "client", "UserError": "errors", "evaluate": "replay"}

if TYPE_CHECKING:
    from streameval.client import Client
    from streameval.errors import UserError
    from streameval.replay import evaluate
else:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return [*__all__, "__version__"]
