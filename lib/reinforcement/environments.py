"""A stochastic grid world in any number of dimensions, as a Markov decision process."""

import math

import numpy as np
from scipy import sparse

from lib._validation.parameters import check_integer, check_probability
from lib.reinforcement.mdp import MDP

MAX_TRANSITIONS = 5 * 10**7


def grid_world(side: int, dimensions: int = 2, slip: float = 0.2) -> MDP:
    """Build a grid world with the start in one corner and the goal in the opposite corner.

    The start is state 0, and the goal is the last state. Actions ``2 * axis`` and ``2 * axis + 1``
    step down and up an axis, unless a wall is in the way. At the goal, every action has reward 1
    and returns to the start. A grid of over 50 million transitions is refused.

    Parameters
    ----------
    side : int
        The number of cells along each axis, at least 2.
    dimensions : int
        The number of axes.
    slip : float in [0, 1]
        The probability that a uniformly random action replaces the chosen one.

    Returns
    -------
    MDP
        A process with ``side**dimensions`` states and ``2 * dimensions`` actions.
    """
    side = check_integer("side", side, 2)
    dimensions = check_integer("dimensions", dimensions)
    slip = check_probability("slip", slip)
    n_actions = 2 * dimensions
    # Compared as logarithms, since side**dimensions may be too large to compute.
    if dimensions * math.log(side) + 2 * math.log(n_actions) > math.log(MAX_TRANSITIONS):
        raise ValueError(
            f"a grid of side {side} in {dimensions} dimensions has more than "
            f"{MAX_TRANSITIONS:,} transitions"
        )
    n_states = side**dimensions
    goal = n_states - 1

    # The deterministic successors, of shape (n_states, n_actions).
    states = np.arange(n_states)[:, None]
    strides = np.repeat(side ** np.arange(dimensions)[::-1], 2)
    coordinates = states // strides % side
    next_coordinates = np.clip(coordinates + np.resize([-1, 1], n_actions), 0, side - 1)
    next_states = states + strides * (next_coordinates - coordinates)
    next_states[goal] = 0
    deterministic_transitions = sparse.eye_array(n_states, format="csr")[next_states.ravel()]

    # The probability of each executed action, given the chosen one.
    action_probabilities = (1 - slip) * np.eye(n_actions) + slip / n_actions
    action_noise = sparse.kron(sparse.eye_array(n_states), action_probabilities)
    rewards = np.zeros((n_states, n_actions))
    rewards[goal] = 1
    return MDP(action_noise @ deterministic_transitions, rewards)
