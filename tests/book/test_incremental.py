"""The site is readable while pages run, and ends as a single pass would write it."""

import shutil
import signal
import sys
import time

import psutil
import pytest

from lib.book.site.pages import Page
from lib.book.site.progress import estimate_seconds_left
from lib.book.site.session import sort_pages
from tests.tiny_book import HEADER, make_cell

AUTODOC_BLOCK = "```{eval-rst}\n.. autofunction:: shlex.quote\n```\n"
BLOCKING_CELL = """
import os, time
for _ in range(3000):
    if os.path.exists("release"):
        break
    time.sleep(0.1)
value = 6 * 7
"""


@pytest.fixture
def book(tiny_book):
    shutil.rmtree(tiny_book.root / "_build", ignore_errors=True)
    (tiny_book.root / "chapters/part/release").unlink(missing_ok=True)
    tiny_book.write("chapters/index.md", "# Tiny\n\nStart with [this](part/fast.md).\n")
    tiny_book.add_page("prose", "```{index} single: indexed term\n```", AUTODOC_BLOCK)
    answer = make_cell("from lib import book\nbook.answer('Solved')")
    tiny_book.add_page("blocked", make_cell(BLOCKING_CELL), "It is {eval}`value`.", answer)
    tiny_book.add_page("fast", make_cell("print(111 * 3, 'done')"), "## A heading")
    return tiny_book


def wait_until(condition, timeout=200):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def read_site(book):
    files = (file for file in book.html.rglob("*") if file.is_file())
    return {str(file.relative_to(book.html)): file.read_bytes() for file in files}


def test_results_fill_in_and_the_final_site_equals_a_single_pass(book):
    with book.start("build") as process:
        try:
            assert any((book.html / "index.html").as_uri() in line for line in process.stdout)
            wait_until(lambda: "333 done" in book.text("fast"))
            for expected in ("still being computed", "It is […].", "answer not computed yet"):
                assert expected in book.text("blocked")
        finally:
            book.write("chapters/part/release", "")
            log = process.stdout.read()
    assert process.returncode == 0, log
    assert "It is 42." in book.text("blocked")
    assert 'id="shlex.quote"' in book.text("prose")
    incremental_site = read_site(book)
    shutil.rmtree(book.html)
    assert book.build("--strict") == set()
    assert read_site(book) == incremental_site


def test_a_strict_build_writes_no_intermediate_site(book):
    with book.start("build", "--strict") as process:
        assert any("part/fast:" in line for line in process.stdout)
        html_files = list(book.html.rglob("*.html"))
        book.write("chapters/part/release", "")
        log = process.stdout.read()
    assert html_files == []
    assert "ready to read" not in log
    assert "It is 42." in book.text("blocked")


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_an_interrupt_stops_the_kernels(book):
    with book.start("build") as process:
        assert any("ready to read" in line for line in process.stdout)
        wait_until(lambda: "333 done" in book.text("fast"))
        wait_until(psutil.Process(process.pid).children)
        kernels = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGINT)
        assert "Stopped. Build again" in process.stdout.read()
    assert not any(kernel.is_running() for kernel in kernels)


def test_linked_pages_run_first_and_then_the_slowest(tmp_path):
    def make_page(name, text=""):
        (tmp_path / "page.md").write_text(f"{HEADER}\n# Title\n{text}", encoding="utf-8")
        return Page(f"chapters/{name}", tmp_path / "page.md", tmp_path)

    front_page = make_page("index", "[One](part/d.md#section), [two](../chapters/b.md).")
    pages = [make_page(name) for name in ("a", "b", "c", "part/d")]
    seconds = dict(zip((page.name for page in pages), (5, 2, 9, 1), strict=True))
    order = [pages.index(page) for page in sort_pages(pages, front_page, seconds)]
    assert order == [3, 1, 2, 0]


@pytest.mark.parametrize(
    ("finished", "running", "queued", "expected"),
    [
        ([], [], [100, 30, 30], 100),  # the longest page bounds the time
        ([], [(100, 40), (50, 40)], [30, 30], 70),
        ([(60, 180)], [], [50, 50, 50, 50], 200),  # measured and prior give a slowdown of 2
        ([], [(10, 1000)], [], 100),  # a page that overruns never counts as finished
    ],
)
def test_the_time_left_follows_the_schedule(finished, running, queued, expected):
    assert estimate_seconds_left(finished, running, queued, n_workers=2) == pytest.approx(expected)
