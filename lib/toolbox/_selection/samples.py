"""A table as one float matrix, with its targets and weights."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from lib.text import word_counter
from lib.toolbox._io.cells import format_cell
from lib.toolbox._io.inference import CATEGORY, DATE, NUMBER, TEXT, is_free_text

IGNORED = "ignored"
_MAX_VOCABULARY = 20_000
_WORD = r"[^\W\d_]{2,}"  # in any alphabet
_LARGEST = 1e100
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")


class Features(NamedTuple):
    """Encoded rows. NaN is a missing value.

    A category is its index among the levels, and a date is in days since 1970. A text cell is the
    index of its row in ``documents[column]``, so any column can be permuted within `X`.
    """

    X: np.ndarray
    documents: dict[int, sparse.csr_array]
    absent_columns: tuple[int, ...] = ()  # that the new rows lack altogether

    def take(self, rows: np.ndarray | slice) -> "Features":
        """Return the subset that `rows` selects."""
        return self._replace(X=self.X[rows])


@dataclass(frozen=True)
class Samples:
    """Rows to learn from. `y` holds class indices, or the target itself if `n_classes` is 0."""

    features: Features
    column_types: tuple[str, ...]
    y: np.ndarray
    weights: np.ndarray
    n_classes: int
    origins: np.ndarray | None = None  # equal for the repeats of one weighted row

    def take(self, rows: np.ndarray) -> "Samples":
        """Return the subset that `rows` selects."""
        features = self.features.take(rows)
        origins = None if self.origins is None else self.origins[rows]
        return replace(
            self, features=features, y=self.y[rows], weights=self.weights[rows], origins=origins
        )

    def retype_columns(self, columns: list[int], column_type: str) -> "Samples":
        """Return the same rows, with `columns` used as `column_type`."""
        types = [column_type if j in columns else t for j, t in enumerate(self.column_types)]
        return replace(self, column_types=tuple(types))

    @property
    def used_columns(self) -> list[int]:
        """The indices of the columns that are features."""
        return [j for j, column_type in enumerate(self.column_types) if column_type != IGNORED]

    @property
    def targets(self) -> np.ndarray:
        """`y` with one column for each class, or one in all."""
        return np.eye(self.n_classes)[self.y] if self.n_classes else self.y[:, None]


@dataclass(frozen=True)
class TableEncoder:
    """Each column's name, type, and levels or vocabulary."""

    names: list[str]
    column_types: list[str]
    levels: list[list[str]]

    def transform(self, table: Any, absent_names: Collection[str] = ()) -> Features:
        """Encode a DataFrame or a matrix whose columns are in the order of `names`."""
        if sparse.issparse(table):
            return _encode_sparse(table)
        if isinstance(table, np.ndarray) and set(self.column_types) == {NUMBER}:
            return Features(check_magnitude("X", table), {})
        X = np.empty(table.shape)
        documents = {}
        for j, (_, column) in enumerate(pd.DataFrame(table).items()):
            if self.column_types[j] in (NUMBER, DATE):
                X[:, j] = _convert_to_float(column, self.column_types[j] == DATE)
                continue
            codes, labels = _encode_labels(column)
            if self.column_types[j] == TEXT:
                documents[j] = _count_words(labels, self.levels[j])
                values = np.arange(len(labels))
            else:
                # A new label gets the index -1, which differs from a missing value.
                values = pd.Index(self.levels[j], dtype=object).get_indexer(labels)
            X[:, j] = np.append(values, np.nan)[codes]
        absent_columns = tuple(self.names.index(name) for name in absent_names)
        return Features(check_magnitude("X", X), documents, absent_columns)


def fit_table_encoder(table: Any, column_types: list[str] | None = None) -> TableEncoder:
    """Return the encoder of `table`. By default the types follow from a DataFrame's dtypes."""
    if sparse.issparse(table):
        return TableEncoder(["X"], [TEXT], [[]])
    if isinstance(table, np.ndarray):
        names = [f"x{j}" for j in range(table.shape[1])]
        return TableEncoder(names, [NUMBER] * len(names), [[] for _ in names])
    columns = [column for _, column in table.items()]
    column_types = column_types or [_infer_type(column) for column in columns]
    levels = []
    for column, column_type in zip(columns, column_types, strict=True):
        labels = _encode_labels(column)[1] if column_type in (CATEGORY, TEXT) else []
        levels.append(_find_vocabulary(labels) if column_type == TEXT else labels)
    return TableEncoder([str(name) for name in table], column_types, levels)


def check_magnitude(name: str, values: np.ndarray) -> np.ndarray:
    """Return `values` if their squares can be summed."""
    if np.isinf(values).any():
        raise ValueError(f"{name} contains infinity")
    if (np.abs(values) > _LARGEST).any():
        raise ValueError(f"{name} has a value beyond {_LARGEST:g}, which is too large to square")
    return values


def _infer_type(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return CATEGORY
    kind = column.infer_objects().dtype.kind
    if kind == "M" or pd.api.types.infer_dtype(column) in ("date", "datetime"):
        return DATE
    if kind in "biufm":
        return NUMBER
    codes, labels = _encode_labels(column)
    if labels and all(map(_ISO_DATE.fullmatch, labels)):
        return DATE
    return TEXT if is_free_text(labels, np.bincount(codes + 1)[1:]) else CATEGORY


def _convert_to_float(column: pd.Series, is_date: bool) -> np.ndarray:
    if is_date:
        column = pd.to_datetime(column, utc=True, format="ISO8601") - pd.Timestamp(
            0, tz="UTC"
        ).as_unit("s")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds() / 86_400
    try:
        return column.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"column {column.name!r} must hold numbers or dates: {error}") from error


def _encode_labels(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each cell's index among the sorted distinct labels, or -1 if it is missing."""
    codes, distinct = pd.factorize(column)
    label_codes, labels = pd.factorize(np.array([*map(format_cell, distinct)], object), sort=True)
    return np.append(label_codes, -1)[codes], labels.tolist()


def _make_word_counter(**options: Any) -> Any:
    # Stop words stay: "not" matters in a review, and the text need not be English.
    return word_counter().set_params(stop_words=None, token_pattern=_WORD, min_df=1, **options)


def _find_vocabulary(texts: list[str]) -> list[str]:
    counter = _make_word_counter(max_features=_MAX_VOCABULARY)
    counts = counter.fit_transform([*texts, "empty"])  # a vocabulary may not be empty
    is_recurring = counts[:-1].getnnz(axis=0) > 1
    return counter.get_feature_names_out()[is_recurring].tolist() or ["empty"]


def _count_words(texts: list[str], vocabulary: list[str]) -> sparse.csr_array:
    counts = _make_word_counter(vocabulary=vocabulary).transform([*texts, ""])
    return sparse.csr_array(counts, dtype=float)


def _encode_sparse(X: Any) -> Features:
    """Treat a wide sparse matrix as word counts, its negative entries in columns of their own."""
    X = sparse.csr_array(X)
    check_magnitude("X", X.data)
    counts = sparse.hstack([X.maximum(0), (-X).maximum(0)], format="csr")
    counts.resize(X.shape[0] + 1, counts.shape[1])  # the last document is the empty one
    return Features(np.arange(X.shape[0], dtype=float)[:, None], {0: counts})
