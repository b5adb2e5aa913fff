"""`replay --format html`, opened from a file with no network."""

import subprocess
import sys

import numpy as np
import yaml
from playwright.sync_api import expect

from streameval.replay.html import LULLS, STOPS, _stops
from streameval.times import DAY, MINUTE, format_time
from tests.page.scenes import CONFIG, HOSTILE, START, outcomes, plotted
from tests.support import ROOT
from tests.support.daemon import json_lines, wait_until


def report(folder, events):
    (folder / "events.jsonl").write_bytes(json_lines(events))
    (folder / "config.yaml").write_text(yaml.safe_dump(CONFIG))
    command = ["replay", folder / "events.jsonl", "-c", folder / "config.yaml", "--format", "html"]
    html = subprocess.check_output([sys.executable, "-m", "streameval", *command], cwd=ROOT)
    assert b"window.ran" not in html
    (folder / "report.html").write_bytes(html)
    return (folder / "report.html").as_uri()


def test_the_trends_cover_all_of_the_data_and_mark_the_episodes(tmp_path, open_page):
    events = []
    for minute in range(0, 30 * 60, 10):  # further back than the daemon's 24 windows
        caught = 2 if 120 <= minute < 300 else 10
        time = format_time(START + minute * MINUTE)
        events += outcomes(caught, 10 - caught, model=HOSTILE, country="FR", timestamp=time)
    page = open_page(report(tmp_path, events), offline=True)
    expect(page.locator("h1")).to_have_text("1 alert fired")
    page.get_by_role("link", name="RecallLow").click()
    expect(page.locator("h1")).to_have_text(f"{HOSTILE} / country = FR")

    _band, recall, threshold = plotted(page, "recall")
    assert (recall["x"][0][:13], recall["x"][-1][:16]) == ("2024-10-04T00", "2024-10-05T05:50")
    assert (min(recall["y"]), recall["y"][-1], threshold["y"]) == (0.2, 1, [0.8, 0.8])
    (episode,) = page.locator("#plot-recall").evaluate("plot => plot.layout.shapes")
    assert (episode["x0"][:13], episode["x1"][:13]) == ("2024-10-04T02", "2024-10-04T05")

    box = page.locator("#plot-recall").bounding_box()
    plotted(page, "precision")
    page.locator("#plot-recall").hover(position={"x": box["width"] / 2, "y": 50})
    page.mouse.down()
    page.locator("#plot-recall").hover(position={"x": box["width"] * 0.8, "y": 50}, force=True)
    page.mouse.up()
    start = "plot => plot.layout.xaxis.range[0]"
    wait_until(lambda: page.locator("#plot-precision").evaluate(start)[11:13] > "05")
    page.reload()
    expect(page.locator("h1")).to_contain_text("country = FR")


def test_without_timestamps_there_are_the_other_views(tmp_path, open_page):
    page = open_page(report(tmp_path, outcomes(3, 1, country="FR")), offline=True)
    page.get_by_role("link", name="default").click()
    assert plotted(page, "roc")[-1]["y"] == [0, 0.75, 1, 1]
    page.get_by_role("link", name="Trends").click()
    expect(page.locator("main")).to_contain_text("no timestamps, so there are no trends")


def test_a_stray_timestamp_does_not_draw_the_points_away_from_the_data():
    stops = _stops(np.append(0, np.arange(START, START + DAY, MINUTE)))
    assert len(stops) <= STOPS + LULLS
    assert (stops >= START).sum() > 0.9 * STOPS
