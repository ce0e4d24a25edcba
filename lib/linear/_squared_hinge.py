"""The primal problem of a linear support vector machine with the squared hinge loss."""

from typing import Any

import numpy as np
from scipy import sparse

from lib.linear._base import append_constant_column, check_no_overflow, solve_regularized
from lib.linear._blocked_design import BlockedDesign
from lib.linear._conjugate_gradient import MAX_DIRECT_FEATURES, solve_conjugate_gradient
from lib.linear._l1 import minimize_with_l1
from lib.linear._quasi_newton import (
    BlockedObjective,
    choose_dtype,
    minimize_quasi_newton,
    should_use_quasi_newton,
)
from lib.parallel import Map

# The weights, the number of steps, and whether they converged.
Solution = tuple[np.ndarray, int, bool]

_MAX_QUASI_NEWTON_ITERATIONS = 15


def solve_primals(
    X: Any,
    signs: np.ndarray,
    costs: np.ndarray,
    intercept_scaling: float,
    tol: float,
    max_iter: int,
    parallel_map: Map,
    penalty: str,
) -> list[Solution]:
    """Solve the problem in each row of `signs` and `costs`.

    The last weight is that of an implicit constant feature of value `intercept_scaling`.
    """
    W = np.zeros((len(signs), X.shape[1] + 1))
    n_initial_steps = 0
    if penalty == "l2" and should_use_quasi_newton(X, len(signs)):
        W, n_initial_steps, has_converged = _run_quasi_newton(
            X, signs, costs, intercept_scaling, tol, max_iter, parallel_map
        )
        if has_converged:
            return [(weights, n_initial_steps, True) for weights in W]
    X = append_constant_column(X, intercept_scaling)

    def solve_problem(index: int) -> Solution:
        weights, n_steps, has_converged = _solve_primal(
            X,
            signs[index].astype(float),
            costs[index],
            W[index],
            penalty,
            tol,
            max_iter - n_initial_steps,
        )
        return weights, n_initial_steps + n_steps, has_converged

    return parallel_map(solve_problem, range(len(signs)))


def _solve_primal(
    X: Any,
    signs: np.ndarray,
    costs: np.ndarray,
    weights: np.ndarray,
    penalty: str,
    tol: float,
    max_iter: int,
) -> Solution:
    """Minimize the penalty plus ``costs @ max(1 - signs * (X @ w), 0) ** 2``, from `weights`.

    Unlike coordinate descent on the dual, Newton's method is not slowed by features in very
    different units.
    """
    total_cost = costs.sum()

    def evaluate_mean_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        slack = np.maximum(1 - signs * (X @ weights), 0)
        return costs @ slack**2 / total_cost, -2 / total_cost * (costs * signs * slack) @ X

    if penalty == "l1":
        strength = np.full(len(weights), 1 / total_cost)
        return minimize_with_l1(evaluate_mean_loss, weights, strength, X, tol**3, max_iter)

    slack = 1 - signs * (X @ weights)
    value = costs @ np.maximum(slack, 0) ** 2 + weights @ weights / 2
    for n_steps in range(1, max_iter + 1):
        active = np.flatnonzero(slack > 0)
        X_active = X[active] if len(active) < len(slack) else X
        curvature = 2 * costs[active]
        negative_gradient = (curvature * (signs * slack)[active]) @ X_active - weights
        step = _solve_newton_system(X_active, curvature, negative_gradient)
        decrement = negative_gradient @ step

        # Backtrack until the Armijo condition holds. The slack is linear in the step size.
        slack_step = signs * (X @ step)
        previous_value = value
        for n_halvings in range(50):
            step_size = 0.5**n_halvings
            new_weights = weights + step_size * step
            new_slack = slack - step_size * slack_step
            value = costs @ np.maximum(new_slack, 0) ** 2 + new_weights @ new_weights / 2
            if value <= previous_value * (1 + 1e-14) - 1e-4 * step_size * decrement:
                break
        weights = new_weights
        slack = new_slack
        if decrement <= max(tol**3, 1e-14) * previous_value:
            return weights, n_steps, True
    return weights, max_iter, False


def _run_quasi_newton(
    X: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    intercept_scaling: float,
    tol: float,
    max_iter: int,
    parallel_map: Map,
) -> Solution:
    """Solve the L2-penalized problems in the rows of `signs` and `costs` together, by L-BFGS.

    This takes only a few steps. A problem that needs more is nearly separable, so that exact Newton
    steps on its few active samples are cheaper.
    """
    n_outputs = len(signs)
    n_features = X.shape[1]
    tolerance = max(tol**3, 1e-14)
    design = BlockedDesign(
        X,
        costs.max(axis=0),
        n_outputs,
        intercept_scaling > 0,
        choose_dtype(tolerance),
        parallel_map,
    )
    # The objective is divided by the total cost, which keeps float32 in range for any C.
    total_cost = costs.sum()
    doubled_costs = (costs * (2 / total_cost)).astype(design.values.dtype)
    signs = signs.astype(design.values.dtype)

    def compute_block_loss(scores: np.ndarray, rows: slice) -> tuple[float, np.ndarray, np.ndarray]:
        residuals = np.subtract(scores, signs[:, rows], out=scores)
        curvature = doubled_costs[:, rows] * (residuals * signs[:, rows] < 0)
        grad_scores = curvature * residuals
        residuals *= grad_scores
        return residuals.sum(axis=0).sum(dtype=np.float64) / 2, grad_scores, curvature

    # Maps weights on the centered features to the weights that are penalized and returned.
    uncenter = np.eye(n_features + 1)
    if intercept_scaling:
        uncenter[:, -1] = np.append(-design.origin, 1) / intercept_scaling
    objective = BlockedObjective(design, compute_block_loss, uncenter / np.sqrt(total_cost))
    max_steps = 1 + _MAX_QUASI_NEWTON_ITERATIONS // objective.iterations_per_step
    W, n_steps, has_converged = minimize_quasi_newton(
        objective,
        np.zeros((n_outputs, n_features + 1)),
        lambda value: tolerance * value,
        min(max_iter, max_steps),
    )
    return W @ uncenter, n_steps, has_converged


def _solve_newton_system(X: Any, curvature: np.ndarray, right_side: np.ndarray) -> np.ndarray:
    """Solve ``(I + X.T @ diag(curvature) @ X) step = right_side``."""
    if X.shape[1] <= MAX_DIRECT_FEATURES:
        scaled = X * np.sqrt(curvature)[:, None]
        gram = scaled.T @ scaled
        if sparse.issparse(gram):
            gram = gram.toarray()
        return solve_regularized(gram, right_side[:, None], 1.0)[:, 0]
    diagonal = check_no_overflow(curvature @ X**2 + 1)
    return solve_conjugate_gradient(
        lambda vector: vector + (curvature * (X @ vector)) @ X,
        lambda residual: residual / diagonal,
        right_side,
    )
