import math

import polars as pl
import pytest

from streameval.config import load_config
from streameval.events import read_classes
from tests.events.reading import column, decode, decoder, message, rejected, rows, table

INTENT = {"classes": ["buy", "browse", "support"]}


@pytest.mark.parametrize("score", [math.nan, math.inf, "n/a", "NaN", True, [0.1, 0.9], -0.1, 1.2])
def test_a_bad_score_is_rejected_alone(score):
    batch = decode({"score": 0.2, "label": 0}, {"score": score, "label": 1}, {"score": "0.9"})
    assert rejected(batch) == [(2, "bad_score")]
    assert rows(batch, "line", "score:1", "prediction", "label") == [
        (1, 0.2, 0, 0),
        (3, 0.9, 1, None),
    ]


def test_score_types_and_thresholds_go_by_model():
    models = {"a": {"threshold": 0.8}, "b": {"score_type": "logit"}, "c": {"score_type": "raw"}}
    events = [{"model": name, "score": score} for name in "abcd" for score in (0.6, 1.7)]
    batch = decode(*events, models=models)
    served = {name: column(batch, "prediction", name) for name in "abcd"}
    assert served == {"a": [0], "b": [1, 1], "c": [None, None], "d": [1]}
    assert rejected(batch) == [(2, "bad_score"), (8, "bad_score")]
    assert "score_type" in message(batch)


def test_the_served_prediction_wins_over_the_threshold():
    batch = decode({"score": 0.9, "prediction": "no"}, {"prediction": 1}, {"prediction": 7})
    assert rows(batch, "score:1", "prediction") == [(0.9, 0), (None, 1)]
    assert rejected(batch) == [(3, "bad_prediction")]


def test_binary_labels_are_never_guessed():
    labels = [1, 0.0, True, "FALSE", "Yes", "1.0", "NA", None, math.nan, -1, 0.5, "fraud"]
    batch = decode(*({"score": 0.5, "label": label} for label in labels))
    assert column(batch, "label") == [1, 0, 1, 0, 1, 1, None, None, None]
    assert rejected(batch) == [(10, "bad_label"), (11, "bad_label"), (12, "bad_label")]
    assert "positive and negative" in message(batch)


def test_named_labels():
    settings = {"positive": "fraud", "negative": ["ok", "None"]}
    labels = ["fraud", "OK", "None", "pending", 1]
    batch = decode(*({"score": 0.5, "label": label} for label in labels), defaults=settings)
    assert column(batch, "label") == [1, 0, 0]
    assert rejected(batch) == [(4, "bad_label"), (5, "bad_label")]
    model = load_config({"defaults": {"classes": ["a", "A", "2.0"]}}).model(None)
    assert read_classes(pl.Series(["A", "a", "2", "b"]), model).to_list() == [1, 0, 2, None]


def test_weights():
    weights = [2.5, 0, None, "3", -1, 1e101, math.nan, "heavy"]
    batch = decode(*({"score": 0.5, "weight": weight} for weight in weights))
    assert column(batch, "weight") == [2.5, 0, None, 3]
    assert batch.rejected == {"bad_weight": 4}


def test_ids_are_exact_and_only_kept_for_events_that_wait():
    ids = [17, "17", 17.0, 2**64 - 1, 2**63 - 1, "007"]
    batch = decode(*({"score": 0.5, "id": id} for id in ids), {"score": 0.5, "id": 1, "label": 1})
    assert column(batch, "id") == ["17", "17", "17", str(2**64 - 1), str(2**63 - 1), "007", None]


def test_composite_ids_cannot_collide():
    pairs = [("a#b", "c"), ("a", "b#c"), ("a\\", "#c"), ("a", None), ("a", 1)]
    batch = decode(*({"score": 1, "x": x, "y": y} for x, y in pairs), fields={"id": ["x", "y"]})
    ids = column(batch, "id")
    assert len(set(ids)) == 5
    assert ids[3:] == [None, "a#1"]


def test_a_lone_label_needs_an_id_and_a_model_that_reads_it():
    batch = decode(
        {"id": 1, "label": "buy", "weight": 2},
        {"id": 2, "label": 1, "model": "other"},
        {"id": 3, "label": "buy", "model": "other"},
        {"id": 4, "label": "sell"},
        {"label": 1},
        {"id": 5},
        models={"intent": INTENT},
    )
    assert batch.labels.rows() == [
        (1, None, None, "1", "buy", 2),
        (2, None, "other", "2", "1", None),
    ]
    assert rejected(batch) == [
        (3, "bad_label"),
        (4, "bad_label"),
        (5, "missing_field"),
        (6, "missing_field"),
    ]


@pytest.mark.parametrize(
    ("typed", "written", "segment"),
    [
        (True, "TRUE", "true"),
        (2016, "2016", "2016"),
        (2016.0, "2016.0", "2016"),
        ("NA", "NA", "NA"),
    ],
)
def test_a_segment_has_one_name_in_every_format(typed, written, segment):
    config = {"defaults": {"slices": ["x"]}}
    batches = [
        decode({"score": 1, "x": typed}, **config),
        table(f"score,x\n1,{written}", **config),
        decoder(**config).decode_frame(pl.DataFrame({"score": [1], "x": [typed]})),
    ]
    assert [column(batch, "field:x") for batch in batches] == [[segment]] * 3


def test_many_segments_are_tidied_like_a_few():
    frame = pl.DataFrame({"score": 1, "x": [" a", "True", None, "", "1.10", "e\u0301\0"] * 300})
    batch = decoder(defaults={"slices": ["x"]}).decode_frame(frame)
    assert column(batch, "field:x") == ["a", "true", None, None, "1.10", "\xe9"] * 300


GOOD_SCORES = [[0.2, 0.7, 0.1], {"support": 0.1, "buy": 0.2, "browse": 0.7}, "[0.2, 0.7, 0.1]"]
BAD_SCORES = [[0.5, 0.5], [0.5, 0.4, 0.4], [1, 0, None], {"buy": 1}, 0.7, {"sell": 1}, []]
BAD_SCORES += [{"\ud83d": 1}, {"buy": 1, "browse": 0, "support": 0, "sell": 0}]


@pytest.mark.parametrize("good", GOOD_SCORES)
def test_multiclass_scores(good):
    assert column(decode({"score": good}, {"score": good}, defaults=INTENT), "score:1") == [0.7] * 2
    for bad in BAD_SCORES:
        batch = decode({"score": good, "label": "buy"}, {"score": bad}, defaults=INTENT)
        assert rejected(batch) == [(2, "bad_score")], bad
        assert rejected(decode({"score": bad}, defaults=INTENT)) == [(1, "bad_score")], bad
        columns = ("score:0", "score:1", "score:2", "prediction", "label")
        assert rows(batch, *columns) == [(0.2, 0.7, 0.1, 1, 0)]


def test_a_column_for_each_class_and_logits_left_alone():
    fields = {"score": {"support": "s", "buy": "b", "browse": "w"}}
    settings = INTENT | {"fields": fields, "score_type": "logit"}
    batch = table("s,b,w,prediction\n3,-1,2,\n,,,buy\n1,,1,\n", defaults=settings)
    assert rows(batch, "score:0", "score:2", "prediction") == [(-1, 3, 2), (None, None, 0)]
    assert rejected(batch) == [(4, "bad_score")]


@pytest.mark.parametrize("dtype", [pl.List(pl.Float64), pl.Array(pl.Float64, 3), None])
def test_typed_multiclass_scores(dtype):
    scores = pl.Series([GOOD_SCORES[0 if dtype else 1]], dtype=dtype)
    batch = decoder(defaults=INTENT).decode_frame(pl.DataFrame({"score": scores}))
    assert rows(batch, "score:0", "score:1", "score:2") == [(0.2, 0.7, 0.1)]


def test_a_rare_bad_value_is_quoted_behind_thousands_of_a_common_one():
    labels = ["default"] * 3000 + ["paid off"]
    batch = decode(*({"score": 0.5, "label": label} for label in labels))
    assert "'paid off'" in batch.rejects["message"][-1]


def test_only_so_many_distinct_bad_values_are_quoted():
    batch = decode(*({"score": 0.5, "label": f"x{number}"} for number in range(1500)))
    assert "'x999'" in batch.rejects["message"][999]
    assert "(not shown)" in batch.rejects["message"][1000]
