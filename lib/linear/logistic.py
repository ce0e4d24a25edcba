"""Binary and multinomial logistic regression."""

import math
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from lib import parallel
from lib._random import Seed
from lib._validation.arrays import check_shape
from lib._validation.estimators import (
    apply_class_weight,
    check_sample_weight,
    encode_labels,
    reset_on_fit,
    validate_data,
)
from lib._validation.parameters import (
    check_flag,
    check_integer,
    check_number,
    check_option,
    check_probability,
)
from lib.linear._base import SoftmaxClassifier, append_constant_column
from lib.linear._blocked_design import BlockedDesign
from lib.linear._l1 import minimize_with_l1
from lib.linear._newton import LogLoss, compute_softmax, encode_targets, minimize_newton
from lib.linear._outliers import find_dominant_rows, has_negligible_loss
from lib.linear._quasi_newton import (
    BlockedObjective,
    choose_dtype,
    minimize_quasi_newton,
    should_use_quasi_newton,
)

_SOLVERS = ("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")
_MIN_VARIANCE = 2e-7  # keeps the curvature positive where a probability rounds to 1
# The weights, intercepts last; the step count; and whether the solver converged.
_Solution = tuple[np.ndarray, int, bool]


class LogisticRegression(SoftmaxClassifier):
    """Logistic regression with an L2, L1 or elastic-net penalty.

    By default it minimizes ``C * (sum of log-losses) + |coef_|² / 2`` by Newton's method, or
    on a large dense table by L-BFGS, preconditioned with the Hessian of a subsample.

    Several classes share one softmax. ``X`` may be sparse, and need not be standardized.

    Parameters
    ----------
    penalty : {"auto", "l2", "l1", "elasticnet"} or None
        "auto" and "elasticnet" follow `l1_ratio`; "l2" and "l1" set it to 0 and 1.
    C : float
        The inverse strength of the penalty; ``math.inf`` for none.
    l1_ratio : float in [0, 1]
        The penalty is ``l1_ratio * sum(|coef_|) + (1 - l1_ratio) * |coef_|² / 2``. Above 0, the
        solver is L-BFGS-B, and 50 of its iterations count as a step.
    fit_intercept : bool
        Whether to fit an intercept.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's samples.
    solver : str
        Any of scikit-learn's names. Only "liblinear" has an effect, because only its optimum
        differs: it takes two classes and penalizes the intercept, as the weight of a constant
        feature of value `intercept_scaling`.
    intercept_scaling : float
        See `solver`.
    warm_start : bool
        Whether to start from the previous fit's solution.
    n_jobs : int or None
        Threads for a large dense table; -1 uses every core. The result does not depend on it.
    dual, random_state, verbose
        Accepted as in scikit-learn, with no effect.
    tol : float
        Stop after a step that is predicted to lower the mean loss by less than ``tol ** 2``.
    max_iter : int
        The maximum number of steps, each with a new Hessian. Reaching it gives a
        `ConvergenceWarning`.

    Attributes
    ----------
    coef_, intercept_ : ndarray
        One row and one value for each class; with two classes, one in all.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_iter_ : ndarray of shape (1,)
        The number of steps taken.

    Examples
    --------
    >>> model = LogisticRegression(C=math.inf).fit([[0]] * 2 + [[1]] * 4, [0, 1, 0, 1, 1, 1])
    >>> model.predict_proba([[0], [1]])[:, 1].round(3)
    array([0.5 , 0.75])
    """

    _sparse_format = "csr"

    def __init__(
        self,
        penalty: str | None = "auto",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-3,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | str | None = None,
        random_state: Seed = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = -1,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    @reset_on_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the coefficients by penalized maximum likelihood.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples.
        y : array-like of shape (n_samples,)
            The class labels.
        sample_weight : array-like of shape (n_samples,), optional
            Non-negative weights. A weight of 2 is equivalent to repeating the sample.

        Returns
        -------
        self
            The fitted estimator.
        """
        X, labels = validate_data(self, X, y, accept_sparse="csr", dtype=[np.float64, np.float32])
        classes, labels = encode_labels(labels)
        weights = check_sample_weight(sample_weight, len(labels))
        weights = apply_class_weight(self.class_weight, classes, labels, weights)
        if np.count_nonzero(np.bincount(labels, weights)) < 2:
            raise ValueError("sample_weight leaves only one class; a classifier needs two")
        l1_strength, l2_strength = self._resolve_penalty()
        has_intercept = check_flag("fit_intercept", self.fit_intercept)
        is_liblinear = check_option("solver", self.solver, _SOLVERS) == "liblinear"
        if is_liblinear and len(classes) > 2:
            raise ValueError(f"solver='liblinear' takes 2 classes, but y has {len(classes)}")
        intercept_scaling = 0.0
        if is_liblinear and has_intercept:
            intercept_scaling = check_number("intercept_scaling", self.intercept_scaling, 0)
            X = append_constant_column(X, intercept_scaling)
            has_intercept = False
        tol = check_number("tol", self.tol, 0, closed=True)
        max_steps = check_integer("max_iter", self.max_iter)
        n_outputs = 1 if len(classes) == 2 else len(classes)
        initial_weights = self._initialize_weights(
            (n_outputs, X.shape[1] + 1), has_intercept, intercept_scaling
        )
        is_large = not l1_strength and should_use_quasi_newton(X, n_outputs)

        def solve(weights: np.ndarray) -> _Solution:
            problem = X, labels, weights, l2_strength, has_intercept, initial_weights
            if is_large:
                return _solve_in_blocks(*problem, tol**2, max_steps, parallel_map)
            return _solve_whole(*problem, tol**2, max_steps, l1_strength)

        with (
            parallel.threads(self.n_jobs, enabled=is_large) as parallel_map,
            np.errstate(over="ignore", invalid="ignore"),
        ):
            W, n_steps, has_converged = _solve_despite_outliers(solve, X, labels, weights)
        if not has_converged:
            message = f"The solver had not converged at max_iter={max_steps}; raise it or lower C"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

        coef = W[:, :-1].copy()
        intercept = W[:, -1].copy()
        if n_outputs > 1:  # the softmax ignores a shift common to every class
            intercept -= intercept.mean()
            if not l1_strength:
                coef -= coef.mean(axis=0)
        if intercept_scaling:
            intercept = intercept_scaling * coef[:, -1]
            coef = coef[:, :-1]
        self.classes_ = classes
        self.n_iter_ = np.array([n_steps])
        self.coef_ = coef
        self.intercept_ = intercept
        return self

    def _resolve_penalty(self) -> tuple[float, float]:
        """Return the factors on the L1 and L2 terms."""
        strength = 0.0 if math.inf == self.C else 1 / check_number("C", self.C, 0)
        if self.penalty is None:
            return 0.0, 0.0
        check_option("penalty", self.penalty, ("auto", "l2", "l1", "elasticnet"))
        l1_ratio = check_probability("l1_ratio", 0 if self.l1_ratio is None else self.l1_ratio)
        l1_ratio = {"l2": 0, "l1": 1}.get(self.penalty, l1_ratio)
        return strength * l1_ratio, strength * (1 - l1_ratio)

    def _initialize_weights(
        self, shape: tuple[int, int], has_intercept: bool, intercept_scaling: float
    ) -> np.ndarray:
        """Return zeros, or under `warm_start` the previous solution, intercepts last."""
        initial_weights = np.zeros(shape)
        n_features = self.n_features_in_
        if check_flag("warm_start", self.warm_start) and hasattr(self, "coef_"):
            initial_weights[:, :n_features] = check_shape(
                "coef_", self.coef_, (len(initial_weights), n_features)
            )
            intercept = check_shape("intercept_", self.intercept_, (len(initial_weights),))
            if intercept_scaling:
                initial_weights[:, n_features] = intercept / intercept_scaling
            elif has_intercept:
                initial_weights[:, -1] = intercept
        return initial_weights


def _shift_origin(W: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Return the weights that give the same scores on ``X - origin`` as `W` does on `X`."""
    return np.column_stack([W[:, :-1], W[:, -1] + W[:, :-1] @ origin])


def _solve_despite_outliers(
    solve: Callable[[np.ndarray], _Solution], X: Any, labels: np.ndarray, weights: np.ndarray
) -> _Solution:
    """Return ``solve(weights)``, or its equivalent without the extreme rows that add no loss."""
    full_solution = solve(weights)
    excluded = find_dominant_rows(X, full_solution[0][:, :-1])
    while len(excluded):
        remaining_weights = weights.copy()
        remaining_weights[excluded] = 0
        if not remaining_weights.any():
            break
        solution = solve(remaining_weights)
        W = solution[0]
        is_harmless = has_negligible_loss(X[excluded] @ W[:, :-1].T + W[:, -1], labels[excluded])
        if is_harmless.all():
            return solution
        excluded = excluded[is_harmless]
    return full_solution


def _solve_whole(
    X: Any,
    labels: np.ndarray,
    weights: np.ndarray,
    l2_strength: float,
    has_intercept: bool,
    initial_weights: np.ndarray,
    tolerance: float,
    max_steps: int,
    l1_strength: float,
) -> _Solution:
    """Minimize the mean loss by Newton-CG, or with an L1 penalty by L-BFGS-B."""
    loss = LogLoss(X, labels, weights, l2_strength, has_intercept)
    initial_weights = _shift_origin(initial_weights, loss.origin)

    def evaluate_loss(W: np.ndarray) -> tuple[float, np.ndarray]:
        value, probabilities = loss.evaluate(W, loss.compute_scores(W))
        return value, loss.compute_gradient(W, probabilities)

    if l1_strength:
        penalty = np.append(np.full(X.shape[1], l1_strength / weights.sum()), 0)
        W, n_steps, has_converged = minimize_with_l1(
            evaluate_loss, initial_weights, penalty, loss.X, tolerance, max_steps
        )
    else:
        W, n_steps, has_converged = minimize_newton(loss, initial_weights, tolerance, max_steps)
    return _shift_origin(W, -loss.origin), n_steps, has_converged


def _solve_in_blocks(
    X: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    l2_strength: float,
    has_intercept: bool,
    initial_weights: np.ndarray,
    tolerance: float,
    max_steps: int,
    parallel_map: parallel.Map,
) -> _Solution:
    """Minimize the mean loss by preconditioned L-BFGS."""
    n_outputs = len(initial_weights)
    design = BlockedDesign(
        X, weights, n_outputs, has_intercept, choose_dtype(tolerance), parallel_map
    )
    normalized_weights = (weights / weights.sum()).astype(design.values.dtype)
    targets = encode_targets(labels, normalized_weights)

    def compute_block_loss(scores: np.ndarray, rows: slice) -> tuple[float, np.ndarray, np.ndarray]:
        proba, log_normalizer = compute_softmax(scores)
        scores *= targets[:, rows]
        losses = normalized_weights[rows] * log_normalizer - scores.sum(axis=0)
        weighted_proba = proba * normalized_weights[rows]
        curvature = np.subtract(1 + _MIN_VARIANCE, proba, out=proba)
        curvature *= weighted_proba
        weighted_proba -= targets[:, rows]
        return losses.sum(dtype=np.float64), weighted_proba, curvature

    penalty = np.append(np.full(X.shape[1], l2_strength / weights.sum()), 0)
    objective = BlockedObjective(
        design, compute_block_loss, np.diag(np.sqrt(penalty)), is_shift_invariant=n_outputs > 1
    )
    initial_weights = _shift_origin(initial_weights, design.origin)
    if n_outputs > 1:  # no step changes the mean over the classes, whose optimum is 0
        initial_weights -= initial_weights.mean(axis=0)
    W, n_steps, has_converged = minimize_quasi_newton(
        objective, initial_weights, lambda _: tolerance, max_steps
    )
    return _shift_origin(W, -design.origin), n_steps, has_converged
