"""The daemon's page, in Chromium."""

import os
import re
import subprocess
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.page.scenes import CONFIG, HOSTILE, outcomes, plotted
from tests.support import program
from tests.support.daemon import Daemon, wait_until


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    config = CONFIG | {"windows": ["1h", "20s"], "models": {"intent": {"classes": ["a", HOSTILE]}}}
    with Daemon(tmp_path_factory.mktemp("page"), config, durable=False) as daemon:
        daemon.post(
            outcomes(90, 10, model="fraud", country="DE")
            + outcomes(30, 70, model="fraud", country="FR")
            + outcomes(0, 1, model="fraud", country="LU")
            + outcomes(40, 60, model=HOSTILE, country=HOSTILE)
            + [{"model": "intent", "score": [0.2, 0.8], "label": HOSTILE}] * 3
            + [{"model": "intent", "score": [0.7, 0.3], "label": "a"}]
            + [{"score": 0.5, "label": HOSTILE}]
        )
        wait_until(lambda: daemon.get("/page/overview").json()["states"].get("firing") == 2)
        yield daemon


def test_the_empty_page_shows_a_command_that_works_with_the_token_and_the_fields(
    tmp_path, open_page
):
    program("curl")
    model = {"positive": ["it's bad"], "negative": ["ok"], "fields": {"score": "out.p[*][1]"}}
    config = {"token": "may-write", "read_token": "may-read", "models": {"spam": model}}
    with Daemon(tmp_path, config, durable=False) as daemon:
        routes = ("/", "/page/overview", "/page/series", "/page/segments", "/page/curves")
        assert {daemon.get(route).status for route in routes} == {401}
        page = open_page(
            daemon.url + "/", http_credentials={"username": "", "password": "may-read"}
        )
        command = page.locator(".welcome pre").inner_text()
        assert "may-" not in page.content()

        environment = os.environ | {"STREAMEVAL_TOKEN": "may-write", "no_proxy": "*"}
        assert b'"accepted": 1' in subprocess.check_output(["sh", "-c", command], env=environment)
        expect(page.locator(".welcome")).to_have_count(0)
        page.get_by_role("link", name="spam").click()
        expect(page.locator(".tile", has_text="Recall")).to_contain_text("1.000")

        daemon.kill()
        page.get_by_role("link", name="Overview").click()
        expect(page.get_by_role("alert")).to_contain_text("Not live: the daemon does not answer")


def test_a_firing_alert_comes_first_and_leads_to_its_segment(daemon, open_page):
    page = open_page(daemon.url + "/")
    expect(page.locator("h1")).to_have_text("2 alerts firing")
    health = page.locator("tr", has_text="fraud")
    expect(health).to_contain_text(re.compile("Model problem.*country = FR"))
    alert = page.locator(".alert", has_text="fraud")
    expect(alert).to_contain_text("below the threshold of 0.8")

    alert.get_by_role("link", name="RecallLow").click()
    expect(page).to_have_url(f"{daemon.url}/?model=fraud&window=1h&slice=country&segment=FR")
    expect(page.locator(".tile", has_text="Recall")).to_contain_text("0.3000.219–0.396")  # noqa: RUF001
    _band, recall, threshold = plotted(page, "recall")
    assert (recall["y"][-1], threshold["y"]) == (0.3, [0.8, 0.8])


def test_drilling_into_a_segment_on_a_phone_behind_a_path_prefix(daemon, open_page):
    page = open_page(daemon.url + "/-/healthy", viewport={"width": 375, "height": 700})
    page.route(
        "**/*",
        lambda route: (
            route.continue_(url=route.request.url.replace("/team/eval/", "/"))
            if "/team/eval/" in route.request.url
            else route.abort()
        ),
    )
    page.goto(f"{daemon.url}/team/eval/?model=fraud&window=1h&view=segments&by=recall")
    # LU has the lowest recall, but on one event.
    expect(page.locator("tbody a")).to_have_text(["FR", "LU", "DE"])
    page.get_by_label("Find").fill("de")
    expect(page.locator("tbody a")).to_have_text(["DE"])
    page.locator("tbody a").click()
    page.get_by_role("link", name="Matrix and curves").click()
    cells = page.locator(".matrix tbody td")
    expect(cells).to_have_text(["100100.0%", "00.0%", "1010.0%", "9090.0%"])
    assert plotted(page, "roc")[-1]["y"] == [0, 0.9, 1, 1]
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.go_back()
    expect(page.locator("[aria-current]")).to_have_text("Trends")


def test_users_text_stays_text_while_two_models_are_overlaid(daemon, open_page):
    place = {"model": HOSTILE, "window": "1h", "slice": "country", "segment": HOSTILE}
    # Without the policy, which would hide a fault in the page itself.
    page = open_page(f"{daemon.url}/?{urlencode(place)}", bypass_csp=True)
    expect(page.locator("h1")).to_have_text(f"{HOSTILE} / country = {HOSTILE}")
    page.locator("h1 a").click()
    page.get_by_role("link", name="Matrix and curves").click()
    page.get_by_label("Compare with").select_option("fraud")
    expect(page.locator(".tabs .legend span")).to_have_text([HOSTILE, "fraud"])
    expect(page.locator("#plot-lift .trace.bars")).to_have_count(2)

    page.get_by_label("Model").select_option("intent")
    page.get_by_label("Class", exact=False).first.select_option(HOSTILE)
    expect(page.locator(".matrix tbody th")).to_have_text(["a", HOSTILE])
    expect(page.locator(".numbers div", has_text="True positives")).to_contain_text("3")
    page.get_by_role("link", name="Pipeline").first.click()
    expect(page.locator(".card", has_text="Latest rejects")).to_contain_text("</script>")
    assert page.evaluate("window.ran") is None
    assert page.locator("img").count() == 0


def test_the_first_screen_does_not_wait_for_the_plots_and_a_hidden_tab_rests(daemon, open_page):
    page = open_page(daemon.url + "/-/healthy")
    page.route("**/plotly*", lambda route: route.abort())
    page.clock.install()
    page.goto(daemon.url + "/")
    expect(page.locator(".alert")).to_have_count(2)
    refreshes = """async hidden => {
        Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
        return visit;
    }"""
    before = page.evaluate(refreshes, True)
    page.clock.run_for(120_000)
    assert page.evaluate("visit") == before
    assert page.evaluate(refreshes, False) == before + 1


def test_the_policy_is_strict_and_the_library_is_cached(daemon):
    document = daemon.get("/")
    policy = document.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    path = re.search(r'name="plotly" content="(.*?)"', document.body.decode())[1]
    library = daemon.get(f"/{path}", {"Accept-Encoding": "gzip"})
    assert library.headers["Content-Encoding"] == "gzip"
    assert "immutable" in library.headers["Cache-Control"]


@pytest.mark.parametrize(
    "place", ["model=x", "model=fraud&slice=country&segment=x", "model=fraud&class=x"]
)
def test_a_place_that_is_not_there_is_named(daemon, place):
    for view in ("series", "curves"):
        answer = daemon.get(f"/page/{view}?window=1h&{place}")
        assert answer.status == 404
        assert "'x'" in answer.json()["error"]
