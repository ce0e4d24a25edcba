"""The three stages in order: from a table to a model, a report and predictions."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from lib import parallel
from lib._random import Seed, draw_seeds, generator
from lib.toolbox import _persistence
from lib.toolbox._assembly import (
    build_estimator,
    build_model,
    build_problem,
    build_rule,
    find_classes,
    tabulate_out_of_fold,
)
from lib.toolbox._io.dataset import ColumnOptions, load_dataset, make_locale, prefix_errors
from lib.toolbox._io.names import find_name
from lib.toolbox._io.readers import Source, read_table
from lib.toolbox._reporting import files
from lib.toolbox._reporting.analysis import Analysis, analyze_selection
from lib.toolbox._reporting.report import render_report
from lib.toolbox._reporting.summary import list_validation_notes, list_warnings
from lib.toolbox._selection.scenarios import design_validation
from lib.toolbox._selection.search import Progress, check_methods, select_model
from lib.toolbox.estimators import BakeoffClassifier, BakeoffRegressor
from lib.toolbox.model import Model

REPORT = "report.html"
MODEL = "model.pregpu"
LEADERBOARD = "leaderboard.csv"
OUT_OF_FOLD = "out_of_fold.csv"
COEFFICIENTS = "coefficients.csv"
PREDICTIONS = "predictions.csv"
RESULT_NAMES = (REPORT, MODEL, LEADERBOARD, OUT_OF_FOLD, COEFFICIENTS, PREDICTIONS)


@dataclass(frozen=True, repr=False, eq=False)
class Study:
    """Everything that `bakeoff` found.

    Attributes
    ----------
    model : BakeoffClassifier or BakeoffRegressor
        Fitted to every row, with nested scores in its ``leaderboard_``. It reads a data frame as
        the training table was read, matching columns by name.
    importance : DataFrame
        For each column: the held-out loss that shuffling it adds, with its 95% interval; the
        columns that it duplicates; and the direction of its effect.
    learning_curve : DataFrame
        The held-out loss by training rows, and the 95% interval of its excess over the last.
    coefficients : DataFrame or None
        The linear method's, in the columns' own units.
    thresholds : DataFrame or None
        The positive class's precision, recall and lift by threshold.
    out_of_fold : DataFrame
        The held-out prediction of each row that was scored.
    notes : list of str
        What was decided about the table's rows and columns, and about the validation.
    warnings : list of str
        What may make the scores or the predictions mislead.
    predictions : DataFrame or None
        For the table given as ``predict``.

    Examples
    --------
    >>> from lib.datasets import load_table
    >>> from lib.toolbox import bakeoff
    >>> votes = load_table("house_votes")
    >>> study = bakeoff(votes.X.assign(party=votes.y), "party", methods=["linear"])
    >>> study.importance.index[0]
    'physician_fee_freeze'
    """

    model: BakeoffClassifier | BakeoffRegressor
    importance: pd.DataFrame
    learning_curve: pd.DataFrame
    coefficients: pd.DataFrame | None
    thresholds: pd.DataFrame | None
    out_of_fold: pd.DataFrame
    notes: list[str]
    warnings: list[str]
    predictions: pd.DataFrame | None
    _analysis: Analysis
    _kept_model: Model
    _locale_options: dict[str, str | None]
    _inputs: list[Source | None]

    def predict(
        self, table: Source, *, sheet: str | None = None, encoding: str | None = None
    ) -> pd.DataFrame:
        """Predict new rows.

        Parameters
        ----------
        table : path or DataFrame
            Columns are matched by name.
        sheet, encoding : str, optional
            As for `bakeoff`, for this table.

        Returns
        -------
        DataFrame
            See `Model.predict`.
        """
        return self._kept_model.predict(
            table, sheet=sheet, encoding=encoding, **self._locale_options
        )

    def summary(self) -> str:
        """Return the estimate for new rows, in a few sentences.

        Returns
        -------
        str
        """
        return self._kept_model.summary

    def report(self, book: str | None = None) -> str:
        """Return the report as one self-contained HTML page.

        Parameters
        ----------
        book : str, optional
            The URL of the site that the report links to. By default, the local one.

        Returns
        -------
        str
        """
        return render_report(self._analysis, self.notes, self.warnings, book)

    def save(self, directory: str | os.PathLike[str]) -> list[Path]:
        """Write the report, the model and the tables into `directory`.

        An earlier run's result that this one does not have, such as its predictions, is deleted.

        Parameters
        ----------
        directory : path
            It is created if necessary.

        Returns
        -------
        list of Path
        """
        check_destination(Path(directory), self._inputs)
        tables = {
            LEADERBOARD: self.model.leaderboard_.reset_index(),
            OUT_OF_FOLD: self.out_of_fold,
            COEFFICIENTS: None if self.coefficients is None else self.coefficients.reset_index(),
            PREDICTIONS: self.predictions,
        }
        contents: dict[str, bytes | None] = {
            REPORT: self.report().encode(),
            MODEL: _persistence.serialize(self._kept_model),
        }
        for name, table in tables.items():
            contents[name] = None if table is None else files.encode_csv(table)
        return files.write_files(Path(directory), contents)


def check_destination(directory: Path, inputs: Sequence[Source | None]) -> None:
    """Refuse a `directory` that cannot be written, or in which a result would replace an input."""
    files.check_writable(directory, RESULT_NAMES, inputs)


def bakeoff(
    table: Source,
    target: str,
    *,
    predict: Source | None = None,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    types: Mapping[str, str] | None = None,
    task: str | None = None,
    group: str | None = None,
    time: str | None = None,
    methods: Collection[str] | None = None,
    positive: Any = None,
    threshold: float | None = None,
    costs: tuple[float, float] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    predict_sheet: str | None = None,
    predict_encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    random_state: Seed = 0,
    progress: Progress | None = None,
) -> Study:
    """Read a table, run a nested bake-off on it, and examine the result.

    Parameters
    ----------
    table, predict : path or data frame
        The rows to learn from, and rows to predict. A file may be CSV or TSV, gzipped or not, a
        workbook, or Parquet.
    target : str
        The column to predict.
    drop, keep : list of str
        Columns to leave out, and columns to use although they look like identifiers.
    types : dict, optional
        The type of any column, by name: "number", "category", "date", "time", "text" or
        "identifier".
    task : {"classification", "regression"}, optional
        By default, classes are text, two values, or up to ten whole numbers that are not counts.
    group, time : str, optional
        A column whose equal values stay in one fold, and one that puts the folds in time order.
        By default each is found by measuring whether the score depends on it.
    methods : list of str, optional
        The candidates. See `BakeoffClassifier`.
    positive : optional
        The class whose precision and recall are reported. By default, the rarest.
    threshold : float, optional
        The probability from which the positive class is predicted.
    costs : (float, float), optional
        The costs of a false positive and of a false negative, which set the threshold.
    sheet, encoding : str, optional
        Needed for a workbook with several sheets, and for text that is neither Unicode nor cp1252.
    predict_sheet, predict_encoding : str, optional
        The same for `predict`, which may have been saved in another way.
    decimal : {"point", "comma"}, optional
        Needed only where a number could be read in two ways.
    dates : {"day-first", "month-first"}, optional
        Needed only where a date could be read in two ways.
    random_state : int, Generator or None
        Seeds the folds and the learners.
    progress : callable, optional
        Called with the number of fits done and their total.

    Returns
    -------
    Study

    Raises
    ------
    ValueError
        Before any training, if either table cannot be used. The message names the cause.
    """
    rng = generator(random_state)
    seed = draw_seeds(rng, 1)[0]
    method_names = check_methods(methods)
    locale = make_locale(decimal, dates)
    options = ColumnOptions(
        str(target), task, _as_list(drop), _as_list(keep), types or {}, group, time
    )
    with prefix_errors(table):
        dataset = load_dataset(read_table(table, sheet, encoding), options, locale)
        classes = find_classes(dataset)
        rule = build_rule(dataset, classes, positive, threshold, costs)
    schema = replace(dataset.schema, columns=[*dataset.schema.columns, *dataset.key_schemas])
    new_rows = None
    if predict is not None:
        with prefix_errors(predict):
            try:
                new_table = read_table(predict, predict_sheet, predict_encoding, is_training=False)
            except ValueError as error:
                message = str(error).replace("`sheet`", "`predict_sheet`")
                raise ValueError(message.replace("`encoding`", "`predict_encoding`")) from None
            new_rows = schema.read_rows(new_table, locale, optional=list(dataset.X))

    with parallel.threads() as run:
        with prefix_errors(table):
            encoder, problem = build_problem(dataset, schema, classes, new_rows)
            design = design_validation(problem, seed)
        if predict is not None and new_rows is not None:
            optional = [encoder.names[j] for j in design.optional_columns]
            with prefix_errors(predict):
                for name in new_rows.absent_columns:
                    find_name("column", name, [*new_table.cells, *optional])
        with prefix_errors(table):
            selection = select_model(design, method_names, True, seed, run, progress)
        labels = [str(label) for label in classes]
        analysis = analyze_selection(
            dataset, encoder, schema.columns, selection, labels, rule, rng, run
        )
    model = build_model(analysis, schema, classes)
    estimator = build_estimator(analysis, model, locale)
    return Study(
        model=estimator.set_params(methods=methods, random_state=seed),
        importance=analysis.importance,
        learning_curve=analysis.learning_curve,
        coefficients=analysis.coefficients,
        thresholds=analysis.thresholds,
        out_of_fold=tabulate_out_of_fold(analysis, classes),
        notes=[*dataset.notes, *list_validation_notes(analysis)],
        warnings=[*list_warnings(analysis), *(model._list_warnings(new_rows) if new_rows else ())],
        predictions=None if new_rows is None else model._predict_rows(new_rows),
        _analysis=analysis,
        _kept_model=model,
        _locale_options={"decimal": decimal, "dates": dates},
        _inputs=[source for source in (table, predict) if isinstance(source, str | os.PathLike)],
    )


def _as_list(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
