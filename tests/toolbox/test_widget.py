"""The widget's kernel side, driven by the messages that its browser side sends."""

import gzip
import io
import re
from html import unescape
from pathlib import Path

import pandas as pd
import pytest

from lib.toolbox import Uploader, bakeoff, framed
from lib.toolbox._io import limits
from lib.toolbox._widget import transfer
from lib.toolbox._widget.form import LABELS
from tests.toolbox.patients import make_patient_table

TABLE = make_patient_table()


def encode_table(table):
    return table.to_csv(index=False).encode()


def send_event(file_input, event, *buffers, **content):
    file_input._handle_custom_msg({"event": event, **content}, buffers)


def upload_file(file_input, name, content):
    """Answer each request for a chunk, and return the number of requests."""
    requests = []
    file_input.send = requests.append
    send_event(file_input, "start", id=name, name=name, size=len(content))
    for request in requests:
        send_event(file_input, "chunk", content[request["start"] : request["stop"]], id=name)
    return len(requests)


def get_message(uploader):
    return unescape(uploader.message.value)


@pytest.fixture
def uploader():
    uploader = Uploader()
    for name, checkbox in uploader.form.methods.items():
        checkbox.value = name == "linear"
    upload_file(uploader.table, "past.csv", encode_table(TABLE))
    return uploader


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", encode_table(TABLE[:50])),
        ("a.csv.gz", gzip.compress(encode_table(TABLE[:50]))),
        ("a.parquet", TABLE[:50].to_parquet()),
    ],
    ids=["csv", "gzip", "parquet"],
)
def test_each_file_kind_arrives_whole_in_chunks(uploader, monkeypatch, name, content):
    monkeypatch.setattr(transfer, "CHUNK_BYTES", 100)
    assert upload_file(uploader.table, name, content) == -(-len(content) // 100)
    assert uploader.table.path.read_bytes() == content
    assert Path(name).suffix in uploader.table.accept.split(",")
    assert f"{name}: 50 rows of 6 columns." in get_message(uploader)


def test_an_oversized_file_is_refused_before_any_transfer(uploader):
    requests = []
    uploader.table.send = requests.append
    send_event(uploader.table, "start", id="1", name="big.csv", size=limits.MAX_BYTES + 1)
    assert "big.csv: It has more than 250 MB" in get_message(uploader)
    assert not requests and uploader.table.path is None and uploader.run_button.disabled
    upload_file(uploader.table, "past.csv", encode_table(TABLE))
    assert not uploader.run_button.disabled


def test_an_incomplete_upload_blocks_the_run_and_can_be_superseded(uploader):
    send_event(uploader.new_rows, "start", id="old", name="old.csv", size=10)
    assert uploader.run_button.disabled
    send_event(uploader.new_rows, "start", id="new", name="new.csv", size=3)
    send_event(uploader.new_rows, "chunk", b"old", id="old")
    assert uploader.new_rows.path is None
    send_event(uploader.new_rows, "error", id="new", message="It was moved.")
    assert "new.csv cannot be read: It was moved." in get_message(uploader)
    assert not uploader.run_button.disabled


@pytest.mark.parametrize("content", [b"", b"a,b\n", b"\0\1\2"])
def test_an_unusable_table_replaces_the_previous_one(uploader, content):
    upload_file(uploader.table, "bad.csv", content)
    assert 'role="alert"' in uploader.message.value and "bad.csv" in get_message(uploader)
    assert uploader.run_button.disabled


def test_selections_survive_another_upload(uploader):
    form = uploader.form
    selections = {"target": "city", "time": "visit", "drop": ("cost",), "positive": "Oslo"}
    for name, value in (selections | {"group": "patient_id"}).items():
        form.controls[name].value = value
    form.typed_column.value = "age"
    form.column_type.value = "category"
    expected = form.get_options()
    assert expected["types"] == {"age": "category"}
    path = uploader.table.path
    send_event(uploader.table, "remove")
    assert not path.exists() and uploader.run_button.disabled
    upload_file(uploader.table, "past.csv", encode_table(TABLE.iloc[:, ::-1]))
    assert form.get_options() == expected
    upload_file(uploader.table, "past.csv", encode_table(TABLE.drop(columns=["visit", "age"])))
    assert form.get_options() == expected | {"time": None, "types": {}}
    assert "It lacks visit and age" in get_message(uploader)


@pytest.mark.parametrize(("rule", "threshold"), [("Costs", 0.2), ("Threshold", 0.35)])
def test_the_options_reach_the_bakeoff(uploader, rule, threshold):
    form = uploader.form
    for name, value in {"group": "patient_id", "time": "visit", "positive": "well"}.items():
        form.controls[name].value = value
    form.rule.value = rule
    form.threshold.value = 0.35
    form.costs[1].value = 4
    uploader.run_button.click()
    summary = uploader.study.summary()
    assert "a new patient_id and a later visit" in summary
    assert f"At a threshold of {threshold}, well is" in summary
    assert set(uploader.study.model.leaderboard_.index) == {"linear", "blend", "baseline"}


def test_predictions_follow_the_new_rows_and_the_saved_model(uploader):
    upload_file(uploader.new_rows, "first.csv", encode_table(TABLE[:5]))
    uploader.run_button.click()
    files = uploader.results.files
    assert "“Always use”" in uploader.results.report
    upload_file(uploader.new_rows, "second.csv", encode_table(TABLE[:7].assign(age=500)))
    assert files.keys() - uploader.results.files.keys() == {"predictions.csv"}
    uploader.predict_button.click()
    assert len(pd.read_csv(io.BytesIO(uploader.results.files["predictions.csv"]))) == 7
    assert re.search("Warning: .*age", get_message(uploader))

    upload_file(uploader.model_file, "model.pregpu", files["model.pregpu"][:-100])
    assert "damaged" in get_message(uploader) and uploader.predict_button.disabled
    send_event(uploader.table, "remove")
    assert uploader.study is None and not uploader.results.files and not uploader.results.report
    upload_file(uploader.model_file, "model.pregpu", files["model.pregpu"])
    upload_file(uploader.new_rows, "first.csv", encode_table(TABLE[:5]))
    uploader.predict_button.click()
    assert uploader.results.files == {"predictions.csv": files["predictions.csv"]}

    upload_file(uploader.new_rows, "first.csv", encode_table(TABLE))
    uploader.form.controls["predict_encoding"].value = "ascii"
    uploader.predict_button.click()
    assert "Change the option “Encoding of new rows”" in get_message(uploader)


def test_every_option_that_a_message_names_has_a_label():
    sources = Path(transfer.__file__).parents[1].rglob("*.py")
    text = "".join(source.read_text(encoding="utf-8") for source in sources)
    names = set(re.findall(r"options? `(\w+)`", text))
    assert "group" in names and names <= LABELS.keys()


def test_a_framed_report_has_no_link_to_a_local_file():
    study = bakeoff(TABLE, "outcome", methods=["linear"])
    assert 'href="file:' in study.report()
    assert "href=" not in framed(study.report())
    assert "../chapters/toolbox/your-data.html" in framed(study.report(book=".."))
