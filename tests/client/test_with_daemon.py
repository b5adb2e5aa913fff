"""The client, and the examples in docs/python.md, against the real daemon."""

import re
import ssl
import subprocess
from datetime import UTC, datetime

import numpy as np
import pytest
from sklearn.metrics import recall_score, roc_auc_score

from streameval import Client
from tests.support import ROOT, program
from tests.support.daemon import Daemon, wait_until

EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    config = {
        "windows": "1h",
        "defaults": {"slices": "country"},
        "models": {"many": {"classes": ["a", "b"]}},
    }
    with Daemon(tmp_path_factory.mktemp("daemon"), config) as daemon:
        yield daemon


def test_late_labels_across_a_crash_count_once(daemon):
    rng = np.random.default_rng(0)
    labels = rng.random(500) < 0.3
    scores = (0.2 * labels + 0.8 * rng.random(500)).astype(np.float32)
    with Client(daemon.url, model="late", batch_size=50, close_timeout=60) as client:
        for number, score in enumerate(scores):
            client.log(score, id=number, country="DE")
        wait_until(lambda: client.stats.accepted)
        daemon.kill()
        for number in rng.permutation(500):
            client.label(number, labels[number])
        wait_until(lambda: client.stats.retries)
        daemon.start()
    metrics = daemon.result("late", slice={"country": "DE"})["metrics"]
    assert (client.stats.accepted, metrics["predictions"], metrics["events"]) == (1000, 500, 500)
    assert metrics["recall"] == pytest.approx(recall_score(labels, scores >= 0.5))
    assert daemon.result("late")["metrics"]["roc_auc"] == pytest.approx(
        roc_auc_score(labels, scores)
    )


def test_bad_events_are_rejected_alone(daemon):
    with Client(daemon.url, model="bad", flush_interval=60, close_timeout=60) as client:
        client.log(float("nan"), label=1)
        assert client.flush(60)
        assert client.stats.rejected == 1
        client.log(0.9, label="maybe")
        client.log(0.9, label=True, country=float("nan"))
        client.log(0.9, label=1.0, timestamp=datetime.now(UTC))
        client.log(np.array([0.1, 0.9]), label="b", model="many")
        client.log({"a": 0.1, "b": 0.9}, label="a", model="many")
    assert (client.stats.accepted, client.stats.rejected) == (4, 2)
    assert daemon.result("bad")["metrics"]["true_positives"] == 2
    assert daemon.result("many")["metrics"]["accuracy"] == 0.5


def test_token_and_tls(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    config = {"token": "right", "tls": {"cert_file": "cert.pem", "key_file": "key.pem"}}
    with Daemon(tmp_path, config, tls=ssl.create_default_context(cafile=cert)) as daemon:

        def stats(**settings):
            client = Client(daemon.url, flush_interval=0.01, **settings)
            client.log(0.5)
            wait_until(lambda: client.stats.retries or not client.stats.pending)
            client.close(0)
            return client.stats

        assert stats(token="right", tls=cert).accepted == 1
        assert "HTTP 401" in stats(token="wrong", tls=cert).last_problem
        assert "CERTIFICATE_VERIFY_FAILED" in stats(token="right").last_problem


@pytest.mark.parametrize("code", EXAMPLES, ids=["client", "evaluate", "river"])
def test_an_example_prints_what_it_says(code, daemon, capsys):
    exec(code.replace("http://127.0.0.1:19797", daemon.url), {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code)
