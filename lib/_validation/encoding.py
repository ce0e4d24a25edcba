"""Ordinal encoding of a table of numbers, categories and missing values as a float64 matrix."""

import numbers
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from lib._validation.arrays import canonicalize_sparse, remove_float32_rounding
from lib._validation.estimators import validate_data
from lib._validation.parameters import check_option

_NUMERIC: dict[str, Any] = {"dtype": np.float64, "order": "C", "ensure_all_finite": "allow-nan"}


class FeatureEncoder:
    """What an estimator learned at `fit` about which of its features are categorical.

    A category becomes its index among that feature's sorted `categories`. A missing value, and a
    category not seen at `fit`, become NaN. `X` is an array, or a data frame that Narwhals reads:
    pandas, Polars or pyarrow.

    `declared` is an estimator's ``categorical_features``: "from_dtype" for the columns of a data
    frame that are not numeric, "all", None, or column names, indices or a mask.
    """

    def __init__(self, declared: Any, accept_sparse: bool = False) -> None:
        self._declared = declared
        self._sparse_format = "csr" if accept_sparse else False
        self.categories: dict[int, np.ndarray] = {}
        self.is_categorical = np.zeros(0, bool)

    def fit(self, estimator: BaseEstimator, X: Any, y: Any) -> tuple[Any, np.ndarray]:
        """Return the encoded `X` and validated `y`. Sets the feature names and count."""
        frame = _wrap_frame(X)
        categorical_indices = self._select_categorical(X, frame)
        if categorical_indices or frame is not None:
            y = validate_data(estimator, y=y)
            columns = _split_columns(estimator, X, frame, reset=True)
            self.categories = {
                index: _find_categories(columns[index]) for index in categorical_indices
            }
            X = remove_float32_rounding(X, self._encode(estimator, columns))
            if len(X) != len(y):
                raise ValueError(f"X and y have inconsistent numbers of rows: {len(X)}, {len(y)}")
        else:
            X, y = validate_data(estimator, X, y, accept_sparse=self._sparse_format, **_NUMERIC)
        self.is_categorical = np.isin(np.arange(X.shape[1]), categorical_indices)
        return canonicalize_sparse(X), y

    def transform(self, estimator: BaseEstimator, X: Any) -> Any:
        """Return `X` encoded as the training matrix was."""
        frame = _wrap_frame(X)
        if self.categories or frame is not None:
            return self._encode(estimator, _split_columns(estimator, X, frame, reset=False))
        X = validate_data(estimator, X, reset=False, accept_sparse=self._sparse_format, **_NUMERIC)
        return canonicalize_sparse(X)

    def _select_categorical(self, X: Any, frame: Any) -> list[int]:
        declared = self._declared
        if declared is None:
            return []
        if isinstance(declared, str):
            check_option("categorical_features", declared, ("from_dtype", "all"))
            if declared == "all":
                return list(range(np.shape(X)[-1]))
            columns = [] if frame is None else frame.iter_columns()
            return [index for index, column in enumerate(columns) if _is_categorical(column)]
        names = [] if frame is None else frame.columns
        n_features = np.shape(X)[-1]
        entries = np.ravel(declared).tolist()
        if np.asarray(declared).dtype == bool and len(entries) == n_features:
            return np.flatnonzero(entries).tolist()
        indices = set()
        for entry in entries:
            index = names.index(entry) if isinstance(entry, str) and entry in names else entry
            if type(index) is not int or not 0 <= index < n_features:
                raise ValueError(f"categorical_features has {entry!r}, which is no column of X")
            indices.add(index)
        return sorted(indices)

    def _encode(self, estimator: BaseEstimator, columns: list[np.ndarray]) -> np.ndarray:
        names = getattr(estimator, "feature_names_in_", range(len(columns)))
        matrix = np.empty((len(columns[0]) if columns else 1, len(columns)))
        for index, column in enumerate(columns):
            if index in self.categories:
                matrix[:, index] = _encode_categories(column, self.categories[index])
            else:
                matrix[:, index] = _convert_to_float(column, names[index])
        return check_array(matrix, input_name="X", **_NUMERIC)


def _wrap_frame(X: Any) -> Any:
    """Return `X` as a Narwhals frame, or None if it is not a data frame. Refuse dates.

    As a plain number, the same date has a different value in each unit of time.
    """
    if not isinstance(X, np.ndarray) and nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        temporal_names = [name for name, dtype in frame.schema.items() if dtype.is_temporal()]
    else:
        frame = None
        temporal_names = ["X"] if isinstance(X, np.ndarray) and X.dtype.kind in "mM" else []
    if temporal_names:
        name = temporal_names[0]
        raise ValueError(f"{name!r} holds dates or durations; convert them to numbers first")
    return frame


def _is_categorical(column: Any) -> bool:
    """Return whether a Narwhals series holds anything but numbers and Booleans."""
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        return False
    if column.dtype in (nw.Object, nw.Unknown):
        return not all(isinstance(value, numbers.Number) for value in column.drop_nulls().to_list())
    return True


def _split_columns(estimator: BaseEstimator, X: Any, frame: Any, reset: bool) -> list[np.ndarray]:
    """Return the columns of `X` as arrays, after checking their names and count."""
    if sparse.issparse(X):
        raise ValueError("a sparse X cannot have categorical_features")
    if frame is None:
        dtype = None if isinstance(X, np.ndarray) else object
        X = check_array(X, dtype=dtype, ensure_all_finite=False)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return list(X.T) if frame is None else [column.to_numpy() for column in frame.iter_columns()]


def _is_numeric(column: np.ndarray) -> bool:
    """Return whether NumPy alone can encode it, which on small tables is faster than pandas."""
    return column.dtype.kind in "biuf"


def _find_categories(column: np.ndarray) -> np.ndarray:
    if _is_numeric(column):
        return np.unique(column[column == column])
    import pandas as pd

    return np.asarray(pd.factorize(column.astype(object), sort=True)[1])


def _encode_categories(column: np.ndarray, categories: np.ndarray) -> np.ndarray:
    if _is_numeric(column) and _is_numeric(categories) and len(categories):
        indices = categories.searchsorted(column).clip(max=len(categories) - 1)
        return np.where(categories[indices] == column, indices, np.nan)
    import pandas as pd

    indices = pd.Index(categories, dtype=object).get_indexer(pd.Index(column, dtype=object))
    return np.where(indices >= 0, indices, np.nan)


def _convert_to_float(column: np.ndarray, name: Any) -> np.ndarray:
    if _is_numeric(column):
        return column
    if column.dtype.kind == "c":
        raise ValueError(f"column {name!r} holds complex numbers")
    import pandas as pd

    try:
        return pd.Series(column, dtype=object).to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"column {name!r} is neither numeric nor categorical: {error}") from error
