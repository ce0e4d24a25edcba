import pytest
from click.testing import CliRunner

from lib.cli import main
from lib.cli.build import select_pages
from lib.cli.lab import copy_book

CONTENTS = ["chapters/index", "chapters/04-nets/index", "chapters/04-nets/zip-codes"]


@pytest.mark.parametrize(
    "name", ["zip-codes", "Zip-Codes", "04-nets/zip-codes", r".\chapters\04-nets\zip-codes.md"]
)
def test_a_page_is_selected_by_any_of_its_names(name):
    assert select_pages(name, CONTENTS) == CONTENTS[2:]


@pytest.mark.parametrize("name", ["04-nets", "nets", "chapters/04-nets/"])
def test_a_chapter_is_selected_by_any_of_its_names(name):
    assert select_pages(name, CONTENTS) == CONTENTS[1:]


@pytest.mark.parametrize("name", ["zipcodes", "zip"])
def test_an_unknown_page_lists_near_matches(name):
    result = CliRunner().invoke(main, ["build", name])
    assert result.exit_code == 2
    assert "Near matches: zip-codes" in result.output


def test_copying_again_keeps_edits_and_restores_deletions(tmp_path):
    assert copy_book(tmp_path) == []
    edited = tmp_path / "chapters/index.md"
    deleted = tmp_path / "chapters/appendix/data.md"
    edited.write_text("mine", encoding="utf-8")
    deleted.unlink()
    assert copy_book(tmp_path) == [edited.relative_to(tmp_path)]
    assert edited.read_text(encoding="utf-8") == "mine"
    assert deleted.is_file()
