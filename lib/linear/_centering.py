"""Column centering, so that a large offset neither loses precision nor slows a solver."""

from typing import Any

import numpy as np
from scipy import sparse

from lib._numerics.scaling import find_constant_columns
from lib._validation.arrays import canonicalize_sparse


def center_columns(
    X: Any, sample_weight: np.ndarray, out: np.ndarray | None = None
) -> tuple[Any, np.ndarray]:
    """Return ``X - origin`` in float64, and `origin`, the weighted mean of each column.

    A column that is constant up to rounding becomes exactly zero. In a sparse `X`, only columns
    that are mostly non-zero are centered: the mean of any other is below its standard deviation.
    A dense result is written to `out`, if that is given.
    """
    if sparse.issparse(X):
        return _center_dense_columns(sparse.csr_array(canonicalize_sparse(X)), sample_weight)
    origin = sample_weight / sample_weight.sum() @ X
    centered = np.subtract(X, origin, out=out)
    # A few rows rule out most columns, which saves two passes over X.
    rows = np.flatnonzero(sample_weight)
    candidates = np.flatnonzero(find_constant_columns(X[rows[:: 1 + len(rows) // 16]]))
    if len(candidates):
        is_constant = find_constant_columns(X[np.ix_(rows, candidates)])
        centered[:, candidates[is_constant]] = 0
    return centered, origin


def _center_dense_columns(X: Any, sample_weight: np.ndarray) -> tuple[Any, np.ndarray]:
    """Center the columns of a CSR matrix that are more than half non-zero."""
    origin = np.zeros(X.shape[1])
    is_dense = np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0] / 2
    if not is_dense.any():
        return X.astype(np.float64, copy=False), origin
    centered, origin[is_dense] = center_columns(X[:, is_dense].toarray(), sample_weight)
    stacked = sparse.hstack([X[:, ~is_dense], sparse.csr_array(centered)], "csr")
    original_order = np.argsort(np.argsort(is_dense, kind="stable"))
    return stacked[:, original_order], origin
