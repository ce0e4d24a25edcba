"""Checks of array arguments and attributes, before they reach a kernel with no bounds checks."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from lib._numerics.scaling import is_constant_range


def check_finite_array(name: str, values: Any, ndim: int | None = None) -> np.ndarray:
    """Return a copy of `values` as finite floats, with `ndim` dimensions if that is given."""
    try:
        array = np.array(values, float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from error
    if ndim is not None and (array.ndim != ndim or not array.size):
        raise ValueError(f"{name} must be {ndim}-dimensional and not empty, not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return array


def broadcast_finite_array(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Return a copy of `values` as finite floats in `shape`. A scalar fills the array."""
    array = check_finite_array(name, values)
    if array.shape not in ((), shape):
        raise ValueError(f"{name} must be a number or have shape {shape}, not {array.shape}")
    return array if array.ndim else np.full(shape, array)


def check_indices(name: str, values: Any, count: int) -> np.ndarray:
    """Return `values` as a flat int64 array, if each is an integer in [0, count)."""
    array = np.atleast_1d(values)
    if array.ndim != 1 or array.dtype.kind not in "iu" or ((array < 0) | (array >= count)).any():
        raise ValueError(f"{name} must be a flat list of integers from 0 to {count - 1}")
    return array.astype(np.int64)


def check_shape(
    name: str, values: Any, shape: tuple[int | None, ...], dtype: DTypeLike = np.float64
) -> np.ndarray:
    """Return `values` as a C-ordered array of `dtype`, if it has `shape`. None is any length.

    A model calls this on each public array attribute at every call that passes it to a kernel,
    because a user may have replaced the attribute. A conforming array is not copied or scanned.
    """
    try:
        array = np.asarray(values, dtype, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be an array of {np.dtype(dtype)}: {error}") from error
    if array.shape != shape and (
        array.ndim != len(shape)
        or any(
            length not in (None, actual) for actual, length in zip(array.shape, shape, strict=True)
        )
    ):
        expected = str(shape).replace("None", "any")
        raise ValueError(f"{name} must have shape {expected}, not {array.shape}")
    return array


def check_binary(name: str, array: np.ndarray) -> np.ndarray:
    """Return `array` as Booleans, if it holds only 0 and 1."""
    if not ((array == 0) | (array == 1)).all():
        raise ValueError(f"{name} must hold only 0 and 1")
    return array.astype(bool)


def convert_to_pandas(X: Any) -> Any:
    """Return a Polars or pyarrow table as a pandas DataFrame, and anything else as it is."""
    is_other_frame = nw.dependencies.is_into_dataframe(X) and not isinstance(X, np.ndarray)
    if is_other_frame and not nw.dependencies.is_pandas_dataframe(X):
        return nw.from_native(X).to_pandas()
    return X


def find_float32_columns(X: Any, n_features: int) -> np.ndarray:
    """Return a mask of the float32 columns of an array or a data frame."""
    if not isinstance(X, np.ndarray) and nw.dependencies.is_into_dataframe(X):
        if nw.dependencies.is_pandas_dataframe(X):  # Narwhals refuses repeated column names
            return np.array([str(dtype).lower() == "float32" for dtype in X.dtypes], bool)
        return np.array([dtype == nw.Float32 for dtype in nw.from_native(X).schema.values()], bool)
    return np.full(n_features, getattr(X, "dtype", None) == np.float32)


def remove_float32_rounding(original: Any, converted: Any) -> Any:
    """Return `converted`, with float32 columns that vary only by rounding made constant.

    Once float32 values have become float64, their rounding error looks like real variation.
    """
    if (
        not isinstance(converted, np.ndarray)
        or converted.dtype != np.float64
        or converted.ndim != 2
    ):
        return converted
    columns = np.flatnonzero(find_float32_columns(original, converted.shape[1]))
    if not len(columns):
        return converted
    minimum = np.fmin.reduce(converted, axis=0)[columns]
    maximum = np.fmax.reduce(converted, axis=0)[columns]
    is_rounding = is_constant_range(minimum, maximum, np.float32) & (minimum < maximum)
    if is_rounding.any():
        converted = converted.copy()
        # np.minimum keeps a missing value missing.
        rounded = columns[is_rounding]
        converted[:, rounded] = np.minimum(converted[:, rounded], minimum[is_rounding])
    return converted


def canonicalize_sparse(X: Any) -> Any:
    """Return `X`, or a canonical copy if it is sparse with unsorted or duplicate entries."""
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
