"""Linear TD(lambda) prediction, and its fixed point on a given set of episodes."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from lib._jit import jit
from lib._validation.arrays import broadcast_finite_array, check_finite_array
from lib._validation.parameters import check_integer, check_number, check_option, check_probability

_UPDATE_MODES = ("step", "episode", "batch")
_PER_STEP = _UPDATE_MODES.index("step")
_PER_EPISODE = _UPDATE_MODES.index("episode")
_MAX_PRODUCTS_PER_CALL = 10**7  # then the kernel returns to Python, so that Ctrl-C works


class Episodes:
    """Complete episodes of observations and rewards, validated and concatenated once.

    Parameters
    ----------
    observations : iterable of array-like of shape (n_steps, n_features)
        One array for each episode. The terminal state, whose value is zero, is omitted.
    rewards : iterable of float or of array-like of shape (n_steps,)
        For each episode, the reward that follows each observation. A scalar is the outcome: the
        reward of the last step, with zero at the others.

    Examples
    --------
    >>> episodes = Episodes([[[1, 0], [0, 1]], [[0, 1]]], rewards=[5, 1])
    >>> episodes.rewards.tolist(), episodes.ends.tolist()
    ([0.0, 5.0, 1.0], [2, 3])
    """

    def __init__(self, observations: Iterable[ArrayLike], rewards: Iterable[ArrayLike]) -> None:
        if not (np.iterable(observations) and np.iterable(rewards)):
            raise TypeError("observations and rewards must each list one entry for each episode")
        matrices = [
            check_finite_array(f"observations[{i}]", X, 2) for i, X in enumerate(observations)
        ]
        reward_arrays = [check_finite_array(f"rewards[{i}]", r) for i, r in enumerate(rewards)]
        if not matrices or len(matrices) != len(reward_arrays):
            raise ValueError(
                "observations and rewards must cover the same one or more episodes, "
                f"not {len(matrices)} and {len(reward_arrays)}"
            )
        feature_counts = sorted({X.shape[1] for X in matrices})
        if len(feature_counts) > 1:
            raise ValueError(f"observations differ in their number of features: {feature_counts}")
        lengths = [len(X) for X in matrices]
        for i, n_steps in enumerate(lengths):
            shape = reward_arrays[i].shape
            if shape == ():
                reward_arrays[i] = np.append(np.zeros(n_steps - 1), reward_arrays[i])
            elif shape != (n_steps,):
                raise ValueError(f"rewards[{i}] has shape {shape}, for {n_steps} steps")
        self._observations = np.concatenate(matrices)
        self._rewards = np.concatenate(reward_arrays)
        self._ends = np.cumsum(lengths)
        for array in (self._observations, self._rewards, self._ends):
            array.flags.writeable = False  # the kernels do not check them again

    @property
    def observations(self) -> np.ndarray:
        """The observations of all episodes, of shape (n_total_steps, n_features)."""
        return self._observations

    @property
    def rewards(self) -> np.ndarray:
        """The rewards of all episodes, of shape (n_total_steps,)."""
        return self._rewards

    @property
    def ends(self) -> np.ndarray:
        """The index just past each episode's last step, of shape (n_episodes,)."""
        return self._ends


def td_lambda(
    episodes: Episodes,
    trace_decay: float,
    learning_rate: float,
    *,
    initial: ArrayLike = 0.0,
    discount: float = 1.0,
    update: str = "episode",
    n_epochs: int = 1,
) -> np.ndarray:
    """Train a linear value function, ``observation @ weights``, by TD(lambda).

    Parameters
    ----------
    episodes : Episodes
        The training data.
    trace_decay : float in [0, 1]
        The decay of the eligibility traces at each step, lambda.
    learning_rate : float
        The step size, alpha.
    initial : float or array-like of shape (n_features,)
        The initial weights.
    discount : float in [0, 1]
        The discount factor, gamma.
    update : {"episode", "step", "batch"}
        Whether the accumulated updates are applied after each episode, each step, or each epoch.
    n_epochs : int
        The number of times that the episodes are presented.

    Returns
    -------
    ndarray of shape (n_features,)
        The learned weights.

    Raises
    ------
    OverflowError
        If the weights diverge beyond the range of a float.

    References
    ----------
    Sutton (1988). Learning to predict by the methods of temporal differences. Machine Learning 3.

    Examples
    --------
    >>> episodes = Episodes([[[1, 0], [0, 1]]], [1])
    >>> td_lambda(episodes, trace_decay=0.5, learning_rate=0.1).tolist()
    [0.05, 0.1]
    """
    weights = _initialize_weights(episodes, initial)
    trace_decay = check_probability("trace_decay", trace_decay)
    discount = check_probability("discount", discount)
    learning_rate = check_number("learning_rate", learning_rate, 0, closed=True)
    update_mode = _UPDATE_MODES.index(check_option("update", update, _UPDATE_MODES))
    epochs_per_call = max(1, _MAX_PRODUCTS_PER_CALL // episodes.observations.size)
    for n_remaining in range(check_integer("n_epochs", n_epochs), 0, -epochs_per_call):
        _run_epochs(
            episodes.observations,
            episodes.rewards,
            episodes.ends,
            weights,
            trace_decay,
            discount,
            learning_rate,
            update_mode,
            min(n_remaining, epochs_per_call),
        )
        if not np.isfinite(weights).all():
            raise OverflowError(
                f"the weights diverged; try a learning_rate below {learning_rate:g}"
            )
    return weights


def td_fixed_point(
    episodes: Episodes, trace_decay: float, *, initial: ArrayLike = 0.0, discount: float = 1.0
) -> np.ndarray:
    """Solve for the limit of `td_lambda` under batch updates and a small learning rate.

    This is least-squares TD(lambda), and takes one linear solve.

    Parameters
    ----------
    episodes : Episodes
        The training data.
    trace_decay : float in [0, 1]
        The decay of the eligibility traces at each step, lambda.
    initial : float or array-like of shape (n_features,)
        The initial weights, which are kept in any direction that the observations do not span.
    discount : float in [0, 1]
        The discount factor, gamma.

    Returns
    -------
    ndarray of shape (n_features,)
        The weights at the fixed point.

    Examples
    --------
    >>> episodes = Episodes([[[1, 0], [0, 1]], [[0, 1]]], [0, 1])
    >>> td_fixed_point(episodes, trace_decay=0).round(6).tolist()
    [0.5, 0.5]
    """
    weights = _initialize_weights(episodes, initial)
    trace_decay = check_probability("trace_decay", trace_decay)
    discount = check_probability("discount", discount)
    X = episodes.observations
    next_X = np.roll(X, -1, axis=0)
    next_X[episodes.ends - 1] = 0  # the terminal states
    differences = X - discount * next_X
    td_errors = episodes.rewards - differences @ weights

    # Whiten first: the system squares the features' scales, and would lose the small ones.
    basis = _compute_whitening_basis(X)
    traces = _compute_traces(X, episodes.ends, trace_decay * discount) @ basis
    # At the fixed point the TD errors are orthogonal to the traces.
    correction = np.linalg.lstsq(traces.T @ (differences @ basis), traces.T @ td_errors)[0]
    return weights + basis @ correction


def _initialize_weights(episodes: Episodes, initial: ArrayLike) -> np.ndarray:
    """Check the type of `episodes`, and return a copy of `initial` with one weight a feature."""
    if not isinstance(episodes, Episodes):
        raise TypeError(f"episodes must be an Episodes, not a {type(episodes).__name__}")
    return broadcast_finite_array("initial", initial, episodes.observations.shape[1:])


def _compute_whitening_basis(X: np.ndarray) -> np.ndarray:
    """Return `basis`, of shape (n_features, rank), such that ``X @ basis`` is orthonormal."""
    scales = np.abs(X).max(axis=0)
    scales[scales == 0] = 1
    if scales.max() > 1e6 * scales.min():  # unscaled, the rank would be lost in rounding
        _, singular_values, directions = np.linalg.svd(X / scales, full_matrices=False)
        directions = directions / scales
    else:
        _, singular_values, directions = np.linalg.svd(X, full_matrices=False)
    is_nonzero = singular_values > singular_values[0] * max(X.shape) * np.finfo(float).eps
    return directions[is_nonzero].T / singular_values[is_nonzero]


@jit(allocates=True)
def _run_epochs(
    X: np.ndarray,
    rewards: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray,
    trace_decay: float,
    discount: float,
    learning_rate: float,
    update_mode: int,
    n_epochs: int,
) -> None:
    """Update `weights` in place. Each inner loop runs along one row of `X`, and vectorizes."""
    n_features = len(weights)
    trace = np.zeros(n_features)
    pending_update = np.zeros(n_features)
    for _ in range(n_epochs):
        start = 0
        for end in ends:
            for t in range(start, end):
                # A discount of zero at the last step drops the next value and resets the trace.
                is_last = t + 1 == end
                next_t = t if is_last else t + 1
                step_discount = 0.0 if is_last else discount
                td_error = rewards[t]
                for j in range(n_features):
                    td_error += weights[j] * (step_discount * X[next_t, j] - X[t, j])
                for j in range(n_features):
                    eligibility = trace[j] + X[t, j]
                    pending_update[j] += learning_rate * td_error * eligibility
                    trace[j] = step_discount * trace_decay * eligibility
                if (
                    update_mode == _PER_STEP
                    or (update_mode == _PER_EPISODE and is_last)
                    or t + 1 == len(X)
                ):
                    for j in range(n_features):
                        weights[j] += pending_update[j]
                        pending_update[j] = 0
            start = end


@jit(allocates=True)
def _compute_traces(X: np.ndarray, ends: np.ndarray, decay: float) -> np.ndarray:
    """Return the accumulating eligibility trace at every step, in the shape of `X`."""
    traces = X.copy()
    start = 0
    for end in ends:
        for t in range(start + 1, end):
            for j in range(X.shape[1]):
                traces[t, j] += decay * traces[t - 1, j]
        start = end
    return traces
