"""After an edit, the pages that use the edited thing rerun, and no others."""

import shutil

import pytest

from tests.tiny_book import make_cell

KERNEL = "from lib._jit import jit\n{imports}\n\n@jit\ndef {name}():\n    return {value}\n"
REPORT = (
    "from lib import book\nfrom lib.rerun import Paper\nbook.report(Paper('tiny').exact('{}', {}))"
)


@pytest.fixture(scope="module")
def book(tiny_book):
    book = tiny_book
    book.write("lib/inner.py", KERNEL.format(imports="", name="inner", value=20))
    imports = "from lib.inner import inner"
    book.write("lib/outer.py", KERNEL.format(imports=imports, name="outer", value="inner() + 1"))
    book.write("lib/plain.py", "WORD = 'first'\n")
    book.write("notes.csv", "old note")
    book.add_data("used.txt", "7")
    book.add_claims(compiled=21, loaded=7)
    book.add_page(
        "compiled",
        make_cell("from lib.outer import outer\n" + REPORT.format("compiled", "outer()")),
        "It is {eval}`f'{outer()} in all'`.",
    )
    book.add_page(
        "loaded",
        make_cell("from lib.datasets import read\nvalue = int(read('used.txt').read())"),
        make_cell(REPORT.format("loaded", "value")),
    )
    book.add_page(
        "plain",
        make_cell("from lib.plain import WORD\nprint(WORD, open('../../notes.csv').read())"),
        "Text stays text: {eval}`'<b>*x*</b>'`, and so does `` {eval}`this` ``.",
    )
    board = "from lib import book\nbook.scoreboard(book.last_build())"
    book.add_page("board", make_cell(board, "reads-results"))
    assert book.build("--strict") == {"compiled", "loaded", "plain", "board"}
    return book


def read_verdicts(book):
    return {claim["id"]: claim["verdict"] for claim in book.results()["claims"]}


def test_nothing_reruns_when_nothing_that_pages_use_has_changed(book):
    book.add_data("unused.txt", "0")
    book.write("lib/kernels/svc.py", "")
    book.write("lib/book/plots.py", "")
    assert book.build() == set()
    assert len(book.results()["pages"]) == 4
    assert "&lt;b&gt;*x*&lt;/b&gt;" in book.text("plain")


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("lib/plain.py", "first", "second"), ("notes.csv", "old note", "new note")],
)
def test_editing_a_module_or_an_opened_file_reruns_its_page(book, file, old, new):
    book.replace(file, old, new)
    assert book.build() == {"plain"}
    assert new in book.text("plain")


def test_editing_a_kernels_callee_reruns_the_page(book):
    book.replace("lib/inner.py", "20", "40")
    assert book.build() == {"compiled", "board"}
    assert "It is 41 in all." in book.text("compiled")
    assert read_verdicts(book)["tiny/compiled"] == "differs"
    assert 'id="claim-tiny-compiled" data-verdict="differs"' in book.text("board")
    assert book.build("--strict", succeeds=False) == set()
    assert "tiny/compiled on chapters/part/compiled: expected reproduced" in book.log


def test_editing_a_data_file_or_a_claim_reruns_the_page(book):
    book.add_data("used.txt", "8")
    assert book.build() == {"loaded", "board"}
    assert read_verdicts(book)["tiny/loaded"] == "differs"
    book.add_claims(compiled=21, loaded=8)
    assert book.build() == {"loaded", "board"}
    assert read_verdicts(book)["tiny/loaded"] == "reproduced"


def test_only_a_change_to_an_imported_distribution_reruns_a_page(book):
    def install_distribution(name, version):
        book.write(f"{name}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n")
        book.write(f"{name}.dist-info/top_level.txt", f"{name}_module\n")

    install_distribution("imported", "1.0")
    book.write("imported_module.py", "")
    book.replace(
        "chapters/part/plain.md", "from lib.plain", "import imported_module\nfrom lib.plain"
    )
    assert book.build() == {"plain"}
    install_distribution("unrelated", "1.0")
    assert book.build() == set()
    install_distribution("imported", "1.1")
    assert book.build() == {"plain"}
    shutil.rmtree(book.root / "imported.dist-info")
    assert book.build() == {"plain"}


def test_another_seed_leaves_no_old_result_on_a_page_that_was_not_asked_for(book):
    assert book.build("loaded", "--seed", "3") == {"loaded", "board"}
    assert set(read_verdicts(book)) == {"tiny/loaded"}
    assert book.results()["not_run"] == ["chapters/part/compiled", "chapters/part/plain"]
    assert "was not run in this build" in book.text("compiled")
    assert "in all" not in book.text("compiled")


def test_a_page_that_leaves_the_contents_leaves_the_site(book):
    book.replace("_toc.yml", "  - file: chapters/part/plain\n", "")
    book.build("loaded", "--seed", "3")
    assert not list(book.html.rglob("plain*"))
    book.replace("_toc.yml", "part/board", "part/bored")
    book.build(succeeds=False)
    assert "lists chapters/part/bored, but there is no such file" in book.log
