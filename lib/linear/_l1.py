"""L1-penalized minimization, recast as a smooth problem with bound constraints."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize, sparse

Objective = Callable[[np.ndarray], tuple[float, np.ndarray]]

_ITERATIONS_PER_STEP = 50  # L-BFGS iterations that count as one of `max_steps`
_LIMIT_REACHED = 1  # a status code of L-BFGS-B


def minimize_with_l1(
    objective: Objective,
    initial_weights: np.ndarray,
    penalty: np.ndarray,
    X: Any,
    tol: float,
    max_steps: int,
) -> tuple[np.ndarray, int, bool]:
    """Minimize ``objective(W) + sum(penalty * abs(W))``; `objective` also gives its gradient.

    `W` is split into a positive and a negative part, which L-BFGS-B holds at exactly zero where
    the penalty dominates. Each column of `W` is scaled by the root mean square of that column
    of `X`. Returns the solution, the number of steps, and False if L-BFGS-B reached its
    iteration or evaluation limit. A failed line search counts as convergence.
    """
    squares = X.power(2) if sparse.issparse(X) else np.square(X)
    scale = np.sqrt(np.ravel(squares.mean(axis=0)))
    scale[scale == 0] = 1

    def evaluate_split_objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        positive, negative = parameters.reshape(2, *initial_weights.shape) / scale
        value, gradient = objective(positive - negative)
        gradients = np.array([penalty + gradient, penalty - gradient]) / scale
        return value + (penalty * (positive + negative)).sum(), gradients.ravel()

    max_iter = _ITERATIONS_PER_STEP * max_steps
    result = optimize.minimize(
        evaluate_split_objective,
        (np.maximum([initial_weights, -initial_weights], 0) * scale).ravel(),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds(0, np.inf),
        options={"maxiter": max_iter, "maxfun": 10 * max_iter, "gtol": tol, "ftol": 1e-15},
    )
    positive, negative = result.x.reshape(2, *initial_weights.shape) / scale
    n_steps = 1 + (result.nit - 1) // _ITERATIONS_PER_STEP
    return positive - negative, n_steps, result.status != _LIMIT_REACHED
