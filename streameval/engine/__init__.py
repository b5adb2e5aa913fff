"""The one engine behind every command. It owns all state, does no I/O and reads no clock."""

from streameval.engine.engine import Engine
from streameval.engine.report import Report, WindowResult
from streameval.engine.roster import References

__all__ = ["Engine", "References", "Report", "WindowResult"]
