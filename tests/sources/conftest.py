import pytest

from tests.sources.cluster import Cluster
from tests.sources.reader import Reader


@pytest.fixture
def readers():
    made = []

    def make(source, **config):
        made.append(Reader(source, **config))
        return made[-1]

    yield make
    for reader in made:
        reader.feed.close()


@pytest.fixture
def follow(readers, tmp_path):
    def follow(pattern="*.jsonl", **config):
        return readers({"type": "file", "path": f"{tmp_path}/{pattern}"}, **config)

    return follow


@pytest.fixture
def log(tmp_path):
    return tmp_path / "a.jsonl"


@pytest.fixture
def cluster():
    cluster = Cluster()
    yield cluster
    cluster.close()
