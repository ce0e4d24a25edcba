"""Builds that fail or are stopped."""

import shutil
from pathlib import Path

import psutil
import pytest

from tests.tiny_book import make_cell


@pytest.fixture
def book(tiny_book):
    shutil.rmtree(tiny_book.root / "_build", ignore_errors=True)
    tiny_book.add_page("first", make_cell("print('fine')"))
    tiny_book.add_page("second", make_cell("pass"))
    return tiny_book


def test_a_failing_cell_fails_every_build_until_it_is_fixed(book):
    book.add_page(
        "second", make_cell("x = 0"), make_cell("def divide():\n    return 1 / x\ndivide()")
    )
    assert book.build(succeeds=False) == {"first", "second"}
    for expected in (
        "chapters/part/second failed in code cell 2",
        "in divide",
        "ZeroDivisionError",
    ):
        assert expected in book.log
    assert book.build(".", plain=True, succeeds=False) == {"second"}
    book.replace("chapters/part/second.md", "x = 0", "x = 1")
    assert book.build(".", plain=True) == {"second"}
    assert "failed in" not in book.text("second")


def test_a_bad_expression_and_a_dead_kernel_are_both_reported(book):
    book.add_page("first", make_cell("pass"), "{eval}`missing`")
    book.add_page("second", make_cell("import os\nos._exit(1)"))
    book.build(succeeds=False)
    assert "first failed in an inline expression" in book.log
    assert "NameError: name 'missing'" in book.log
    assert "second failed in code cell 1" in book.log


def test_a_killed_build_resumes(book):
    waits = "import os, time\nfor _ in range(600 * (not os.path.exists('go'))): time.sleep(0.1)"
    book.add_page("second", make_cell(waits))
    with book.start("build", "--strict") as process:
        assert any("part/first:" in line for line in process.stdout)
        for victim in [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]:
            victim.kill()
    book.write("chapters/part/go", "")
    assert book.build() == {"second"}
    assert "fine" in book.text("first")


def test_only_a_strict_build_fails_on_warnings_and_unmeasured_claims(book):
    book.add_page("second", make_cell("import warnings\nwarnings.warn('careful')"))
    book.build()
    book.build("--strict", succeeds=False)
    book.add_page("second", make_cell("pass"))
    book.add_claims(forgotten=1)
    book.build("--strict", succeeds=False)
    assert "tiny/forgotten is measured by no page" in book.log
    book.build("second", "--strict")
    (book.root / "data/claims/tiny.toml").unlink()


def test_a_number_in_the_prose_may_not_change_later(book):
    book.add_page("second", make_cell("x = 1"), "It is {eval}`x`.", make_cell("x = 2"))
    book.build("second", succeeds=False)
    assert "A later cell changes this value" in book.log


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_failed_write_keeps_the_earlier_page_and_names_the_cause(book):
    book.build()
    book.add_page("first", make_cell("print('edited')"))
    # One write that is Sphinx's own, outside any handler of ours, and the page itself.
    for name in (".doctrees/chapters/part/first.doctree", "html/chapters/part/first.html.draft"):
        (link := book.root / "_build" / name).unlink(missing_ok=True)
        link.symlink_to("/dev/full")
        book.build(succeeds=False)
        link.unlink(missing_ok=True)
        assert "No space left on device" in book.log
        assert "report" not in book.log
        assert "fine" in book.text("first")
    assert "first.html: No space" in book.log
    assert book.build() <= {"first"}  # a failed pass stops the pages that are still running
    assert "edited" in book.text("first")
