"""Anderson's adaptive heuristic critic: a neural actor-critic for the cart-pole task.

Each network has five inputs (the state scaled to about [0, 1], and a constant 0.5), five sigmoid
hidden units, and one linear output that is connected to both. Its 35 weights are five for each
hidden unit, then the output's five on the inputs and five on the hidden units. Every trial starts
from a random state.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lib._jit import jit
from lib._numerics.activations import sigmoid
from lib._random import Seed, draw_seeds, draw_uniform, generator
from lib._validation.parameters import check_integer
from lib.reinforcement.cart_pole import (
    ANGLE_LIMIT,
    FORCE_MAGNITUDE,
    TRACK_LIMIT,
    State,
    has_failed,
    step,
)

N_WEIGHTS = 35
MAX_TRIAL_LENGTH = 10**7

_N_INPUTS = 5
_N_HIDDEN = 5
# The offsets of the weights from the inputs to the output, and from the hidden units to it.
_SKIP_OFFSET = 25
_OUTPUT_OFFSET = 30

# The ranges of the initial state, which also scale the inputs.
_VELOCITY_SCALE = 1.5
_ANGULAR_VELOCITY_SCALE = 2.01

# The learning rates of the output unit and of the hidden units.
_ACTOR_RATES = (1.0, 0.2)
_CRITIC_RATES = (0.2, 0.05)
_DISCOUNT = 0.9

# The rows of the activation buffer: one for each forward pass in a step.
_ACTOR, _CRITIC, _NEXT_CRITIC = range(3)
_ACTIVATIONS_SHAPE = (3, _N_INPUTS + _N_HIDDEN)


class ActorCriticResult(NamedTuple):
    """The result of `adaptive_heuristic_critic`, which describes the fields."""

    lengths: np.ndarray
    balanced: bool
    actor: np.ndarray


def pole_trial(max_steps: int = 120_000, random_state: Seed = None) -> Callable[[ArrayLike], int]:
    """Make a fitness function that runs one cart-pole trial with a given actor network.

    Parameters
    ----------
    max_steps : int
        The maximum length of a trial, at most 10 million.
    random_state : int, Generator or None
        Seeds the initial states and the choice of actions.

    Returns
    -------
    callable
        Takes an actor's 35 weights, and returns the number of steps before failure. Each call
        starts from a new random state.

    Examples
    --------
    >>> pole_trial(random_state=0)(np.zeros(35)) < 200
    True
    """
    max_steps = _check_max_steps(max_steps)
    rng_state = np.array(draw_seeds(random_state, 1), np.uint64)
    activations = np.zeros(_ACTIVATIONS_SHAPE)

    def evaluate_actor(weights: ArrayLike) -> int:
        actor = np.array(weights, float)
        if actor.shape != (N_WEIGHTS,):
            raise ValueError(f"weights must have shape ({N_WEIGHTS},), not {actor.shape}")
        if not np.isfinite(actor).all():
            raise ValueError("weights holds NaN or infinity")
        # Without training the critic is never read, so the actor fills its argument.
        return _run_trial(actor, actor, False, max_steps, rng_state, activations)

    return evaluate_actor


def adaptive_heuristic_critic(
    max_trials: int = 45_000, max_steps: int = 120_000, *, random_state: Seed = None
) -> ActorCriticResult:
    """Train an actor network and a critic network to balance the pole.

    Parameters
    ----------
    max_trials : int
        Training stops after this many failures.
    max_steps : int
        Training stops, successfully, once a trial lasts this many steps. At most 10 million.
    random_state : int, Generator or None
        Seeds the initial weights, the initial states and the choice of actions.

    Returns
    -------
    lengths : ndarray of shape (n_trials,)
        The number of steps in each trial.
    balanced : bool
        Whether the last trial reached `max_steps`.
    actor : ndarray of shape (35,)
        The actor's weights. Its output is the log-odds of pushing right.

    Examples
    --------
    >>> len(adaptive_heuristic_critic(max_trials=10, random_state=0).lengths)
    10
    """
    rng = generator(random_state)
    max_steps = _check_max_steps(max_steps)
    rng_state = np.array(draw_seeds(rng, 1), np.uint64)
    activations = np.zeros(_ACTIVATIONS_SHAPE)
    actor, critic = rng.uniform(-0.1, 0.1, (2, N_WEIGHTS))
    lengths = []
    for _ in range(check_integer("max_trials", max_trials)):
        lengths.append(_run_trial(actor, critic, True, max_steps, rng_state, activations))
        if lengths[-1] == max_steps:
            break
    return ActorCriticResult(np.array(lengths), lengths[-1] == max_steps, actor)


def _check_max_steps(max_steps: int) -> int:
    if check_integer("max_steps", max_steps) > MAX_TRIAL_LENGTH:
        raise ValueError(f"max_steps must be at most {MAX_TRIAL_LENGTH:,}, not {max_steps:,}")
    return int(max_steps)


@jit
def _run_trial(
    actor: np.ndarray,
    critic: np.ndarray,
    is_training: bool,
    max_steps: int,
    rng_state: np.ndarray,
    activations: np.ndarray,
) -> int:
    """Run one trial from a random state, and return the number of steps before failure."""
    state = (
        TRACK_LIMIT * (2 * draw_uniform(rng_state) - 1),
        _VELOCITY_SCALE * (2 * draw_uniform(rng_state) - 1),
        ANGLE_LIMIT * (2 * draw_uniform(rng_state) - 1),
        _ANGULAR_VELOCITY_SCALE * (2 * draw_uniform(rng_state) - 1),
    )
    for t in range(max_steps):
        probability_right = sigmoid(_compute_output(actor, state, activations[_ACTOR]))
        pushes_right = draw_uniform(rng_state) < probability_right
        previous_state = state
        state = step(state, FORCE_MAGNITUDE if pushes_right else -FORCE_MAGNITUDE)
        is_terminal = has_failed(state, ANGLE_LIMIT)
        if is_training:
            if is_terminal:
                td_target = -1.0
            else:
                td_target = _DISCOUNT * _compute_output(critic, state, activations[_NEXT_CRITIC])
            td_error = td_target - _compute_output(critic, previous_state, activations[_CRITIC])
            _update_weights(critic, activations[_CRITIC], td_error, _CRITIC_RATES)
            # The second factor is the derivative of the action's log-probability by the output.
            actor_error = td_error * (int(pushes_right) - probability_right)
            _update_weights(actor, activations[_ACTOR], actor_error, _ACTOR_RATES)
        if is_terminal:
            return t
    return max_steps


@jit(callee=True)
def _compute_output(weights: np.ndarray, state: State, activations: np.ndarray) -> float:
    """Return the network's output, and write its inputs and hidden units to `activations`."""
    position, velocity, angle, angular_velocity = state
    activations[0] = 0.5 + position * (0.5 / TRACK_LIMIT)
    activations[1] = 0.5 + velocity * (0.5 / _VELOCITY_SCALE)
    activations[2] = 0.5 + angle * (0.5 / ANGLE_LIMIT)
    activations[3] = 0.5 + angular_velocity * (0.5 / _ANGULAR_VELOCITY_SCALE)
    activations[4] = 0.5
    output = 0.0
    for unit in range(_N_HIDDEN):
        pre_activation = 0.0
        for i in range(_N_INPUTS):
            pre_activation += weights[_N_INPUTS * unit + i] * activations[i]
        activations[_N_INPUTS + unit] = sigmoid(pre_activation)
        # There are as many inputs as hidden units, so one loop adds both to the output.
        output += (
            weights[_SKIP_OFFSET + unit] * activations[unit]
            + weights[_OUTPUT_OFFSET + unit] * activations[_N_INPUTS + unit]
        )
    return output


@jit(callee=True)
def _update_weights(
    weights: np.ndarray, activations: np.ndarray, error: float, rates: tuple[float, float]
) -> None:
    """Take a backpropagation step in which only the sign of each output weight is passed back."""
    output_rate, hidden_rate = rates
    for unit in range(_N_HIDDEN):
        hidden = activations[_N_INPUTS + unit]
        gradient = hidden * (1 - hidden) * math.copysign(1.0, weights[_OUTPUT_OFFSET + unit])
        for i in range(_N_INPUTS):
            weights[_N_INPUTS * unit + i] += hidden_rate * error * gradient * activations[i]
    for i in range(_N_INPUTS + _N_HIDDEN):
        weights[_SKIP_OFFSET + i] += output_rate * error * activations[i]
