"""Dual coordinate descent with shrinking, for linear support vector machines."""

from typing import Any

import numpy as np
from scipy import sparse

from lib._jit import jit
from lib._random import draw_uniform
from lib._validation.arrays import canonicalize_sparse


class DualCoordinateDescent:
    """A solver for any number of binary problems on the samples `X`.

    The intercept is the weight of an implicit constant feature of value `intercept_scaling`.
    """

    def __init__(self, X: Any, intercept_scaling: float = 1.0, seed: int = 0) -> None:
        self._intercept_scaling = intercept_scaling
        self._seed = seed
        self._X = canonicalize_sparse(sparse.csr_array(X))
        self._X.check_format()
        self._data = np.array(self._X.data)
        self._indices = self._X.indices.astype(np.uint32)
        self._indptr = self._X.indptr.astype(np.int64)
        self._squared_norms = self._X.power(2).sum(axis=1) + intercept_scaling**2

    def solve(
        self,
        signs: np.ndarray,
        costs: np.ndarray,
        alpha: np.ndarray,
        tol: float,
        max_epochs: int,
        is_squared: bool = False,
    ) -> tuple[np.ndarray, int]:
        """Optimize `alpha` in place. Return the weights, intercept last, and the epoch count."""
        weights = np.zeros(self._X.shape[1] + 1)
        if alpha.any():
            weights[:-1] = (alpha * signs) @ self._X
            weights[-1] = self._intercept_scaling * (alpha @ signs)
        # The squared hinge adds to the diagonal of the dual, and removes its upper bounds.
        diagonal = np.zeros_like(costs)
        if is_squared:
            np.divide(0.5, costs, out=diagonal, where=costs > 0)
        upper_bounds = np.where(diagonal > 0, np.inf, costs)
        curvatures = np.maximum(self._squared_norms + diagonal, np.finfo(float).tiny)

        n_samples = len(signs)
        order = np.arange(n_samples)
        rng_state = np.full(1, self._seed, np.uint64)
        n_active = n_samples
        max_violation = np.inf
        n_epochs = 0
        while n_epochs < max_epochs:
            is_full_epoch = n_active == n_samples
            n_epochs += 1
            n_active, max_violation = _run_epoch(
                self._data,
                self._indices,
                self._indptr,
                self._intercept_scaling,
                curvatures,
                diagonal,
                signs,
                upper_bounds,
                alpha,
                weights,
                order[:n_active],
                max_violation,
                rng_state,
            )
            if max_violation <= tol:
                if is_full_epoch:
                    break
                n_active = n_samples  # confirm on the samples that shrinking removed
        return weights, n_epochs


@jit
def _run_epoch(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    intercept_scaling: float,
    curvatures: np.ndarray,
    diagonal: np.ndarray,
    signs: np.ndarray,
    upper_bounds: np.ndarray,
    alpha: np.ndarray,
    weights: np.ndarray,
    order: np.ndarray,
    previous_violation: float,
    rng_state: np.ndarray,
) -> tuple[int, float]:
    """Update each active multiplier once. Return the active count and the largest violation.

    The samples are CSR rows with unsigned indices, which need no check for negative values.
    Maintaining the primal `weights` makes an update cost one row's non-zeros. `order` is
    partitioned in place into visited, unvisited and shrunk samples.
    """
    n_visited = 0
    n_active = len(order)
    max_violation = 0.0
    while n_visited < n_active:
        # One step of a Fisher-Yates shuffle.
        position = n_visited + int(draw_uniform(rng_state) * (n_active - n_visited))
        i = order[position]
        order[position] = order[n_visited]
        order[n_visited] = i

        score = intercept_scaling * weights[-1]
        for entry in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            score += data[entry] * weights[indices[entry]]
        gradient = signs[i] * score - 1 + diagonal[i] * alpha[i]
        is_blocked = (alpha[i] == 0 and gradient >= 0) or (
            alpha[i] == upper_bounds[i] and gradient <= 0
        )
        if is_blocked and abs(gradient) > previous_violation / 2:  # unlikely to leave its bound
            n_active -= 1
            order[n_visited] = order[n_active]
            order[n_active] = i
            continue
        n_visited += 1
        if not is_blocked:
            max_violation = max(max_violation, abs(gradient))
            new_alpha = min(max(alpha[i] - gradient / curvatures[i], 0.0), upper_bounds[i])
            step = (new_alpha - alpha[i]) * signs[i]
            alpha[i] = new_alpha
            weights[-1] += intercept_scaling * step
            for entry in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
                weights[indices[entry]] += step * data[entry]
    return n_active, max_violation
