"""The deploy files, before the validators of the programs that read them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from deploy.grafana import generate
from tests.support import ROOT, program

DEPLOY = ROOT / "deploy"
SCRIPTS = Path(sys.executable).parent


def tool(name):
    """A program from .ci/install-deploy-tools, or else from the PATH."""
    return program(name, str(ROOT / ".venv/deploy-tools/bin" / name))


def run(*command, **env):
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | env, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_dashboards_are_what_the_generator_writes():
    for path, text in generate.files().items():
        assert path.read_text() == text, "run python -m deploy.grafana.generate"


def test_the_rules_pass_their_tests():
    run(program("promtool"), "test", "rules", Path(__file__).with_name("rules_test.yml"))


def test_every_shipped_alert_has_a_runbook_entry():
    rules = (DEPLOY / "rules.yml").read_text()
    names = re.findall(r"alert: (\w+)", rules)
    tested = Path(__file__).with_name("rules_test.yml").read_text()
    assert [name for name in names if name not in tested] == []
    starter = yaml.safe_load((ROOT / "config/starter-rules.yaml").read_text())
    names += [rule["name"] for rule in starter["alerts"]]
    page = (ROOT / "docs/operations.md").read_text()
    assert [name for name in names if f"`{name}`" not in page] == []


def test_the_configs_of_the_compose_services():
    run(program("promtool"), "check", "config", "--syntax-only", DEPLOY / "compose/prometheus.yml")
    run(program("amtool"), "check-config", DEPLOY / "compose/alertmanager.yml")


def test_compose_publishes_on_loopback_only_and_mounts_files_that_exist():
    command = tool("docker-compose"), "-f", DEPLOY / "compose.yaml", "config", "--format", "json"
    services = json.loads(run(*command, STREAMEVAL_TOKEN="a token"))["services"].values()
    assert [port["host_ip"] for each in services for port in each["ports"]] == ["127.0.0.1"] * 4
    mounts = [volume["source"] for each in services for volume in each.get("volumes", ())]
    assert len(mounts) > 3
    assert [mount for mount in mounts if not Path(mount).exists()] == []


def test_the_image_is_given_the_files_that_it_copies():
    let_in = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    copies = re.findall(r"^COPY ([^-].*) \S+$", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    assert sorted(" ".join(copies).split()) == sorted(let_in)
    assert all((ROOT / name).exists() for name in let_in)


@pytest.fixture(scope="module")
def manifests():
    text = run(tool("kubectl"), "kustomize", DEPLOY / "kubernetes")
    return {each["kind"]: each for each in yaml.safe_load_all(text)}


def test_the_kubernetes_manifests_fit_the_schema(manifests, tmp_path):
    # The validator has no schema for the Prometheus Operator's resource.
    built_in = [each for kind, each in manifests.items() if kind != "ServiceMonitor"]
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(built_in))
    said = run(SCRIPTS / "kubernetes-validate", "--strict", tmp_path / "all.yaml")
    assert said.count("passed for resource") == 3, said


def test_the_service_monitor_finds_the_service(manifests):
    monitor, service = manifests["ServiceMonitor"]["spec"], manifests["Service"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]


def test_the_systemd_unit(tmp_path):
    unit = tmp_path / "streameval.service"
    text = (DEPLOY / "systemd" / unit.name).read_text()
    unit.write_text(text.replace("/opt/streameval/bin/streameval", sys.executable))
    analyze = program("systemd-analyze")
    run(analyze, "verify", "--recursive-errors=no", unit)
    run(analyze, "security", "--offline=yes", "--threshold=20", unit)
