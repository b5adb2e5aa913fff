"""The durable state: one SQLite file with a checkpoint and a log of the batches since."""

from streameval.store.database import StoreError
from streameval.store.recovery import preview, recover
from streameval.store.writing import Answer, Commit, RewindPoint, Store

__all__ = ["Answer", "Commit", "RewindPoint", "Store", "StoreError", "preview", "recover"]
