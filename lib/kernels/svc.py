"""The soft-margin support vector classifier."""

import math
import warnings
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.special import log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags, gen_batches
from sklearn.utils.extmath import row_norms
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from lib import parallel
from lib._numerics.blas import limit_blas_threads
from lib._numerics.exponential import exponentiate_in_place
from lib._numerics.hashing import hash_samples
from lib._random import Seed, generator
from lib._validation.arrays import canonicalize_sparse, check_indices, check_shape
from lib._validation.classes import select_classes
from lib._validation.estimators import (
    apply_class_weight,
    check_sample_weight,
    encode_labels,
    reset_on_fit,
    validate_data,
)
from lib._validation.parameters import check_flag, check_integer, check_number, check_option
from lib.kernels._decomposition import DualProblem, solve_duals
from lib.kernels._gram import FullGram, Gram, iterate_gram_matrices
from lib.kernels.functions import KERNELS, Kernel, Matrix
from lib.linear import platt_scaling

_CALIBRATION_FOLDS = 5
_MAX_DIRECT_QUERIES = 4  # for so few, preparing a matrix product costs more than it saves
_MIN_PARALLEL_SIZE = 50_000  # values in X and the labels


class SVC(ClassifierMixin, BaseEstimator):
    """The support-vector network of Cortes and Vapnik (1995), with a linear penalty on slack.

    With more than two classes it trains one binary SVM (a machine) for each class, one-vs-rest as
    in the paper, and predicts the largest output. scikit-learn's ``SVC`` is one-vs-one instead.

    Parameters
    ----------
    C : float
        The penalty on a unit of slack.
    kernel : {"rbf", "poly", "sigmoid", "linear", "precomputed"}
        See `Kernel`. If precomputed, ``X`` holds the kernel values against the training samples.
    degree : int
        The exponent of the "poly" kernel.
    gamma : float, "scale" or "auto"
        "scale" is ``1 / (n_features * X.var())``, the variance counting sample weights, and
        "auto" is ``1 / n_features``.
    coef0 : float
        The offset in the "poly" and "sigmoid" kernels.
    probability : bool
        Whether to offer `predict_proba`, by Platt scaling of each machine's outputs under 5-fold
        cross-validation. The most probable class can differ from that of `predict`.
    tol : float
        The tolerance on violations of the optimality (KKT) conditions.
    cache_size : float
        The maximum memory, in MB, for cached rows of the Gram matrix.
    class_weight : dict, "balanced" or None
        Multiplies `C` for the samples of each class.
    max_iter : int
        The maximum number of SMO steps for each machine, or -1 for no limit.
    decision_function_shape : "ovr"
        "ovo" is accepted for two classes only, since there are no pairwise machines.
    random_state : int, Generator or None
        Seeds the folds of `probability`.
    shrinking, verbose, break_ties
        Accepted as in scikit-learn, with no effect.
    n_jobs : int or None
        Threads; -1 uses every core. The result does not depend on it.

    Attributes
    ----------
    support_ : ndarray of shape (n_support,)
        The indices of the samples that are support vectors of any machine.
    support_vectors_ : ndarray or sparse matrix of shape (n_support, n_features)
        Those samples; empty for a precomputed kernel.
    dual_coef_ : ndarray of shape (n_machines, n_support)
        Each machine's multipliers times their signs. Duplicates divide theirs by weight.
    intercept_, dual_objective_, n_iter_ : ndarray of shape (n_machines,)
        Each machine's intercept, dual objective and number of SMO steps.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_support_ : ndarray of shape (n_classes,)
        The number of support vectors of each class.
    class_weight_ : ndarray of shape (n_classes,)
        Each class's factor on `C`.
    fit_status_ : int
        0 if every machine converged, and otherwise 1.
    shape_fit_ : tuple of int
        The shape of the training data.

    References
    ----------
    Cortes and Vapnik (1995). Support-vector networks. Machine Learning 20, 273-297.

    Examples
    --------
    >>> X, xor = [[-1, -1], [-1, 1], [1, -1], [1, 1]], ["no", "yes", "yes", "no"]
    >>> SVC(kernel="poly", degree=2, coef0=1).fit(X, xor).predict([[0.8, -0.7]]).tolist()
    ['yes']
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 1024,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    @reset_on_fit
    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the dual problem of each binary SVM.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples, or their symmetric kernel matrix if ``kernel="precomputed"``.
        y : array-like of shape (n_samples,)
            The class labels.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative weights. A weight of 2 is equivalent to repeating the sample.

        Returns
        -------
        self
            The fitted estimator.
        """
        self._check_parameters()
        self._kernel_name = self.kernel
        X, y = validate_data(self, X, y, **self._get_input_options())
        X = canonicalize_sparse(X)
        weights = check_sample_weight(sample_weight, X.shape[0])
        classes, labels = encode_labels(np.asarray(y))
        # As in scikit-learn's SVC, "balanced" counts samples and not their weights.
        class_weighted = weights * apply_class_weight(
            self.class_weight, classes, labels, np.sign(weights)
        )
        costs = self.C * class_weighted
        present_labels = np.unique(labels[costs > 0])
        if len(present_labels) < 2:
            raise ValueError("sample_weight and class_weight leave only one class; SVC needs two")
        if len(present_labels) > 2 and self.decision_function_shape == "ovo":
            raise ValueError(
                "decision_function_shape='ovo' needs pairwise machines, and SVC trains one for "
                "each class; use sklearn.multiclass.OneVsOneClassifier(SVC())"
            )

        # Solve on unique samples, each with the total cost of its duplicates.
        if self.kernel == "precomputed":
            unique_indices = inverse = np.arange(len(labels))
            X_unique = _check_symmetric(X)
        else:
            unique_indices, inverse = _find_unique_samples(X, labels, costs)
            X_unique = self._fit_kernel(
                X[unique_indices], np.bincount(inverse, np.where(costs > 0, weights, 0))
            )
        merged_costs = np.bincount(inverse, costs)
        positive_labels = present_labels[1:] if len(present_labels) == 2 else present_labels
        signs = np.where(labels[unique_indices] == positive_labels[:, None], 1, -1)
        duals = self._solve_duals(X_unique, signs, merged_costs)

        # Divide each multiplier among the duplicates, in proportion to their costs.
        beta = np.array([dual.beta for dual in duals])
        self.classes_ = classes[present_labels]
        self.support_ = np.flatnonzero(beta[:, inverse].any(axis=0) & (costs > 0))
        merged = inverse[self.support_]
        self.dual_coef_ = beta[:, merged] * (costs[self.support_] / merged_costs[merged])
        self.support_vectors_ = X[:0] if self.kernel == "precomputed" else X[self.support_]
        self.intercept_ = np.array([dual.intercept for dual in duals])
        self.n_iter_ = np.array([dual.n_steps for dual in duals])
        self.dual_objective_ = np.array(
            [
                dual.beta @ (sign + dual.gradient) / 2
                for dual, sign in zip(duals, signs, strict=True)
            ]
        )
        if self.kernel == "linear":  # it was solved on centered data
            self.intercept_ -= self.coef_ @ self._center
        self.n_support_ = np.bincount(labels[self.support_], minlength=len(classes))[present_labels]
        self.class_weight_ = (
            np.bincount(labels, class_weighted)[present_labels]
            / np.bincount(labels, weights)[present_labels]
        )
        self.fit_status_ = int(not all(dual.has_converged for dual in duals))
        self.shape_fit_ = X.shape
        self._sigmoids = (
            self._fit_platt_scaling(X, labels, class_weighted) if self.probability else []
        )
        return self

    @property
    def coef_(self) -> np.ndarray:
        """The primal weights, of shape (n_machines, n_features). Only for the linear kernel."""
        if getattr(self, "_kernel_name", None) != "linear":
            raise AttributeError("coef_ exists only for the linear kernel")
        return self._check_dual_coef() @ self._center_samples(self._check_support_vectors())

    def decision_function(self, X: Matrix) -> np.ndarray:
        """Compute the output of each binary SVM, which is ±1 on its margins.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            With two classes, a single output that is positive for the second class.
        """
        check_is_fitted(self, "dual_coef_")
        X = canonicalize_sparse(validate_data(self, X, reset=False, **self._get_input_options()))
        return self._compute_outputs(X)

    def _compute_outputs(self, X: Matrix) -> np.ndarray:
        with limit_blas_threads():
            if self._kernel_name == "precomputed":
                support = check_indices("support_", self.support_, X.shape[1])
                sums = X[:, support] @ self._check_dual_coef().T
            elif self._kernel_name == "linear":
                sums = X @ self.coef_.T
            else:
                sums = self._evaluate_kernel_expansion(X)
        if not np.isfinite(sums).all():
            raise ValueError(
                "the kernel overflows on X, which is far larger than the training data"
            )
        outputs = sums + check_shape("intercept_", self.intercept_, sums.shape[1:])
        return outputs[:, 0] if len(self.classes_) == 2 else outputs

    def predict(self, X: Matrix) -> np.ndarray:
        """Predict the class whose SVM has the largest output.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted labels.
        """
        outputs = self.decision_function(X)
        return select_classes(self.classes_, outputs)

    @available_if(lambda self: self.probability)
    def predict_proba(self, X: Matrix) -> np.ndarray:
        """Predict the probability of each class. Needs ``probability=True``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns follow `classes_`.
        """
        outputs = self.decision_function(X)
        if not self._sigmoids:
            raise NotFittedError("predict_proba needs a fit with probability=True")
        if outputs.ndim == 1:
            positive = self._sigmoids[0](outputs)
            return np.column_stack([1 - positive, positive])
        slopes, intercepts = np.transpose(self._sigmoids)
        return softmax(log_expit(slopes * outputs + intercepts), axis=1)

    @available_if(lambda self: self.probability)
    def predict_log_proba(self, X: Matrix) -> np.ndarray:
        """Predict the log-probability of each class. Needs ``probability=True``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns follow `classes_`.
        """
        return np.log(self.predict_proba(X))

    def _fit_platt_scaling(self, X: Matrix, labels: np.ndarray, weights: np.ndarray) -> list[Any]:
        """Return each machine's sigmoid, fitted to its outputs on held-out samples."""
        rows = generator(self.random_state).permutation(np.flatnonzero(weights))
        rows = rows[np.argsort(labels[rows], kind="stable")]  # so that the folds are stratified
        folds = np.arange(len(rows)) % _CALIBRATION_FOLDS
        present_labels = np.unique(labels[rows])
        is_precomputed = self._kernel_name == "precomputed"
        estimator = clone(self).set_params(probability=False, class_weight=None)
        if not is_precomputed:
            estimator.set_params(gamma=self._kernel.gamma)
        outputs = np.empty((len(labels), len(self.intercept_)))
        for fold in np.unique(folds):
            train = rows[folds != fold]
            test = rows[folds == fold]
            columns = train if is_precomputed else slice(None)
            if len(np.unique(labels[train])) == len(present_labels):
                estimator.fit(X[train][:, columns], labels[train], weights[train])
                scores = estimator.decision_function(X[test][:, columns])
            else:  # the fold holds the only sample of a class
                scores = self._compute_outputs(X[test])
            outputs[test] = scores.reshape(len(test), -1)
        positive_labels = present_labels[-outputs.shape[1] :]
        return [
            platt_scaling(scores, labels[rows] == label)
            for scores, label in zip(outputs[rows].T, positive_labels, strict=True)
        ]

    def _check_dual_coef(self) -> np.ndarray:
        n_machines = 1 if len(self.classes_) == 2 else len(self.classes_)
        vectors = (
            self.support_ if self._kernel_name == "precomputed" else self._check_support_vectors()
        )
        return check_shape("dual_coef_", self.dual_coef_, (n_machines, np.shape(vectors)[0]))

    def _check_support_vectors(self) -> Matrix:
        vectors = self.support_vectors_
        n_features = len(self._center)
        if not sparse.issparse(vectors):
            return check_shape("support_vectors_", vectors, (None, n_features))
        if vectors.shape[1:] != (n_features,):
            raise ValueError(f"support_vectors_ must have {n_features} columns: {vectors.shape}")
        return vectors.tocsr()

    def _check_parameters(self) -> None:
        check_option("kernel", self.kernel, (*KERNELS, "precomputed"))
        check_option("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        check_flag("probability", self.probability)
        for name in ("C", "cache_size"):
            check_number(name, getattr(self, name), 0)
        check_number("tol", self.tol, 0, 2)  # an untrained machine's violation is 2
        if self.max_iter != -1:
            check_integer("max_iter", self.max_iter)

    def _get_input_options(self) -> dict[str, Any]:
        accept_sparse = False if self._kernel_name == "precomputed" else "csr"
        return {"accept_sparse": accept_sparse, "dtype": np.float64, "order": "C"}

    def _fit_kernel(self, X: Matrix, weights: np.ndarray) -> Matrix:
        """Set the kernel and the center, and return `X` centered, in place if it is dense."""
        normalized_weights = weights / weights.sum()
        mean = normalized_weights @ X
        # Two kernels give the same solution under translation, and round far less when centered.
        should_center = np.full(len(mean), self.kernel in ("linear", "rbf"))
        if sparse.issparse(X):  # a column with a large offset has no zeros to lose
            should_center &= np.bincount(X.indices, minlength=len(mean)) == X.shape[0]
        self._center = np.where(should_center, mean, 0)
        if sparse.issparse(X):
            X = self._center_samples(X)
        else:
            X -= self._center
        total_variance = normalized_weights @ row_norms(X, squared=True) - np.sum(
            (mean - self._center) ** 2
        )
        gamma = self._resolve_gamma(total_variance / len(mean) + mean.var())
        self._kernel = Kernel(self.kernel, self.degree, gamma, self.coef0)
        return X

    def _resolve_gamma(self, variance: float) -> float:
        if not isinstance(self.gamma, str):
            return self.gamma
        is_scaled = check_option("gamma", self.gamma, ("scale", "auto")) == "scale"
        return 1 / (self.n_features_in_ * (variance if is_scaled and variance > 0 else 1))

    def _solve_duals(self, X: Matrix, signs: np.ndarray, costs: np.ndarray) -> list[DualProblem]:
        max_steps = math.inf if self.max_iter == -1 else self.max_iter
        with parallel.threads(
            self.n_jobs, enabled=X.size + signs.size > _MIN_PARALLEL_SIZE
        ) as parallel_map:
            if self.kernel == "precomputed":
                rounding_error = np.abs(X.diagonal()) * np.finfo(X.dtype).eps
                matrices: Iterable[Gram] = [FullGram(X, rounding_error)]
            else:
                matrices = iterate_gram_matrices(
                    self._kernel, X, self.cache_size * 2**20, parallel_map
                )
            duals = None
            for gram in matrices:  # in order of increasing precision
                duals = solve_duals(gram, signs, costs, self.tol, max_steps, parallel_map)
                if duals is not None:
                    break
        if duals is None:
            raise ValueError(
                f"the kernel's values on X are too extreme to reach tol={self.tol:g} in double "
                "precision. Scale X to about ±1, or lower C, gamma or degree."
            )
        if not all(dual.has_converged for dual in duals):
            warnings.warn(
                f"The solver did not reach tol={self.tol:g} (max_iter={self.max_iter}).",
                ConvergenceWarning,
                stacklevel=3,
            )
        return duals

    def _center_samples(self, X: Matrix) -> Matrix:
        if not self._center.any():
            return X
        if sparse.issparse(X) and np.count_nonzero(self._center) < len(self._center) / 2:
            ones = sparse.csr_array(np.ones((X.shape[0], 1)))
            return sparse.csr_array(X) - ones @ sparse.csr_array(self._center[None])
        return (X.toarray() if sparse.issparse(X) else X) - self._center

    def _evaluate_kernel_expansion(self, X: Matrix) -> np.ndarray:
        """Return ``K(X, support_vectors_) @ dual_coef_.T``, in tiles that fit the cache."""
        kernel = self._kernel
        coefficients = self._check_dual_coef().T
        vectors = self._check_support_vectors()
        is_dense = not (sparse.issparse(X) or sparse.issparse(vectors))
        if kernel.name == "rbf" and is_dense and len(X) <= _MAX_DIRECT_QUERIES:
            exponents = -kernel.gamma * cdist(X, vectors, "sqeuclidean")
            exponentiate_in_place(exponents)
            return exponents @ coefficients
        vectors = kernel._augment_right(self._center_samples(vectors), np.float64)
        tiles = [
            (vectors[tile], coefficients[tile]) for tile in gen_batches(len(coefficients), 512)
        ]

        def evaluate_batch(batch: slice) -> np.ndarray:
            left = kernel._augment_left(self._center_samples(X[batch]), np.float64)
            with np.errstate(over="ignore", invalid="ignore"):
                return np.sum(
                    [
                        kernel._evaluate_augmented(left, right) @ tile_coefficients
                        for right, tile_coefficients in tiles
                    ],
                    axis=0,
                )

        with parallel.threads(self.n_jobs) as parallel_map:
            return np.concatenate(parallel_map(evaluate_batch, gen_batches(X.shape[0], 256)))


def _find_unique_samples(
    X: Matrix, labels: np.ndarray, costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the unique samples of positive cost, and the inverse mapping.

    Merging duplicates makes the problem smaller and less degenerate.
    """
    _, unique_indices, inverse = np.unique(
        hash_samples(X, labels), return_index=True, return_inverse=True
    )
    has_cost = np.bincount(inverse, costs) > 0
    return unique_indices[has_cost], np.maximum(has_cost.cumsum() - 1, 0)[inverse]


def _check_symmetric(K: np.ndarray) -> np.ndarray:
    if K.shape[0] != K.shape[1]:
        raise ValueError(f"a precomputed kernel must be a square matrix, but X has shape {K.shape}")
    probe = np.cos(np.arange(len(K)))  # two products cost far less than a transposed copy
    if np.linalg.norm(K @ probe - probe @ K) > 1e-5 * np.linalg.norm(K):
        raise ValueError("a precomputed kernel must be symmetric, and X is not")
    return K
