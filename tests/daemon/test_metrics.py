"""/metrics, as Prometheus and its tools see it."""

import gzip
import json
import subprocess
import urllib.parse
import urllib.request

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from tests.support import ROOT, free_port, program
from tests.support.daemon import wait_until

AWKWARD = 'a"b\\c\nd é'


@pytest.fixture
def fed(daemon, model):
    events = [
        {"model": model, "score": score, "label": label, "country": country}
        for score, label in [(0.9, 1), (0.6, 0), (0.4, 1), (0.1, 0)]
        for country in ("DE", AWKWARD)
    ]
    events += [{"model": "intent", "score": [0.7, 0.2, 0.1], "label": "buy"}]
    events += [{"model": model, "id": 1, "score": 0.5}, {"id": 2, "label": 1}, {"score": "x"}]
    assert daemon.post(events).json()["rejected"] == 1
    wait_until(lambda: daemon.metric("streameval_roc_auc", model=model) == 0.75)
    return daemon


def test_promtool_accepts_the_text_format(fed):
    response = fed.get("/metrics")
    assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    command = [program("promtool"), "check", "metrics"]
    done = subprocess.run(command, input=response.body, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_openmetrics_is_negotiated_gzipped_and_parses(fed, model):
    accept = "application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5"
    response = fed.get("/metrics", {"Accept": accept, "Accept-Encoding": "gzip"})
    assert response.headers["Content-Type"].startswith("application/openmetrics-text")
    families = text_string_to_metric_families(gzip.decompress(response.body).decode())
    samples = {family.name: family.samples for family in families}
    recalls = [each for each in samples["streameval_slice_recall"] if each.labels["model"] == model]
    assert {each.labels["segment"]: each.value for each in recalls} == {"DE": 0.5, AWKWARD: 0.5}


def test_the_daemon_reports_on_itself(fed):
    assert fed.metric("streameval_build_info") == 1
    assert fed.metric("streameval_queue_bytes") == 0
    assert fed.metric("streameval_commit_seconds_count") > 0
    assert fed.metric("streameval_store_bytes") > 0
    assert fed.metric("streameval_store_writable") == 1
    assert fed.metric("streameval_http_posts_total", code="200") > 0
    assert fed.metric("streameval_ranking_age_seconds") >= 0
    assert (fed.get("/-/healthy").status, fed.get("/-/ready").status) == (200, 200)


def test_an_alert_shows_in_the_gauge_the_report_and_the_log(daemon, model):
    daemon.post([{"model": model, "score": 0.1, "label": 1}] * 200)
    wait_until(lambda: daemon.metric("streameval_alert_firing", model=model) == 1)
    assert [a["state"] for a in daemon.report()["alerts"] if a["model"] == model] == ["firing"]
    assert any(
        "RecallLow" in line and "firing" in line and model in line
        for line in daemon.log().splitlines()
    )


def test_prometheus_scrapes_with_the_shipped_config(fed, model, tmp_path):
    config = (ROOT / "deploy" / "prometheus.yml").read_text()
    config = config.replace(":19797", f":{fed.port}").replace("15s", "1s")
    (tmp_path / "prometheus.yml").write_text(config)
    address = f"127.0.0.1:{free_port()}"
    query = urllib.parse.urlencode({"query": f'streameval_roc_auc{{model="{model}"}}'})

    def scraped():
        try:
            with urllib.request.urlopen(f"http://{address}/api/v1/query?{query}") as response:
                return json.load(response)["data"]["result"]
        except OSError:
            return None

    command = [program("prometheus"), "--config.file=prometheus.yml"]
    command += [f"--web.listen-address={address}", f"--storage.tsdb.path={tmp_path}/tsdb"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as prometheus:
        try:
            assert [series["value"][1] for series in wait_until(scraped)] == ["0.75"]
        finally:
            prometheus.kill()
