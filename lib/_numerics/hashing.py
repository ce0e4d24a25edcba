"""Hashes of training samples, for merging duplicates and for ordering rows canonically."""

from typing import Any

import numpy as np
from scipy import sparse

from lib._jit import jit
from lib._random import GOLDEN_GAMMA, mix_bits


def hash_samples(X: Any, y: np.ndarray) -> np.ndarray:
    """Return a 64-bit hash of each row of `X`, an array or CSR matrix, with its label or target."""
    y = y.astype(np.float64)
    if sparse.issparse(X):
        return _hash_sparse(X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64), y)
    return _hash_dense(X, y)


@jit(inline=True)
def _hash_entry(value: float, column: int) -> np.uint64:
    """Return a hash of one entry. Zero hashes to zero, whether it is stored or not."""
    z = mix_bits(np.float64(value).view(np.uint64) + np.uint64(column) * GOLDEN_GAMMA)
    return z if value != 0 else np.uint64(0)


@jit(allocates=True)
def _hash_dense(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(labels), np.uint64)
    for i in range(len(labels)):
        total = _hash_entry(labels[i], -1)
        for j in range(X.shape[1]):
            total += _hash_entry(X[i, j], j)
        hashes[i] = total
    return hashes


@jit(allocates=True)
def _hash_sparse(
    values: np.ndarray, columns: np.ndarray, starts: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    hashes = np.empty(len(labels), np.uint64)
    for i in range(len(labels)):
        total = _hash_entry(labels[i], -1)
        for k in range(starts[i], starts[i + 1]):
            total += _hash_entry(values[k], columns[k])
        hashes[i] = total
    return hashes
