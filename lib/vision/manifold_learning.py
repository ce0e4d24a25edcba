"""Isomap and locally linear embedding. Both take cubic time in the number of samples."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.sparse import csgraph

from lib._numerics.blas import limit_blas_threads
from lib._validation.arrays import check_finite_array
from lib._validation.parameters import check_integer
from lib.neighbors import KNeighborsClassifier

_REGULARIZATION = 1e-3  # relative to the trace of each local Gram matrix


@limit_blas_threads()
def isomap(X: ArrayLike, n_neighbors: int = 8, n_components: int = 2) -> np.ndarray:
    """Embed samples so as to preserve their geodesic distances in the neighbor graph.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The samples.
    n_neighbors : int, default=8
        The number of neighbors of each sample. The neighbor graph must be connected.
    n_components : int, default=2
        The dimension of the embedding.

    Returns
    -------
    ndarray of shape (n_samples, n_components)
    """
    samples = check_finite_array("X", X, 2)
    distances, neighbors = _find_neighbors(samples, n_neighbors, n_components)
    graph = _build_graph(distances, neighbors)
    squared_distances = csgraph.shortest_path(graph, directed=False) ** 2
    # Classical multidimensional scaling: double centering, then the leading eigenvectors.
    centered = squared_distances - squared_distances.mean(axis=0)
    gram = (centered.mean(axis=1, keepdims=True) - centered) / 2
    leading = (len(gram) - n_components, len(gram) - 1)
    eigenvalues, eigenvectors = linalg.eigh(gram, subset_by_index=leading)
    return (eigenvectors * np.maximum(eigenvalues, 0) ** 0.5)[:, ::-1]


@limit_blas_threads()
def locally_linear(X: ArrayLike, n_neighbors: int = 8, n_components: int = 2) -> np.ndarray:
    """Embed samples so as to preserve the weights that reconstruct each from its neighbors.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The samples.
    n_neighbors : int, default=8
        The number of neighbors of each sample. The neighbor graph must be connected.
    n_components : int, default=2
        The dimension of the embedding.

    Returns
    -------
    ndarray of shape (n_samples, n_components)
    """
    samples = check_finite_array("X", X, 2)
    _, neighbors = _find_neighbors(samples, n_neighbors, n_components)
    weights = np.empty(neighbors.shape)
    for i, (sample, indices) in enumerate(zip(samples, neighbors, strict=True)):
        gram = (samples[indices] - sample) @ (samples[indices] - sample).T
        ridge = _REGULARIZATION * (np.trace(gram) or 1) * np.eye(n_neighbors)
        weights[i] = np.linalg.solve(gram + ridge, np.ones(n_neighbors))
    weights /= weights.sum(axis=1, keepdims=True)
    residual_operator = np.eye(len(samples)) - _build_graph(weights, neighbors)
    cost = residual_operator.T @ residual_operator
    # The first eigenvector is constant: it maps every sample to one point.
    _, embedding = linalg.eigh(cost, subset_by_index=(1, n_components))
    return embedding


def _find_neighbors(
    X: np.ndarray, n_neighbors: int, n_components: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances and indices of each sample's neighbors, if the graph is connected."""
    check_integer("n_neighbors", n_neighbors)
    check_integer("n_components", n_components)
    if max(n_neighbors, n_components) >= len(X):
        raise ValueError(
            f"n_neighbors={n_neighbors} and n_components={n_components} must be below the "
            f"{len(X)} samples in X"
        )
    dummy_labels = np.arange(len(X)) % 2
    distances, neighbors = KNeighborsClassifier(n_neighbors + 1).fit(X, dummy_labels).kneighbors(X)
    # Each sample's nearest neighbor is itself.
    distances = distances[:, 1:]
    neighbors = neighbors[:, 1:]
    n_connected, _ = csgraph.connected_components(
        _build_graph(distances, neighbors), directed=False
    )
    if n_connected > 1:
        raise ValueError(
            f"the neighbor graph has {n_connected} connected components; raise "
            f"n_neighbors from {n_neighbors}"
        )
    return distances, neighbors


def _build_graph(weights: np.ndarray, neighbors: np.ndarray) -> sparse.csr_array:
    """Return the sparse matrix whose row i has ``weights[i]`` in the columns ``neighbors[i]``."""
    n_samples, n_neighbors = neighbors.shape
    indptr = np.arange(n_samples + 1) * n_neighbors
    return sparse.csr_array((weights.ravel(), neighbors.ravel(), indptr), (n_samples, n_samples))
