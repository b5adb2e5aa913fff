"""What must hold before Spark is touched, and where it is not installed."""

import subprocess
import sys

import polars as pl
import pytest

from streameval.errors import UserError
from streameval.spark import evaluate, monitor


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"windows": ["1h", "500 events"]}, "windows: '500 events' is a count window"),
        ({"models": {"m": {"windows": ["1h after 7d"]}}}, "models.m.windows: .* own join"),
        ({"defaults": {"join": {"default_label": 0}}}, "defaults.join: .*join the labels in Spark"),
        ({"models": {"m": {"join": {"wait": "1h"}}}}, "models.m.join: "),
        ({}, "expected a Spark DataFrame"),
    ],
)
def test_what_cannot_be_merged_is_refused_at_the_start(config, reason, tmp_path):
    with pytest.raises(UserError, match=reason):
        evaluate(pl.DataFrame(), config)
    with pytest.raises(UserError, match=reason):
        monitor(pl.DataFrame(), config, "http://127.0.0.1:19797", checkpoint=tmp_path)


def test_importing_streameval_imports_no_spark():
    program = (
        "import sys, streameval.cli, streameval.daemon, streameval.spark;"
        "sys.exit(bool({'pyspark', 'py4j'} & sys.modules.keys()))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
