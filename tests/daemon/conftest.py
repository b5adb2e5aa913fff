import itertools

import pytest

from tests.support.daemon import Daemon

_NAMES = (f"model{number}" for number in itertools.count())
SHARED_CONFIG = {
    "windows": ["1h"],
    "defaults": {"slices": ["country"]},
    "models": {
        "loan": {"positive": "default", "negative": "paid off", "slices": ["home"]},
        "two_class": {"positive": "Class1", "negative": "Class2"},
        "weighted": {"positive": "Class1", "negative": "Class2"},
        "asah": {"positive": "Poor", "negative": "Good", "score_type": "raw"},
        "intent": {"classes": ["buy", "browse", "support"]},
    },
    "sources": [
        {"type": "http", "name": name, "set": {"model": name}, "fields": fields}
        for name, fields in {
            "loan": {},
            "two_class": {"score": "Class1", "label": "truth"},
            "weighted": {"score": "Class1", "label": "truth", "weight": "case_weight"},
            "asah": {"score": "s100b", "label": "outcome"},
        }.items()
    ]
    + [{"type": "http", "name": "by_header", "fields": {"model": "header:X-Model"}}],
    "alerts": [{"name": "RecallLow", "metric": "recall", "window": "1h", "below": 0.8}],
}


@pytest.fixture(scope="package")
def daemon(tmp_path_factory):
    """One daemon for the tests that only add to it, each under its own `model`."""
    with Daemon(tmp_path_factory.mktemp("daemon"), SHARED_CONFIG) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log()


@pytest.fixture
def model():
    return next(_NAMES)
