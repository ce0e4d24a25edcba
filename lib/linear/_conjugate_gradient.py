"""The preconditioned conjugate gradient method, truncated for inexact Newton steps."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

Operator = Callable[[np.ndarray], np.ndarray]

MAX_DIRECT_FEATURES = 1000  # with more features, the preconditioner is the Hessian's diagonal
_MAX_ITER = 200
_RELATIVE_TOLERANCE = 0.1  # on the squared, preconditioned norm of the residual


def factorize_with_damping(gram: np.ndarray, penalty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the Cholesky factor of ``gram + penalty + diag(damping)``, and `damping`.

    The damping exceeds the rounding error of `gram`, and so bounds a step along collinear columns.
    """
    hessian = gram + penalty
    diagonal = np.where(hessian.diagonal() > 0, hessian.diagonal(), 1)
    damping = (1e-6 if gram.dtype == np.float32 else 1e-8) * gram.diagonal().astype(np.float64)
    for exponent in range(-14, 4, 2):
        np.fill_diagonal(hessian, diagonal + damping)
        cholesky, error_code = lapack.dpotrf(hessian)
        if not error_code:
            break
        damping = np.maximum(10 * damping, 10.0**exponent * diagonal)
    return cholesky, damping


def solve_conjugate_gradient(
    multiply: Operator, precondition: Operator, right_side: np.ndarray
) -> np.ndarray:
    """Solve ``multiply(x) = right_side`` approximately.

    SciPy's solver measures the residual in the features' units. This one measures it in the norm
    of the preconditioner, so that a feature in small units is not neglected.
    """
    x = np.zeros_like(right_side)
    residual = right_side.copy()
    direction = precondition(residual)
    squared_norm = np.vdot(residual, direction)
    initial_squared_norm = squared_norm
    for _ in range(_MAX_ITER):
        product = multiply(direction)
        curvature = np.vdot(direction, product)
        if not curvature > 0:
            return x if x.any() else direction  # a zero step would be taken for convergence
        step_size = squared_norm / curvature
        x += step_size * direction
        residual -= step_size * product
        preconditioned = precondition(residual)
        previous_squared_norm = squared_norm
        squared_norm = np.vdot(residual, preconditioned)
        if squared_norm <= _RELATIVE_TOLERANCE * initial_squared_norm:
            break
        direction = preconditioned + squared_norm / previous_squared_norm * direction
    return x
