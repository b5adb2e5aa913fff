import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import program

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium", "chromium-browser"))


@pytest.fixture
def open_page(browser):
    """Opens a URL in a new profile. A script's error, or a request to another host, fails."""
    contexts, faults = [], []

    def opened(url, **options):
        own = ("data:", "/".join(url.split("/")[:3]) + "/")
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request))
        page.goto(url)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults
