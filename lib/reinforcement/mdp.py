"""Finite Markov decision processes, with value iteration and policy evaluation."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import spsolve

from lib._validation.arrays import broadcast_finite_array, check_finite_array, check_indices
from lib._validation.parameters import check_number, check_probability


class MDP:
    """A finite Markov decision process.

    The process never terminates. Model a terminal state as one that leads back to the start, or as
    an absorbing state with zero reward.

    Parameters
    ----------
    transitions : array-like of shape (n_states, n_actions, n_states), or sparse matrix
        The probability of each next state. A sparse matrix has a row for each state-action pair,
        at index ``state * n_actions + action``.
    rewards : array-like of shape (n_states, n_actions)
        The expected reward of each action in each state.

    Examples
    --------
    In either of two states, action 0 stays and action 1 switches. Staying in state 1 is rewarded.

    >>> mdp = MDP([[[1, 0], [0, 1]], [[0, 1], [1, 0]]], [[0, 0], [1, 0]])
    >>> value_iteration(mdp, discount=0.5).round(6).tolist()
    [[0.5, 1.0], [2.0, 0.5]]
    """

    def __init__(self, transitions: Any, rewards: ArrayLike) -> None:
        self._rewards = check_finite_array("rewards", rewards, 2)
        n_states, n_actions = self._rewards.shape
        self._transitions = _check_transitions(transitions, n_states, n_actions)
        # The same matrix in the dtypes that the kernels take.
        self._csr_arrays = (
            self._transitions.indptr.astype(np.int64),
            self._transitions.indices.astype(np.int64),
            self._transitions.data,
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The pair ``(n_states, n_actions)``."""
        n_states, n_actions = self._rewards.shape
        return n_states, n_actions

    def look_ahead(self, values: ArrayLike, discount: float) -> np.ndarray:
        """Compute action values from state values, by one Bellman backup.

        Parameters
        ----------
        values : float or array-like of shape (n_states,)
            The value of each next state.
        discount : float in [0, 1]
            The discount factor, gamma.

        Returns
        -------
        ndarray of shape (n_states, n_actions)
            The reward plus the discounted expectation of `values`.
        """
        values = broadcast_finite_array("values", values, self.shape[:1])
        discount = check_probability("discount", discount)
        expected_values = self._transitions @ values
        return self._rewards + discount * expected_values.reshape(self.shape)


def _check_transitions(transitions: Any, n_states: int, n_actions: int) -> sparse.csr_array:
    """Return `transitions` as a row-stochastic CSR matrix, with a row for each state and action."""
    expected_shape: tuple[int, ...]
    if sparse.issparse(transitions):
        expected_shape = (n_states * n_actions, n_states)
    else:
        transitions = check_finite_array("transitions", transitions)
        expected_shape = (n_states, n_actions, n_states)
    if transitions.shape != expected_shape:
        raise ValueError(
            f"rewards has {n_states} states and {n_actions} actions, so transitions must have "
            f"shape {expected_shape}, not {transitions.shape}"
        )
    matrix = sparse.csr_array(transitions.reshape(-1, n_states), dtype=float, copy=True)
    matrix.check_format()
    matrix.eliminate_zeros()
    if not (matrix.data > 0).all():
        raise ValueError("transitions holds a probability that is negative or NaN")
    row_sums = matrix.sum(axis=1)
    invalid_rows = np.flatnonzero(abs(row_sums - 1) > 1e-6)
    if invalid_rows.size:
        row = invalid_rows[0]
        state, action = divmod(row, n_actions)
        raise ValueError(
            f"the transition probabilities of action {action} in state {state} "
            f"sum to {row_sums[row]:g}, not 1"
        )
    matrix.data /= np.repeat(row_sums, np.diff(matrix.indptr))
    return matrix


def _check_mdp(mdp: object) -> None:
    if not isinstance(mdp, MDP):
        raise TypeError(f"mdp must be an MDP, not a {type(mdp).__name__}")


def value_iteration(mdp: MDP, discount: float, tol: float = 1e-9) -> np.ndarray:
    """Compute the optimal action values by value iteration.

    Parameters
    ----------
    mdp : MDP
        The process to solve.
    discount : float in [0, 1)
        The discount factor, gamma.
    tol : float
        The maximum error of the result. If the rewards span less than 1, it is a fraction of that
        span, so that their unit does not change the policy.

    Returns
    -------
    ndarray of shape (n_states, n_actions)
        The optimal action values. Their ``argmax(axis=1)`` is an optimal policy.
    """
    _check_mdp(mdp)
    discount = check_number("discount", discount, 0, 1, closed=True)
    tol = check_number("tol", tol, 0)
    reward_span = np.ptp(mdp._rewards)
    if 0 < reward_span < 1:
        tol *= reward_span

    horizon = discount / (1 - discount)
    q_values = mdp.look_ahead(0, discount)
    previous_values = np.zeros(len(q_values))
    a_priori_bound = horizon * abs(q_values).max()
    while True:
        values = q_values.max(axis=1)
        changes = values - previous_values
        min_change = changes.min()
        max_change = changes.max()
        # The remaining iterations add between horizon * min_change and horizon * max_change to
        # every entry. The a priori bound ends the loop when rounding keeps those two apart.
        if min(horizon * (max_change - min_change), a_priori_bound) <= tol:
            return q_values + horizon * (min_change + max_change) / 2
        q_values = mdp.look_ahead(values, discount)
        previous_values = values
        a_priori_bound *= discount


def policy_values(mdp: MDP, policy: ArrayLike, discount: float) -> np.ndarray:
    """Evaluate a deterministic policy exactly, by solving its Bellman equation.

    Parameters
    ----------
    mdp : MDP
        The process in which the policy acts.
    policy : array-like of shape (n_states,)
        The action to take in each state.
    discount : float in [0, 1)
        The discount factor, gamma.

    Returns
    -------
    ndarray of shape (n_states,)
        The expected discounted return from each state.
    """
    _check_mdp(mdp)
    n_states, n_actions = mdp.shape
    discount = check_number("discount", discount, 0, 1, closed=True)
    actions = check_indices("policy", policy, n_actions)
    if len(actions) != n_states:
        raise ValueError(f"policy has {len(actions)} actions, but there are {n_states} states")
    rows = np.arange(n_states) * n_actions + actions
    system = sparse.eye_array(n_states, format="csr") - discount * mdp._transitions[rows]
    return spsolve(system, mdp._rewards.ravel()[rows])
