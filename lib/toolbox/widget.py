"""The bake-off in JupyterLab, with no code to write."""

import contextlib
import re
import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import replace
from html import escape
from typing import Any

import ipywidgets as widgets

from lib.toolbox._io.dataset import prefix_errors
from lib.toolbox._io.readers import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, read_table
from lib.toolbox._reporting.files import encode_csv
from lib.toolbox._reporting.formatting import join_names
from lib.toolbox._widget.form import LABELS, OptionForm, format_options, format_paragraph
from lib.toolbox._widget.transfer import FileInput, ResultView
from lib.toolbox.model import Model, load_model
from lib.toolbox.study import PREDICTIONS, Study, bakeoff

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES)


class Uploader(widgets.VBox):
    """Upload a table, choose its target, and download the report, the model and predictions.

    Display one as the last line of a cell. **Run** trains on the past rows. **Predict** applies
    an uploaded ``model.pregpu``, or else the last run's model, to the new rows.

    Attributes
    ----------
    study : Study or None
        The last run on the current table.

    Examples
    --------
    >>> uploader = Uploader()
    >>> uploader.study is None  # until **Run** is pressed
    True
    """

    def __init__(self) -> None:
        self.study: Study | None = None
        self._saved_model: Model | None = None
        self._is_table_valid = False
        self.table = FileInput("Past rows", _TABLE_SUFFIXES, self._show_error)
        self.new_rows = FileInput(LABELS["predict"], _TABLE_SUFFIXES, self._show_error)
        self.model_file = FileInput("Saved model", [".pregpu"], self._show_error)
        self._file_inputs = [self.table, self.new_rows, self.model_file]
        self.form = OptionForm()
        self.run_button = widgets.Button(description="Run", button_style="primary")
        self.predict_button = widgets.Button(description="Predict")
        self.progress_bar = widgets.IntProgress()
        self.message = widgets.HTML().add_class("pregpu-message")
        self.results = ResultView()
        actions = widgets.HBox([self.run_button, self.predict_button, self.progress_bar])
        super().__init__([*self._file_inputs, self.form, actions, self.message, self.results])

        self.table.observe(self._load_table, "path")
        for name in ("sheet", "encoding"):
            self.form.controls[name].observe(self._load_table, "value")
        self.new_rows.observe(self._discard_predictions, "path")
        self.model_file.observe(self._load_model, "path")
        for file_input in self._file_inputs:
            file_input.observe(self._update_actions, "is_uploading")
        self.run_button.on_click(self._run_bakeoff)
        self.predict_button.on_click(self._predict_new_rows)
        self._update_actions()

    def _load_table(self, _: Any) -> None:
        self._discard_study()
        self._is_table_valid = False
        with self._report_errors():
            if (path := self.table.path) is None:
                return
            options = self.form.get_options()
            with prefix_errors(path):
                cells = read_table(path, options["sheet"], options["encoding"]).cells
                if cells.empty:
                    raise ValueError("It has 0 data rows.")
            absent = self.form.set_columns(cells)
            self._is_table_valid = True
            text = f"{path.name}: {len(cells):,} rows of {cells.shape[1]:,} columns."
            if absent:
                text += f" It lacks {join_names(absent)}, so those selections were reset."
            self.message.value = format_paragraph(text)

    def _load_model(self, _: Any) -> None:
        self._discard_predictions()
        self._saved_model = None
        with self._report_errors():
            if (path := self.model_file.path) is not None:
                self._saved_model = load_model(path)
                self.message.value = format_paragraph(f"{path.name}: {self._saved_model.summary}")

    def _run_bakeoff(self, _: Any) -> None:
        if self.run_button.disabled or self.table.path is None:
            return
        self._discard_study()
        with self._report_errors():
            options = self.form.get_options()
            if not options["methods"]:
                raise ValueError("Select at least one of the `methods`.")
            self.message.value = format_paragraph(
                "Working. The first run also compiles the learners."
            )
            self.study = study = bakeoff(
                self.table.path, predict=self.new_rows.path, progress=self._show_progress, **options
            )
            labeled_study = replace(
                study,
                notes=[*map(format_options, study.notes)],
                warnings=[*map(format_options, study.warnings)],
            )
            with tempfile.TemporaryDirectory() as directory:
                paths = labeled_study.save(directory)
                self.results.files = {path.name: path.read_bytes() for path in paths}
            self.results.report = labeled_study.report(book="/lab/tree")
            self.message.value = ""
            if study.predictions is not None:
                self._describe_predictions(len(study.predictions), "this run's model")

    def _predict_new_rows(self, _: Any) -> None:
        model = self._get_model()
        if model is None or self.new_rows.path is None:
            return
        self._discard_predictions()
        options = self.form.get_options()
        with self._report_errors(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                predictions = model.predict(
                    self.new_rows.path,
                    sheet=options["predict_sheet"],
                    encoding=options["predict_encoding"],
                    decimal=options["decimal"],
                    dates=options["dates"],
                )
            except ValueError as error:
                raise ValueError(
                    re.sub("`(sheet|encoding)`", r"`predict_\1`", str(error))
                ) from None
            self.results.files = self.results.files | {PREDICTIONS: encode_csv(predictions)}
            source = "the last run's model" if self._saved_model is None else "the saved model"
            self._describe_predictions(len(predictions), source)
            for warning in caught:
                self.message.value += format_paragraph(f"Warning: {warning.message}", "alert")

    def _get_model(self) -> Model | None:
        """Return the uploaded model (None if it is corrupt), or else the last run's model."""
        if self.model_file.path is not None:
            return self._saved_model
        return None if self.study is None else self.study._kept_model

    def _discard_study(self) -> None:
        self.study = None
        self.results.files = {}
        self.results.report = ""

    def _discard_predictions(self, _: Any = None) -> None:
        files = self.results.files
        self.results.files = {name: files[name] for name in files if name != PREDICTIONS}
        self.message.value = ""
        self._update_actions()

    @contextlib.contextmanager
    def _report_errors(self) -> Iterator[None]:
        """Disable the buttons during a step, and show its error, which Jupyter would only log."""
        self.message.value = ""
        self.run_button.disabled = self.predict_button.disabled = True
        try:
            yield
        except (ValueError, OSError) as error:
            self._show_error(str(error))
        except BaseException as error:
            self._show_error(f"Stopped by {error!r}.")
            raise
        finally:
            self._update_actions()

    def _update_actions(self, _: Any = None) -> None:
        is_uploading = any(file_input.is_uploading for file_input in self._file_inputs)
        can_predict = self._get_model() is not None and self.new_rows.path is not None
        self.run_button.disabled = is_uploading or not self._is_table_valid
        self.predict_button.disabled = is_uploading or not can_predict
        self.progress_bar.layout.visibility = "hidden"

    def _describe_predictions(self, row_count: int, source: str) -> None:
        self.message.value = format_paragraph(
            f"{PREDICTIONS} has the {row_count:,} rows of {self.new_rows.status}, "
            f"predicted by {source}."
        )

    def _show_error(self, message: str) -> None:
        self.message.value = format_paragraph(message, "alert")

    def _show_progress(self, done: int, total: int) -> None:
        self.progress_bar.max = total
        self.progress_bar.value = done
        self.progress_bar.layout.visibility = "visible"


def framed(report: str) -> str:
    """Return `report` as HTML that can stand inside another page.

    Links to local files become plain text, since a browser does not follow them from a served
    page. To keep the links, pass `book` to `Study.report`.

    Parameters
    ----------
    report : str
        The result of `Study.report`.

    Returns
    -------
    str
        An ``iframe`` element.
    """
    report = re.sub(r'<a href="file:[^"]*">(.*?)</a>', r"\1", report)
    return (
        f'<div><iframe title="The bake-off\'s report" srcdoc="{escape(report)}" '
        'style="width: 100%; height: 36rem; border: 1px solid #999"></iframe></div>'
    )
