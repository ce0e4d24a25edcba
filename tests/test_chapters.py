"""Rules that every page's source keeps."""

import pytest
from jupytext.myst import myst_to_notebook
from sphinx_external_toc.parsing import parse_toc_yaml

from lib._paths import ROOT
from tests import page_style

PAGES = sorted(ROOT.glob("chapters/**/*.md"))
LESSONS = [page for page in PAGES if page.parent.name[0].isdigit() and page.stem != "index"]


def test_the_contents_list_every_page():
    names = {page.relative_to(ROOT).with_suffix("").as_posix() for page in PAGES}
    assert names == set(parse_toc_yaml(ROOT / "_toc.yml"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_saving_in_jupyterlab_will_not_write_values_into_the_page(page):
    notebook = myst_to_notebook(page.read_text(encoding="utf-8"))
    assert notebook.metadata.jupytext.cell_metadata_filter == "-user_expressions"


@pytest.mark.parametrize("page", LESSONS, ids=lambda page: page.stem)
def test_a_lesson_is_linked_and_ends_in_exercises(page):
    text = page.read_text(encoding="utf-8")
    solutions = [
        c for c in myst_to_notebook(text).cells if "solution" in c.metadata.get("tags", ())
    ]
    assert len(solutions) >= 2
    assert all(cell.metadata.jupyter.source_hidden for cell in solutions)
    assert "Open problem" in text
    assert f"({page.name})" in page.with_name("index.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_ruff_accepts_the_code_cells(page):
    text = page.read_text(encoding="utf-8")
    assert page_style.format_page(text) == text, "run `make format`"
    assert page_style.lint_page(text) == ""
