"""k-nearest-neighbors classification and regression."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted

from lib import parallel
from lib._validation.arrays import canonicalize_sparse, check_finite_array, check_shape
from lib._validation.classes import select_classes
from lib._validation.estimators import encode_labels, reset_on_fit, validate_data
from lib._validation.parameters import check_integer, check_number, check_option
from lib.neighbors._brute_force import DenseSearch, Neighbors, SparseSearch
from lib.neighbors._kd_tree import TreeSearch
from lib.neighbors._pairwise import PairwiseSearch

_INPUT_OPTIONS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}
_MINKOWSKI_NAMES = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}


class _KNeighbors(BaseEstimator):
    """The search and the weighting that the classifier and the regressor share."""

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str | Callable[[np.ndarray], np.ndarray] | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str | Callable[..., float] = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric != "precomputed"
        return tags

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the nearest training samples of each query, nearest first.

        With no `X`, find each training sample's neighbors among the other samples.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features), optional
            The queries. By default the training samples, each excluded from its own neighbors.
        n_neighbors : int, optional
            By default, the estimator's `n_neighbors`.
        return_distance : bool
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only if `return_distance` is true.
        indices : ndarray of shape (n_queries, n_neighbors)
            The neighbors' indices in the training set.
        """
        check_is_fitted(self, "n_samples_fit_")
        k = check_integer("n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors)
        # A training sample is not its own neighbor.
        n_available = self.n_samples_fit_ - 1 if X is None else self.n_samples_fit_
        if k > n_available:
            raise ValueError(f"n_neighbors is {k}, but there are only {n_available} samples")
        if X is None:
            distances, indices = _exclude_self(*self._query_neighbors(self._X, k + 1))
        else:
            X = validate_data(self, X, reset=False, **self._get_input_options())
            distances, indices = self._query_neighbors(_check_magnitude(X), k)
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> sparse.csr_matrix:
        """Compute the k-nearest-neighbors graph.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features), optional
            The queries. By default the training samples, each excluded from its own neighbors.
        n_neighbors : int, optional
            By default, the estimator's `n_neighbors`.
        mode : {"connectivity", "distance"}
            Whether an edge holds 1 or the distance.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_queries, n_samples_fit)
            The adjacency matrix.
        """
        check_option("mode", mode, ("connectivity", "distance"))
        distances, indices = self.kneighbors(X, n_neighbors)
        values = distances if mode == "distance" else np.ones_like(distances)
        row_starts = np.arange(0, indices.size + 1, indices.shape[1])
        shape = len(indices), self.n_samples_fit_
        return sparse.csr_matrix((values.ravel(), indices.ravel(), row_starts), shape)

    def _get_input_options(self) -> dict[str, Any]:
        dense_only = {"accept_sparse": False} if self.metric == "precomputed" else {}
        return _INPUT_OPTIONS | {"ensure_all_finite": False} | dense_only

    def _fit_search(self, X: Any) -> None:
        check_integer("n_neighbors", self.n_neighbors)
        check_integer("leaf_size", self.leaf_size)
        check_option("algorithm", self.algorithm, ("auto", "brute", "kd_tree", "ball_tree"))
        if self.weights is not None and not callable(self.weights):
            check_option("weights", self.weights, ("uniform", "distance"))
        self.effective_metric_, self.effective_metric_params_ = self._resolve_metric()
        self._X = _check_magnitude(X)
        self._search = self._build_search()
        self.n_samples_fit_ = X.shape[0]

    def _resolve_metric(self) -> tuple[Any, dict[str, Any]]:
        parameters = dict(self.metric_params or {})
        if self.metric != "minkowski":
            return self.metric, parameters
        p = parameters.pop("p", self.p)
        if p != math.inf:
            check_number("p", p, 0)
        if p in _MINKOWSKI_NAMES and parameters.get("w") is None:
            return _MINKOWSKI_NAMES[p], {}
        return "minkowski", parameters | {"p": p}

    def _build_search(self) -> DenseSearch | SparseSearch | TreeSearch | PairwiseSearch:
        if self.effective_metric_ not in ("euclidean", "l2"):
            return PairwiseSearch(self._X, self.effective_metric_, self.effective_metric_params_)
        if sparse.issparse(self._X):
            return SparseSearch(self._X)
        n_samples, n_features = self._X.shape
        # The cost of a tree search is exponential in n_features.
        is_tree_faster = np.log2(n_samples / 1000) > 0.55 * n_features
        use_tree = is_tree_faster if self.algorithm == "auto" else self.algorithm != "brute"
        return TreeSearch(self._X) if use_tree else DenseSearch(self._X)

    def _query_neighbors(self, X: Any, k: int) -> Neighbors:
        batches = gen_batches(X.shape[0], self._search.batch_size)
        is_large = X.shape[0] * self.n_samples_fit_ > 1e6
        with parallel.threads(self.n_jobs, enabled=is_large) as parallel_map:
            results = parallel_map(lambda rows: self._search.query(X[rows], k), batches)
        distances, indices = map(np.concatenate, zip(*results, strict=True))
        return distances, indices

    def _find_weighted_neighbors(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights and the training indices of each sample's neighbors."""
        distances, indices = self.kneighbors(X)
        weights = np.ones_like(distances)
        if callable(self.weights):
            weights = check_shape("the result of weights", self.weights(distances), distances.shape)
            if not (np.isfinite(weights).all() and weights.sum(axis=1).all()):
                raise ValueError(
                    "weights must return finite values with a non-zero sum in each row"
                )
        elif self.weights == "distance":
            np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
        return weights, indices


class KNeighborsClassifier(ClassifierMixin, _KNeighbors):
    """Classification by a vote among the k nearest training samples.

    The Euclidean search is exact, however far the data lie from the origin. A tied vote goes to
    the class that sorts first.

    Parameters
    ----------
    n_neighbors : int
        The number of samples that vote.
    weights : {"uniform", "distance"} or callable
        Equal votes; votes in inverse proportion to distance, where exact matches take all; or a
        function from an array of distances to an array of weights.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}
        "auto" takes a k-d tree for many samples in few dimensions, and "ball_tree" also means a
        k-d tree. Sparse data and non-Euclidean metrics always take "brute". Of samples equally
        far, "brute" prefers the earliest; the tree's order is unspecified.
    leaf_size : int
        Accepted as in scikit-learn, with no effect.
    p : float
        The exponent of the Minkowski metric: 1 is Manhattan, 2 Euclidean, ``math.inf`` Chebyshev.
    metric : str or callable
        "minkowski", "precomputed", or any metric of `sklearn.metrics.pairwise_distances`.
    metric_params : dict, optional
        Keyword arguments of the metric.
    n_jobs : int, optional
        Threads for the search; -1 is one for each core.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_samples_fit_ : int
        The number of training samples.
    effective_metric_, effective_metric_params_ : str or callable, dict
        The metric in use and its keyword arguments.

    Examples
    --------
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [9]], ["a", "a", "b", "b"])
    >>> model.predict([[1.8]]).tolist(), model.kneighbors([[1.8]])[1].tolist()
    (['a'], [[2, 1, 0]])
    """

    @reset_on_fit
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Store the training set. `X` is not copied, so do not modify it afterwards.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,)
            The class labels.

        Returns
        -------
        self
            The fitted estimator.
        """
        X, targets = validate_data(self, X, y, **self._get_input_options())
        self._fit_search(X)
        self.classes_, self._labels = encode_labels(targets)
        self._n_classes = len(self.classes_)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Compute each class's fraction of the weighted vote.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns follow `classes_`.
        """
        weights, indices = self._find_weighted_neighbors(X)
        votes = np.zeros((len(indices), self._n_classes))
        np.add.at(votes, (np.arange(len(indices))[:, None], self._labels[indices]), weights)
        return votes / weights.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class with the largest weighted vote.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted labels.
        """
        probabilities = self.predict_proba(X)
        return select_classes(self.classes_, probabilities)


class KNeighborsRegressor(MultiOutputMixin, RegressorMixin, _KNeighbors):
    """Regression by the weighted mean target of the k nearest training samples.

    The parameters are those of `KNeighborsClassifier`.

    Parameters
    ----------
    n_neighbors : int
        The number of samples to average.
    weights : {"uniform", "distance"} or callable
        The weighting of the neighbors.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}
        The search algorithm.
    leaf_size : int
        Accepted as in scikit-learn, with no effect.
    p : float
        The exponent of the Minkowski metric.
    metric : str or callable
        The distance metric.
    metric_params : dict, optional
        Keyword arguments of the metric.
    n_jobs : int, optional
        Threads for the search; -1 is one for each core.

    Attributes
    ----------
    n_samples_fit_ : int
        The number of training samples.

    Examples
    --------
    >>> KNeighborsRegressor(2).fit([[0], [1], [2], [9]], [0, 10, 20, 90]).predict([[1.8]])
    array([15.])
    """

    @reset_on_fit
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Store the training set. `X` is not copied, so do not modify it afterwards.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The targets.

        Returns
        -------
        self
            The fitted estimator.
        """
        X, y = validate_data(self, X, y, multi_output=True, **self._get_input_options())
        self._fit_search(X)
        self._targets = check_finite_array("y", y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the weighted mean of the neighbors' targets.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            The predicted targets.
        """
        weights, indices = self._find_weighted_neighbors(X)
        fractions = weights / weights.sum(axis=1, keepdims=True)
        return np.einsum("ik,ik...->i...", fractions, self._targets[indices])


def _check_magnitude(X: Any) -> Any:
    """Return `X` in canonical sparse or dense form, if its squared distances are finite."""
    X = canonicalize_sparse(X)
    values = X.data if sparse.issparse(X) else X.ravel()
    if not np.einsum("i,i", values, values) < 1e307:  # one pass, and no BLAS threads left spinning
        raise ValueError("X contains NaN, infinity or values too large to square")
    return X


def _exclude_self(distances: np.ndarray, indices: np.ndarray) -> Neighbors:
    """Remove each training sample from its own neighbors."""
    is_other = indices != np.arange(len(indices))[:, None]
    is_other[is_other.all(axis=1), -1] = False  # duplicates displaced the sample itself
    return distances[is_other].reshape(len(is_other), -1), indices[is_other].reshape(
        len(is_other), -1
    )
