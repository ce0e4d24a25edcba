import json

import ipywidgets
import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib.figure import Figure

from lib import book
from lib.book import _output, exploring, text
from lib.book.site.results import list_violations
from lib.kernels import chunking
from lib.rerun import Paper
from lib.rerun.records import RECORDS_MIME

mpl.use("agg")


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    for module in (_output, exploring, text):
        monkeypatch.setattr(module, "display", lambda output, **_: outputs.append(output))
    return outputs


def make_titled_figure(**settings):
    figure = Figure(figsize=(2, 1))
    figure.suptitle(str(settings))
    return figure


def test_text_stays_text(shown):
    book.table(pd.DataFrame({"<a>": ["<b>", None]}, ["<c>", "d"]), caption="<e>")
    book.show(make_titled_figure(), caption="<f>", alt='"><g>')
    html = "".join(output["text/html"] for output in shown)
    for letter in "abcefg":
        assert f"&lt;{letter}&gt;" in html
        assert f"<{letter}>" not in html


def test_report_emits_records_and_the_cause_of_a_difference(shown):
    book.report(Paper("cortes1995").exact("dimension-7", 1.6e13))
    (record,) = json.loads(json.dumps(shown[0][RECORDS_MIME]))["claims"]
    assert (record["published"], record["measured"], record["verdict"]) == (1e16, 1.6e13, "differs")
    assert "1.6e13" in shown[0]["text/html"]
    assert "rough orders of magnitude" in shown[0]["text/html"]


def test_a_tiny_side_of_a_theorem_is_not_shown_as_zero(shown):
    book.report(Paper("novikoff1962").theorem("mistake-bound", lower=[3e-20], higher=[0.5]))
    assert "3.0e-20\nvs 0.500" in shown[0]["text/html"]


def test_report_takes_no_typed_verdict():
    with pytest.raises(TypeError, match="results or walls"):
        book.report("reproduced")


def test_a_claim_measured_twice_is_a_violation():
    claim = {"id": "a/b", "breaks_expectation": False}
    assert list_violations({"claims": [claim, claim]}, is_complete_build=False) == [
        "a/b is measured 2 times"
    ]


def test_explore_is_live_outside_a_build(shown):
    book.explore(
        make_titled_figure, caption="", alt="", start={"size": 2}, size=[1, 2], shape=["a", "b"]
    )
    (slider, menu), picture = shown[0].children[0].children, shown[0].children[1]
    assert isinstance(menu, ipywidgets.Dropdown)
    assert slider.label == "2"
    before = picture.value
    slider.label = "1"
    assert picture.value != before


@pytest.mark.parametrize(
    ("controls", "message"),
    [
        ({}, "at least one control"),
        ({"a": range(20), "b": range(20)}, "400 frames; the limit is 200"),
        ({"a": [1, 2], "start": {"a": 3}}, "a=3"),
    ],
)
def test_explore_refuses_invalid_controls(controls, message):
    with pytest.raises(ValueError, match=message):
        book.explore(make_titled_figure, caption="", alt="", **controls)


def test_show_source_shortens_only_the_docstring(shown):
    book.show_source(chunking)
    assert "yield working_set, fitted" in shown[0].data
    assert "Train a binary SVM one" in shown[0].data
    assert "Examples" not in shown[0].data


def test_without_a_build_the_tally_says_how_to_make_one(shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    book.tally(book.last_build())
    assert "pregpu build" in shown[0]["text/html"]


def test_an_untagged_summary_cannot_read_old_results(monkeypatch):
    monkeypatch.setenv(_output.FRAMES, "frames")
    with pytest.raises(RuntimeError, match="reads-results"):
        book.last_build()
