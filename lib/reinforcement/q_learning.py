"""Tabular Q-learning with epsilon-greedy exploration."""

from collections.abc import Callable
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lib._jit import jit
from lib._random import Seed, draw_seeds, draw_uniform, generator
from lib._validation.arrays import broadcast_finite_array, check_finite_array, check_indices
from lib._validation.parameters import (
    check_fraction,
    check_integer,
    check_number,
    check_probability,
)
from lib.reinforcement.mdp import MDP

_MAX_STEPS_PER_CALL = 2**17  # then the kernel returns to Python, so that Ctrl-C works

# The discount, the initial learning rate, and the exponent of its decay.
_Hyperparameters: TypeAlias = tuple[float, float, float]


class QLearner:
    """A table of action values, trained by one-step Q-learning.

    The *n*-th update of an entry has the step size ``learning_rate / n**power``. The convergence
    theorem covers a `discount` below 1 and a `power` in (0.5, 1]. Other values are allowed, to
    show how convergence fails.

    Parameters
    ----------
    n_states, n_actions : int
        The shape of the table.
    discount : float in [0, 1]
        The discount factor, gamma.
    learning_rate : float in (0, 1]
        The step size of an entry's first update.
    power : float
        The non-negative exponent of the step size's decay. With 0 the step size is constant.
    initial : float or array-like of shape (n_states, n_actions)
        The initial action values.
    random_state : int, Generator or None
        Seeds `explore`.

    References
    ----------
    Watkins and Dayan (1992). Q-learning. Machine Learning 8.

    Examples
    --------
    >>> from lib.reinforcement import grid_world, value_iteration
    >>> mdp = grid_world(3)
    >>> learner = QLearner(*mdp.shape, discount=0.9, random_state=0).explore(mdp, 10**6)
    >>> bool(abs(learner.values - value_iteration(mdp, 0.9)).max() < 0.05)
    True
    """

    def __init__(
        self,
        n_states: int,
        n_actions: int,
        discount: float,
        *,
        learning_rate: float = 0.9,
        power: float = 0.6,
        initial: ArrayLike = 0.0,
        random_state: Seed = None,
    ) -> None:
        shape = check_integer("n_states", n_states), check_integer("n_actions", n_actions)
        self._hyperparameters = (
            check_probability("discount", discount),
            check_fraction("learning_rate", learning_rate),
            check_number("power", power, 0, closed=True),
        )
        self._values = broadcast_finite_array("initial", initial, shape)
        self._visits = np.zeros(shape, np.int64)
        self._rng = generator(random_state)
        self._rng_state = np.array(draw_seeds(self._rng, 1), np.uint64)
        self._state = 0

    @property
    def values(self) -> np.ndarray:
        """A copy of the action values, of shape (n_states, n_actions)."""
        return self._values.copy()

    @property
    def visits(self) -> np.ndarray:
        """The number of updates of each entry, of shape (n_states, n_actions)."""
        return self._visits.copy()

    @property
    def policy(self) -> np.ndarray:
        """The greedy action in each state, of shape (n_states,)."""
        return self._values.argmax(axis=1)

    def update(
        self, states: ArrayLike, actions: ArrayLike, rewards: ArrayLike, next_states: ArrayLike
    ) -> Self:
        """Learn from recorded transitions, in order. No model of the environment is needed.

        Parameters
        ----------
        states, actions : int or array-like of shape (n_transitions,)
            The state before each transition, and the action taken.
        rewards : float or array-like of shape (n_transitions,)
            The reward received.
        next_states : int or array-like of shape (n_transitions,)
            The state after each transition.

        Returns
        -------
        QLearner
            This learner.
        """
        n_states, n_actions = self._values.shape
        transitions = (
            check_indices("states", states, n_states),
            check_indices("actions", actions, n_actions),
            check_finite_array("rewards", np.atleast_1d(rewards), 1),
            check_indices("next_states", next_states, n_states),
        )
        lengths = [len(column) for column in transitions]
        if len(set(lengths)) > 1:
            raise ValueError(f"states, actions, rewards and next_states have lengths {lengths}")
        _replay_transitions(self._values, self._visits, self._hyperparameters, *transitions)
        return self

    def explore(
        self,
        mdp: MDP,
        n_steps: int,
        *,
        epsilon: float = 1.0,
        restart: float = 0.0,
        noise: Callable[[np.random.Generator, int], ArrayLike] | None = None,
    ) -> Self:
        """Act in `mdp` and learn online, from state 0 or from where the last call stopped.

        Parameters
        ----------
        mdp : MDP
            The environment, with the same shape as the table.
        n_steps : int
            The number of transitions to sample.
        epsilon : float in [0, 1]
            The probability of a uniformly random action, in place of a greedy one.
        restart : float in [0, 1]
            The probability of jumping to a random state after a step. Set it above zero if the
            process has absorbing states, or states that cannot be reached from state 0.
        noise : callable, optional
            ``noise(rng, n)`` returns `n` numbers to add to the next `n` rewards.

        Returns
        -------
        QLearner
            This learner.
        """
        if not isinstance(mdp, MDP) or mdp.shape != self._values.shape:
            raise ValueError(
                f"mdp must be an MDP with (n_states, n_actions) = {self._values.shape}"
            )
        if noise is not None and not callable(noise):
            raise TypeError(f"noise must be a function noise(rng, n), not {noise!r}")
        epsilon = check_probability("epsilon", epsilon)
        restart = check_probability("restart", restart)
        for n_remaining in range(check_integer("n_steps", n_steps, 0), 0, -_MAX_STEPS_PER_CALL):
            batch_size = min(n_remaining, _MAX_STEPS_PER_CALL)
            reward_noise = 0 if noise is None else noise(self._rng, batch_size)
            self._state = _run_epsilon_greedy(
                self._values,
                self._visits,
                self._hyperparameters,
                *mdp._csr_arrays,
                mdp._rewards,
                broadcast_finite_array("noise", reward_noise, (batch_size,)),
                epsilon,
                restart,
                self._state,
                self._rng_state,
            )
        return self


@jit(inline=True)
def _update_entry(
    q_values: np.ndarray,
    visits: np.ndarray,
    hyperparameters: _Hyperparameters,
    state: int,
    action: int,
    reward: float,
    next_state: int,
) -> None:
    """Apply the Q-learning update for one transition."""
    discount, learning_rate, power = hyperparameters
    next_value = q_values[next_state, 0]
    for next_action in range(1, q_values.shape[1]):
        next_value = max(next_value, q_values[next_state, next_action])
    visits[state, action] += 1
    step_size = learning_rate * visits[state, action] ** -power if power else learning_rate
    td_error = reward + discount * next_value - q_values[state, action]
    q_values[state, action] += step_size * td_error


@jit(inline=True)
def _select_greedy_action(q_values: np.ndarray, state: int, rng_state: np.ndarray) -> int:
    """Return an action of maximum value. Ties are broken uniformly, by reservoir sampling."""
    best_action = 0
    n_ties = 1
    for action in range(1, q_values.shape[1]):
        if q_values[state, action] > q_values[state, best_action]:
            best_action = action
            n_ties = 1
        elif q_values[state, action] == q_values[state, best_action]:
            n_ties += 1
            if draw_uniform(rng_state) * n_ties < 1:
                best_action = action
    return best_action


@jit
def _replay_transitions(
    q_values: np.ndarray,
    visits: np.ndarray,
    hyperparameters: _Hyperparameters,
    states: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
    next_states: np.ndarray,
) -> None:
    for t in range(len(states)):
        _update_entry(
            q_values, visits, hyperparameters, states[t], actions[t], rewards[t], next_states[t]
        )


@jit
def _run_epsilon_greedy(
    q_values: np.ndarray,
    visits: np.ndarray,
    hyperparameters: _Hyperparameters,
    indptr: np.ndarray,
    successors: np.ndarray,
    probabilities: np.ndarray,
    rewards: np.ndarray,
    reward_noise: np.ndarray,
    epsilon: float,
    restart: float,
    state: int,
    rng_state: np.ndarray,
) -> int:
    """Take one step for each entry of `reward_noise`, and return the final state.

    `indptr`, `successors` and `probabilities` are the transition matrix in CSR format, so a step
    reads only the successors that have non-zero probability.
    """
    n_states, n_actions = q_values.shape
    for noise in reward_noise:
        if draw_uniform(rng_state) < epsilon:
            action = int(draw_uniform(rng_state) * n_actions)
        else:
            action = _select_greedy_action(q_values, state, rng_state)

        # Inverse transform sampling. It is branch-free, since an early exit would be mispredicted.
        row = state * n_actions + action
        remaining_mass = draw_uniform(rng_state)
        entry = indptr[row]
        for k in range(indptr[row], indptr[row + 1] - 1):
            remaining_mass -= probabilities[k]
            is_past_entry = remaining_mass >= 0
            entry += int(is_past_entry)
        next_state = successors[entry]

        reward = rewards[state, action] + noise
        _update_entry(q_values, visits, hyperparameters, state, action, reward, next_state)
        should_restart = restart > 0 and draw_uniform(rng_state) < restart
        state = int(draw_uniform(rng_state) * n_states) if should_restart else next_state
    return state
