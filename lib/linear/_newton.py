"""The L2-penalized log loss, and its minimization by the Newton-CG method."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from lib.linear._base import append_constant_column, check_no_overflow
from lib.linear._centering import center_columns
from lib.linear._conjugate_gradient import (
    MAX_DIRECT_FEATURES,
    Operator,
    factorize_with_damping,
    solve_conjugate_gradient,
)

_MAX_EXACT_HESSIAN_SIZE = 100_000  # values in X; the gradient is exact at any size
_MIN_RELATIVE_CURVATURE = 0.02  # a sample below this fraction of the mean is left out of a Hessian
_EXTRAPOLATED_STEP_SIZE = 1.7
_MIN_FLOAT32_LOGIT = -30


def encode_targets(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return one-hot labels times `weights`, of shape (n_outputs, n_samples)."""
    n_classes = labels.max() + 1
    output_classes = np.array([1]) if n_classes == 2 else np.arange(n_classes)
    return (labels == output_classes[:, None]) * weights


def compute_softmax(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the softmax and the log-sum-exp of each column of `scores`.

    With a single output, the other class has a score of 0.
    """
    is_binary = len(scores) == 1
    max_score = np.maximum(scores[0], 0) if is_binary else scores.max(axis=0)
    proba = scores - max_score
    if proba.dtype == np.float32:  # arithmetic on subnormal numbers is very slow
        np.maximum(proba, _MIN_FLOAT32_LOGIT, out=proba)
    np.exp(proba, out=proba)
    normalizer = proba[0] + np.exp(-max_score) if is_binary else proba.sum(axis=0)
    proba /= normalizer
    return proba, np.log(normalizer, out=normalizer) + max_score


class LogLoss:
    """The mean log loss as a function of weights `W` of shape (n_outputs, n_features + 1).

    There is one output for each class, or a single one for two classes. The last column of `W`
    holds the intercepts. Scores and probabilities have shape (n_outputs, n_samples).
    """

    def __init__(
        self, X: Any, labels: np.ndarray, weights: np.ndarray, penalty: float, fit_intercept: bool
    ) -> None:
        n_samples, n_features = X.shape
        is_sparse = sparse.issparse(X)
        self.normalized_weights = weights / weights.sum()
        self.origin = np.zeros(n_features)
        self.has_full_preconditioner = not is_sparse and n_features <= MAX_DIRECT_FEATURES

        # Uncentered, a column with a large offset would be nearly collinear with the intercept's.
        if fit_intercept and not is_sparse:
            self.X: Any = np.empty((n_samples, n_features + 1))
            self.X[:, n_features] = 1
            _, self.origin = center_columns(X, weights, out=self.X[:, :n_features])
        else:
            if fit_intercept:
                X, self.origin = center_columns(X, weights)
            self.X = append_constant_column(X, float(fit_intercept))

        # For large X the Hessian is approximate, and computed in float32 if the range allows.
        self.is_large = self.X.size > _MAX_EXACT_HESSIAN_SIZE
        values = self.X.data if is_sparse else self.X.ravel()
        is_float32_safe = 1e-20 < check_no_overflow(values @ values) < 1e30
        self.X_hessian = self.X.astype(np.float32) if self.is_large and is_float32_safe else self.X

        self.penalty = np.append(np.full(n_features, penalty / weights.sum()), 0)
        self.targets = encode_targets(labels, self.normalized_weights)
        self.shape = (len(self.targets), n_features + 1)
        self._damping = np.zeros(n_features + 1)

    def compute_scores(self, W: np.ndarray) -> np.ndarray:
        """Return the logits of each sample."""
        return np.ascontiguousarray(W @ self.X.T)

    def evaluate(self, W: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the penalized loss and the probabilities."""
        proba, log_normalizer = compute_softmax(scores)
        loss = self.normalized_weights @ log_normalizer
        loss -= np.vdot(self.targets, scores)
        return loss + (self.penalty * W * W).sum() / 2, proba

    def compute_gradient(self, W: np.ndarray, proba: np.ndarray) -> np.ndarray:
        """Return the gradient of the penalized loss with respect to `W`."""
        return (proba * self.normalized_weights - self.targets) @ self.X + self.penalty * W

    def compute_newton_step(
        self, proba: np.ndarray, negative_gradient: np.ndarray, iteration: int
    ) -> np.ndarray:
        """Solve ``Hessian @ step = negative_gradient`` approximately. `iteration` starts at 1."""
        is_binary = len(proba) == 1
        curvature = self.normalized_weights * np.maximum((proba * (1 - proba)).mean(axis=0), 1e-12)
        if is_binary or iteration % 3 == 1:  # with many classes, rebuilding it gains little
            self._precondition = self._build_preconditioner(curvature)
        if is_binary and self.has_full_preconditioner and not self.is_large:
            return self._precondition(negative_gradient)  # the preconditioner is then exact
        multiply = self._build_hessian_product(proba, curvature)
        return solve_conjugate_gradient(multiply, self._precondition, negative_gradient)

    def _build_hessian_product(self, proba: np.ndarray, curvature: np.ndarray) -> Operator:
        """Return the Hessian-vector product, which never forms the Hessian."""
        X = self.X_hessian
        weights = self.normalized_weights
        active = np.flatnonzero(curvature > _MIN_RELATIVE_CURVATURE * curvature.mean())
        if self.is_large and len(active) < 0.7 * len(weights):
            X = X[active]
            weights = weights[active]
            proba = proba.take(active, axis=1)
        proba = proba.astype(X.dtype)
        is_significant = proba > 1e-12  # arithmetic on subnormal numbers is very slow
        proba *= is_significant  # a mask, which is faster than indexed assignment
        weighted_proba = proba * weights.astype(X.dtype)

        def multiply_by_hessian(V: np.ndarray) -> np.ndarray:
            score_change = V.astype(X.dtype) @ X.T
            score_change -= np.einsum("kn,kn->n", proba, score_change)
            score_change *= weighted_proba
            return score_change @ X + (self.penalty + self._damping) * V

        return multiply_by_hessian

    def _build_preconditioner(self, curvature: np.ndarray) -> Operator:
        """Return the inverse of a cheap approximation of the Hessian, shared by all classes."""
        if not self.has_full_preconditioner:
            diagonal = curvature @ self.X**2 + self.penalty
            diagonal[diagonal == 0] = 1
            return lambda residual: residual / diagonal

        X = self.X_hessian
        scaled = X * np.sqrt(curvature).astype(X.dtype)[:, None]
        cholesky, self._damping = factorize_with_damping(scaled.T @ scaled, np.diag(self.penalty))
        return lambda residual: lapack.dpotrs(cholesky, residual.T)[0].T


def minimize_newton(
    loss: LogLoss, W: np.ndarray, tolerance: float, max_steps: int
) -> tuple[np.ndarray, int, bool]:
    """Minimize `loss` from `W`. Return the weights, the step count, and whether it converged."""
    scores = loss.compute_scores(W) if W.any() else np.zeros(loss.targets.shape)
    value, proba = loss.evaluate(W, scores)
    for iteration in range(1, max_steps + 1):
        negative_gradient = -loss.compute_gradient(W, proba)
        step = loss.compute_newton_step(proba, negative_gradient, iteration)
        predicted_decrease = np.vdot(negative_gradient, step) / 2
        if predicted_decrease < tolerance:
            return W + step, iteration, True

        # The scores are linear in W, so the line search needs no further product with X.
        score_step = loss.compute_scores(step)
        step_size = 1.0
        new_value, proba = loss.evaluate(W + step, scores + score_step)
        if value - new_value > 1.1 * predicted_decrease:  # flatter than its quadratic model
            trial_value, trial_proba = loss.evaluate(
                W + _EXTRAPOLATED_STEP_SIZE * step, scores + _EXTRAPOLATED_STEP_SIZE * score_step
            )
            if trial_value < new_value:
                step_size = _EXTRAPOLATED_STEP_SIZE
                new_value = trial_value
                proba = trial_proba
        # Backtrack until the Armijo condition holds. A NaN value fails it.
        while step_size > 1e-12:
            if new_value <= value - 1e-4 * step_size * predicted_decrease + 1e-15:
                break
            step_size /= 2
            new_value, proba = loss.evaluate(W + step_size * step, scores + step_size * score_step)
        W = W + step_size * step
        scores = scores + step_size * score_step
        value = new_value
    return W, max_steps, False
