"""Fuzz the decoder: python -m benchmarks.fuzz_decoder [SECONDS] [FIRST_SEED]

The decoder must never raise, and must account for every record. JSON Lines and CSV must agree
with a plain reading of each line on its own. Each seed is one case, so a failure can be run again.
"""

import csv
import io
import json
import math
import random
import re
import sys
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import polars as pl

from benchmarks.figure import at_most
from streameval.config import load_config
from streameval.events import Decoder, Format

MAX_RECORD, MAX_NESTING, MAX_NAME = 600, 8, 20
LIMITS = {"max_record_bytes": MAX_RECORD, "max_nesting": MAX_NESTING, "max_name_length": MAX_NAME}
PLAIN = Decoder(
    load_config(
        {"defaults": {"slices": ["geo.country"]}, "models": {"b": {"threshold": 0.8}}}
        | {"limits": LIMITS}
    )
)
INVOLVED = Decoder(
    load_config(
        {
            "timezone": "Europe/Berlin",
            "defaults": {"classes": ["x", "y"], "slices": ["geo.country", "extra[0]"]},
            "models": {
                "a": {"classes": [], "fields": {"score": "score[*]", "id": ["id", "geo.country"]}},
                "b": {"fields": {"score": {"x": "score.x", "y": "weight"}, "label": "extra[*].a"}},
            },
            "limits": LIMITS,
        }
    )
)
START = datetime(2027, 1, 4, 10, tzinfo=UTC)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
ODD = [None, "", "NA", "n/a", "x", "y", True, -1, 2, 0.5, 1e300, math.nan, math.inf, 2**64 - 1]
ODD += ['é\n"\\,;', "z" * 30, " 1 ", "1.0", [], {}, [0.25, 0.75], {"x": 1, "y": 0}, [{"a": "x"}]]
ODD += ["[1, 0]", '{"country": "FR"}', [[[[[[[[[1]]]]]]]]], "y" * 700]
DAMAGE = [b'"', b"\\", b"{", b"}", b"[", b"]", b",", b":", b"\n", b"\r", b" ", b"\xff", b"\0", b"7"]
DAMAGE += [b"NaN", b"e999", b"\\ud800", b"9" * 45, b"\xef\xbb\xbf", b"[" * 50]


def event(rng, oddness, spell_time):
    record = {
        "timestamp": spell_time(START + rng.randrange(10**14) * MICROSECOND),
        "model": rng.choice(["a", "b", "c"]),
        "score": rng.random(),
        "label": rng.randrange(2),
        "id": rng.choice([rng.randrange(2**63), f"k{rng.randrange(9)}"]),
        "weight": rng.random() * 3,
        "geo": {"country": rng.choice(["DE", "NA", 2016.0, False])},
        "extra": rng.choice(ODD[:12]),
    }
    for key in [*record, "prediction"]:
        if rng.random() < oddness:
            record[key] = rng.choice(ODD)
        elif rng.random() < oddness:
            record.pop(key, None)
    return record


def events(rng):
    spellings = [datetime.isoformat, lambda t: (t - EPOCH) // MICROSECOND // 1000]
    spellings += [lambda t: t.strftime("%Y-%m-%d %H:%M:%S")]
    usual, oddness = rng.choice(spellings), rng.choice([0, 0.01, 0.05, 0.3])
    return [
        event(rng, oddness, rng.choice(spellings) if rng.random() < oddness else usual)
        for _ in range(rng.choice([1, 2, 5, 30]))
    ]


def damaged(rng, data, times):
    data = bytearray(data)
    for _ in range(times):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice([0, 0, 1, 5])] = rng.choice([b"", *DAMAGE])
    return bytes(data)


def overwritten(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(len(data))
        data[at] = rng.choice([0, 1, 0x7F, 0xFF, rng.randrange(256), data[at] ^ 1])
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.05 else data)


# The reference: one record at a time, in plain Python. It raises UnsureError for values that it
# does not know, such as dates in other spellings.


class RejectedError(Exception):
    pass


class UnsureError(Exception):
    pass


def need(condition):
    if not condition:
        raise RejectedError


def name(value):
    if isinstance(value, list | dict) or (
        isinstance(value, float) and not 1e-4 < abs(value) < 1e15
    ):
        if value == value and value != 0:
            raise UnsureError
        value = "0" if value == 0 else None
    text = "" if value is None else (value if isinstance(value, str) else json.dumps(value)).strip()
    if re.search(r"[^ -~]|[0-9]{38}", re.sub("[é\n]", "", text)):
        raise UnsureError
    text = re.sub(r"^(-?[0-9]+)[.,]00?$", r"\1", text)
    return {"": None, "NaN": None, "True": "true", "False": "false"}.get(text, text)


def filled(value):
    return None if name(value) in ("NA", "n/a", "nan", "null", "None") else name(value)


def number(value):
    if value is None or (isinstance(value, str) and value.strip() in ("", "NA")):
        return None
    need(not isinstance(value, bool | list | dict))
    if isinstance(value, str) and re.search(r"[^ -~]|[,_]", value) and re.search("[0-9]", value):
        raise UnsureError
    try:
        return float(value)
    except (ValueError, OverflowError):
        raise RejectedError from None


def binary(value):
    text = filled(value)
    classes = {None: None, "1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0}
    need((text and text.lower()) in classes)
    return classes[text and text.lower()]


def moment(value):
    if (text := filled(value)) is None:
        return None
    if re.fullmatch(r"1[0-9]{12}", text):
        return int(text) * 1000
    if re.fullmatch(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d{6})?(\+00:00)?", text):
        try:
            return (datetime.fromisoformat(text).replace(tzinfo=UTC) - EPOCH) // MICROSECOND
        except ValueError:
            raise RejectedError from None
    need(re.search("[0-9]", text))
    raise UnsureError


def expected(record):
    geo = record.get("geo")
    if isinstance(geo, str) and geo.lstrip().startswith("{"):
        raise UnsureError
    model, score = name(record.get("model")), number(record.get("score"))
    label, served = binary(record.get("label")), binary(record.get("prediction"))
    when, weight = moment(record.get("timestamp")), number(record.get("weight"))
    need(len(model or "") <= MAX_NAME and (weight is None or 0 <= weight <= 1e100))
    if score is None and served is None:
        need(label is not None and filled(record.get("id")))
        return "label", model, when, filled(record.get("id")), weight
    country = name(geo.get("country") if isinstance(geo, dict) else record.get("geo.country"))
    need(len(country or "") <= MAX_NAME and (score is None or 0 <= score <= 1))
    served = int(score >= (0.8 if model == "b" else 0.5)) if served is None else served
    waits_as = filled(record.get("id")) if label is None else None
    return model or "default", when, score, served, label, weight, waits_as, country


def depth(value):
    inner = value.values() if isinstance(value, dict) else value
    return 1 + max(map(depth, inner), default=0) if isinstance(value, list | dict) else 0


def unique_keys(pairs):
    if len(dict(pairs)) < len(pairs) or any(re.search(r'["\\]', key) for key, _ in pairs):
        raise UnsureError
    return dict(pairs)


def json_record(line):
    need(len(line) <= MAX_RECORD)
    try:
        record = json.loads(line.decode().lstrip("\ufeff \r"), object_pairs_hook=unique_keys)
    except ValueError:
        raise RejectedError from None
    need(isinstance(record, dict) and depth(record) <= MAX_NESTING)
    if re.search(rb"\\ud[89a-f]|e[-+]?[0-9]{3}", line):
        raise UnsureError
    return record


def outcomes(batch):
    """What became of each line."""
    found = [(line, "rejected") for line in batch.rejects["line"]]
    for line, when, model, id, _, weight in batch.labels.iter_rows():
        found.append((line, ("label", model, when, id, weight)))
    columns = ["time", "score:1", "prediction", "label", "weight", "id", "field:geo.country"]
    for model, frame in batch.predictions.items():
        assert frame["line"].is_sorted()
        found += [(row["line"], (model, *map(row.get, columns))) for row in frame.to_dicts()]
    return found


def compare(batch, records, read):
    """`records` has the input of each line on which a record starts."""
    found = outcomes(batch)
    assert sorted(line for line, _ in found) == list(records), "a record is lost or counted twice"
    for line, outcome in found:
        try:
            wanted = expected(read(records[line]))
        except RejectedError:
            wanted = "rejected"
        except UnsureError:
            continue
        assert outcome == wanted, f"line {line}: {outcome} for {wanted} in {records[line]}"


def fuzz_json_lines(rng):
    text = "\n".join(json.dumps(record, ensure_ascii=rng.random() < 0.5) for record in events(rng))
    data = damaged(rng, text.encode(), rng.choice([0, 0, 1, 3, 20]))
    lines = enumerate(data.removeprefix(b"\xef\xbb\xbf").split(b"\n"), 1)
    records = {n: line for n, line in lines if line.replace(b"\xef\xbb\xbf", b"").strip()}
    compare(PLAIN.decode(data, Format.JSON_LINES), records, json_record)
    assert {line for line, _ in outcomes(INVOLVED.decode(data, Format.JSON_LINES))} == set(records)


def fuzz_json(rng):
    is_array = rng.random() < 0.7
    text, records = "[\n" * is_array, {}
    for record in events(rng):
        spelled = json.dumps(record, indent=rng.choice([None, 0, 1]) if is_array else 1)
        text += ",\n" if records and is_array else "\n"
        records[text.count("\n") + 1] = spelled.encode()
        text += spelled
    data = (text + "]" * is_array).encode()
    compare(PLAIN.decode(data, Format.JSON), records, json_record)
    INVOLVED.decode(damaged(rng, data, 5), Format.JSON)


def cell(value):
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def fuzz_csv(rng):
    columns = ["timestamp", "model", "score", "label", "prediction", "id", "weight", "geo.country"]
    out, records = io.StringIO(), {}
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    ending = rng.choice(["\n", "\r\n"])
    writer = csv.writer(out, delimiter=rng.choice(",;\t|"), quoting=quoting, lineterminator=ending)
    out.write(rng.choice(["", "\ufeff", "Export\n\n"]))
    writer.writerow(columns)
    for record in events(rng):
        row = {key: cell(record.get(key))[:50] for key in columns[:-1]}
        row["geo.country"] = cell(rng.choice(ODD))[:50]
        records[out.getvalue().count("\n") + 1] = row
        writer.writerow(row.values())
        out.write(ending * (rng.random() < 0.1))
    data = out.getvalue().encode()
    compare(PLAIN.decode(data, Format.CSV), records, dict)
    data = damaged(rng, data, rng.choice([1, 3, 20]))
    lines = [line for line, _ in outcomes(PLAIN.decode(data, Format.CSV))]
    assert len(set(lines)) == len(lines)
    assert max(lines, default=0) <= len(data.splitlines())
    INVOLVED.decode(data, Format.CSV)


def typed_frame(rng):
    types = [pl.String, pl.Binary, pl.Boolean, pl.Int8, pl.UInt64, pl.Int128, pl.Float32, pl.Null]
    types += [pl.Date, pl.Time, pl.Duration("ms"), pl.Datetime("ns", "UTC"), pl.Decimal(20, 2)]
    rows = rng.choice([1, 3, 40])
    columns = {}
    for key in ["timestamp", "model", "score", "label", "id", "weight", "geo", "extra"]:
        values = pl.Series([rng.choice([0, 1, 1, None, -5, 2**31 - 1]) for _ in range(rows)])
        values = values.cast(pl.Int64)
        if rng.random() < 0.4:
            dtype = rng.choice(types)
            values = (
                values.clear(rows).cast(dtype)
                if dtype == pl.Null
                else values.cast(dtype, strict=False)
            )
        wrap = [pl.concat_list("x", "x"), pl.concat_arr("x"), pl.struct("x", country="x")]
        wrap = [*wrap, pl.lit("a").cast(pl.Categorical), *[pl.col("x")] * 12]
        columns[key] = values.to_frame("x").with_columns(x=rng.choice(wrap))["x"]
    return pl.DataFrame(columns)


def fuzz_tables(rng):
    frame = typed_frame(rng)
    for decoder in (PLAIN, INVOLVED):
        lines = {line for line, _ in outcomes(decoder.decode_frame(frame))}
        assert lines == set(range(1, frame.height + 1))
    compat = rng.choice([pl.CompatLevel.oldest(), pl.CompatLevel.newest()])
    compression = rng.choice(["uncompressed", "lz4", "zstd"])
    arrow = frame.write_ipc_stream(None, compression=compression, compat_level=compat).getvalue()
    assert len(outcomes(PLAIN.decode(arrow, Format.ARROW))) == frame.height
    parquet = io.BytesIO()
    frame.write_parquet(parquet, compression=compression)
    for _ in range(3):
        PLAIN.decode(overwritten(rng, arrow), Format.ARROW)
    if rng.random() < 0.02:  # each starts a process
        PLAIN.decode(overwritten(rng, parquet.getvalue()), Format.PARQUET)


CASES = [fuzz_json_lines, fuzz_csv, fuzz_json_lines, fuzz_json, fuzz_tables]


def fuzz(seconds, first_seed=0):
    """Count the outcomes, printing each failure."""
    counts = Counter(passed=0, failed=0)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline or counts.total() < 20:
        seed = first_seed + counts.total()
        try:
            CASES[seed % len(CASES)](random.Random(seed))
            counts["passed"] += 1
        except (Exception, pl.exceptions.PanicException) as error:
            counts["failed"] += 1
            print(f"seed {seed}: {error!r:.700}", flush=True)
    return counts


def run(scale=1.0):
    counts = fuzz(10 * scale)
    yield at_most("decoder fuzzer, failures", counts["failed"], 0, "", f"{counts.total():,} cases")


if __name__ == "__main__":
    totals = fuzz(*(map(int, sys.argv[1:]) if sys.argv[1:] else [600]))
    print(dict(totals))
    sys.exit(totals["failed"] > 0)
