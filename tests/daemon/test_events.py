"""POST /v1/events on a running daemon."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from tests.support import shared_data
from tests.support.daemon import json_lines

ARROW = "application/vnd.apache.arrow.stream"
ENCODINGS = {
    "no type": (None, json_lines),
    "curl's default": ("application/x-www-form-urlencoded", json_lines),
    "ndjson": ("application/x-ndjson", json_lines),
    "lines labelled as JSON": ("application/json; charset=utf-8", json_lines),
    "array": ("application/json", lambda events: json.dumps(events).encode()),
    "pretty array": (None, lambda events: json.dumps(events, indent=2).encode()),
    "csv": ("text/csv", lambda events: pl.DataFrame(events).write_csv().encode()),
    "arrow": (ARROW, lambda events: pl.DataFrame(events).write_ipc_stream(None).getvalue()),
}


def four_outcomes(model):
    return [{"model": model, "score": s, "label": y} for s in (0.9, 0.1) for y in (1, 0)]


def counts(daemon, model, **where):
    metrics = daemon.result(model, **where)["metrics"]
    cells = "true_positives", "false_positives", "false_negatives", "true_negatives"
    return [metrics[cell] for cell in cells]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_each_encoding_plain_and_gzipped(daemon, model, encoding):
    content_type, encode = ENCODINGS[encoding]
    headers = {"Content-Type": content_type} if content_type else {}
    body = encode(four_outcomes(model))
    two_members = gzip.compress(body[:9]) + gzip.compress(body[9:])
    for response in (
        daemon.post(body, headers),
        daemon.post(two_members, headers | {"Content-Encoding": "gzip"}),
    ):
        assert response.status == 200
        assert response.json() == {"accepted": 4, "rejected": 0, "errors": []}
    assert counts(daemon, model) == [2, 2, 2, 2]


def test_a_pretty_printed_object_is_one_event(daemon, model):
    event = {"model": model, "score": 0.9, "label": 1, "extra": {"a": [{"b": 1}]}}
    assert daemon.post(json.dumps(event, indent=2)).json()["accepted"] == 1


def test_a_bad_event_is_rejected_alone_with_its_line(daemon, model):
    good = {"model": model, "score": 0.9, "label": 1}
    events = [good, good | {"timestamp": "2001-01-01T00:00:00Z"}, good | {"label": "maybe"}, good]
    response = daemon.post(b'{"score":\n' + json_lines(events))
    answer = response.json()
    expected = [(1, "malformed"), (3, "too_old"), (4, "bad_label")]
    assert (response.status, answer["accepted"], answer["rejected"]) == (200, 2, 3)
    assert [(error["line"], error["reason"]) for error in answer["errors"]] == expected
    assert [(each["line"], each["reason"]) for each in daemon.rejects()[-3:]] == expected
    assert daemon.rejects()[-1]["source"] == "http"


def test_a_flood_of_rejects_is_capped_in_the_answer_the_list_and_the_log(daemon):
    for _ in range(5):
        response = daemon.post([{"score": 0.5, "label": 1, "weight": -1}] * 500)
    answer = response.json()
    assert (response.status, answer["rejected"], len(answer["errors"])) == (400, 500, 100)
    assert len(daemon.rejects()) == 100
    assert daemon.log().count("bad_weight") == 1
    assert daemon.report()["rejected"]["bad_weight"] == 2500


def test_concurrent_requests_get_their_own_counts_and_lines(daemon, model):
    good = {"model": model, "score": 0.9, "label": 1}

    def send(number):
        bad = [good | {"score": "n/a"}, good | {"timestamp": 1e9}][: number % 3]
        body = b"\n" * (number % 2) + json_lines([good] * (number % 5) + bad)
        answer = daemon.post(body.rstrip() if number % 7 else body).json()
        first = number % 2 + number % 5 + 1
        assert (answer["accepted"], answer["rejected"]) == (number % 5, len(bad))
        assert [error["line"] for error in answer["errors"]] == [first, first + 1][: len(bad)]

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(send, range(200)))
    assert counts(daemon, model) == [400, 0, 0, 0]


def test_a_hint_names_the_fields_of_its_own_request(daemon, model):
    def send(number):
        event = {"score": 0.9, "model": model} if number % 4 else {f"field{number}": 0.9}
        errors = daemon.post([event]).json()["errors"]
        return number % 4 or f"'field{number}'" in errors[0]["message"]

    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(send, range(48)))


def test_a_repeated_key_counts_once_and_gets_the_same_answer(daemon, model):
    events = [*four_outcomes(model), {"score": 7}]

    def send(key):
        response = daemon.post(events, {"Idempotency-Key": model + key})
        return response.status, response.body

    with ThreadPoolExecutor(16) as pool:
        answers = {*pool.map(send, "ab" * 16), send("a")}
    assert [json.loads(body)["rejected"] for _, body in answers] == [1]
    assert counts(daemon, model) == [2, 2, 2, 2]


def test_a_named_source_reads_each_requests_own_headers(daemon, model):
    def send(number):
        headers = {"x-model": f"{model}-{number % 2}"}
        return daemon.post([{"score": 0.9, "label": 1}], headers, "/v1/events/by_header").status

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(send, range(16))) == {200}
    assert counts(daemon, f"{model}-0") == counts(daemon, f"{model}-1") == [8, 0, 0, 0]


@pytest.mark.parametrize(
    ("path", "headers", "body", "status", "hint"),
    [
        ("/v1/events/lone", {}, b"{}", 404, "did you mean 'loan'"),
        ("/v1/events", {"Content-Type": "image/png"}, b"{}", 415, "text/csv"),
        ("/v1/events", {"Content-Encoding": "br"}, b"{}", 415, "gzip"),
        ("/v1/events", {"Content-Encoding": "gzip"}, b"{}", 400, "not valid gzip"),
        ("/v1/events", {"Content-Encoding": "gzip"}, gzip.compress(b"{}")[:-3], 400, "cut short"),
    ],
    ids=["source", "type", "encoding", "not gzip", "half a gzip"],
)
def test_a_request_that_cannot_be_read_says_why(daemon, path, headers, body, status, hint):
    response = daemon.post(body, headers, path)
    assert response.status == status
    assert hint in response.json()["error"]


def test_the_report_narrows_by_model_and_window(daemon, model):
    daemon.post(four_outcomes(model) + four_outcomes(f"{model}-other"))
    results = daemon.report(f"?model={model}&window=1h")["results"]
    assert {(result["model"], result["window"]) for result in results} == {(model, "1h")}


def post_file(daemon, source, name):
    headers = {"Content-Type": "text/csv"} | ({"Content-Encoding": "gzip"} if ".gz" in name else {})
    answer = daemon.post(shared_data(name).read_bytes(), headers, f"/v1/events/{source}").json()
    assert answer["rejected"] == 0, answer
    return daemon.result(source)["metrics"]


def test_the_loan_set_gives_its_published_values(daemon):
    metrics = post_file(daemon, "loan", "psds_loan_default.csv.gz")
    assert counts(daemon, "loan") == [14337, 8149, 8334, 14522]
    assert counts(daemon, "loan", slice={"home": "OWN"}) == [1226, 714, 662, 1120]
    assert metrics["f1"] == pytest.approx(0.63498461, abs=1e-8)
    assert metrics["roc_auc"] == pytest.approx(0.691710821, abs=3e-4)
    assert metrics["average_precision"] == pytest.approx(0.679725490, abs=2e-3)
    assert metrics["ks"] == pytest.approx(0.274315204, abs=3e-3)


@pytest.mark.parametrize(
    ("source", "name", "expected"),
    [
        (
            "two_class",
            "yardstick_two_class.csv",
            {"roc_auc": 0.93931386, "average_precision": 0.94655702, "mcc": 0.67684756},
        ),
        (
            "weighted",
            "yardstick_two_class.csv",
            {"roc_auc": 0.93244052, "precision": 0.82135647, "kappa": 0.66829470},
        ),
        (
            "asah",
            "proc_asah.csv",
            {"roc_auc": 0.731368564, "ks": 0.439701897, "top_decile_lift": 2.756097561},
        ),
    ],
)
def test_the_small_sets_give_their_reference_values(daemon, source, name, expected):
    metrics = post_file(daemon, source, name)
    assert {name: metrics[name] for name in expected} == pytest.approx(expected, abs=1e-7)
