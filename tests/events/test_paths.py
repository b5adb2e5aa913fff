import json

import polars as pl
import pytest

from streameval.config import ConfigError, load_config
from streameval.events import Decoder, Format
from tests.events.reading import column, decode, decoder, lines, message, moment, rejected, rows
from tests.support import ROOT

SHAPES = [
    {"out": {"p": [0.1, 0.9]}},
    {"out": '{"p":\n [0.1, 0.9]}'},
    {"out": {"p": "[0.1, 0.9]"}},
    {"out.p": [0.1, 0.9]},
    {"out.p[1]": 0.9},
]


def test_a_path_finds_its_value_in_every_shape_alone_and_mixed():
    fields = {"score": "out.p[1]"}
    for shape in SHAPES:
        assert column(decode(shape, fields=fields), "score:1") == [0.9]
        batch = decoder(fields=fields).decode_frame(pl.DataFrame([shape]))
        assert column(batch, "score:1") == [0.9]
    batch = decode(*SHAPES, {"out": "{oops"}, {"out": 3}, {"out": {"p": [1]}}, fields=fields)
    assert column(batch, "score:1") == [0.9] * len(SHAPES)
    assert rejected(batch) == [(6, "malformed"), (7, "missing_field"), (8, "missing_field")]


def test_rows_are_matched_by_position():
    def record(orders, scores):
        request = json.dumps({"rows": [{"order": order} for order in orders]})
        return {"request": request, "response": {"p": scores}, "country": "DE"}

    batch = decode(
        record([17, 18], [0.9, 7]),
        record([19], [0.1, 0.2]),
        record([], []),
        record([20], [0.3]),
        fields={"id": "request.rows[*].order", "score": "response.p[*]"},
        defaults={"slices": ["country"]},
    )
    assert rows(batch, "line", "id", "score:1", "field:country") == [
        (1, "17", 0.9, "DE"),
        (4, "20", 0.3, "DE"),
    ]
    assert rejected(batch) == [(1, "bad_score"), (2, "malformed"), (3, "missing_field")]


def test_a_source_wins_over_a_model_which_wins_over_the_top_level():
    config = {
        "fields": {"score": "top", "label": "y"},
        "models": {"a": {"fields": {"score": "own"}}},
        "sources": [{"type": "http", "name": "s", "fields": {"score": "source"}}],
    }
    data = lines(*({"model": m, "top": 0.1, "own": 0.2, "source": 0.3, "y": 1} for m in "ab"))
    for source, scores in {"http": [0.2, 0.1], "s": [0.3, 0.3]}.items():
        batch = decoder(source, **config).decode(data, Format.JSON_LINES)
        assert [rows(batch, "score:1", "label", model=m)[0] for m in "ab"] == [
            (score, 1) for score in scores
        ]


def test_set_and_where():
    source = {"type": "http", "name": "s", "set": {"label": 1}, "where": {"kind.code": [200, True]}}
    data = lines(*({"id": n, "kind": {"code": c}} for n, c in enumerate([200, 500, True, None])))
    batch = decoder("s", sources=[source], fields={"label": "y"}).decode(data, Format.JSON_LINES)
    assert batch.labels.select("id", "label").rows() == [("0", "1"), ("2", "1")]
    assert batch.filtered == 2


def test_a_model_cannot_be_named_by_row():
    with pytest.raises(ConfigError, match=r"cannot use \[\*\]"):
        decoder(fields={"model": "names[*]"})


def test_a_missing_score_names_what_was_seen():
    batch = decode({"out": {"proba": 0.9}, "label": 1})
    assert batch.fields_seen == ("out.proba", "label")
    assert "'out.proba', 'label'; set fields.score (--score)" in message(batch)


def shipped(name, source):
    return Decoder(load_config(ROOT / "config" / f"{name}.yaml"), source)


KSERVE = {
    "Ce-Type": "org.kubeflow.serving.inference.response",
    "CE-ID": "order-17",
    "ce-time": "2027-01-04T10:00:00.25Z",
    "Ce-Inferenceservicename": "fraud",
}


def v2(shape, data):
    return {"id": "b41", "outputs": [{"name": "output-0", "shape": shape, "data": data}]}


@pytest.mark.parametrize(
    ("source", "body", "events"),
    [
        ("kserve", {"predictions": [[0.07, 0.93], [0.8, 0.2]]}, [("#0", 0.93), ("#1", 0.2)]),
        ("kserve-v2", v2([2], [0.93, 0.2]), [("#0", 0.93), ("#1", 0.2)]),
        ("kserve-v2", v2([2, 1], [0.93, 0.2]), [("#0", 0.93), ("#1", 0.2)]),
        ("kserve-v2-pair", v2([1, 2], [0.07, 0.93]), [("", 0.93)]),
    ],
)
def test_kserve(source, body, events):
    kserve = shipped("kserve", source)
    assert kserve.uses_headers
    batch = kserve.decode(json.dumps(body, indent=1).encode(), Format.JSON, headers=KSERVE)
    assert rows(batch, "id", "score:1", "time", model="fraud") == [
        (f"order-17{row}", score, moment(KSERVE["ce-time"])) for row, score in events
    ]
    request = KSERVE | {"Ce-Type": "org.kubeflow.serving.inference.request"}
    batch = kserve.decode(lines({"instances": [[1]]}), Format.JSON, headers=request)
    assert (batch.size, batch.filtered, batch.rejected) == (0, 1, {})


@pytest.mark.parametrize("source", ["kserve-v2", "kserve-v2-pair"])
def test_kserve_never_takes_a_flattened_matrix_for_rows(source):
    data = lines(v2([2, 2], [0.07, 0.93, 0.8, 0.2]))
    batch = shipped("kserve", source).decode(data, Format.JSON, headers=KSERVE)
    assert (batch.size, batch.filtered) == (0, 1)


def test_sagemaker():
    when = "2027-01-04T10:00:00Z"
    capture = {
        "captureData": {"endpointOutput": {"data": "0.93\n", "encoding": "CSV"}},
        "eventMetadata": {"eventId": "5e0c", "inferenceId": "order-17", "inferenceTime": when},
    }
    batch = shipped("sagemaker", "capture").decode(lines(capture), Format.JSON_LINES)
    assert rows(batch, "id", "score:1", "time", model="fraud") == [("order-17", 0.93, moment(when))]
    truth = {"groundTruthData": {"data": "0"}, "eventMetadata": {"eventId": "order-17"}}
    batch = shipped("sagemaker", "ground-truth").decode(lines(truth), Format.JSON_LINES)
    assert batch.labels.rows() == [(1, None, None, "order-17", "0", None)]


def test_bentoml():
    stamps = ["2027-01-04T11:00:00.250000", "2027-01-04T11:00:01"]
    logged = [
        {"p_fraud": 0.93, "timestamp": t, "request_id": "1234567890123456789"} for t in stamps
    ]
    batch = shipped("bentoml", "bentoml").decode(lines(*logged), Format.JSON_LINES)
    assert rows(batch, "id", "score:1", "time", model="fraud") == [
        ("1234567890123456789", 0.93, moment(f"{stamp}Z")) for stamp in stamps
    ]
