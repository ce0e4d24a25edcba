"""Barto, Sutton and Anderson's tabular actor-critic for the cart-pole task.

The state space is discretized into 162 regions, which the paper calls boxes.
"""

import math
from typing import NamedTuple

import numpy as np

from lib._jit import jit
from lib._numerics.activations import sigmoid
from lib._random import Seed, draw_seeds, draw_uniform
from lib._validation.parameters import check_integer, check_number, check_probability
from lib.reinforcement.cart_pole import (
    ANGLE_LIMIT,
    FORCE_MAGNITUDE,
    INITIAL_STATE,
    State,
    has_failed,
    step,
)

BOX_SHAPE = (3, 3, 6, 3)  # bins of position, velocity, angle and angular velocity

_DEGREE = math.radians(1)
_MAX_STEPS_PER_CALL = 2**20  # then the kernel returns to Python, so that Ctrl-C works
_MIN_TRACE = 1e-30  # a smaller trace becomes zero, since subnormal floats are very slow

# The rows of the weights and of the traces.
_ACTOR = 0
_CRITIC = 1


class Balancing(NamedTuple):
    """The result of `balance_pole`.

    Attributes
    ----------
    lengths : ndarray of shape (n_trials,)
        The number of steps in each trial.
    balanced : bool
        Whether the last trial reached `max_steps`.
    actor : ndarray of shape (3, 3, 6, 3)
        Each box's log-odds of pushing right, indexed by position, velocity, angle and angular
        velocity.
    critic : ndarray of shape (3, 3, 6, 3)
        Each box's predicted discounted reward, indexed likewise.

    Examples
    --------
    >>> result = balance_pole(max_trials=3, random_state=0)
    >>> len(result.lengths), result.balanced, result.critic.shape
    (3, False, (3, 3, 6, 3))
    """

    lengths: np.ndarray
    balanced: bool
    actor: np.ndarray
    critic: np.ndarray


def balance_pole(
    max_trials: int = 100,
    max_steps: int = 100_000,
    *,
    actor_rate: float = 1000.0,
    critic_rate: float = 0.5,
    discount: float = 0.95,
    actor_decay: float = 0.9,
    critic_decay: float = 0.8,
    random_state: Seed = None,
) -> Balancing:
    """Train an actor and a critic to balance the pole, with a reward of -1 at each failure.

    The update rules and the defaults are those of Sutton and Anderson's program ``pole.c``.

    Parameters
    ----------
    max_trials : int
        Training stops after this many failures.
    max_steps : int
        Training stops, successfully, once a trial lasts this many steps.
    actor_rate, critic_rate : float
        The learning rates. With `critic_rate` 0, the actor learns only at a failure.
    discount : float in [0, 1]
        The critic's discount factor, gamma.
    actor_decay, critic_decay : float in [0, 1)
        The factors by which the eligibility traces decay at each step.
    random_state : int, Generator or None
        Seeds the choice of actions.

    Returns
    -------
    Balancing
        The length of each trial, and the learned weights.

    Raises
    ------
    OverflowError
        If the weights diverge beyond the range of a float.

    References
    ----------
    Barto, Sutton and Anderson (1983). Neuronlike adaptive elements that can solve difficult
    learning control problems. IEEE Transactions on Systems, Man, and Cybernetics 13.

    Examples
    --------
    >>> result = balance_pole(max_trials=500, max_steps=200, random_state=0)
    >>> result.balanced, int(result.lengths[-1])
    (True, 200)
    """
    max_trials = check_integer("max_trials", max_trials)
    max_steps = check_integer("max_steps", max_steps)
    hyperparameters = (
        check_number("actor_rate", actor_rate, 0, closed=True),
        check_number("critic_rate", critic_rate, 0, closed=True),
        check_probability("discount", discount),
        check_number("actor_decay", actor_decay, 0, 1, closed=True),
        check_number("critic_decay", critic_decay, 0, 1, closed=True),
    )
    rng_state = np.array(draw_seeds(random_state, 1), np.uint64)
    weights = np.zeros((2, math.prod(BOX_SHAPE)))
    lengths = []
    for _ in range(max_trials):
        state = INITIAL_STATE
        traces = np.zeros_like(weights)
        length = 0
        is_terminal = False
        while not is_terminal and length < max_steps:
            step_limit = min(max_steps - length, _MAX_STEPS_PER_CALL)
            state, n_steps, is_terminal = _run_steps(
                weights, traces, hyperparameters, state, step_limit, rng_state
            )
            length += n_steps
        lengths.append(length)
        if not np.isfinite(weights).all():
            raise OverflowError(f"the weights diverged; try a critic_rate below {critic_rate:g}")
        if not is_terminal:
            break
    actor, critic = weights.reshape(2, *BOX_SHAPE)
    return Balancing(np.array(lengths), not is_terminal, actor, critic)


@jit(inline=True)
def _discretize_state(state: State) -> int:
    """Return the flat index of the box that contains `state`."""
    position, velocity, angle, angular_velocity = state
    # Each bin is the number of thresholds reached, which takes no branch.
    position_bin = int(position >= -0.8) + int(position >= 0.8)
    velocity_bin = int(velocity >= -0.5) + int(velocity >= 0.5)
    angular_bin = int(angular_velocity >= -50 * _DEGREE) + int(angular_velocity >= 50 * _DEGREE)
    angle_bin = 0
    for threshold in (-6, -1, 0, 1, 6):
        angle_bin += int(angle >= threshold * _DEGREE)
    return ((position_bin * 3 + velocity_bin) * 6 + angle_bin) * 3 + angular_bin


@jit
def _run_steps(
    weights: np.ndarray,
    traces: np.ndarray,
    hyperparameters: tuple[float, float, float, float, float],
    state: State,
    max_steps: int,
    rng_state: np.ndarray,
) -> tuple[State, int, bool]:
    """Act and learn. Return the last state, the number of steps, and whether the pole failed."""
    actor_rate, critic_rate, discount, actor_decay, critic_decay = hyperparameters
    actor = weights[_ACTOR]
    critic = weights[_CRITIC]
    actor_traces = traces[_ACTOR]
    critic_traces = traces[_CRITIC]
    box = _discretize_state(state)
    for t in range(max_steps):
        pushes_right = draw_uniform(rng_state) < sigmoid(actor[box])
        actor_traces[box] += (1 - actor_decay) * (int(pushes_right) - 0.5)
        critic_traces[box] += 1 - critic_decay
        value = critic[box]

        state = step(state, FORCE_MAGNITUDE if pushes_right else -FORCE_MAGNITUDE)
        box = _discretize_state(state)
        is_terminal = has_failed(state, ANGLE_LIMIT)

        td_target = -1.0 if is_terminal else discount * critic[box]
        td_error = td_target - value
        _update_weights(actor, actor_traces, actor_rate * td_error, actor_decay)
        _update_weights(critic, critic_traces, critic_rate * td_error, critic_decay)
        if is_terminal:
            return state, t + 1, True
    return state, max_steps, False


@jit(inline=True)
def _update_weights(weights: np.ndarray, traces: np.ndarray, scale: float, decay: float) -> None:
    """Add ``scale * traces`` to `weights` and decay the traces, in one loop that vectorizes."""
    for i in range(len(weights)):
        trace = traces[i]
        weights[i] += scale * trace
        traces[i] = decay * trace if abs(trace) > _MIN_TRACE else 0.0
