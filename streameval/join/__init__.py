"""Joins predictions to labels that come separately, and holds predictions back for cohorts."""

from streameval.join.join import Join
from streameval.join.results import DELAY_BUCKETS, Delivery, JoinStats, LabelResult, ModelStats

__all__ = ["DELAY_BUCKETS", "Delivery", "Join", "JoinStats", "LabelResult", "ModelStats"]
