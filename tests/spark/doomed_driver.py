"""A driver that is killed, with its JVM and executors, just after the daemon took a summary.

Run it as the leader of its own process group, with: FOLDER CONFIG URL.
"""

import os
import signal
import sys
from pathlib import Path

from streameval.spark import monitor
from streameval.spark.link import Link
from tests.spark.conftest import QUICK
from tests.support.spark import session

SCHEMA = "timestamp timestamp, model string, score double, label long, country string"


def start(spark, folder, config, url):
    files = spark.readStream.schema(SCHEMA).option("maxFilesPerTrigger", 2)
    stream = files.parquet(str(folder / "events"))
    return monitor(stream, config, url, checkpoint=folder / "checkpoint")


def die_within_the_second_batch(folder):
    send = Link.send

    def send_and_die(link, summary):
        send(link, summary)
        if (folder / "checkpoint" / "commits" / "0").exists():
            os.killpg(os.getpid(), signal.SIGKILL)

    Link.send = send_and_die


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    die_within_the_second_batch(folder)
    with session(folder / "scratch", **QUICK) as spark:
        start(spark, folder, *sys.argv[2:]).awaitTermination()
