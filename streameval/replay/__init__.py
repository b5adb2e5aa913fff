"""The daemon's engine over past events, with the data's time as its clock."""

from streameval.replay.frames import evaluate
from streameval.replay.run import Outcome, Watcher, replay

__all__ = ["Outcome", "Watcher", "evaluate", "replay"]
