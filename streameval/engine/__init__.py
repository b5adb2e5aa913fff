"""The one engine behind every command. It owns all state, does no I/O and reads no clock."""

from streameval.engine.engine import Engine, References
from streameval.engine.report import Report, WindowResult

__all__ = ["Engine", "References", "Report", "WindowResult"]
