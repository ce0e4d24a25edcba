"""A real chapter, in a real JupyterLab."""

import os
import sys

from playwright.sync_api import expect

from lib._paths import ROOT
from tests import jupyterlab

CHAPTER = "chapters/06-learning-theory/support-vectors.md"


def test_a_chapter_runs_its_widget_moves_and_saving_changes_nothing(browser, tmp_path):
    command = [sys.executable, "-m", "lib.cli", "lab", "book"]
    with jupyterlab.serve_jupyterlab(command, tmp_path, dict(os.environ)) as address:
        tab = browser.new_page()
        tab.goto(f"{address}/lab/tree/{CHAPTER}?token={jupyterlab.TOKEN}")
        expect(tab.get_by_text("| Idle")).to_be_visible(timeout=120_000)
        tab.get_by_role("menuitem", name="Run", exact=True).click()
        tab.locator("[data-command='runmenu:run-all']").click()
        # Inline expressions are queued behind the last cell, so this also waits for the page.
        expect(tab.get_by_text("these digits has 53 million")).to_be_visible(timeout=240_000)
        expect(tab.locator(".jp-OutputArea").get_by_text("The error rises from")).to_be_visible()
        assert tab.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0

        picture = tab.locator(".widget-html img")
        before = picture.get_attribute("src")
        tab.locator(".widget-slider [role=slider]").first.press("ArrowRight")
        expect(picture).not_to_have_attribute("src", before, timeout=60_000)

        with tab.expect_response(
            lambda response: response.request.method == "PUT" and CHAPTER in response.url
        ):
            tab.keyboard.press("ControlOrMeta+s")
    assert body(tmp_path / "book" / CHAPTER) == body(ROOT / CHAPTER)


def body(page):
    return page.read_text(encoding="utf-8").partition("\n# ")[2]
