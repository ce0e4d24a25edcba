"""A page reruns after an edit that it sees through a symbolic link, or a change of the link."""

import os
import shutil

import pytest

from tests.tiny_book import TinyBook, make_cell

pytestmark = pytest.mark.skipif(os.name != "posix", reason="links need privileges on Windows")

PAGES = {
    "module": "from lib.constants import VALUE as value",
    "data": "from lib._paths import DATA\nvalue = (DATA / 'value.txt').read_text()",
    "neighbor": "from pathlib import Path\nvalue = Path('value.txt').resolve().read_text()",
    "parent": "value = open('../../value.txt').read()",
    "file": "from lib._paths import DATA\nvalue = (DATA / 'link.txt').read_text()",
    "unaffected": "value = 0",
}


def test_edits_through_symbolic_links_rerun_the_page(tmp_path):
    book = TinyBook(tmp_path / "book")
    outside = tmp_path / "outside"
    for name, code in PAGES.items():
        book.add_page(name, make_cell(f"{code}\nprint('value', value)"))
    outside.mkdir()
    for name in ("data", "chapters"):
        (book.root / name).rename(outside / name)
        (book.root / name).symlink_to(outside / name)
    (tmp_path / "link").symlink_to(book.root)
    (outside / "data/link.txt").symlink_to(tmp_path / "first.txt")
    book.environment |= {"PYTHONPATH": str(tmp_path / "link"), "PYTHONSAFEPATH": "1"}

    def write_values(value):
        book.write("lib/constants.py", f"VALUE = {value}")
        for name in ("data/value.txt", "chapters/part/value.txt", "value.txt", "../first.txt"):
            (outside / name).write_text(value, encoding="utf-8")

    write_values("111")
    assert book.build() == set(PAGES)
    write_values("222")
    assert book.build() == set(PAGES) - {"unaffected"}
    assert all("value 222" in book.text(name) for name in set(PAGES) - {"unaffected"})

    shutil.copytree(outside / "data", outside / "other", symlinks=True)
    for name in ("other/value.txt", "second.txt"):
        (outside / name).write_text("333", encoding="utf-8")
    for link, target in [(book.root / "data", "other"), (outside / "other/link.txt", "second.txt")]:
        link.unlink()
        link.symlink_to(outside / target)
    assert book.build() == {"data", "file"}
    assert "value 333" in book.text("data")
    assert "value 333" in book.text("file")
