import pytest

from tests.support.spark import require_spark, session

# These runs are too short for the JVM's optimising compiler to pay.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
QUICK = {f"spark.{side}.extraJavaOptions": QUICK_START for side in ("driver", "executor")}


@pytest.fixture(scope="package")
def spark(tmp_path_factory):
    require_spark()
    with session(tmp_path_factory.mktemp("spark"), **QUICK) as spark:
        yield spark
