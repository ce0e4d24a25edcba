"""The toolbox's widget, operated in a real JupyterLab."""

import os
import sys

import nbformat
import pandas as pd
import pytest
from playwright.sync_api import expect

from lib.cli.lab import copy_book
from lib.toolbox import load_model
from lib.toolbox._io import limits
from lib.toolbox.study import RESULT_NAMES
from tests import jupyterlab
from tests.toolbox.patients import make_patient_table

MARKUP = "<i>$a$</i>"
TIMEOUT = 120_000  # in milliseconds; a first run compiles kernels


@pytest.fixture
def page(browser, tmp_path):
    """A JupyterLab page that serves the book and shows an `Uploader`."""
    copy_book(tmp_path)
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell("from lib.toolbox import Uploader\nUploader()")],
        metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
    )
    nbformat.write(notebook, tmp_path / "uploader.ipynb")
    command = [sys.executable, "-m", "jupyterlab"]
    with jupyterlab.serve_jupyterlab(command, tmp_path, dict(os.environ)) as address:
        context = browser.new_context(viewport={"width": 1100, "height": 1100})
        page = context.new_page()
        page.goto(f"{address}/lab/tree/uploader.ipynb?token={jupyterlab.TOKEN}")
        expect(page.get_by_text("| Idle")).to_be_visible(timeout=TIMEOUT)
        page.locator(".jp-Cell .cm-content").first.press("Control+Enter")
        expect(page.get_by_role("button", name="Saved model")).to_be_visible(timeout=TIMEOUT)
        yield page
        context.close()


def test_uploader_trains_and_predicts_in_jupyterlab(page, tmp_path):
    widget = page.locator(".jp-OutputArea")
    message = widget.locator(".pregpu-message").last
    downloads = widget.locator("a[download]")
    run_button = widget.get_by_role("button", name="Run", exact=True)

    def upload_file(label, name, expected_message):
        with page.expect_file_chooser() as chooser:
            widget.get_by_role("button", name=label, exact=True).click()
        chooser.value.set_files(tmp_path / name)
        expect(message).to_contain_text(expected_message, timeout=TIMEOUT)

    def download_file(name):
        with page.expect_download() as download:
            widget.get_by_role("link", name=name).click()
        download.value.save_as(tmp_path / name)
        return tmp_path / name

    def open_section(title):
        widget.locator(".jupyter-widget-Collapse-header", has_text=title).click()

    table = make_patient_table().rename(columns={"age": MARKUP})
    table = table[["outcome", *table.columns[:-1]]]
    table.to_csv(tmp_path / "past.csv.gz", index=False)
    table[:5].to_parquet(tmp_path / "first.parquet")
    table[:7].to_csv(tmp_path / "second.csv", index=False)
    large_table = pd.concat([table] * 50).assign(comment="x" * 4300)
    large_table.to_csv(tmp_path / "large.csv", index=False)
    assert (tmp_path / "large.csv").stat().st_size > 12_800_000
    with (tmp_path / "oversized.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)

    # Selections outlast a file past the websocket's limit, a refused file, and a later file.
    upload_file("Past rows", "large.csv", "3,000 rows of 7 columns")
    widget.get_by_label("Target").select_option(label="outcome")
    open_section("Groups and time")
    widget.get_by_label("Group column").select_option(label="patient_id")
    widget.get_by_label("Time column").select_option(label="visit")
    upload_file("Past rows", "oversized.csv", "more than 250 MB")
    expect(run_button).to_be_disabled()
    upload_file("Past rows", "past.csv.gz", "60 rows of 6 columns")
    expect(widget.get_by_label("Target")).to_have_value("outcome")
    expect(widget.get_by_label("Time column")).to_have_value("visit")

    open_section("Columns")
    widget.get_by_label("Set the type of").select_option(label=MARKUP)
    widget.get_by_label("Column type").select_option(label="number")
    expect(widget.locator(".pregpu-message").first).to_have_text(f"{MARKUP}: number")
    open_section("Methods")
    expect(widget.get_by_role("checkbox")).to_have_count(10)
    for checkbox in widget.get_by_role("checkbox").all():
        checkbox.uncheck()
    run_button.click()
    expect(message).to_have_text("Select at least one of the “Methods”.")
    widget.get_by_label("linear").check()
    open_section("Classes")
    widget.get_by_label("Positive class").fill("well")
    widget.get_by_label("Decide by").select_option(label="Costs")
    widget.get_by_label("Cost of a false negative").fill("4")
    upload_file("New rows", "first.parquet", "")
    expect(widget.get_by_text("first.parquet", exact=True)).to_be_visible()
    run_button.click()
    expect(downloads).to_have_text(list(RESULT_NAMES), timeout=TIMEOUT)
    report = widget.frame_locator("iframe")
    expect(report.locator(".lead")).to_contain_text("a new patient_id and a later visit")
    expect(report.locator(".lead")).to_contain_text("At a threshold of 0.2, well is")
    expect(report.get_by_role("cell", name=MARKUP, exact=True).first).to_be_visible()
    expect(report.get_by_text("The option “Always use”")).to_be_visible()
    assert len(pd.read_csv(download_file("predictions.csv"))) == 5
    model = load_model(download_file("model.pregpu"))

    with page.expect_popup() as popup:
        report.get_by_role("link", name="trusting a score").click()
    popup.value.wait_for_url(
        "**/lab/tree/chapters/toolbox/trusting-a-score.md", wait_until="commit"
    )
    popup.value.close()

    upload_file("New rows", "second.csv", "")
    expect(downloads).to_have_text(list(RESULT_NAMES[:-1]))
    widget.get_by_role("button", name="Remove past rows").click()
    expect(downloads).to_have_count(0)
    expect(run_button).to_be_disabled()
    upload_file("Saved model", "model.pregpu", model.summary)
    widget.get_by_role("button", name="Predict", exact=True).click()
    expect(message).to_contain_text("7 rows of second.csv", timeout=TIMEOUT)
    actual = pd.read_csv(download_file("predictions.csv")).probability_well
    expected = model.predict(tmp_path / "second.csv").probability_well
    pd.testing.assert_series_equal(actual, expected)
