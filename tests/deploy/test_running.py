"""Dashboards and rules against a real Prometheus, and the deploy files' commands against the CLI.

Prometheus scrapes the demo, and a daemon that has what the demo lacks.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from urllib.error import URLError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml

from tests.sources.cluster import Cluster
from tests.support import ROOT, free_port, program
from tests.support.daemon import Daemon, wait_until

DEPLOY = ROOT / "deploy"
TOKEN = "the-token-of-this-test"
AWKWARD = 'a"} or x{y="\\d|(.*)/-$é'
BOARDS = {path.stem: json.loads(path.read_text()) for path in DEPLOY.glob("grafana/dashboards/*")}
QUERIES = {
    f"{name}: {panel['title']}: {target['refId']}": target["expr"]
    for name, board in sorted(BOARDS.items())
    for panel in board["panels"]
    for target in panel.get("targets", ())
}
# What the demo need not have: these kinds of source, classes, rejects, or an alert just now.
BEYOND_THE_DEMO = re.compile("streameval_(source_|class_|events_rejected|alert_state|label_delay)")


def interpolate(query, values):
    """Fill in variables as Grafana's `regex` format does."""

    def escaped(match):
        return re.sub(r"[\\^$*+?.()|[\]{}/-]", r"\\\g<0>", values.get(match[1], ""))

    query = query.replace("$__rate_interval", "1m")
    assert query.count("$") == query.count("=~`${") == query.count(":regex}`")
    return re.sub(r"\$\{(\w+):regex\}", escaped, query)


class Prometheus:
    def __init__(self, address):
        self.address = address

    def get(self, path, parameters):
        url = f"http://{self.address}/api/v1/{path}?{urlencode(parameters)}"
        with build_opener(ProxyHandler({})).open(url, timeout=30) as answer:
            return json.load(answer)["data"]

    def query(self, query, values=None):
        found = self.get("query", {"query": interpolate(query, values or {})})["result"]
        return [each for each in found if each["value"][1] != "NaN"]

    def choices(self, values):
        """Every setting of the dashboard's variables that completes `values`."""
        for variable in BOARDS["models"]["templating"]["list"][1:]:
            name = variable["name"]
            if name not in values:
                series = re.fullmatch(rf"label_values\((.+), {name}\)", variable["query"])[1]
                offered = self.get(f"label/{name}/values", {"match[]": interpolate(series, values)})
                for value in filter(re.compile(variable["regex"][1:-1]).search, offered):
                    yield from self.choices(values | {name: value})
                if offered:
                    return
        yield values


def launch(stack, command, log, **more):
    process = subprocess.Popen(
        command, stdout=stack.enter_context(log.open("w")), stderr=subprocess.STDOUT, **more
    )
    stack.callback(process.wait)
    stack.callback(process.kill)


def other_daemon(folder, cluster):
    (folder / "events.jsonl").touch()
    cluster.create("events", 1)
    return {
        "windows": ["1h"],
        "models": {"intent": {"classes": ["a", "b", "c"]}, "judged": {}},
        "defaults": {"slices": ["group"]},
        "sources": [
            {"type": "file", "path": str(folder / "events.jsonl")},
            {"type": "kafka", "brokers": [cluster.address], "topics": ["events"]},
        ],
        "alerts": [
            {"name": "Low", "model": "judged", "metric": "recall", "window": "1h", "below": 0.9}
        ],
    }


def traffic(turn):
    outcomes = [(0.9, 1)] * 4 + [(0.1, 1)] * 3 + [(0.9, 0)] * 2 + [(0.1, 0)]
    once = [{"model": AWKWARD, "score": s, "label": y, "group": AWKWARD} for s, y in outcomes]
    return [
        *(once if turn == 0 else ()),
        {"model": "judged", "score": 0.1, "id": turn},
        {"id": turn, "label": 1},
        {"model": "intent", "prediction": "a", "label": "b"},
        {"model": "back`tick", "score": 0.5, "label": 1},
        {"score": "high"},
    ]


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    demo, address = (f"127.0.0.1:{free_port()}" for _ in range(2))
    other = Daemon(folder / "other", env={"STREAMEVAL_TOKEN": TOKEN}, token=TOKEN)
    other.port = free_port()
    config = yaml.safe_load((DEPLOY / "compose/prometheus.yml").read_text())
    del config["alerting"]
    config["global"]["scrape_interval"] = "1s"
    config["rule_files"] = [str(DEPLOY / "rules.yml")]
    config["scrape_configs"][0] |= {
        "authorization": {"credentials": TOKEN},
        "static_configs": [
            {"targets": [demo], "labels": {"instance": "demo"}},
            {"targets": [f"127.0.0.1:{other.port}"], "labels": {"instance": "other"}},
        ],
    }
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    command = shlex.join(services["streameval"]["command"]).replace("0.0.0.0:19797", demo)
    command = command.replace("alertmanager:9093", f"127.0.0.1:{free_port()}")
    with ExitStack() as stack:
        serve = [program("prometheus"), "--config.file=prometheus.yml"]
        launch(stack, [*serve, f"--web.listen-address={address}"], folder / "prom.log", cwd=folder)
        run_demo = [sys.executable, "-m", "streameval", *shlex.split(command)]
        launch(stack, run_demo, folder / "demo.log", env=os.environ | {"STREAMEVAL_TOKEN": TOKEN})
        other.configure(other_daemon(folder, stack.enter_context(closing(Cluster()))))
        stack.enter_context(other)
        prometheus, turns = Prometheus(address), iter(range(10**9))

        def warm():
            other.post(traffic(next(turns)))
            with suppress(URLError, ConnectionError):
                return len(prometheus.query("count_over_time(streameval_roc_auc[1m]) > 3")) and (
                    len(prometheus.query("count by (instance) (streameval_roc_curve offset 3s)"))
                    == 2
                )

        wait_until(warm, 120)
        yield prometheus


@pytest.mark.parametrize("name", QUERIES)
def test_a_dashboard_query_returns_data(prometheus, name):
    query = QUERIES[name]
    instance = {"instance": "other" if BEYOND_THE_DEMO.search(query) else "demo"}
    wait_until(
        lambda: any(prometheus.query(query, values) for values in prometheus.choices(instance)), 15
    )


def test_any_model_name_stays_text_and_its_matrix_has_the_truth_in_rows(prometheus):
    offered = {values["model"]: values for values in prometheus.choices({"instance": "other"})}
    assert offered.keys() == {AWKWARD, "intent", "judged"}

    def matrix(model):
        cells = prometheus.query(QUERIES["models: Confusion matrix: A"], offered[model])
        return {(c["metric"]["truth"], c["metric"]["predicted"]): c["value"][1] for c in cells}

    assert matrix(AWKWARD) == {
        ("positive", "positive"): "4",
        ("positive", "negative"): "3",
        ("negative", "positive"): "2",
        ("negative", "negative"): "1",
    }
    assert len(matrix("intent")) == 9
    (lowest,) = prometheus.query(QUERIES["models: Lowest recall: A"], offered[AWKWARD])
    assert lowest["metric"]["segment"] == AWKWARD


def test_the_rules_use_metrics_that_exist_and_are_quiet_on_the_demo(prometheus):
    (group,) = yaml.safe_load((DEPLOY / "rules.yml").read_text())["groups"]
    names = {
        n for r in group["rules"] for n in re.findall(r"(?:streameval|process)_\w+", r["expr"])
    }
    assert [name for name in names if not prometheus.query(name)] == []
    held = [
        rule["alert"]
        for rule in group["rules"]
        if rule["alert"] != "StreamevalCannotNotify"  # no Alertmanager runs here
        and any(each["metric"].get("instance") == "demo" for each in prometheus.query(rule["expr"]))
    ]
    assert held == []


def test_the_pods_config_and_probes_and_the_images_health_check(tmp_path):
    pod = yaml.safe_load((DEPLOY / "kubernetes/statefulset.yaml").read_text())
    (container,) = pod["spec"]["template"]["spec"]["containers"]
    env = {each["name"]: f"secret-{each['name']}" for each in container["env"]}
    check = json.loads(re.search(r"^ +CMD (.+)", (DEPLOY / "Dockerfile").read_text(), re.M)[1])
    with Daemon(tmp_path, (DEPLOY / "kubernetes/config.yaml").read_text(), env=env) as daemon:
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert daemon.get(container[probe]["httpGet"]["path"]).status == 200
        assert daemon.get("/metrics").status == 401
        daemon.token = env["STREAMEVAL_READ_TOKEN"]
        assert daemon.get("/metrics").status == 200
        command = [sys.executable, "-c", check[-1].replace("19797", str(daemon.port))]
        assert subprocess.run(command, check=False).returncode == 0
    assert subprocess.run(command, check=False, capture_output=True).returncode == 1
