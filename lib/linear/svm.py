"""The linear support vector classifier."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from lib import parallel
from lib._random import Seed, draw_seeds
from lib._validation.estimators import (
    apply_class_weight,
    check_sample_weight,
    encode_labels,
    reset_on_fit,
    validate_data,
)
from lib._validation.parameters import check_flag, check_integer, check_number, check_option
from lib.linear._base import LinearClassifier
from lib.linear._coordinate_descent import DualCoordinateDescent
from lib.linear._squared_hinge import Solution, solve_primals

_MIN_PARALLEL_SIZE = 50_000


class LinearSVC(LinearClassifier):
    """A linear soft-margin SVM, whose cost is proportional to the non-zeros of `X`.

    It minimizes ``(|w|² + b²) / 2 + C * sum of losses``, so unlike in `lib.kernels.SVC` the
    intercept is penalized. With more than two classes, it trains one-vs-rest.

    Parameters
    ----------
    penalty : {"l2", "l1"}
        "l1" puts ``sum(|w|) + |b|`` in place of the squares, and needs the squared hinge.
    loss : {"squared_hinge", "hinge"}
        The square of each sample's slack, or the slack itself, as in Cortes and Vapnik (1995).
    dual : "auto" or bool
        Whether to run coordinate descent on the dual, which needs rows of about unit length, or
        Newton's method on the primal, which needs the squared hinge. "auto" takes the primal,
        where it can, if there are at least as many samples as features. On a large dense table
        the primal starts with L-BFGS, preconditioned by the Hessian of a subsample.
    tol : float
        For the dual, the tolerance on violations of the optimality (KKT) conditions.
        Newton's method stops after a step that predicts a relative gain below ``tol ** 3``.
    C : float
        The weight of the losses against the penalty.
    multi_class : "ovr"
        One-vs-rest, the only strategy.
    fit_intercept : bool
        Whether to fit an intercept.
    intercept_scaling : float
        The intercept is the weight of a constant feature of this value, so a larger one
        penalizes it less.
    class_weight : dict or "balanced", optional
        A factor on `C` for each class. In one-vs-rest, it applies where that class is positive.
    verbose : int
        Accepted as in scikit-learn, with no effect.
    random_state : int, Generator or None
        Seeds the order of coordinate descent. None is a fixed order.
    max_iter : int
        The maximum number of epochs, or of steps with a new Hessian, for each binary problem.
    n_jobs : int or None
        Threads; -1 uses every core. The result does not depend on it.

    Attributes
    ----------
    coef_ : ndarray of shape (n_outputs, n_features)
        One row for each class, or a single row for two classes.
    intercept_, n_iter_ : ndarray of shape (n_outputs,)
        The intercept and the iteration count of each binary problem.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.

    Examples
    --------
    >>> LinearSVC().fit([[0, 1], [1, 0]], ["oil", "wheat"]).predict([[0.9, 0.2]]).tolist()
    ['wheat']
    """

    _sparse_format = "csr"

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 0.01,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | str | None = None,
        verbose: int = 0,
        random_state: Seed = None,
        max_iter: int = 10_000,
        n_jobs: int | None = -1,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    @reset_on_fit
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train one binary SVM for each class, or a single one for two classes.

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
        check_option("multi_class", self.multi_class, ("ovr",))
        cost = check_number("C", self.C, 0)
        tol = check_number("tol", self.tol, 0)
        max_iter = check_integer("max_iter", self.max_iter)
        intercept_scaling = check_number("intercept_scaling", self.intercept_scaling, 0)
        if not check_flag("fit_intercept", self.fit_intercept):
            intercept_scaling = 0.0
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, order="C")
        classes, labels = encode_labels(np.asarray(y))
        weights = check_sample_weight(sample_weight, len(labels))
        positive_weights = apply_class_weight(self.class_weight, classes, labels, weights)
        positive_labels = np.array([1]) if len(classes) == 2 else np.arange(len(classes))
        is_positive = labels == positive_labels[:, None]
        signs = np.where(is_positive, np.int8(1), np.int8(-1))
        costs = np.broadcast_to(cost * positive_weights, signs.shape)
        if len(classes) > 2 and self.class_weight is not None:
            costs = np.where(is_positive, costs, cost * weights)

        is_dual = self._should_solve_dual(*X.shape)
        seed = 0 if self.random_state is None else draw_seeds(self.random_state, 1)[0]
        problem = X, signs, costs, intercept_scaling, tol, max_iter
        # Newton steps on a small table are too short to release the GIL usefully.
        is_parallel = is_dual or X.size > _MIN_PARALLEL_SIZE
        with parallel.threads(self.n_jobs, enabled=is_parallel) as parallel_map:
            if is_dual:
                results = _solve_duals(*problem, parallel_map, self.loss == "squared_hinge", seed)
            else:
                results = solve_primals(*problem, parallel_map, self.penalty)
        solutions, n_iter, has_converged = map(np.array, zip(*results, strict=True))
        if not has_converged.all():
            message = f"LinearSVC had not converged at max_iter={max_iter}; scale X, or lower C"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.classes_ = classes
        self.n_iter_ = n_iter
        self.coef_ = solutions[:, :-1]
        self.intercept_ = intercept_scaling * solutions[:, -1]
        return self

    def _should_solve_dual(self, n_samples: int, n_features: int) -> bool:
        has_dual = check_option("penalty", self.penalty, ("l2", "l1")) == "l2"
        has_primal = check_option("loss", self.loss, ("squared_hinge", "hinge")) != "hinge"
        if self.dual == "auto":
            is_dual = has_dual and (n_samples < n_features or not has_primal)
        else:
            is_dual = check_flag("dual", self.dual)
        if not (has_dual if is_dual else has_primal):
            raise ValueError(
                f"penalty={self.penalty!r} with loss={self.loss!r} and dual={self.dual!r} is not "
                "supported: 'l1' needs the primal, and 'hinge' needs the dual"
            )
        return is_dual


def _solve_duals(
    X: Any,
    signs: np.ndarray,
    costs: np.ndarray,
    intercept_scaling: float,
    tol: float,
    max_iter: int,
    parallel_map: parallel.Map,
    is_squared: bool,
    seed: int,
) -> list[Solution]:
    """Solve the problem in each row of `signs` and `costs` by dual coordinate descent."""
    solver = DualCoordinateDescent(X, intercept_scaling, seed)

    def solve_problem(index: int) -> Solution:
        alpha = np.zeros(X.shape[0])
        weights, n_epochs = solver.solve(
            signs[index].astype(float), costs[index].copy(), alpha, tol, max_iter, is_squared
        )
        return weights, n_epochs, n_epochs < max_iter

    return parallel_map(solve_problem, range(len(signs)))
