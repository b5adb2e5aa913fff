"""Join late labels to predictions with Spark's own stream join, and monitor the pairs.

    spark-submit examples/spark_late_labels.py PREDICTIONS LABELS CHECKPOINT [URL]

PREDICTIONS and LABELS are folders into which JSON Lines files arrive:

    {"id": "a1", "timestamp": "2027-01-04T10:00:00Z", "model": "fraud", "score": 0.93}
    {"id": "a1", "timestamp": "2027-01-04T10:20:00Z", "label": "1"}
"""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as f

import streameval.spark

PREDICTION = "id string, timestamp timestamp, model string, score double"
LABEL = "id string, timestamp timestamp, label string"


def pairs(predictions, labels, wait="7 days", lateness="1 hour"):
    """Each prediction with its label, at the time of the later of the two.

    A label must be dated within `wait` of its prediction. Spark drops a row that arrives more than
    `lateness` behind the newest of its stream.
    """
    predictions = predictions.withColumnRenamed("timestamp", "made")
    labels = labels.select(
        f.col("id").alias("label_id"), f.col("timestamp").alias("labelled"), "label"
    )
    # Without this, a label that is sent twice would make two pairs.
    labels = labels.withWatermark("labelled", lateness).dropDuplicatesWithinWatermark(["label_id"])
    in_time = f"labelled BETWEEN made - INTERVAL {wait} AND made + INTERVAL {wait}"
    joined = predictions.withWatermark("made", lateness).join(
        labels, f.expr(f"id = label_id AND {in_time}")
    )
    return joined.withColumn("timestamp", f.greatest("made", "labelled")).drop("made", "labelled")


def start(spark, predictions, labels, checkpoint, url="http://127.0.0.1:19797"):
    stream = pairs(
        spark.readStream.schema(PREDICTION).json(predictions),
        spark.readStream.schema(LABEL).json(labels),
    )
    return streameval.spark.monitor(stream, {}, url, checkpoint=checkpoint)


if __name__ == "__main__":
    start(SparkSession.builder.getOrCreate(), *sys.argv[1:]).awaitTermination()
