"""A finished model: it reads new rows, predicts and explains them, and can be kept in a file."""

import os
import typing
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from lib import parallel
from lib.toolbox import _persistence
from lib.toolbox._io.cells import LocaleFormat
from lib.toolbox._io.columns import ColumnSchema
from lib.toolbox._io.dataset import make_locale, prefix_errors
from lib.toolbox._io.layout import RawTable
from lib.toolbox._io.readers import Source, read_table
from lib.toolbox._io.schema import NewRows, TableSchema
from lib.toolbox._reporting.files import check_writable, encode_csv, write_files
from lib.toolbox._reporting.formatting import join_names
from lib.toolbox._reporting.reasons import Explainer
from lib.toolbox._selection.blend import Blend, TargetTransform
from lib.toolbox._selection.conformal import PredictionIntervals
from lib.toolbox._selection.decision import DecisionRule
from lib.toolbox._selection.encoders import CategoryEncoder, TextEncoder
from lib.toolbox._selection.predictors import Predictor
from lib.toolbox._selection.preprocessing import Preprocessor
from lib.toolbox._selection.routing import Route, RoutedModel, RowFilter
from lib.toolbox._selection.samples import TableEncoder
from lib.toolbox._selection.similarity import SimilarityIndex

_N_SIMILAR = 3


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """The model that a bake-off keeps. `load_model` returns one.

    Attributes
    ----------
    summary : str
        The estimate that the bake-off made of this model.
    classes : list
        The sorted class labels. It is empty for regression.

    Examples
    --------
    >>> import tempfile
    >>> from lib.datasets import load_table
    >>> from lib.toolbox import bakeoff
    >>> votes = load_table("house_votes")
    >>> study = bakeoff(votes.X.assign(party=votes.y), "party", methods=["linear"])
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     paths = study.save(directory)
    ...     model = load_model(f"{directory}/model.pregpu")
    >>> model.classes
    ['democrat', 'republican']
    """

    summary: str
    classes: list[Any]
    _schema: TableSchema
    _encoder: TableEncoder
    _routed_model: RoutedModel
    _rule: DecisionRule | None
    _explainer: Explainer
    _similarity: SimilarityIndex
    _row_descriptions: list[str]  # of the rows in `_similarity`

    def predict(
        self,
        table: Source,
        *,
        sheet: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
        dates: str | None = None,
    ) -> pd.DataFrame:
        """Predict new rows, read by the same rules as the training rows.

        Parameters
        ----------
        table : path or DataFrame
            Columns are matched by name. Cells unlike any training row's raise a warning.
        sheet, encoding, decimal, dates : str, optional
            As for `bakeoff`, for this table.

        Returns
        -------
        DataFrame
            For each row: the columns that are not features; ``prediction``; each class's
            probability, or ``prediction_low`` and ``prediction_high``, a 90% interval; the three
            main reasons; and the three most similar training rows.
        """
        locale = make_locale(decimal, dates)
        with prefix_errors(table):
            new_rows = self._read_rows(
                read_table(table, sheet, encoding, is_training=False), locale
            )
        return self._predict_rows(new_rows)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to `path`, atomically.

        Parameters
        ----------
        path : path
            The file, which `load_model` opens.
        """
        write_files(Path(path).parent, {Path(path).name: _persistence.serialize(self)})

    @cached_property
    def _optional_names(self) -> list[str]:
        columns = [*self._routed_model.optional_columns, *self._routed_model.key_columns]
        return [self._encoder.names[j] for j in columns]

    def _list_warnings(self, new_rows: NewRows) -> list[str]:
        keys = [self._encoder.names[j] for j in self._routed_model.key_columns]
        return [*new_rows.warnings, *self._schema.check_ranges(new_rows, exempt=keys)]

    def _read_rows(self, table: RawTable, locale: LocaleFormat) -> NewRows:
        """Parse a raw table, warn of unusual cells, and refuse a required column that is empty."""
        new_rows = self._schema.read_rows(table, locale, self._optional_names)
        if blank := [name for name in new_rows.blank_columns if name not in self._optional_names]:
            raise ValueError(
                f"Every row lacks {join_names(blank)}, which the model needs. Fill that in, or run "
                "the bake-off with this table as the option `predict`, to fit a model without it."
            )
        for message in self._list_warnings(new_rows):
            warnings.warn(message, stacklevel=3)
        return new_rows

    def _predict_rows(self, new_rows: NewRows) -> pd.DataFrame:
        features = self._encoder.transform(new_rows.X, new_rows.lacking_columns)
        with parallel.threads() as run:
            scores = self._routed_model.predict_scores(features, run)
            predicted = (
                None if self._rule is None else self._rule.predict_classes(softmax(scores, axis=1))
            )
            reasons = self._explainer.explain_predictions(
                self._routed_model,
                features,
                scores,
                predicted,
                self._encoder,
                self._schema.columns,
                run,
            )
        if predicted is None:
            low, high = self._routed_model.predict_intervals(features, scores[:, 0]).T
            columns = {"prediction": scores[:, 0], "prediction_low": low, "prediction_high": high}
        else:
            columns = tabulate_classes(self.classes, predicted, scores)
        columns |= {f"reason_{rank}": column for rank, column in enumerate(reasons.T, 1)}
        descriptions = np.array(self._row_descriptions, object)
        for rank, rows in enumerate(self._similarity.find_rows(features, _N_SIMILAR).T, 1):
            columns[f"similar_{rank}"] = descriptions[rows]
        return join_columns(new_rows.other_cells, columns)


def tabulate_classes(
    classes: list[Any], predicted: np.ndarray, scores: np.ndarray
) -> dict[str, Any]:
    """Return the columns for the predicted class and each class's probability."""
    probabilities = zip(classes, softmax(scores, axis=1).T, strict=True)
    columns = {f"probability_{label}": column for label, column in probabilities}
    return {"prediction": np.array(classes)[predicted], **columns}


def join_columns(cells: pd.DataFrame, results: dict[str, Any]) -> pd.DataFrame:
    """Return a user's `cells` beside `results`, renaming any column that would clash."""
    cells = cells.rename(columns=lambda name: f"{name} (as given)" if name in results else name)
    return pd.concat([cells.reset_index(drop=True), pd.DataFrame(results)], axis=1)


_FILE_CLASSES = (
    Model,
    TableSchema,
    ColumnSchema,
    TableEncoder,
    RoutedModel,
    Route,
    RowFilter,
    Blend,
    Preprocessor,
    CategoryEncoder,
    TextEncoder,
    TargetTransform,
    PredictionIntervals,
    DecisionRule,
    Explainer,
    SimilarityIndex,
    *typing.get_args(Predictor),
)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Open a ``model.pregpu`` file. No code in it is run.

    Parameters
    ----------
    path : path
        A file written by `Study.save` or by ``pregpu bakeoff``, in this or an earlier release.

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, or comes from a later release.
    """
    path = Path(path)
    path.open("rb").close()  # a missing file is an OSError, and not damage
    try:
        model = _persistence.deserialize(path, _FILE_CLASSES)
        # Predicting one empty row shows whether the arrays fit together.
        row = model._encoder.transform(pd.DataFrame([[None] * len(model._encoder.names)]))
        with parallel.threads(1) as run:
            for route in model._routed_model.routes:
                route.blend.predict_scores(row, run)
    except _persistence.NewerFormatError:
        raise
    except Exception as error:
        raise ValueError(f"{path.name} is damaged, or is not a model file: {error}") from error
    return model


def write_predictions(model_path: Path, table: Path, output: Path, **options: str | None) -> None:
    """Write a saved model's predictions for `table` as CSV. `options` go to `Model.predict`."""
    check_writable(output.parent, [output.name], [model_path, table])
    predictions = load_model(model_path).predict(table, **options)
    write_files(output.parent, {output.name: encode_csv(predictions)})
