"""Positions stay with their source when the config is rearranged."""

import pytest

from streameval.config import load_config
from streameval.sources import shelves
from streameval.sources.tail.tracker import began_key

STORED = {"file": {began_key("/a"): "0"}, "file#2": {began_key("/b"): "0"}}


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["/a", "/b"], ["file", "file#2"]),
        (["/b", "/a"], ["file#2", "file"]),
        (["/b"], ["file#2"]),
        (["/new", "/a", "/b"], ["file+1", "file", "file#2"]),
        (["/a*", "/b"], ["file", "file#2"]),
    ],
)
def test_file_sources(paths, expected):
    config = load_config({"sources": [{"type": "file", "path": path} for path in paths]})
    chosen = shelves(config, STORED)
    assert [chosen[name] for name in list(config.named_sources)[1:]] == expected


def test_a_kafka_source_that_gets_a_name_and_another_topic():
    source = {"type": "kafka", "name": "labels", "brokers": "b", "topics": ["new", "old"]}
    stored = {"kafka": {"offset:old:0": "7"}, "gone": {"offset:older:0": "7"}}
    assert shelves(load_config({"sources": [source]}), stored) == {"labels": "kafka"}
