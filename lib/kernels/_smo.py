"""Sequential minimal optimization (SMO) and working-set selection for the SVM dual.

The variables are the signed multipliers, beta = y * alpha, which lie between `lower` and `upper`
and sum to zero. The gradient of the dual is y - K @ beta. A solution is optimal when no beta that
can increase has a larger gradient than one that can decrease.
"""

from typing import Any

import numpy as np

from lib._jit import jit

MAX_SMO_SIZE = 1 << 11  # the number of indices that a sort key can hold
_INDEX_MASK = MAX_SMO_SIZE - 1


@jit(inline=True)
def _pack_sort_key(value: float, index: int) -> Any:
    """Return an integer that sorts as `value` does, with `index` in its lowest eleven bits."""
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & 0x7FFF_FFFF_FFFF_FFFF)) & ~_INDEX_MASK) | index


@jit(allocates=True)
def run_smo(
    K: np.ndarray,
    gradient: np.ndarray,
    beta: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    tol: float,
    max_steps: int,
) -> int:
    """Optimize `beta` two entries at a time, in place, and return the number of steps.

    The pair is chosen by the second-order rule of Fan, Chen and Lin (2005). `K` is dense and
    row-major, and a step is two contiguous loops over its rows. Each argmax is a maximum of
    integer sort keys, which vectorizes where a comparison of floats with an index does not.
    """
    n_samples = len(beta)
    diagonal = np.empty(n_samples)
    max_diagonal = 1e-200
    for k in range(n_samples):
        diagonal[k] = K[k, k]
        max_diagonal = max(max_diagonal, abs(diagonal[k]))
    min_curvature = 1e-12 * max_diagonal
    i = j = 0
    step = 0.0
    for n_steps in range(max_steps):
        # Apply the previous step to the gradient, and find the maximal violating pair.
        row_i = K[i]
        row_j = K[j]
        up_key = down_key = _pack_sort_key(-np.inf, 0)
        for k in range(n_samples):
            updated = gradient[k] - step * (np.float64(row_i[k]) - row_j[k])
            gradient[k] = updated
            up_key = max(up_key, _pack_sort_key(updated if beta[k] < upper[k] else -np.inf, k))
            down_key = max(down_key, _pack_sort_key(-updated if beta[k] > lower[k] else -np.inf, k))
        i = up_key & _INDEX_MASK
        j = down_key & _INDEX_MASK
        if beta[i] == upper[i] or beta[j] == lower[j] or gradient[i] - gradient[j] < tol:
            return n_steps

        # Keep i, and choose the j that gives the largest unconstrained gain.
        row_i = K[i]
        gradient_i = gradient[i]
        diagonal_i = diagonal[i]
        best_key = _pack_sort_key(0.0, 0)
        for k in range(n_samples):
            violation = max(gradient_i - gradient[k], 0.0) if beta[k] > lower[k] else 0.0
            curvature = max(diagonal_i + diagonal[k] - 2.0 * row_i[k], min_curvature)
            best_key = max(best_key, _pack_sort_key(violation * violation / curvature, k))
        j = best_key & _INDEX_MASK

        # Take the Newton step, clipped to the box. A multiplier lands on its bound exactly.
        max_increase = upper[i] - beta[i]
        max_decrease = beta[j] - lower[j]
        curvature = max(diagonal_i + diagonal[j] - 2.0 * row_i[j], min_curvature)
        step = min((gradient_i - gradient[j]) / curvature, max_increase, max_decrease)
        beta[i] = upper[i] if step == max_increase else beta[i] + step
        beta[j] = lower[j] if step == max_decrease else beta[j] - step
    return max_steps


@jit
def find_gradient_extremes(
    gradient: np.ndarray, beta: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> tuple[float, float]:
    """Return the largest gradient where beta can increase and the least where it can decrease."""
    max_gradient = -np.inf
    min_gradient = np.inf
    for k in range(len(beta)):
        max_gradient = max(max_gradient, gradient[k] if beta[k] < upper[k] else -np.inf)
        min_gradient = min(min_gradient, gradient[k] if beta[k] > lower[k] else np.inf)
    return max_gradient, min_gradient


@jit(allocates=True)
def select_violators(
    gradient: np.ndarray,
    beta: np.ndarray,
    bound: np.ndarray,
    sign: float,
    threshold: float,
    is_selected: np.ndarray,
    max_count: int,
) -> np.ndarray:
    """Return the samples not at `bound` with the largest ``sign * gradient`` above `threshold`.

    Samples marked in `is_selected` are skipped, and the returned ones are marked.
    """
    heap_scores = np.full(max_count, threshold)
    heap_indices = np.full(max_count, -1)
    for k in range(len(beta)):
        score = sign * gradient[k]
        if (score > heap_scores[0]) & (beta[k] != bound[k]) and not is_selected[k]:
            _replace_heap_root(heap_scores, heap_indices, score, k)
    n_selected = 0
    for index in heap_indices:
        if index >= 0:
            heap_indices[n_selected] = index
            is_selected[index] = True
            n_selected += 1
    return heap_indices[:n_selected]


@jit(inline=True)
def _replace_heap_root(scores: np.ndarray, indices: np.ndarray, score: float, index: int) -> None:
    """Replace the smallest entry of a min-heap, and sift the new entry down."""
    node = 0
    while 2 * node + 1 < len(scores):
        child = 2 * node + 1
        is_sibling_smaller = scores[min(child + 1, len(scores) - 1)] < scores[child]
        child += int(is_sibling_smaller)  # branch-free, since the outcome is unpredictable
        if scores[child] >= score:
            break
        scores[node] = scores[child]
        indices[node] = indices[child]
        node = child
    scores[node] = score
    indices[node] = index


@jit
def subtract_rows(
    gradients: np.ndarray, start: int, deltas: np.ndarray, rows: np.ndarray, slots: np.ndarray
) -> None:
    """Compute ``gradients[:, start:stop] -= deltas @ rows[slots]``, skipping zero deltas.

    Rows queue in a shift register and are applied four at a time, so that each load and store of
    the gradient serves four multiply-adds.
    """
    for problem in range(len(gradients)):
        gradient = gradients[problem, start : start + rows.shape[1]]
        delta0 = delta1 = delta2 = delta3 = 0.0
        slot0 = slot1 = slot2 = slot3 = 0
        n_queued = 0
        for k in range(len(slots)):
            if deltas[problem, k] != 0:
                delta0, delta1, delta2, delta3 = deltas[problem, k], delta0, delta1, delta2
                slot0, slot1, slot2, slot3 = slots[k], slot0, slot1, slot2
                n_queued += 1
            if n_queued == 4 or (n_queued and k == len(slots) - 1):
                row0 = rows[slot0]
                row1 = rows[slot1]
                row2 = rows[slot2]
                row3 = rows[slot3]
                for j in range(len(gradient)):
                    gradient[j] -= (
                        delta0 * row0[j] + delta1 * row1[j] + delta2 * row2[j] + delta3 * row3[j]
                    )
                delta0 = delta1 = delta2 = delta3 = 0.0
                n_queued = 0
