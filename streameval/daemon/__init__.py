"""The daemon: HTTP and feeds in front of one worker, which owns the engine and the store."""

from streameval.daemon.lifecycle import serve

__all__ = ["serve"]
