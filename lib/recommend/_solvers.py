"""Kernels for matrix factorization: stochastic gradient descent and conjugate gradients.

Factor matrices are float32 with one contiguous row for each user or item, so every inner loop
runs along a row and is vectorized.
"""

from typing import Any

import numpy as np

from lib._jit import jit
from lib.recommend._ratings import ITEM

_N_CG_STEPS = 3
_CG_TOLERANCE = 1e-18  # on the squared norm of the residual


@jit(inline=True)
def _compute_dot(a: np.ndarray, b: np.ndarray) -> Any:
    total = np.float32(0)
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@jit(inline=True)
def _add_scaled(out: np.ndarray, scale: Any, vector: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] += scale * vector[k]


@jit(allocates=True)
def compute_pair_scores(
    P: np.ndarray, Q: np.ndarray, users: np.ndarray, items: np.ndarray
) -> np.ndarray:
    """Return ``P[user] @ Q[item]`` for each pair, without copying the rows."""
    scores = np.empty(len(users), np.float32)
    for i in range(len(users)):
        scores[i] = _compute_dot(P[users[i]], Q[items[i]])
    return scores


@jit
def run_sgd_epoch(
    keys: np.ndarray,
    values: np.ndarray,
    indptr: np.ndarray,
    user_order: np.ndarray,
    P: np.ndarray,
    Q: np.ndarray,
    Y: np.ndarray,
    offsets: np.ndarray,
    learning_rate: np.float32,
    decay: np.float32,
    workspace: np.ndarray,
) -> None:
    """Take a gradient step for each rating, user by user, updating the model in place.

    P and Q are the user and item factors, and Y the implicit-feedback factors of SVD++. `Y` and
    `offsets` have no rows if they are not in the model. Each step multiplies the parameters that
    it uses by `decay`, which applies the L2 penalty.

    A user's vector is their row of P plus the normalized sum of the rows of Y for their items.
    Those rows all get the same gradient, so only the sum is updated at each rating, and the rows
    once, after the user's last. An epoch therefore takes time linear in the number of ratings.
    """
    implicit_sum = workspace[0]
    decayed_initial_sum = workspace[1]
    for user in user_order:
        p = P[user]
        start = indptr[user]
        stop = indptr[user + 1]
        implicit_stop = stop if len(Y) else start
        normalizer = np.float32((stop - start) ** -0.5)
        implicit_sum.fill(0)
        for i in range(start, implicit_stop):
            _add_scaled(implicit_sum, normalizer, Y[keys[ITEM, i]])
        total_decay = decay ** np.float32(stop - start)
        for k in range(len(p)):
            decayed_initial_sum[k] = total_decay * implicit_sum[k]

        for i in range(start, stop):
            q = Q[keys[ITEM, i]]
            error = values[i]
            for k in range(len(q)):
                error -= (p[k] + implicit_sum[k]) * q[k]
            for kind in range(len(offsets)):
                error -= offsets[kind, keys[kind, i]]
            step = learning_rate * error
            for kind in range(len(offsets)):
                offsets[kind, keys[kind, i]] = decay * offsets[kind, keys[kind, i]] + step
            if len(Y):
                for k in range(len(q)):
                    user_factor = p[k] + implicit_sum[k]
                    item_factor = q[k]
                    p[k] = decay * p[k] + step * item_factor
                    implicit_sum[k] = decay * implicit_sum[k] + step * item_factor
                    q[k] = decay * item_factor + step * user_factor
            else:
                for k in range(len(q)):
                    new_user_factor = decay * p[k] + step * q[k]
                    new_item_factor = decay * q[k] + step * p[k]
                    p[k] = new_user_factor
                    q[k] = new_item_factor

        # Distribute the change in the sum among the rows of Y.
        for i in range(start, implicit_stop):
            y = Y[keys[ITEM, i]]
            for k in range(len(y)):
                y[k] = total_decay * y[k] + normalizer * (implicit_sum[k] - decayed_initial_sum[k])


@jit
def solve_rows(
    indices: np.ndarray,
    weights: np.ndarray,
    targets: np.ndarray,
    indptr: np.ndarray,
    penalties: np.ndarray,
    diagonal: np.ndarray,
    fixed: np.ndarray,
    rows: np.ndarray,
    workspace: np.ndarray,
) -> None:
    """Take three conjugate-gradient steps on each x in `rows`, in place.

    The system is ``(diagonal + penalty + sum(weight * q q')) x = sum(target * q)``, summed over
    the rows q of `fixed` that the CSR arrays `indices` and `indptr` list for x. Its matrix is never
    formed: a product with it costs two passes over each q.
    """
    residual = workspace[0]
    direction = workspace[1]
    product = workspace[2]
    for row in range(len(rows)):
        x = rows[row]
        squared_norm = np.float32(0)
        for step in range(_N_CG_STEPS + 1):
            # Step 0 computes A x - b, and the others A times the search direction, in one loop.
            is_initial = step == 0
            v = x if is_initial else direction
            for k in range(len(x)):
                product[k] = (diagonal[k] + penalties[row]) * v[k]
            i = indptr[row]
            stop = indptr[row + 1]
            target_scale = np.float32(is_initial)
            while i + 4 <= stop:  # unrolled, so that four rows share each load and store
                a = fixed[indices[i]]
                b = fixed[indices[i + 1]]
                c = fixed[indices[i + 2]]
                d = fixed[indices[i + 3]]
                coef_a = coef_b = coef_c = coef_d = np.float32(0)
                for k in range(len(x)):
                    coef_a = coef_a + a[k] * v[k]
                    coef_b = coef_b + b[k] * v[k]
                    coef_c = coef_c + c[k] * v[k]
                    coef_d = coef_d + d[k] * v[k]
                coef_a = weights[i] * coef_a - target_scale * targets[i]
                coef_b = weights[i + 1] * coef_b - target_scale * targets[i + 1]
                coef_c = weights[i + 2] * coef_c - target_scale * targets[i + 2]
                coef_d = weights[i + 3] * coef_d - target_scale * targets[i + 3]
                for k in range(len(x)):
                    product[k] += coef_a * a[k] + coef_b * b[k] + coef_c * c[k] + coef_d * d[k]
                i += 4
            for j in range(i, stop):
                q = fixed[indices[j]]
                _add_scaled(product, weights[j] * _compute_dot(q, v) - target_scale * targets[j], q)

            if is_initial:
                for k in range(len(x)):
                    residual[k] = direction[k] = -product[k]
                squared_norm = _compute_dot(residual, residual)
            else:
                step_size = squared_norm / _compute_dot(direction, product)
                _add_scaled(x, step_size, direction)
                _add_scaled(residual, -step_size, product)
                previous_squared_norm = squared_norm
                squared_norm = _compute_dot(residual, residual)
                for k in range(len(x)):
                    direction[k] = residual[k] + squared_norm / previous_squared_norm * direction[k]
            if squared_norm < _CG_TOLERANCE:
                break
