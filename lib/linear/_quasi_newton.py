"""L-BFGS preconditioned by a subsampled Hessian, for L2-penalized losses on large dense tables.

An iteration reads the table once, a block at a time on every core: the scores, the loss and the
gradient of a block are all computed while it is in cache. The Hessian of a subsample costs about
one such pass and removes the ill-conditioning that slows plain L-BFGS, whose updates in turn
correct the subsample's error.
"""

import collections
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from lib.linear._blocked_design import BlockedDesign
from lib.linear._conjugate_gradient import MAX_DIRECT_FEATURES, Operator, factorize_with_damping

# Maps a block's scores, of shape (n_outputs, n_rows), and its rows to the summed loss and its first
# and second derivatives by each score. It may overwrite the scores.
BlockLoss = Callable[[np.ndarray, slice], tuple[float, np.ndarray, np.ndarray]]

_MIN_TABLE_SIZE = 100_000  # values in X; on fewer, exact Newton steps are as fast
_MAX_PRECONDITIONER_SIZE = 2**24
_MIN_FLOAT32_TOLERANCE = 1e-7
_HISTORY_LENGTH = 12
_MIN_ITERATIONS_PER_STEP = 3
_MAX_BACKTRACKS = 30


def should_use_quasi_newton(X: Any, n_outputs: int) -> bool:
    """Return whether `X` is dense and large, yet narrow enough for a Hessian for each output."""
    n_samples, n_features = X.shape
    return (
        not sparse.issparse(X)
        and n_samples * n_features > _MIN_TABLE_SIZE
        and n_features <= MAX_DIRECT_FEATURES
        and n_outputs * n_features**2 <= _MAX_PRECONDITIONER_SIZE
    )


def choose_dtype(tolerance: float) -> type[np.floating]:
    """Return float32, if it can resolve a relative change of `tolerance` in a loss."""
    return np.float32 if tolerance >= _MIN_FLOAT32_TOLERANCE else np.float64


class Iterate(NamedTuple):
    """The objective at the weights `W`, and each block's second derivatives by the scores."""

    W: np.ndarray
    value: float
    gradient: np.ndarray
    curvatures: tuple[np.ndarray, ...]


class BlockedObjective:
    """The sum of `block_loss` over the blocks, plus ``|W @ penalty_factor|² / 2``.

    `W` has shape (n_outputs, n_features + 1). With `is_shift_invariant`, as for a softmax, the loss
    ignores a vector added to every row of `W`.
    """

    def __init__(
        self,
        design: BlockedDesign,
        block_loss: BlockLoss,
        penalty_factor: np.ndarray,
        is_shift_invariant: bool = False,
    ) -> None:
        self.design = design
        self._block_loss = block_loss
        self._penalty_factor = penalty_factor
        self._penalty_hessian = penalty_factor @ penalty_factor.T
        self._is_shift_invariant = is_shift_invariant
        n_samples, n_columns = design.values.shape
        self._uniforms = np.random.default_rng(0).random(n_samples, np.float32)
        # A Hessian costs n_columns² for each draw, so a wide table gets fewer for each column.
        self._n_draws = int(n_columns * np.clip(100 * n_samples / n_columns**2, 6, 200))
        self.iterations_per_step = _MIN_ITERATIONS_PER_STEP + n_columns // 24

    def evaluate(self, W: np.ndarray) -> Iterate:
        """Return the objective and its derivatives, from one pass over the design matrix."""
        X = self.design.values
        rounded = W.astype(X.dtype)

        def evaluate_block(rows: slice) -> tuple[float, np.ndarray, np.ndarray]:
            with np.errstate(over="ignore", invalid="ignore"):
                loss, grad_scores, curvature = self._block_loss(rounded @ X[rows].T, rows)
                return loss, np.dot(grad_scores, X[rows]), curvature

        results = self.design.parallel_map(evaluate_block, self.design.blocks)
        losses, gradients, curvatures = zip(*results, strict=True)
        penalized = W @ self._penalty_factor
        value = sum(losses) + np.vdot(penalized, penalized) / 2
        gradient = sum(gradients, penalized @ self._penalty_factor.T)
        return Iterate(W, value, gradient, curvatures)

    def build_preconditioner(self, iterate: Iterate) -> Operator:
        """Return the inverse of an estimate of the Hessian's diagonal block for each output."""
        curvatures = np.hstack(iterate.curvatures)
        if not iterate.W.any() and (curvatures == curvatures[0]).all():
            factors = [self._factorize_hessian(curvatures[0])] * len(curvatures)
        else:
            factors = self.design.parallel_map(self._factorize_hessian, curvatures)

        def precondition(gradient: np.ndarray) -> np.ndarray:
            pairs = zip(factors, gradient, strict=True)
            step = np.array([lapack.dpotrs(factor, row)[0] for factor, row in pairs])
            return step - step.mean(axis=0) if self._is_shift_invariant else step

        return precondition

    def _factorize_hessian(self, curvature: np.ndarray) -> np.ndarray:
        """Return the Cholesky factor of one output's Hessian, estimated by importance sampling."""
        leverage = self.design.leverage
        importance = curvature * leverage
        # A row is drawn with probability min(importance / threshold, 1), and reweighted.
        threshold = importance.sum() / self._n_draws
        rows = np.flatnonzero(importance > threshold * self._uniforms)
        weights = np.maximum(curvature[rows], threshold / leverage[rows])
        scaled = self.design.values.take(rows, axis=0)
        scaled *= np.sqrt(weights)[:, None]
        gram = scaled.T @ scaled
        return factorize_with_damping(gram, self._penalty_hessian)[0]


def minimize_quasi_newton(
    objective: BlockedObjective,
    W: np.ndarray,
    get_tolerance: Callable[[float], float],
    max_steps: int,
) -> tuple[np.ndarray, int, bool]:
    """Minimize `objective` from `W`. Return the weights, the step count, and whether it converged.

    A step is a new preconditioner and a few iterations with it. The last iteration is one that
    predicts a decrease below `get_tolerance` of the objective's value.
    """
    current = objective.evaluate(W)
    history: collections.deque = collections.deque(maxlen=_HISTORY_LENGTH)
    for n_steps in range(1, max_steps + 1):
        precondition = objective.build_preconditioner(current)
        if n_steps == 2:  # the curvature changes most in the first step
            history.clear()
        for _ in range(objective.iterations_per_step):
            direction = -_apply_inverse_hessian(current.gradient, history, precondition)
            slope = np.vdot(current.gradient, direction)
            is_last = -slope / 2 <= get_tolerance(current.value)
            trial = _search_line(objective, current, direction, 1 if is_last else _MAX_BACKTRACKS)
            if is_last or trial is None:  # None means that rounding hides any further decrease
                return (trial or current).W, n_steps, True
            W_change = trial.W - current.W
            gradient_change = trial.gradient - current.gradient
            if (curvature := np.vdot(W_change, gradient_change)) > 0:
                history.append((W_change, gradient_change, curvature))
            current = trial
    return current.W, max_steps, False


def _apply_inverse_hessian(
    gradient: np.ndarray, history: collections.deque, precondition: Operator
) -> np.ndarray:
    """Run the two-loop recursion of L-BFGS, with `precondition` as the initial inverse Hessian."""
    coefficients = []
    for W_change, gradient_change, curvature in reversed(history):
        coefficients.append(np.vdot(W_change, gradient) / curvature)
        gradient = gradient - coefficients[-1] * gradient_change
    product = precondition(gradient)
    for W_change, gradient_change, curvature in history:
        product += (coefficients.pop() - np.vdot(gradient_change, product) / curvature) * W_change
    return product


def _search_line(
    objective: BlockedObjective, start: Iterate, direction: np.ndarray, max_trials: int
) -> Iterate | None:
    """Backtrack to the first iterate that meets the Armijo condition, or return None."""
    slope = np.vdot(start.gradient, direction)
    step_size = 1.0
    for _ in range(max_trials):
        trial = objective.evaluate(start.W + step_size * direction)
        change = trial.value - start.value
        if change < 1e-4 * step_size * slope:  # False for NaN
            return trial
        # Move to the minimum of the interpolating parabola, within limits. fmax ignores NaN.
        step_size *= np.fmax(0.05, step_size * slope / (2 * (step_size * slope - change)))
    return None
