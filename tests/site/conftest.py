import os
import shutil

import pytest
from playwright.sync_api import Error, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
        try:
            browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("Chromium is not installed; set CHROMIUM to its path")
        yield browser
        browser.close()


@pytest.fixture
def tab(browser):
    """A page that may not use the network, and that fails the test on any error."""
    context = browser.new_context(offline=True, has_touch=True)
    problems = []
    page = context.new_page()
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on(
        "request", lambda request: request.url.startswith("http") and problems.append(request.url)
    )
    yield page
    context.close()
    assert problems == []
