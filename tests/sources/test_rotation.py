"""Each event counts once, whatever a log rotator does and whether or not the daemon is running."""

import gzip
import os
import random
import shutil

import pytest

from streameval.sources.tail.newcomers import COPY_GRACE, REWRITE_GRACE
from streameval.times import SECOND
from tests.sources.files import append, compress, copy_and_truncate
from tests.sources.reader import event, events

ROTATORS = pytest.mark.parametrize("rotate", [os.rename, copy_and_truncate])
UP_OR_DOWN = pytest.mark.parametrize("down", [False, True], ids=["up", "down"])


@ROTATORS
@UP_OR_DOWN
@pytest.mark.parametrize("gzipped", [False, True], ids=["plain", "gzipped"])
@pytest.mark.parametrize("pattern", ["a.jsonl", "*.jsonl", "a*"])
@pytest.mark.parametrize("name", ["a.jsonl.1", "a-20270104.jsonl", "a.old"])
def test_rotation(follow, log, rotate, down, gzipped, pattern, name):
    append(log, events(0, 3))
    reader = follow(pattern)
    reader.read()
    append(log, events(3, 5))
    if down:
        reader.restart()
    rotate(log, log.with_name(name))
    if gzipped:
        compress(log.with_name(name))
    append(log, events(5, 10))
    assert reader.read() == list(range(3, 10))
    reader.restart()
    assert reader.read(after=COPY_GRACE) == []
    assert (reader.problems, reader.rejects, reader.status.lag) == ([], [], 0)


@ROTATORS
@pytest.mark.parametrize("pattern", ["a.jsonl", "a.jsonl*"])
@pytest.mark.parametrize("seed", range(8))
def test_any_history_of_numbered_rotations(follow, log, rotate, pattern, seed):
    rng = random.Random(seed)
    log.touch()
    reader = follow(pattern)
    reader.read()
    written = kept = 0
    for _ in range(50):
        match rng.choice(["write", "write", "rotate", "read", "crash"]):
            case "write":
                count = rng.choice([1, 3, 200])
                append(log, events(written, written + count))
                written += count
            case "rotate":
                for number in range(kept, 0, -1):
                    older = log.with_name(f"a.jsonl.{number}" + (".gz" if number > 1 else ""))
                    older = compress(older) if number == 1 else older
                    older.rename(log.with_name(f"a.jsonl.{number + 1}.gz"))
                rotate(log, log.with_name("a.jsonl.1"))
                log.touch()
                kept += 1
            case "read":
                reader.read()
            case "crash":
                if chunk := reader.poll():
                    reader.store(chunk)
                    reader.poll()
                reader.restart()
    reader.read(after=COPY_GRACE)
    assert sorted(reader.ids) == list(range(written))
    assert reader.problems == []


def test_files_rotated_before_the_source_was_added_are_left_alone(follow, log):
    append(log.with_name("a.jsonl.1"), event(0))
    append(log.with_name("a.jsonl.tmp"), event(1))
    append(log, event(2))
    reader = follow()
    assert reader.read() == [2]
    compress(log.with_name("a.jsonl.1"))
    assert reader.read() == []


@pytest.mark.parametrize("name", ["a.jsonl.1", "unrelated", "archive/a.jsonl"])
def test_a_writer_may_go_on_in_the_renamed_file(follow, log, tmp_path, name):
    (tmp_path / "archive").mkdir()
    append(log, event(0))
    reader = follow()
    reader.read()
    log.rename(tmp_path / name)
    log.touch()
    reader.read()
    append(tmp_path / name, event(1))
    append(log, event(2))
    assert reader.read() == [1, 2]


@UP_OR_DOWN
@pytest.mark.parametrize("name", ["a.jsonl.1", "a-1.jsonl"])
def test_a_copy_seen_before_the_truncation(follow, log, down, name):
    append(log, events(0, 3))
    reader = follow()
    reader.read()
    copy = log.with_name(name)
    append(copy, event(0))
    append(log, event(3))
    moment = reader.status.read_up_to
    assert reader.read() == []
    append(copy, events(1, 4))
    append(log, event(99))  # the rotator loses this one
    assert reader.read() == []
    assert reader.status.read_up_to == moment
    if down:
        reader.restart()
    os.truncate(log, 0)
    append(log, event(4))
    assert reader.read() == [3, 4]


@pytest.mark.parametrize("name", ["a.jsonl.20270104", "a.jsonl.gz"])
def test_a_backup_beside_the_file_is_not_counted(follow, log, name):
    append(log, events(0, 3))
    reader = follow()
    reader.read()
    data = log.read_bytes()
    append(log.with_name(name), gzip.compress(data) if name.endswith(".gz") else data)
    append(log, event(3))
    assert reader.read() + reader.read(after=COPY_GRACE + SECOND) == [3]


def test_a_file_seen_while_it_is_being_gzipped(follow, log):
    old = log.with_name("a.jsonl.1")
    append(old, events(0, 3000))
    reader = follow("*")
    reader.read()
    data = gzip.compress(old.read_bytes())
    for piece in (b"", data[:5], data[5:2000], data[2000:]):
        append(log.with_name("a.jsonl.1.gz"), piece)
        assert reader.read() == []
    old.unlink()
    assert reader.read(after=COPY_GRACE) == []


@UP_OR_DOWN
@pytest.mark.parametrize("count", [1, 3, 9], ids=["shorter", "as long", "longer"])
def test_truncation_or_a_reused_inode(follow, log, down, count):
    append(log, events(10, 13))
    reader = follow()
    reader.read()
    if down:
        reader.restart()
    log.write_text(events(20, 20 + count))
    assert reader.read() == list(range(20, 20 + count))


def test_truncation_between_the_scan_and_the_read(follow, log, tmp_path):
    append(log, events(10, 12))
    reader = follow()
    reader.read()
    append(tmp_path / "b.jsonl", event(0))
    os.utime(tmp_path / "b.jsonl", (1, 1))
    append(log, event(12))
    reader.store(reader.poll())
    copy_and_truncate(log, tmp_path / "a.jsonl.1")
    append(log, events(20, 25))
    assert reader.read() + reader.read() == [12, 20, 21, 22, 23, 24]


def test_a_writer_that_keeps_its_offset_after_a_truncation(follow, log):
    reader = follow()
    with log.open("wb", buffering=0) as writer:
        writer.write(events(0, 200).encode())
        reader.read()
        os.truncate(log, 0)
        writer.write(event(200).encode())
    assert (reader.read(), reader.rejects) == ([200], [])


@UP_OR_DOWN
def test_a_new_file_with_the_same_long_beginning_is_another_file(follow, log, down):
    beginning = events(0, 400)
    append(log, beginning + event(1000))
    reader = follow()
    reader.read()
    if down:
        reader.restart()
    log.write_text(beginning + events(2000, 2002))
    assert reader.read() == [*range(400), 2000, 2001]


def test_identical_files_count_each(follow, log):
    for name in ("a.jsonl", "b.jsonl", "a-2.jsonl"):
        append(log.with_name(name), event(7))
    reader = follow()
    assert reader.read() + reader.read(after=COPY_GRACE + SECOND) == [7, 7, 7]


@pytest.mark.parametrize("atomic", [False, True], ids=["in place", "by rename"])
def test_a_file_replaced_by_a_longer_version_of_itself(follow, log, atomic):
    append(log, events(0, 400))
    reader = follow()
    reader.read()
    target = log.with_name(".partial") if atomic else log
    target.write_text(events(0, 300))
    reader.ahead = target.stat().st_ctime_ns // 1000 - reader.now() - REWRITE_GRACE // 2
    assert reader.read() == []
    append(target, events(300, 402))
    target.rename(log)
    assert reader.read() == [400, 401]


def test_a_deleted_file_is_finished_while_it_is_open(follow, log):
    append(log, event(0))
    reader = follow()
    reader.read()
    append(log, event(1))
    log.unlink()
    assert reader.read() == [1]


def test_bytes_that_vanished_unread_are_reported(follow, log):
    append(log, event(0) + '{"id": 1')
    reader = follow()
    reader.read()
    log.write_text(event(2))
    assert reader.read() == [2]
    assert reader.problems == [f"{log} was removed or truncated with 8 bytes unread"]


@ROTATORS
@UP_OR_DOWN
@pytest.mark.parametrize("rows", ["2,0.5\n", "id,score\n2,0.5\n", "score,id\n0.5,2\n"])
def test_a_rotated_table_may_repeat_change_or_omit_its_header(follow, tmp_path, rotate, down, rows):
    table = tmp_path / "a.csv"
    append(table, "id,score\n0,0.5\n")
    reader = follow("a.csv")
    reader.read()
    append(table, "1,0.5\n")
    if down:
        reader.restart()
    rotate(table, tmp_path / "a.csv.1")
    append(table, rows)
    assert (reader.read(), reader.rejects) == ([1, 2], [])


def test_a_shared_header_does_not_make_a_neighbour_the_rotated_file(follow, tmp_path):
    append(tmp_path / "a.csv", "id,score\n")
    reader = follow("a.csv")
    reader.read()
    shutil.copy(tmp_path / "a.csv", tmp_path / "a-test.csv")
    append(tmp_path / "a-test.csv", "1,0.5\n")
    (tmp_path / "a.csv").unlink()
    assert reader.read() == []
