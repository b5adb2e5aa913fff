"""A real Spark on loopback, for tests and benchmarks."""

import importlib.util
import os
import sys
from contextlib import contextmanager

from tests.support import ROOT, missing, program

CLUSTER = "local-cluster[2,1,1024]"


def require_spark():
    program("java")
    if importlib.util.find_spec("pyspark") is None:
        missing("pyspark")


@contextmanager
def session(folder, master=CLUSTER, **settings):
    """Keeps its files in `folder`, and leaves no JVM behind."""
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    before = dict(os.environ)
    os.environ |= {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": sys.executable,
        "PYTHONPATH": str(ROOT),
        "POLARS_MAX_THREADS": "1",
    }
    defaults = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder),
        "spark.sql.shuffle.partitions": "2",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    try:
        spark = SparkSession.builder.master(master).config(map=defaults | settings).getOrCreate()
    finally:
        os.environ.clear()
        os.environ.update(before)
    try:
        yield spark
    finally:
        spark.stop()
        gateway, SparkContext._gateway, SparkContext._jvm = SparkContext._gateway, None, None
        gateway.shutdown()
        gateway.proc.stdin.close()  # The JVM ends when its input does.
        gateway.proc.wait(60)
