"""Ridge regression: least squares with a penalty on the squared coefficients."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, optimize, sparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lib._numerics.blas import limit_blas_threads
from lib._random import Seed
from lib._validation.arrays import check_finite_array
from lib._validation.estimators import check_sample_weight, reset_on_fit, validate_data
from lib._validation.parameters import check_flag, check_integer, check_number, check_option
from lib.linear._base import (
    MIN_RECIPROCAL_CONDITION,
    check_no_overflow,
    compute_scores,
    solve_regularized,
)
from lib.linear._centering import center_columns

_SOLVERS = ("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")
_MAX_SPARSE_DIRECT_FEATURES = 1000


class Ridge(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Linear least squares with an L2 penalty.

    It minimizes ``sum of squared errors + alpha * |coef_|²``. The intercept is not penalized.

    The solution is direct, except for a sparse `X` of more than 1,000 features, which takes
    conjugate gradients.

    Parameters
    ----------
    alpha : float or array of shape (n_targets,)
        The strength of the penalty; 0 gives ordinary least squares.
    fit_intercept : bool
        Whether to fit an intercept.
    max_iter : int, optional
        The limit on conjugate-gradient iterations. By default, 10 for each feature.
    tol : float
        The relative residual at which conjugate gradients stop.
    positive : bool
        Whether to constrain the coefficients to be non-negative. Needs a dense `X`.
    copy_X, solver, random_state
        Accepted as in scikit-learn, with no effect: `X` is never modified, every solver has the
        same optimum, and the fit is deterministic.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercept of each target.
    n_iter_ : ndarray of shape (n_targets,)
        Conjugate-gradient iterations; 1 for a direct solution.

    Examples
    --------
    >>> model = Ridge(alpha=2).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.coef_.round(6), round(model.intercept_, 6)
    (array([1.]), 2.0)
    """

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-6,
        solver: str = "auto",
        positive: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self.positive
        return tags

    @reset_on_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve for the coefficients.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The targets.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative weights. A weight of 2 is equivalent to repeating the sample.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_option("solver", self.solver, _SOLVERS)
        check_number("tol", self.tol, 0, closed=True)
        if self.max_iter is not None:
            check_integer("max_iter", self.max_iter)
        X, y = validate_data(
            self,
            X,
            y,
            accept_sparse=False if check_flag("positive", self.positive) else "csr",
            dtype=[np.float64, np.float32],
            order="C",
            multi_output=True,
        )
        targets = check_finite_array("y", y).reshape(X.shape[0], -1)
        weights = check_sample_weight(sample_weight, len(targets))
        alphas = self._check_alpha(targets.shape[1])
        coef = np.empty((len(alphas), X.shape[1]))
        self._n_targets = len(alphas)
        self.n_iter_ = np.ones(len(alphas), int)
        with limit_blas_threads(), np.errstate(over="ignore", invalid="ignore"):
            if check_flag("fit_intercept", self.fit_intercept):
                X, origin = center_columns(X, weights)
                target_mean = np.average(targets, axis=0, weights=weights)
                # Sparse columns stay uncentered, so the solver subtracts their means implicitly.
                mean = weights @ X / weights.sum()
            else:
                X = X.astype(np.float64)
                origin = mean = np.zeros(X.shape[1])
                target_mean = np.zeros(len(alphas))
            root_weights = np.sqrt(weights)[:, None]
            targets = (targets - target_mean) * root_weights
            if sample_weight is not None and sparse.issparse(X):
                X = sparse.csr_array(X).multiply(root_weights).tocsr()
            elif sample_weight is not None:
                X = X * root_weights
            for alpha in np.unique(alphas):
                has_alpha = alphas == alpha
                coef[has_alpha], self.n_iter_[has_alpha] = self._solve_coefficients(
                    X, mean * np.sqrt(weights.sum()), targets[:, has_alpha], alpha
                )
            intercept = target_mean - coef @ (origin + mean)
        self.coef_ = coef[0] if len(coef) == 1 else coef
        self.intercept_ = float(intercept[0]) if np.ndim(y) == 1 else intercept
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Compute ``X @ coef_.T + intercept_``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            The predicted targets.
        """
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        scores = compute_scores(X, np.atleast_2d(self.coef_), self.intercept_, self._n_targets)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _check_alpha(self, n_targets: int) -> np.ndarray:
        alphas = check_finite_array("alpha", self.alpha).ravel()
        if len(alphas) not in (1, n_targets) or alphas.min() < 0:
            raise ValueError(
                f"alpha must be a non-negative number, or one for each of the {n_targets} "
                f"targets, not {self.alpha!r}"
            )
        return np.broadcast_to(alphas, n_targets)

    def _solve_coefficients(
        self, X: Any, correction: np.ndarray, targets: np.ndarray, alpha: float
    ) -> tuple[np.ndarray, ArrayLike]:
        """Return the coefficients and iteration counts.

        The centered Gram matrix is ``X.T @ X - outer(correction, correction)``.
        """
        n_samples, n_features = X.shape
        if self.positive:
            stacked = np.vstack([X, np.sqrt(alpha) * np.eye(n_features)])
            padded = np.pad(targets.T, ((0, 0), (0, n_features)))
            return np.array([optimize.nnls(stacked, target)[0] for target in padded]), 1
        if sparse.issparse(X) and n_features > _MAX_SPARSE_DIRECT_FEATURES:
            return _solve_iteratively(X, correction, targets, alpha, self.tol, self.max_iter)
        if sparse.issparse(X) or n_features <= n_samples:
            gram = (X.T @ X).toarray() if sparse.issparse(X) else X.T @ X
            gram -= np.outer(correction, correction)
            return solve_regularized(gram, X.T @ targets, alpha).T, 1
        return _solve_dual(X, targets, alpha).T, 1


def _solve_dual(X: np.ndarray, targets: np.ndarray, alpha: float) -> np.ndarray:
    """Return the coefficients for a dense `X` with more features than samples."""
    kernel = check_no_overflow(X @ X.T)
    if alpha > MIN_RECIPROCAL_CONDITION * kernel.trace():
        return X.T @ solve_regularized(kernel, targets, alpha)
    # In the kernel matrix, a feature in large units would round the others away.
    left, singular_values, right = linalg.svd(X, full_matrices=False)
    is_nonzero = singular_values > 1e-15 * singular_values[0]
    factors = np.where(is_nonzero, singular_values / (singular_values**2 + alpha), 0)
    return right.T @ (factors[:, None] * (left.T @ targets))


def _solve_iteratively(
    X: Any,
    correction: np.ndarray,
    targets: np.ndarray,
    alpha: float,
    tol: float,
    max_iter: int | None,
) -> tuple[np.ndarray, list[int]]:
    """Run conjugate gradients on the normal equations, scaled to a unit diagonal."""
    diagonal = check_no_overflow(np.ravel(X.power(2).sum(axis=0)) - correction**2 + alpha)
    scale = np.sqrt(np.where(diagonal > 0, diagonal, 1))
    iteration_counts: list[int] = []

    def multiply_by_gram(vector: np.ndarray) -> np.ndarray:
        iteration_counts[-1] += 1
        vector = vector / scale
        return (X.T @ (X @ vector) - correction * (correction @ vector) + alpha * vector) / scale

    operator = LinearOperator((len(scale), len(scale)), multiply_by_gram, dtype=np.float64)
    coef = np.empty((targets.shape[1], len(scale)))
    for index, target in enumerate(targets.T):
        iteration_counts.append(0)
        coef[index], n_failed = cg(operator, X.T @ target / scale, rtol=tol, maxiter=max_iter)
        if n_failed:
            message = f"Ridge did not reach tol={tol:g} in {n_failed} iterations; raise max_iter"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return coef / scale, iteration_counts
