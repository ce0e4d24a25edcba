"""The whole book as built, opened from disk with the network blocked."""

import json
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import nbformat
import pytest
from playwright.sync_api import expect
from sphinx_external_toc.parsing import parse_toc_yaml

from lib._paths import ROOT
from tests.site import controls

pytestmark = pytest.mark.built_site
SITE = ROOT / "_build/html"
every_page = pytest.mark.parametrize("name", list(parse_toc_yaml(ROOT / "_toc.yml")))


def visit_page(tab, name):
    tab.goto((SITE / f"{name}.html").as_uri())
    tab.evaluate("window.MathJax?.startup?.promise")


def on_disk(url):
    return Path(url2pathname(urlsplit(url).path))


@every_page
def test_a_page_is_whole_light_and_well_linked(tab, name):
    loaded = set()
    tab.on("request", lambda request: loaded.add(request.url))
    visit_page(tab, name)
    files = [on_disk(url) for url in loaded if url.startswith("file:") and "tex-svg" not in url]
    assert sum(file.stat().st_size for file in files) < 2_000_000

    prose = tab.locator("article").inner_text()
    for leftover in ("was not run in", "not computed yet", "{eval}", "np.float", "$$"):
        assert leftover not in prose
    assert tab.locator(".math:not(:has(mjx-container)), [data-mjx-error]").count() == 0
    assert tab.evaluate("[...document.images].every(image => image.alt && image.naturalWidth)")

    for link in set(tab.evaluate("[...document.links].map(link => link.href)")):
        if link.startswith("file:"):
            assert on_disk(link).is_file(), link
            if fragment := unquote(urlsplit(link).fragment):
                assert f'id="{fragment}"' in on_disk(link).read_text(encoding="utf-8"), link
    download = tab.locator("a[href$='.ipynb']").evaluate("link => link.href")
    nbformat.validate(nbformat.read(on_disk(download), as_version=4))


@every_page
def test_every_control_changes_what_it_shows(tab, name):
    visit_page(tab, name)
    controls.operate_everything(tab)


@every_page
def test_a_page_fits_a_phone(tab, name):
    tab.set_viewport_size({"width": 375, "height": 700})
    visit_page(tab, name)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375
    assert tab.locator("article").first.evaluate("e => e.scrollWidth - e.clientWidth") <= 1


def test_home_page_search_and_dark_mode_work(tab):
    tab.goto((SITE / "index.html").as_uri())
    expect(tab.locator("article h1")).to_contain_text("Before the GPU")
    colour = "getComputedStyle(document.body).backgroundColor"
    light = tab.evaluate(colour)
    tab.emulate_media(color_scheme="dark")
    tab.wait_for_function(f"{colour} != '{light}'")
    tab.goto((SITE / "search.html").as_uri() + "?q=neocognitron")
    expect(tab.locator("#search-results")).to_contain_text("Reading zip codes")


def test_the_scoreboard_lists_what_results_json_holds(tab):
    visit_page(tab, "chapters/appendix/scoreboard")
    claims = json.loads((SITE / "results.json").read_text(encoding="utf-8"))["claims"]
    shown = tab.locator(".pregpu-scoreboard .pregpu-verdict").all_text_contents()
    assert shown == [claim["verdict"] for claim in claims] != []


def test_the_trained_network_reads_a_drawn_seven(tab):
    visit_page(tab, "chapters/04-networks-at-work/zip-codes")
    controls.draw(tab, tab.locator(".pad"), (0.25, 0.2), (0.75, 0.2), (0.45, 0.85))
    expect(tab.locator(".pregpu-digit output")).to_contain_text("Reads 7")
