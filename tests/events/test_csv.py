import pytest

from streameval.events import Format, header_end, whole_records_end
from tests.events.reading import column, decoder, message, rejected, rows, table

SAVED = {
    "clean": "score,label\n0.25,1\n0.5,\n",
    "excel, German": "\ufeffScore;Label\r\n0,25;1\r\n0,5;\r\n;\r\n",
    "excel, separator hint": "sep=;\nscore;label\n25%;TRUE\n50 %;#N/A",
    "excel for Mac": "score,label\r0.25,1\r0.5,\r",
    "titles": "Model,fraud\nExport of 4 Jan,\n,\n score , LABEL \n\n0.25,1\n0.5\n",
    "pandas": ",score,label\n0,0.25,1.0\n1,0.5,\n",
    "R": '"","score","label"\n"1",0.25,1\n"2",0.5,NA\n',
    "R, write.table": '"score"\t"label"\n"1"\t0.25\t1\n"2"\t0.5\tNA\n',
    "typed": 'note, score, label\n5" disk, 0.25, yes\n "a, b" , 0.5, \n',
    "quoted commas": 'score,label\n"0,25",1\n"0,5",\n',
    "joined": "score|label\n0.25|1\nscore|label\n0.5|\n",
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_as_people_save_it_reads_like_a_clean_one(name):
    batch = table(SAVED[name])
    assert rows(batch, "score:1", "label") == [(0.25, 1), (0.5, None)]
    assert not batch.rejected


def test_rejects_have_their_true_lines():
    text = 'Title\n\nscore,note\n0.1,"a\n\nb"\nx,\n\n0.2,"open\n0.3,"c"\n0,4,d\n0.5,e\n'
    batch = decoder().decode(text.encode() + b"0.6,\xff\n", Format.CSV, first_line=101)
    assert rows(batch, "line", "score:1") == [(104, 0.1), (110, 0.3), (112, 0.5)]
    assert rejected(batch) == [(107, "bad_score"), *((n, "malformed") for n in (109, 111, 113))]


def test_a_comma_that_may_part_thousands_is_not_guessed():
    batch = table('score,weight\n1,"1,234"\n1,"1,234.5"\n')
    assert (rejected(batch), column(batch, "weight")) == ([(2, "bad_weight")], [1234.5])
    assert column(table("score;weight\n1;1,234\n1;1.234,5\n"), "weight") == [1.234, 1234.5]
    assert column(table("score;weight\n1;1\xa0234,5\n"), "weight") == [1234.5]


def test_unknown_columns_are_named():
    batch = table("Report\np,truth\n0.9,1\n")
    assert rejected(batch) == [(3, "missing_field")]
    assert "the columns are 'p', 'truth'; set fields.score (--score)" in message(batch)
    assert table("score,truth\n0.9,1\n").fields_seen == ("score", "truth")


@pytest.mark.parametrize("role", ["label", "timestamp", "weight", "score"])
def test_a_configured_column_must_be_there(role):
    batch = table(
        "score,label,id\n0.9,1,7\n" if role != "weight" else "score\n1", fields={role: "y"}
    )
    assert rejected(batch) == [(2, "missing_field")]
    assert "no column 'y'; the columns are 'score'" in message(batch)


def test_one_config_reads_predictions_their_labels_and_a_reference():
    fields = {"score": "p", "label": "y", "id": "order", "timestamp": "at"}
    assert column(table("order,p,at\n7,0.9,\n", fields=fields), "id") == ["7"]
    assert table("order,y\n7,1\n", fields=fields).labels["id"].to_list() == ["7"]
    assert column(table("p,y\n0.9,1\n", source="reference", fields=fields), "label") == [1]


def test_a_growing_file_is_cut_only_between_records():
    head, records = b"Model,fraud\n\nscore,label,note\n", [b'0.1,1,"a\nb"\n', b'0.2,0,5" x\n']
    data = head + b"".join(records)
    ends = {len(head), len(head + records[0]), len(data)}
    for size in range(len(data) + 1):
        assert header_end(data[:size], decoder()) == (len(head) if size >= len(head) else None)
        if size >= len(head):
            assert whole_records_end(data[:size], Format.CSV) == max(e for e in ends if e <= size)


def test_a_quoted_newline_may_lie_across_pieces(monkeypatch):
    monkeypatch.setattr("streameval.events.lines.PIECE_BYTES", 4)
    batch = table('score,note\n0.1,"long\nand\nwinding"\n0.2,"x\ny"\n0.3,"z\n0.4,\n')
    assert column(batch, "line") == [2, 5, 8]
    assert rejected(batch) == [(7, "malformed")]
