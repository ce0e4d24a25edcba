"""Baird's residual algorithms, which interpolate between TD(0) and the residual gradient."""

import numpy as np
from numpy.typing import ArrayLike

from lib._jit import jit
from lib._validation.arrays import broadcast_finite_array, check_finite_array
from lib._validation.parameters import check_integer, check_number, check_probability

_MAX_PRODUCTS_PER_CALL = 10**7  # then the kernel returns to Python, so that Ctrl-C works


def residual_descent(
    features: ArrayLike,
    next_features: ArrayLike,
    rewards: ArrayLike,
    *,
    discount: float,
    learning_rate: float,
    mix: float,
    n_epochs: int,
    initial: ArrayLike = 0.0,
) -> np.ndarray:
    """Train a linear value function on a set of transitions, by batch residual updates.

    An epoch adds ``learning_rate * td_error * (x - mix * discount * next_x)``, summed over the
    transitions, where ``td_error = reward + discount * next_x @ weights - x @ weights``.

    Parameters
    ----------
    features, next_features : array-like of shape (n_transitions, n_features)
        The state before and after each transition. A terminal state is all zeros.
    rewards : float or array-like of shape (n_transitions,)
        The reward of each transition.
    discount : float in [0, 1]
        The discount factor, gamma.
    learning_rate : float
        The step size, alpha.
    mix : float in [0, 1]
        Baird's phi. 0 is the direct method, TD(0), and 1 is the residual gradient, which is
        gradient descent on the squared TD error.
    n_epochs : int
        The number of batch updates.
    initial : float or array-like of shape (n_features,)
        The initial weights.

    Returns
    -------
    ndarray of shape (n_epochs + 1, n_features)
        The weights at the start and after each epoch.

    Raises
    ------
    OverflowError
        If the weights diverge beyond the range of a float.

    References
    ----------
    Baird (1995). Residual algorithms: reinforcement learning with function approximation.
    Proceedings of the Twelfth International Conference on Machine Learning.

    Examples
    --------
    A state of value ``w`` leads to one of value ``2 * w``, with zero reward.

    >>> settings = dict(discount=1, learning_rate=0.5, n_epochs=2, initial=1)
    >>> residual_descent([[1]], [[2]], 0, mix=0, **settings).ravel().tolist()
    [1.0, 1.5, 2.25]
    >>> residual_descent([[1]], [[2]], 0, mix=1, **settings).ravel().tolist()
    [1.0, 0.5, 0.25]
    """
    X = check_finite_array("features", features, 2)
    next_X = check_finite_array("next_features", next_features, 2)
    if next_X.shape != X.shape:
        raise ValueError(f"features has shape {X.shape}, but next_features {next_X.shape}")
    n_transitions, n_features = X.shape
    discount = check_probability("discount", discount)
    learning_rate = check_number("learning_rate", learning_rate, 0)
    mix = check_probability("mix", mix)
    rewards = broadcast_finite_array("rewards", rewards, (n_transitions,))
    n_epochs = check_integer("n_epochs", n_epochs)

    # An epoch is an affine map of the weights, so the transitions are read only once.
    discounted_next_X = discount * next_X
    update_directions = learning_rate * (X - mix * discounted_next_X)
    offset = update_directions.T @ rewards
    matrix = np.eye(n_features) + update_directions.T @ (discounted_next_X - X)

    history = np.empty((n_epochs + 1, n_features))
    history[0] = broadcast_finite_array("initial", initial, (n_features,))
    epochs_per_call = max(1, _MAX_PRODUCTS_PER_CALL // matrix.size)
    for start in range(0, n_epochs, epochs_per_call):
        segment = history[start : start + epochs_per_call + 1]
        _iterate_affine_map(matrix, offset, segment)
        if not np.isfinite(segment[-1]).all():
            raise OverflowError(
                f"the weights diverged; lower learning_rate={learning_rate:g} or "
                f"n_epochs={n_epochs}, or raise mix={mix:g}"
            )
    return history


@jit
def _iterate_affine_map(matrix: np.ndarray, offset: np.ndarray, history: np.ndarray) -> None:
    """Set ``history[t] = matrix @ history[t - 1] + offset`` for every row but the first."""
    for t in range(1, len(history)):
        for i in range(len(offset)):
            total = offset[i]
            for j in range(len(offset)):
                total += matrix[i, j] * history[t - 1, j]
            history[t, i] = total
