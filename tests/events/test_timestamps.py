from datetime import date, datetime

import polars as pl
import pytest

from tests.events.reading import column, decode, decoder, message, moment, rejected, table

SPELLINGS = {
    "2027-01-14T10:00:00Z": [
        *("2027-01-14t10:00:00z", "2027-01-14 10:00", "2027-01-14 10:00:00 UTC"),
        *("2027-01-14T11:00:00+01:00", "2027-01-14 04:30:00-0530", "2027-01-14 11:00:00+01"),
        *("2027/1/14 10:00:00", "14.01.2027 10:00", "1/14/2027 10:00 AM", "14/01/27 10:00"),
        *("Thu, 14 Jan 2027 10:00:00 GMT", "January 14, 2027 10:00 am", "14-Jan-2027 10:00"),
        *("Thu Jan 14 10:00:00 2027", "20270114T100000Z", 20270114100000, " 2027-01-14 10:00 "),
        *(1799920800, "1799920800", 1799920800000, 1799920800 * 10**6, 1799920800 * 10**9),
    ],
    "2027-01-14T10:00:00.123456Z": [
        *("2027-01-14T10:00:00.123456789Z", "2027-01-14 10:00:00,123456"),
        *(1799920800.123456, 1799920800123456999),
    ],
    "2028-02-29T00:00:00Z": ["2028-02-29", 20280229, "2/29/2028 12:00 AM"],
}


def times(*values, **config):
    return decode(*({"score": 1, "timestamp": value} for value in values), **config)


@pytest.mark.parametrize("truth", SPELLINGS)
def test_spellings_alone_and_mixed(truth):
    spellings = SPELLINGS[truth]
    for spelling in spellings:
        assert column(times(spelling), "time") == [moment(truth)], spelling
    batch = times(*spellings, None, "")
    assert column(batch, "time") == [moment(truth)] * len(spellings) + [None, None]


def test_impossible_times_are_rejected_alone():
    bad = ["2027-02-29", "2027-13-01", "2027-01-04 24:30", "soon", "10:00", -5, True, 1e30]
    bad += ["2027-01-04T10:00:00 EST", "4 Foo 2027", "0000-01-01"]
    batch = times("2027-01-04", *bad)
    assert rejected(batch) == [(line, "bad_timestamp") for line in range(2, len(bad) + 2)]
    assert batch.size == 1


def test_day_and_month_are_never_guessed():
    batch = times("01/02/2027", "03/03/2027")
    assert rejected(batch) == [(1, "bad_timestamp")]
    assert "timestamp_format" in message(batch)
    assert column(times("01/02/2027", "13/02/2027"), "time")[0] == moment("2027-02-01T00:00Z")
    assert column(times("01/02/2027", "02/13/2027"), "time")[0] == moment("2027-01-02T00:00Z")
    assert rejected(times("01/02/2027", "13/02/2027", "02/13/2027")) == [(1, "bad_timestamp")]


def test_a_format_settles_the_order_and_leaves_other_spellings_alone():
    values = ("01/02/2027 10:00", "2027-02-01T10:00Z", 1801476000, "02/13/2027 10:00")
    batch = times(*values, timestamp_format="%d/%m/%Y %H:%M")
    assert column(batch, "time") == [moment("2027-02-01T10:00Z")] * 3
    assert rejected(batch) == [(4, "bad_timestamp")]
    assert rejected(times("x", timestamp_format="%Q")) == [(1, "bad_timestamp")]


def test_local_times_across_clock_changes():
    values = ("2027-07-01 12:00", "2027-07-01 12:00Z", "2027-10-31 02:30", "2027-03-28 02:30")
    batch = times(*values, timezone="Europe/Berlin")
    truths = ("2027-07-01T10:00Z", "2027-07-01T12:00Z", "2027-10-31T00:30Z")
    assert column(batch, "time") == [moment(truth) for truth in truths]
    assert rejected(batch) == [(4, "bad_timestamp")]


def test_a_spreadsheets_day_numbers_are_not_taken_for_seconds():
    text = "score,timestamp\n1,46391.5\n"
    assert "day number" in message(table(text))
    assert column(table(text, timestamp_format="%s"), "time") == [46_391_500_000]


def test_typed_times():
    naive = pl.Series([datetime(2027, 1, 4, 1)])
    columns = [naive.cast(pl.Datetime(unit)) for unit in ("ms", "us", "ns")]
    columns += [pl.Series([datetime(2027, 1, 4, 9)]).dt.replace_time_zone("Asia/Tokyo")]
    berlin = decoder(timezone="Europe/Berlin")
    for values in columns:
        batch = berlin.decode_frame(pl.DataFrame({"score": 1, "timestamp": values}))
        assert column(batch, "time") == [moment("2027-01-04T00:00Z")]
    batch = berlin.decode_frame(pl.DataFrame({"score": 1, "timestamp": [date(2027, 1, 4), None]}))
    assert column(batch, "time") == [moment("2027-01-03T23:00Z"), None]
