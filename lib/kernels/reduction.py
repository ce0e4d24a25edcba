"""The reduced set method: approximating an SVM by a shorter kernel expansion."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, optimize, sparse
from sklearn.utils import check_array, gen_batches
from sklearn.utils.validation import check_is_fitted

from lib import parallel
from lib._random import Seed, generator
from lib._validation.arrays import check_binary
from lib._validation.parameters import check_integer
from lib.kernels.functions import Kernel
from lib.kernels.svc import SVC

_RIDGE = 1e-6  # keeps the weights finite when two vectors coincide


@dataclass(frozen=True, eq=False)
class ReducedSet:
    """A classifier whose decision function is ``kernel(x, vectors) @ weights + intercept``.

    Attributes
    ----------
    kernel : Kernel
        The kernel function.
    vectors : ndarray of shape (n_vectors, n_features)
        The reduced set vectors.
    weights : ndarray of shape (n_vectors,)
        Their coefficients.
    intercept : float
        The constant term.

    Examples
    --------
    >>> model = ReducedSet(Kernel("linear"), np.array([[1.0, 2.0]]), np.array([2.0]), -1.0)
    >>> model.decision_function([[1, 1]])
    array([5.])
    """

    kernel: Kernel
    vectors: np.ndarray
    weights: np.ndarray
    intercept: float

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Evaluate the kernel expansion.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            The scores, positive for the positive class.
        """
        rows = check_array(X, input_name="X")
        if rows.shape[1] != self.vectors.shape[1]:
            raise ValueError(f"X has {rows.shape[1]} features, not {self.vectors.shape[1]}")
        blocks = (self.kernel(rows[batch], self.vectors) for batch in gen_batches(len(rows), 256))
        return np.concatenate([block @ self.weights for block in blocks]) + self.intercept

    def with_best_intercept(self, X: ArrayLike, positive: ArrayLike) -> Self:
        """Return a copy whose intercept minimizes the number of errors on `X`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.
        positive : array-like of bool of shape (n_samples,)
            Whether each sample is in the positive class.

        Returns
        -------
        ReducedSet
            The same expansion with the new intercept.
        """
        scores = self.decision_function(X) - self.intercept
        is_positive = check_binary("positive", np.asarray(positive))
        if is_positive.shape != scores.shape:
            raise ValueError(
                f"positive has shape {is_positive.shape}, but X has {len(scores)} rows"
            )
        unique_scores, inverse = np.unique(scores, return_inverse=True)
        # Raising the threshold past a score misclassifies its positives and corrects its negatives.
        errors = np.r_[0, np.bincount(inverse, np.where(is_positive, 1, -1)).cumsum()]
        thresholds = np.r_[
            unique_scores[0] - 1,
            (unique_scores[:-1] + unique_scores[1:]) / 2,
            unique_scores[-1] + 1,
        ]
        best_thresholds = thresholds[errors == errors.min()]
        return replace(self, intercept=-float(best_thresholds[len(best_thresholds) // 2]))


def reduced_set(
    estimator: SVC, n_vectors: int, *, max_iter: int = 100, random_state: Seed = None
) -> ReducedSet:
    """Approximate an SVM's weight vector in feature space by `n_vectors` free vectors.

    The vectors start at random support vectors and move together by L-BFGS, to a local optimum
    at best. The weights are solved exactly at every step. The intercept is the SVM's; see
    `ReducedSet.with_best_intercept`.

    Parameters
    ----------
    estimator : SVC
        Fitted to two classes, with a polynomial kernel whose `coef0` is not negative.
    n_vectors : int
        At most the number of support vectors.
    max_iter : int
        The maximum number of L-BFGS iterations. With 0, only the weights are fitted.
    random_state : int, Generator or None
        Seeds the choice of initial vectors.

    Returns
    -------
    ReducedSet
        The approximation.

    References
    ----------
    Burges and Schölkopf (1997). Improving the accuracy and speed of support vector machines.
    Advances in Neural Information Processing Systems 9, 375-381.

    Examples
    --------
    >>> X, xor = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [0, 1, 1, 0]
    >>> svm = SVC(kernel="poly", degree=2, coef0=1).fit(X, xor)
    >>> (reduced_set(svm, 3, random_state=0).decision_function(X) > 0).tolist()
    [False, True, True, False]
    """
    kernel, support, beta = _get_kernel_expansion(estimator)
    if check_integer("n_vectors", n_vectors) > len(beta):
        raise ValueError(f"n_vectors is {n_vectors}, but there are {len(beta)} support vectors")
    check_integer("max_iter", max_iter, 0)
    # In units where a typical support vector has a kernel value of 1, single precision is safe.
    typical_product = kernel.gamma * np.mean(np.sum(support**2, axis=1)) + kernel.coef0
    if typical_product == 0:
        typical_product = 1.0
    scale = (kernel.gamma / typical_product) ** 0.5
    offset = kernel.coef0 / typical_product
    X = (support * scale).astype(np.float32)
    beta_norm = np.linalg.norm(beta)
    problem = X, (beta / beta_norm).astype(np.float32), offset, kernel.degree
    Z = X[generator(random_state).choice(len(X), n_vectors, replace=False)].astype(float)

    def evaluate_objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        squared_norm, gradient, _ = _project_onto_span(parameters.reshape(n_vectors, -1), *problem)
        return -squared_norm, -gradient.ravel()

    with parallel.threads(None):  # one BLAS thread, whose rounding is the same on any machine size
        if max_iter:
            options = {"maxiter": max_iter, "maxcor": 5, "gtol": 0, "ftol": 0}
            result = optimize.minimize(
                evaluate_objective, Z.ravel(), jac=True, method="L-BFGS-B", options=options
            )
            Z = result.x.reshape(Z.shape)
        _, _, weights = _project_onto_span(Z, *problem)
    return ReducedSet(kernel, Z / scale, weights * beta_norm, float(estimator.intercept_[0]))


def _get_kernel_expansion(estimator: SVC) -> tuple[Kernel, np.ndarray, np.ndarray]:
    """Return the kernel, support vectors and dual coefficients of a binary polynomial SVM."""
    if not isinstance(estimator, SVC):
        raise ValueError(f"estimator must be a lib.kernels.SVC, not {type(estimator).__name__}")
    check_is_fitted(estimator, "dual_coef_")
    if len(estimator.classes_) != 2:
        raise ValueError(f"estimator must separate two classes, not {len(estimator.classes_)}")
    if estimator._kernel_name != "poly":
        raise ValueError(f"estimator must have a polynomial kernel, not {estimator._kernel_name!r}")
    kernel = estimator._kernel
    support = estimator.support_vectors_
    if kernel.coef0 < 0 or not kernel.degree or not kernel.gamma:
        raise ValueError(f"estimator needs coef0 ≥ 0, and degree and gamma above 0, not {kernel}")
    if sparse.issparse(support):
        support = support.toarray()
    return kernel, support, estimator.dual_coef_[0]


def _project_onto_span(
    Z: np.ndarray, X: np.ndarray, beta: np.ndarray, offset: float, degree: int
) -> tuple[float, np.ndarray, np.ndarray]:
    """Project the SVM's weight vector onto the span of `Z` in feature space.

    Returns the projection's squared norm, its gradient with respect to `Z`, and its coefficients.
    """
    cross_products = Z.astype(np.float32) @ X.T + np.float32(offset)
    inner_products = Z @ Z.T + offset
    # Each derivative is its product to the power degree - 1; the first is weighted by beta.
    cross_derivative = np.broadcast_to(beta, cross_products.shape)
    for _ in range(degree - 1):
        cross_derivative = cross_derivative * cross_products
    inner_derivative = inner_products ** (degree - 1)
    right_side = (cross_derivative * cross_products).sum(axis=1, dtype=float)
    gram = inner_derivative * inner_products
    gram[np.diag_indices_from(gram)] *= 1 + _RIDGE
    weights = linalg.solve(gram + 1e-12 * np.eye(len(Z)), right_side, assume_a="sym")
    gradient = (
        2 * degree * weights[:, None] * (cross_derivative @ X - (inner_derivative * weights) @ Z)
    )
    return float(weights @ right_side), gradient, weights
