"""Batches of rows from a dense or sparse matrix, for kernels that need dense input."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

_MAX_DENSE_VALUES = 1 << 22


def split_rows(X: Any, max_rows: int | None = None) -> Iterator[slice]:
    """Return slices of up to `max_rows` rows. A sparse matrix's are small enough to densify."""
    batch_size = X.shape[0] if max_rows is None else max_rows
    if sparse.issparse(X):
        batch_size = min(batch_size, _MAX_DENSE_VALUES // X.shape[1] + 1)
    # scikit-learn's `gen_batches` spends longer on validation than a forest does on one row.
    starts = range(0, X.shape[0], batch_size)
    return (slice(start, min(start + batch_size, X.shape[0])) for start in starts)


def get_dense_rows(X: Any, rows: slice) -> np.ndarray:
    """Return ``X[rows]`` as an array."""
    return X[rows].toarray() if sparse.issparse(X) else X[rows]
