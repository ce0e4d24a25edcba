"""Exhaustive search under any metric, from a block of the distance matrix at a time."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances

from lib.neighbors._brute_force import Neighbors, to_dense


class PairwiseSearch:
    """Takes `metric` and its `parameters` as `sklearn.metrics.pairwise_distances` does."""

    def __init__(self, X: Any, metric: Any, parameters: dict[str, Any]) -> None:
        if metric == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"metric='precomputed' needs a square X, not shape {X.shape}")
        self._X = _downcast_indices(X)
        self._metric = metric
        self._parameters = parameters
        self.batch_size = int(np.clip(2**20 // X.shape[0], 1, 256))
        self._compute_distances(X[:1])  # so that an invalid metric fails at fit

    def query(self, queries: Any, k: int) -> Neighbors:
        """Return the distances and indices of each query's `k` nearest samples, nearest first."""
        distances = self._compute_distances(queries)
        if not (distances >= 0).all():
            raise ValueError(f"metric={self._metric!r} gave a negative or NaN distance")
        # Of the samples tied at the k-th distance, select the earliest.
        radius = np.partition(distances, k - 1, axis=1)[:, k - 1 : k]
        is_closer = distances < radius
        is_tied = distances == radius
        n_missing = k - is_closer.sum(axis=1, keepdims=True)
        is_selected = is_closer | (is_tied & (is_tied.cumsum(axis=1) <= n_missing))
        indices = is_selected.nonzero()[1].reshape(-1, k)
        distances = distances[is_selected].reshape(-1, k)
        order = distances.argsort(axis=1, kind="stable")
        return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)

    def _compute_distances(self, queries: Any) -> np.ndarray:
        if self._metric == "precomputed":
            return queries
        if isinstance(self._X, np.ndarray):
            queries = to_dense(queries)
        return pairwise_distances(
            _downcast_indices(queries), self._X, self._metric, **self._parameters
        )


def _downcast_indices(X: Any) -> Any:
    """Return a sparse `X` with the 32-bit indices that scikit-learn's Manhattan distance needs."""
    return sparse.csr_matrix((X.data, X.indices, X.indptr), X.shape) if sparse.issparse(X) else X
