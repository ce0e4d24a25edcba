"""Fitted learners as plain arrays. These classes are the model file's format.

A finished model predicts only through them, so a loaded model equals the one that was saved, and
the learners in `lib` may change their internals freely. `predict_scores` returns an array of shape
(n_rows, n_outputs): log odds up to a scale for classes, or else a standardized target.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.special import softmax

from lib._jit import jit
from lib._validation.arrays import check_shape
from lib.kernels import Kernel
from lib.neighbors import KNeighborsRegressor
from lib.toolbox._selection.preprocessing import Views
from lib.trees import Tree

_TREE_BLOCK_ROWS = 64
_NODES_PER_BLOCK = 100_000  # whose leaf values are dense at one time


@dataclass(frozen=True)
class LinearPredictor:
    """A linear model of the standard or the robust view."""

    is_robust: bool
    coefficients: np.ndarray  # (n_terms, n_outputs)
    intercepts: np.ndarray

    def predict_scores(self, views: Views) -> np.ndarray:
        """Return scores of shape (n_rows, n_outputs)."""
        X = views.robust if self.is_robust else views.standard
        return X @ self.coefficients + self.intercepts


@dataclass(frozen=True)
class KernelPredictor:
    """A sum of Gaussian kernels centered on training rows."""

    gamma: float
    centers: np.ndarray
    coefficients: np.ndarray  # (n_centers, n_outputs)
    intercepts: np.ndarray

    def predict_scores(self, views: Views) -> np.ndarray:
        """Return scores of shape (n_rows, n_outputs)."""
        similarities = Kernel("rbf", gamma=self.gamma)(views.robust, self.centers)
        return similarities @ self.coefficients + self.intercepts


@dataclass(frozen=True)
class NetworkPredictor:
    """One hidden layer of LeCun's scaled tanh units, under linear outputs."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]

    def predict_scores(self, views: Views) -> np.ndarray:
        """Return scores of shape (n_rows, n_outputs)."""
        hidden = 1.7159 * np.tanh(2 / 3 * (views.robust @ self.weights[0] + self.biases[0]))
        return hidden @ self.weights[1] + self.biases[1]


@dataclass(frozen=True)
class NaiveBayesPredictor:
    """A table of log likelihoods for each bin of each column."""

    bin_edges: np.ndarray
    log_likelihoods: np.ndarray  # (n_columns, n_bins, n_classes)
    log_priors: np.ndarray

    def predict_scores(self, views: Views) -> np.ndarray:
        """Return scores of shape (n_rows, n_outputs)."""
        bins = find_bins(views.ordinal, self.bin_edges)
        scores = np.tile(self.log_priors, (len(bins), 1))
        for table, column in zip(self.log_likelihoods, bins.T, strict=True):
            scores += table[column]
        return compute_naive_bayes_scores(softmax(scores, axis=1))


def compute_naive_bayes_scores(probabilities: np.ndarray) -> np.ndarray:
    """Return log probabilities with a floor, since naive Bayes is overconfident."""
    return np.log(probabilities + 1e-4)


def find_bins(X: np.ndarray, bin_edges: np.ndarray) -> np.ndarray:
    """Return each value's bin. The edges end in infinity, so NaN has the last bin to itself."""
    return np.column_stack([e.searchsorted(x) for e, x in zip(bin_edges, X.T, strict=True)])


@dataclass(frozen=True)
class NeighborsPredictor:
    """The mean target of the nearest training rows, weighted by inverse distance."""

    n_neighbors: int
    rows: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    n_classes: int

    @cached_property
    def _index(self) -> KNeighborsRegressor:
        return KNeighborsRegressor().fit(self.rows, self.y)

    def find_neighbors(self, views: Views, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the distances and indices of the `count` nearest training rows."""
        return self._index.kneighbors(views.robust, min(count, len(self.rows)))

    def predict_scores(self, views: Views) -> np.ndarray:
        """Return scores of shape (n_rows, n_outputs)."""
        return self.average_targets(*self.find_neighbors(views, self.n_neighbors))

    def average_targets(self, distances: np.ndarray, indices: np.ndarray) -> np.ndarray:
        """Return the scores, given each row's neighbors."""
        weights = self.weights[indices] / (distances + 0.1 * distances[:, -1:] + 1e-12)
        weights /= weights.sum(axis=1, keepdims=True)
        if not self.n_classes:
            return np.sum(weights * self.y[indices], axis=1, keepdims=True)
        cells = np.arange(len(indices))[:, None] * self.n_classes + self.y[indices]
        votes = np.bincount(cells.ravel(), weights.ravel(), len(indices) * self.n_classes)
        return np.log(votes.reshape(-1, self.n_classes) + 0.05 / self.n_classes)


@dataclass(frozen=True)
class TreePredictor:
    """A sum over binary trees, whose nodes lie in one set of arrays.

    A split's right child follows its left one. The leaf values are a CSR matrix with a row for
    each node, since a leaf of a forest holds few of the classes.
    """

    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    left_children: np.ndarray  # 0 for a leaf
    missing_goes_right: np.ndarray
    value_offsets: np.ndarray
    value_outputs: np.ndarray
    values: np.ndarray
    baseline: np.ndarray
    probability_floor: float  # if positive, the sums are probabilities and their log is returned

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        """The kernel's arguments, checked once, since a file may hold anything."""
        n_nodes = (len(self.features),)
        features = check_shape("features", self.features, n_nodes, np.uint32)
        children = check_shape("left_children", self.left_children, n_nodes, np.uint32)
        offsets = check_shape("value_offsets", self.value_offsets, (n_nodes[0] + 1,), np.uint32)
        values = check_shape("values", self.values, (None,))
        outputs = check_shape("value_outputs", self.value_outputs, values.shape, np.uint8)
        roots = check_shape("roots", self.roots, (None,), np.uint32)
        splits = np.flatnonzero(children)
        if not (
            (children[splits] > splits).all()
            and children.max() < max(n_nodes[0] - 1, 1)
            and roots.max() < n_nodes[0]
            and offsets.max() <= len(values)
            and outputs.max(initial=0) < len(self.baseline)
        ):
            raise ValueError("a tree has an index out of range")
        thresholds = check_shape("thresholds", self.thresholds, n_nodes)
        goes_right = check_shape("missing_goes_right", self.missing_goes_right, n_nodes, bool)
        return roots, features, thresholds, children, goes_right, offsets, outputs, values

    @cached_property
    def _column_count(self) -> int:
        return int(self._arrays[1].max()) + 1

    def predict_scores(self, views: Views) -> np.ndarray:
        """Return scores of shape (n_rows, n_outputs)."""
        X = views.ordinal
        if X.shape[1] < self._column_count:
            raise ValueError("a tree splits on a column that does not exist")
        sums = np.tile(check_shape("baseline", self.baseline, (None,)), (len(X), 1))
        _add_leaf_values(X, sums, *self._arrays)
        return np.log(sums + self.probability_floor) if self.probability_floor else sums


def join_trees(
    trees: list[Tree],
    leaf_values: Iterator[np.ndarray],
    baseline: np.ndarray,
    probability_floor: float,
) -> TreePredictor:
    """Return the predictor that adds each of `trees`' `leaf_values`, one row for each node."""
    # NumPy would compare the record types field by field for each tree.
    nodes = np.frombuffer(b"".join(tree.nodes.tobytes() for tree in trees), trees[0].nodes.dtype)
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    is_split = nodes["n_children"] > 0
    values = []
    trees_per_block = max(1, _NODES_PER_BLOCK // max(sizes))
    for start in roots[::trees_per_block]:
        block = np.vstack(list(itertools.islice(leaf_values, trees_per_block)))
        block[is_split[start : start + len(block)]] = 0
        values.append(sparse.csr_array(block))
    matrix = sparse.vstack(values, format="csr")
    return TreePredictor(
        roots=roots.astype(np.uint32),
        features=np.where(is_split, nodes["feature"], 0).astype(np.uint32),
        thresholds=nodes["threshold"].astype(np.float64),
        left_children=np.where(is_split, nodes["child"] + roots.repeat(sizes), 0).astype(np.uint32),
        missing_goes_right=nodes["missing"].astype(bool),
        value_offsets=matrix.indptr.astype(np.uint32),
        value_outputs=matrix.indices.astype(np.uint8),
        values=matrix.data,
        baseline=baseline,
        probability_floor=probability_floor,
    )


@jit(allocates=True)
def _add_leaf_values(
    X: np.ndarray,
    sums: np.ndarray,
    roots: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    left_children: np.ndarray,
    missing_goes_right: np.ndarray,
    value_offsets: np.ndarray,
    value_outputs: np.ndarray,
    values: np.ndarray,
) -> None:
    """Add every tree's leaf values to `sums`.

    A block of rows descends one level at a time, so that the loads of different rows overlap.
    """
    nodes = np.empty(_TREE_BLOCK_ROWS, np.uint32)
    for root in roots:
        for start in range(0, len(X), _TREE_BLOCK_ROWS):
            count = min(_TREE_BLOCK_ROWS, len(X) - start)
            for i in range(count):
                nodes[i] = root
            active_count = count
            while active_count:
                active_count = 0
                for i in range(count):
                    node = nodes[i]
                    value = X[start + i, features[node]]
                    step = (value > thresholds[node]) | (np.isnan(value) & missing_goes_right[node])
                    is_split = left_children[node] != 0
                    nodes[i] = left_children[node] + np.uint32(step) if is_split else node
                    active_count += is_split
            for i in range(count):
                for k in range(value_offsets[nodes[i]], value_offsets[nodes[i] + 1]):
                    sums[start + i, value_outputs[k]] += values[k]


Predictor: TypeAlias = (
    LinearPredictor
    | KernelPredictor
    | NetworkPredictor
    | NaiveBayesPredictor
    | NeighborsPredictor
    | TreePredictor
)
