"""The decomposition (working-set) method, for SVM duals that share one Gram matrix.

In each round, every problem runs SMO on a working set small enough for the processor's cache. The
Gram rows of the updated samples are then computed in blocks, once for all problems. When the
kernel cache cannot hold the rows of every problem, the later ones wait for the earlier to finish.
"""

import numpy as np

from lib.kernels._gram import Gram
from lib.kernels._smo import find_gradient_extremes, run_smo, select_violators
from lib.parallel import Map

_INITIAL_WORKING_SET_SIZE = 128
_MAX_WORKING_SET_SIZE = 512
_MAX_STEPS_PER_ROUND = 20_000
_MAX_CACHE_FRACTION = 0.6  # for support vectors; the rest is left for rows that come and go


class DualProblem:
    """The dual of one binary SVM, and its current solution `beta`."""

    def __init__(self, signs: np.ndarray, costs: np.ndarray, gradient: np.ndarray) -> None:
        self.lower = np.minimum(signs * costs, 0)
        self.upper = np.maximum(signs * costs, 0)
        self.beta = np.zeros(len(signs))
        self.gradient = gradient
        self.n_steps = 0
        self.has_converged = False
        self._working_set = np.empty(0, np.int64)
        self._working_set_size = _INITIAL_WORKING_SET_SIZE

    @property
    def intercept(self) -> float:
        """The mean gradient of the free support vectors, or else the feasible range's midpoint."""
        is_free = (self.lower < self.beta) & (self.beta < self.upper)
        return float(np.mean(self.gradient[is_free] if is_free.any() else self._find_extremes()))

    def run_round(self, gram: Gram, tol: float, max_steps: float) -> tuple[np.ndarray, np.ndarray]:
        """Optimize one working set. Return the indices and the deltas of the betas that changed.

        The caller must then update `gradient`.
        """
        max_gradient, min_gradient = self._find_extremes()
        violation = max_gradient - min_gradient
        self.has_converged = violation < tol
        if self.has_converged or self.n_steps >= max_steps:
            return self._working_set[:0], self.beta[:0]
        if gram.is_small:
            indices = np.arange(len(self.beta))
            inner_tol = 0.9 * tol
        else:
            indices = self._select_working_set(max_gradient, min_gradient)
            # Updates outside the working set would soon undo a much more precise solution.
            inner_tol = max(tol / 2, violation / 10)
        beta = self.beta[indices]
        step_limit = int(min(_MAX_STEPS_PER_ROUND, max_steps - self.n_steps))
        self.n_steps += run_smo(
            gram.get_submatrix(indices),
            self.gradient[indices],
            beta,
            self.lower[indices],
            self.upper[indices],
            inner_tol,
            step_limit,
        )
        delta = beta - self.beta[indices]
        self.beta[indices] = beta
        return indices[delta != 0], delta[delta != 0]

    def _find_extremes(self) -> tuple[float, float]:
        return find_gradient_extremes(self.gradient, self.beta, self.lower, self.upper)

    def _select_working_set(self, max_gradient: float, min_gradient: float) -> np.ndarray:
        """Return the worst violators on each side, then the previous set's newest free samples."""
        previous = self._working_set
        beta = self.beta[previous]
        is_free = (self.lower[previous] < beta) & (beta < self.upper[previous])
        retained = previous[is_free][: self._working_set_size * 3 // 4]
        is_selected = np.zeros(len(self.beta), bool)
        is_selected[retained] = True
        n_per_side = (self._working_set_size - len(retained)) // 2
        increasing = select_violators(
            self.gradient, self.beta, self.upper, 1.0, min_gradient, is_selected, n_per_side
        )
        decreasing = select_violators(
            self.gradient, self.beta, self.lower, -1.0, -max_gradient, is_selected, n_per_side
        )
        self._working_set = np.concatenate([increasing, decreasing, retained])
        # Few early violators end as support vectors and each costs a Gram row, so start small.
        self._working_set_size = min(2 * self._working_set_size, _MAX_WORKING_SET_SIZE)
        return self._working_set


def solve_duals(
    gram: Gram,
    signs: np.ndarray,
    costs: np.ndarray,
    tol: float,
    max_steps: float,
    parallel_map: Map,
) -> list[DualProblem] | None:
    """Solve a dual for each row of `signs`. Return None if `gram` is too imprecise for `tol`."""
    gradients = signs.astype(np.float64, order="C")  # each problem holds a view of its row
    duals = [
        DualProblem(row, costs, gradient) for row, gradient in zip(signs, gradients, strict=True)
    ]
    unfinished = dict(enumerate(duals))

    def run_round(dual: DualProblem) -> tuple[np.ndarray, np.ndarray]:
        return dual.run_round(gram, tol, max_steps)

    while unfinished:
        scheduled = _schedule_problems(unfinished, gram.capacity)
        results = parallel_map(run_round, scheduled.values())
        updates = {}
        for problem, (indices, delta) in zip(scheduled, results, strict=True):
            if len(indices):
                updates[problem] = indices, delta
            else:
                del unfinished[problem]
        if not updates:
            continue
        errors = (np.linalg.norm(duals[problem].beta * gram.rounding_error) for problem in updates)
        if not all(error < tol for error in errors):
            return None
        union = np.unique(np.concatenate([indices for indices, _ in updates.values()]))
        deltas = np.zeros((len(duals), len(union)))
        for problem, (indices, delta) in updates.items():
            deltas[problem, union.searchsorted(indices)] = delta
        gram.update_gradients(gradients, deltas, union, parallel_map)
    return duals


def _schedule_problems(unfinished: dict[int, DualProblem], capacity: int) -> dict[int, DualProblem]:
    """Return the first problem, and as many more as the cache can hold support vectors for."""
    n_samples = len(next(iter(unfinished.values())).beta)
    if capacity >= n_samples:
        return dict(unfinished)
    scheduled: dict[int, DualProblem] = {}
    is_support = np.zeros(n_samples, bool)
    for problem, dual in unfinished.items():
        is_support |= dual.beta != 0
        if scheduled and np.count_nonzero(is_support) > _MAX_CACHE_FRACTION * capacity:
            break
        scheduled[problem] = dual
    return scheduled
