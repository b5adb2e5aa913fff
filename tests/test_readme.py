"""The README's commands work as written, and every link in the docs leads somewhere."""

import re
import subprocess
import sys

import pytest

from streameval.startup import load_setup
from tests.support import ROOT, free_port, program
from tests.support.daemon import wait_until

README = (ROOT / "README.md").read_text()


def test_the_curls_work_against_the_demo_which_stops_cleanly_and_leaves_no_files(tmp_path):
    program("curl")
    address, log, folder = f"127.0.0.1:{free_port()}", tmp_path / "log", tmp_path / "empty"
    folder.mkdir()
    command = [sys.executable, "-m", "streameval", "demo", "--listen", address]
    send, read = (
        c.replace("127.0.0.1:19797", address) for c in re.findall("^curl .*", README, re.M)
    )
    with log.open("w") as out, subprocess.Popen(command, cwd=folder, stderr=out) as demo:
        try:
            wait_until(lambda: "will break" in log.read_text())
            assert '"accepted": 1' in subprocess.check_output(send, shell=True, text=True)
            gauges = subprocess.check_output(read, shell=True, text=True)
        finally:
            demo.terminate()
    assert 'streameval_recall{model="fraud",window="5m"} 1.0' in gauges
    assert (demo.returncode, list(folder.iterdir())) == (0, [])
    assert not re.search("WARNING|ERROR", log.read_text())


def test_the_config_loads(tmp_path):
    (tmp_path / "c.yaml").write_text(re.search("```yaml\n(.*?)```", README, re.S)[1])
    assert len(load_setup(tmp_path / "c.yaml").config.alerts) == 2


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
