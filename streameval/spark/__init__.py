"""The engine on Spark: executors reduce events to summaries, and only those travel.

pyspark and pyarrow are imported where they are used, so this package loads without the extra.
"""

from streameval.spark.evaluation import evaluate
from streameval.spark.streaming import monitor

__all__ = ["evaluate", "monitor"]
