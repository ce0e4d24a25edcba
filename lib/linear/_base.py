"""Base classes and linear algebra that the linear models share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from lib._numerics.blas import limit_blas_threads
from lib._validation.arrays import broadcast_finite_array, check_shape
from lib._validation.classes import select_classes
from lib._validation.estimators import validate_data

MIN_RECIPROCAL_CONDITION = 1e-10  # below it, a Cholesky solve keeps fewer than 6 digits


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """Base class that predicts from `coef_` and `intercept_`.

    They have one row for each class, or a single row for two classes.
    """

    classes_: np.ndarray
    coef_: np.ndarray
    intercept_: np.ndarray
    _sparse_format: str | bool = False

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Compute the score of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            With two classes, a single score that is positive for the second class.
        """
        check_is_fitted(self, "coef_")
        X = validate_data(self, X, accept_sparse=self._sparse_format, reset=False)
        n_outputs = 1 if len(self.classes_) == 2 else len(self.classes_)
        scores = compute_scores(X, self.coef_, self.intercept_, n_outputs)
        return scores[:, 0] if n_outputs == 1 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the class with the highest score.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted labels.
        """
        scores = self.decision_function(X)
        return select_classes(self.classes_, scores)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = bool(self._sparse_format)
        return tags


class SoftmaxClassifier(LinearClassifier):
    """A linear classifier whose scores are log-probabilities, up to a constant for each sample."""

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Predict the probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns follow `classes_`.
        """
        return softmax(self._compute_logits(X), axis=1)

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """Predict the log-probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The columns follow `classes_`.
        """
        return log_softmax(self._compute_logits(X), axis=1)

    def _compute_logits(self, X: ArrayLike) -> np.ndarray:
        scores = self.decision_function(X)
        if scores.ndim == 1:  # the first of two classes has a logit of 0
            return np.column_stack([np.zeros_like(scores), scores])
        return scores


def append_constant_column(X: Any, value: float) -> Any:
    """Return dense or sparse `X` with a last column that holds `value`."""
    column = np.full((X.shape[0], 1), float(value))
    if sparse.issparse(X):
        return sparse.hstack([sparse.csr_array(X), column], "csr")
    return np.hstack([X, column])


def solve_regularized(gram: np.ndarray, right_side: np.ndarray, alpha: float) -> np.ndarray:
    """Solve ``(gram + alpha * I) x = right_side``, by the pseudo-inverse if it is singular."""
    gram.flat[:: len(gram) + 1] += alpha
    # With a unit diagonal, the condition number does not depend on the features' units.
    diagonal = check_no_overflow(gram).diagonal()
    scale = np.sqrt(np.where(diagonal > 0, diagonal, 1))[:, None]
    gram /= scale * scale.T
    factor, failed = linalg.lapack.dpotrf(gram)
    norm = linalg.lapack.dlange("1", gram.T)
    if failed or linalg.lapack.dpocon(factor, norm)[0] < MIN_RECIPROCAL_CONDITION:
        return linalg.pinvh(gram, rtol=1e-14) @ (right_side / scale) / scale
    return linalg.lapack.dpotrs(factor, right_side / scale)[0] / scale


def compute_scores(X: Any, coef: Any, intercept: Any, n_outputs: int) -> np.ndarray:
    """Return ``X @ coef.T + intercept``, after checking the shapes of the two attributes."""
    coef = check_shape("coef_", coef, (n_outputs, X.shape[1]))
    intercept = broadcast_finite_array("intercept_", intercept, (n_outputs,))
    if isinstance(X, np.ndarray) and len(X) == 1:  # limiting BLAS would cost more than the product
        return np.einsum("ij,kj->ik", X, coef) + intercept
    with limit_blas_threads():
        return X @ coef.T + intercept


def check_no_overflow(products: np.ndarray) -> np.ndarray:
    """Return `products`, sums of products of features, if all are finite."""
    if not np.isfinite(products).all():
        raise ValueError("X has values too large to square; rescale it")
    return products
