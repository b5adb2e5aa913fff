"""Following files that grow, appear and go wrong."""

import gzip
import json
import os
import random
from pathlib import Path

import pytest

from streameval.sources.base import CHUNK_BYTES
from streameval.sources.tail.feed import MOST_OPEN
from streameval.times import DAY, MINUTE, SECOND
from tests.sources.files import append
from tests.sources.reader import event, events


def test_reads_from_the_start_then_what_is_appended_and_new_files(follow, log, tmp_path):
    append(log, events(0, 3))
    reader = follow("**/*.jsonl")
    assert reader.read() == [0, 1, 2]
    assert reader.read() == []
    append(log, event(3))
    (tmp_path / "deep").mkdir()
    append(tmp_path / "deep" / "b.jsonl", event(4))
    append(tmp_path / "c.txt", event(5))
    assert reader.read() == [3, 4]


def test_what_was_polled_but_not_stored_is_read_again(follow, log):
    append(log, events(0, 2))
    reader = follow()
    reader.read()
    append(log, events(2, 4))
    assert reader.poll().data
    reader.restart()
    assert reader.read() == [2, 3]


@pytest.mark.parametrize("table", [False, True], ids=["json", "csv"])
@pytest.mark.parametrize("seed", range(3))
def test_a_file_written_in_any_pieces_counts_once(follow, tmp_path, table, seed):
    rng = random.Random(seed)
    rows = "".join(f'{n},0.5,"é\n{n}"\r\n' for n in range(12))
    data = ("\ufeffScores\r\n\r\nid,score,note\r\n" + rows if table else events(0, 12)).encode()
    reader = follow("*")
    while data:
        size = rng.randint(1, 25)
        append(tmp_path / "out", data[:size])
        data = data[size:]
        reader.read()
        if rng.random() < 0.3:
            reader.restart()
    assert (reader.ids, reader.rejects) == (list(range(12)), [])


def test_a_whole_object_needs_no_line_end(follow, log):
    append(log, event(0).strip())
    reader = follow()
    assert reader.read() == [0]
    append(log, "\nnonsense\n" + event(1))
    assert reader.read() == [1]
    assert reader.rejects == [((str(log), 2), "malformed")]


def test_a_last_csv_row_without_line_end_counts_once_the_file_has_settled(follow, tmp_path):
    append(tmp_path / "a.csv", "score,id\n0.5,1\n0.5,2")
    reader = follow("*.csv")
    assert reader.read() == [1]
    assert reader.status.lag == len("0.5,2")
    assert reader.read(after=MINUTE) == [2]
    assert reader.status.lag == 0


def test_a_row_cut_by_a_writers_buffer_waits_however_long_it_takes(follow, tmp_path):
    table = tmp_path / "a.csv"
    append(table, "score,id\n".ljust(4096 - len("0.5,12"), "\n") + "0.5,12")
    reader = follow("*.csv")
    assert reader.read(after=DAY) == []
    append(table, "34\n")
    assert reader.read() == [1234]


def test_line_numbers_are_those_of_the_file_across_chunks_and_restarts(follow, tmp_path):
    table = tmp_path / "a.csv"
    append(table, 'Exported today\n\nid,score,note\n1,0.5,"two\nlines"\n')
    reader = follow("*.csv")
    reader.read()
    reader.restart()
    append(table, "2,0.5,\n3,high,\n")
    assert reader.read() == [2]
    assert reader.rejects == [((str(table), 7), "bad_score")]


@pytest.mark.parametrize("length", [2000, 2 * CHUNK_BYTES + 5])
def test_an_over_long_line_is_one_reject(follow, log, length):
    append(log, event(0) + '{"id": 1, "note": "' + "x" * length)
    reader = follow(limits={"max_record_bytes": 1000})
    assert reader.read() == [0]
    reader.restart()
    append(log, 'xx"}\n' + event(2) + "?\n")
    assert reader.read() == [2]
    assert reader.rejects == [((str(log), 2), "too_large"), ((str(log), 4), "malformed")]


def test_a_stray_quote_costs_only_its_row(follow, tmp_path):
    append(tmp_path / "a.csv", 'id,score,note\n1,0.5,a\n2,0.5,"b\n3,0.5,c\n')
    reader = follow("*.csv")
    assert reader.read(after=MINUTE) == [1, 3]
    assert [place[1] for place, _ in reader.rejects] == [3]


def test_a_stray_quote_does_not_hold_up_a_file_that_never_rests(follow, tmp_path):
    table = tmp_path / "a.csv"
    append(table, 'id,score,note\n1,0.5,"a\n2,0.5,b\n')
    reader = follow("*.csv")
    assert reader.read() == []
    reader.ahead += MINUTE
    append(table, "3,0.5,c\n")
    os.utime(table, (reader.now() / SECOND,) * 2)
    assert reader.read() == [2, 3]


def test_a_table_without_a_header_is_rejected_in_the_end(follow, tmp_path):
    append(tmp_path / "a.csv", "1,0.5\n2,0.5\n")
    reader = follow("*.csv")
    assert reader.read(after=MINUTE) == []
    assert {reason for _, reason in reader.rejects} == {"missing_field"}


def test_parquet_is_refused_by_name(follow, tmp_path):
    append(tmp_path / "a.parquet", b"PAR1\0\n")
    reader = follow("*")
    assert (reader.read(), reader.rejects, reader.status.up) == ([], [], False)
    assert "a.parquet: it is Parquet" in reader.status.problem


def test_a_backlog_comes_in_bounded_chunks_with_falling_lag(follow, log):
    append(log, "".join(event(n, note="x" * 10_000) for n in range(1000)))
    reader = follow()
    lags = []
    while chunk := reader.poll():
        assert len(chunk.data) <= CHUNK_BYTES
        assert (reader.status.up, reader.status.read_up_to) == (True, 0)
        reader.store(chunk)
        lags.append(reader.status.lag)
    assert reader.ids == list(range(1000))
    assert lags[0] > lags[1] > lags[2] == 0
    assert reader.status.read_up_to > 0


def test_read_up_to_waits_for_the_commit(follow, log):
    append(log, event(0))
    feed = follow().feed
    chunk = feed.poll(5 * SECOND)
    assert feed.poll(6 * SECOND) is None
    assert feed.status().read_up_to == 0
    feed.committed(chunk)
    assert feed.status().read_up_to == 5 * SECOND
    feed.idle_seconds = 0
    assert feed.poll(7 * SECOND) is None
    assert feed.status().read_up_to == 7 * SECOND


def test_a_glob_that_matches_nothing_is_down_and_says_so_once(follow, log, tmp_path):
    reader = follow()
    reader.read()
    reader.read()
    assert (reader.status.up, reader.status.read_up_to) == (False, 0)
    assert reader.problems == [f"no file matches {tmp_path}/*.jsonl"]
    log.touch()
    reader.read()
    assert reader.status.up
    assert reader.status.read_up_to > 0


def test_a_volume_that_was_away_is_not_read_again(follow, tmp_path):
    volume = tmp_path / "volume"
    volume.mkdir()
    append(volume / "a.jsonl", events(0, 3))
    reader = follow("volume/*.jsonl")
    reader.read()
    volume.rename(tmp_path / "away")
    reader.restart()
    reader.read()
    reader.read(after=7 * DAY)
    assert reader.status.read_up_to == 0
    (tmp_path / "away").rename(volume)
    append(volume / "a.jsonl", event(3))
    assert reader.read() == [3]


def test_a_mistyped_glob_loses_no_position(follow, log, tmp_path):
    append(log, events(0, 2))
    append(tmp_path / "b.other", event(9))
    reader = follow()
    reader.read()
    append(log, event(2))
    reader.restart({"type": "file", "path": f"{tmp_path}/*.other"})
    assert reader.read(after=2 * DAY) == [9]
    reader.restart({"type": "file", "path": f"{tmp_path}/a.*"})
    assert reader.read() == [2]


def test_an_unreadable_file_holds_back_read_up_to_but_not_the_others(follow, log, tmp_path):
    append(log, event(0))
    loop = tmp_path / "loop.jsonl"
    loop.symlink_to(loop)
    os.mkfifo(tmp_path / "pipe.jsonl")
    (tmp_path / "folder.jsonl").mkdir()
    reader = follow()
    assert reader.read() == [0]
    assert reader.problems == [f"cannot read {loop}: Too many levels of symbolic links"]
    assert (reader.status.up, reader.status.read_up_to) == (False, 0)


def test_a_file_under_two_names_is_read_once(follow, log, tmp_path):
    append(log, events(0, 2))
    (tmp_path / "current.jsonl").symlink_to(log)
    reader = follow()
    assert reader.read() == [0, 1]
    append(tmp_path / "b.jsonl", event(2))
    (tmp_path / "current.jsonl").unlink()
    (tmp_path / "current.jsonl").symlink_to(tmp_path / "b.jsonl")
    assert reader.read() == [2]


def test_a_name_that_is_not_utf8(follow, tmp_path):
    append(tmp_path / os.fsdecode(b"caf\xe9.jsonl"), event(0) + "?\n")
    reader = follow()
    assert reader.read() == [0]
    json.dumps([reader.positions, reader.rejects], ensure_ascii=False).encode()
    reader.restart()
    assert reader.read() == []


def test_a_gzipped_file_that_arrives_in_pieces(follow, tmp_path):
    data = gzip.compress(events(0, 5000).encode())
    reader = follow("*.gz")
    for start in range(0, len(data), 3000):
        append(tmp_path / "a.jsonl.gz", data[start : start + 3000])
        reader.read()
    reader.restart()
    reader.read()
    assert (reader.ids, reader.rejects, reader.status.lag) == (list(range(5000)), [], 0)


def test_a_damaged_gzipped_file_is_reported_once(follow, tmp_path):
    append(tmp_path / "a.jsonl.gz", gzip.compress(events(0, 2).encode()) + b"garbage")
    reader = follow("*.gz")
    assert reader.read() + reader.read() == [0, 1]
    (problem,) = reader.problems
    assert "a.jsonl.gz is damaged from line 3 on" in problem


def test_many_files_need_few_descriptors_and_leave_no_positions_behind(follow, log, tmp_path):
    def descriptors():
        return len(list(Path("/dev/fd").iterdir()))

    log.touch()
    files = [tmp_path / f"part{n}.jsonl" for n in range(3 * MOST_OPEN)]
    for number, file in enumerate(files):
        append(file, event(number))
    reader = follow()
    before = descriptors()
    assert reader.read() == list(range(len(files)))
    assert descriptors() <= before + MOST_OPEN
    for file in files:
        file.unlink()
    reader.read()
    reader.read(after=2 * DAY)
    assert descriptors() <= before
    assert len(reader.positions) == 2
