"""`streameval.spark.evaluate` on two executors, against a single process."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import streameval
from streameval.errors import UserError
from streameval.spark import evaluate
from streameval.times import HOUR, SECOND
from tests.support.reports import CONFIG, assert_agree, by_series, events

END = 1_700_000_017 * SECOND

pytestmark = pytest.mark.filterwarnings("ignore:.*rejected as")


def on_spark(spark, frame, folder):
    frame.write_parquet(folder / "events.parquet")
    return spark.read.parquet(str(folder / "events.parquet"))


@pytest.mark.parametrize("partitions", [1, 7, 200])
def test_counts_are_exact_and_auc_is_within_its_bound(spark, tmp_path, partitions):
    frame = events(60_000, END)
    frame.filter(model="fraud").remove(label=7).head(2000).write_parquet(tmp_path / "good.parquet")
    config = CONFIG | {
        "models": CONFIG["models"] | {"fraud": {"reference": tmp_path / "good.parquet"}}
    }
    df = on_spark(spark, frame, tmp_path).repartition(partitions)
    with pytest.warns(UserWarning, match=r"rejected as bad_label.*\n  partition \d+:\d+: label"):
        report = evaluate(df, config)
    assert_agree(report, streameval.evaluate(frame, config))

    rows = frame.filter(pl.col("label") <= 1, model="fraud")
    truth = roc_auc_score(rows["label"], rows["score"], sample_weight=rows["weight"])
    metrics = by_series(report)["fraud", "all"]["metrics"]
    assert 0 < abs(metrics["roc_auc"] - truth) <= metrics["roc_auc_error_bound"] <= 5e-3
    assert metrics["score_psi"] is not None
    assert report["alerts"] == []


def test_limits_admit_what_came_first(spark, tmp_path):
    rng = np.random.default_rng(0)
    frame = events(2000, END).with_columns(
        model=pl.Series(rng.integers(5, size=2000)), shop=pl.Series(rng.integers(50, size=2000))
    )
    config = {"defaults": {"slices": ["shop"]}, "limits": {"max_segments": 4, "max_models": 5}}
    df = on_spark(spark, frame, tmp_path).repartition(3)
    assert_agree(evaluate(df, config), streameval.evaluate(frame, config))

    config["limits"]["max_models"] = 2
    report = evaluate(df, config)
    first = frame.remove(label=7)["model"].unique(maintain_order=True).head(2).to_list()
    assert {result["model"] for result in report["results"]} == set(map(str, first))
    turned_away = frame.remove(label=7).remove(pl.col("model").is_in(first))
    assert report["rejected"]["too_many_models"] == turned_away.height


def test_some_or_all_timestamps_missing(spark, tmp_path):
    frame = events(2000, END, length=3 * HOUR)
    patchy = frame.with_columns(pl.when(pl.int_range(pl.len()) % 50 > 20).then("timestamp"))
    for number, part in enumerate(patchy.iter_slices(1000)):
        part.write_parquet(tmp_path / f"{number}.parquet")
    first, second = (spark.read.parquet(str(tmp_path / f"{n}.parquet")) for n in range(2))
    df = first.union(second)
    assert_agree(evaluate(df, CONFIG), streameval.evaluate(patchy, CONFIG))

    report = evaluate(df.drop("timestamp"), CONFIG)
    assert {result["window"] for result in report["results"]} == {"all"}
    assert_agree(report, streameval.evaluate(frame.drop("timestamp"), CONFIG), also=())


def test_sparks_own_types_and_session_time_zone(spark):
    from pyspark.ml.functions import array_to_vector

    spark.conf.set("spark.sql.session.timeZone", "GMT+05:30")
    try:
        df = spark.sql("""
            SELECT model, 1 AS `y.true`, array(0.2D, 0.8D) AS vector, map('p', 0.8BD) AS map,
                   parse_json('{"p": 0.8}') AS variant, cast('{"p": 0.8}' AS binary) AS binary,
                   named_struct('at', timestamp'2024-01-01 15:30:00') AS instant,
                   timestamp_ntz'2024-01-01 11:00:00' AS local, interval 1 year AS unused
            FROM VALUES ('vector'), ('map'), ('variant'), ('binary') AS t(model)""")
        config = {
            "timezone": "Europe/Berlin",
            "fields": {"timestamp": "instant.at", "label": "y.true"},
            "models": {name: {"fields": {"score": f"{name}.p"}} for name in ("variant", "binary")}
            | {"vector": {"fields": {"score": "vector[1]"}}}
            | {"map": {"fields": {"score": "map.p", "timestamp": "local"}}},
        }
        report = evaluate(df.withColumn("vector", array_to_vector("vector")).coalesce(1), config)
    finally:
        spark.conf.unset("spark.sql.session.timeZone")
    assert (report["accepted"], report["time"]) == (4, "2024-01-01T10:00:00Z")
    assert {result["since"] for result in report["results"]} == {report["time"]}
    assert [result["metrics"]["brier"] for result in report["results"]] == [
        pytest.approx(0.04)
    ] * 16


def test_what_cannot_be_evaluated_is_explained(spark):
    apart = "SELECT * FROM VALUES ('a', 0.5D, NULL), ('a', NULL, 1) AS t(id, score, label)"
    with pytest.raises(UserError, match="join the labels in Spark first"):
        evaluate(spark.sql(apart))
    with pytest.raises(UserError, match=r"no event was accepted\n1 rejected as bad_score"):
        evaluate(spark.sql("SELECT 7 AS score"))
    with pytest.raises(UserError, match="`monitor` takes a streaming DataFrame"):
        evaluate(spark.readStream.format("rate").load())
