"""Pages whose kernels come from the fork server behave as pages in new interpreters do."""

import sys

import psutil
import pytest

from tests.tiny_book import make_cell

STATE_CELL = """
import os, sys
print("preloaded:", "sklearn" in sys.modules)
import pandas
print("clean:", not hasattr(pandas, "marker"), os.path.basename(os.environ["PREGPU_FRAMES"]))
pandas.marker = True
"""


@pytest.mark.skipif(sys.platform != "linux", reason="kernels are forked only on Linux")
def test_forked_kernels_are_isolated_tracked_and_cleaned_up(tiny_book):
    book = tiny_book
    book.write("chapters/part/note.txt", "old")
    book.add_page("first", make_cell(STATE_CELL))
    book.add_page("crashed", make_cell("import os\nos._exit(1)"))
    book.add_page("plotted", make_cell("import matplotlib.pyplot as plt\nplt.plot([1, 2]);"))
    record_parent = "import os\nopen('server.pid', 'w').write(str(os.getppid()))"
    book.add_page("reader", make_cell("print(open('note.txt').read())"), make_cell(record_parent))
    book.add_page("second", make_cell(STATE_CELL))
    assert len(book.build(succeeds=False)) == 5
    assert "crashed failed in code cell 1" in book.log
    for name in ("first", "second"):
        assert f"preloaded: True\nclean: True {name}-frames" in book.text(name)
    assert "_images/" in book.text("plotted")
    assert not psutil.pid_exists(int((book.root / "chapters/part/server.pid").read_text()))
    book.write("chapters/part/note.txt", "new")
    assert book.build(succeeds=False) == {"reader", "crashed"}
