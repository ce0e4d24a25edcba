"""Double pole balancing, with the constants of Stanley and Miikkulainen's program.

A state is the cart's position and velocity, the long pole's angle and angular velocity, and the
short pole's, in metres, radians and seconds. A network with six inputs observes them all, and
one with three observes no velocities. Its output sets the force, from -10 N to 10 N, every 0.02 s.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lib._jit import jit
from lib._validation.parameters import check_integer
from lib.evolution.phenotypes import Phenotype, PhenotypeBatch, update_units
from lib.reinforcement.cart_pole import (
    CART_MASS,
    FORCE_MAGNITUDE,
    GRAVITY,
    HALF_LENGTH,
    POLE_MASS,
    TIME_STEP,
    TRACK_LIMIT,
)

ANGLE_LIMIT = math.radians(36)
HINGE_FRICTION = 2e-6
MAX_STEPS = 10**7
START = (0.0, 0.0, math.radians(1), 0.0, 0.0, 0.0)
#: Gruau's 625 starts, which test whether a controller generalizes.
TEST_STARTS = np.array(
    [(*fractions, 0, 0) for fractions in itertools.product((-0.9, -0.5, 0, 0.5, 0.9), repeat=4)]
) * (2.16, 1.35, math.radians(3.6), math.radians(8.6), 0, 0)

_SCALES = (1 / 4.8, 1 / 2, 1 / 0.52, 1 / 2, 1 / 0.52, 1 / 2)
# Runge-Kutta's four stages
_STAGE_WEIGHTS = (1 / 6, 1 / 3, 1 / 3, 1 / 6)
_STAGE_OFFSETS = (0.5, 0.5, 1.0, 0.0)
_WINDOW = 100  # the last steps, over which the oscillation is summed
# Carts run side by side, so that the physics vectorizes. These are offsets into one flat array.
_LANES = 32
_N_ROWS = 18  # six variables in each of three blocks
_STATE = 0  # the state at the start of the step
_STAGE_STATE = 6 * _LANES  # the state at which the next Runge-Kutta stage is evaluated
_NEXT = 12 * _LANES  # the accumulated state at the end of the step
_FORCE = _N_ROWS * _LANES


class Trials(NamedTuple):
    """The measurements of `balance`, for each network or each initial state.

    Attributes
    ----------
    steps : ndarray of shape (n_trials,)
        The steps completed with both poles up and the cart on the track.
    oscillation : ndarray of shape (n_trials,)
        The absolute values of the first four state variables, summed over the last 100 of those
        steps.

    Examples
    --------
    >>> controller = PhenotypeBatch(6, 1, 0, [0], [7], [[0.0]])
    >>> trials = balance(controller)
    >>> bool(trials.steps[0] < 100)
    True
    """

    steps: np.ndarray
    oscillation: np.ndarray


def balance(
    networks: Phenotype | PhenotypeBatch, steps: int = 100_000, start: ArrayLike = START
) -> Trials:
    """Simulate many networks from one initial state, or one network from many.

    Parameters
    ----------
    networks : Phenotype or PhenotypeBatch
        Controllers with six or three inputs and one output.
    steps : int
        The maximum number of time steps, up to 10,000,000.
    start : array-like of shape (6,) or (n_trials, 6)
        The initial state or states.

    Returns
    -------
    Trials
        The duration and oscillation of each trial.

    Examples
    --------
    >>> controller = PhenotypeBatch(6, 1, 0, [0], [7], [[0.0]])
    >>> int(balance(controller, 500, start=[0] * 6).steps[0])
    500
    """
    return _run_trials(networks, steps, start, False)[0]


def trajectory(network: Phenotype, steps: int = 1000, start: ArrayLike = START) -> np.ndarray:
    """Simulate one network and record its states.

    Parameters
    ----------
    network : Phenotype
        A controller with six or three inputs and one output.
    steps : int
        The maximum number of time steps, up to 10,000,000.
    start : array-like of shape (6,)
        The initial state.

    Returns
    -------
    ndarray of shape (n_steps, 6)
        The state after each step before failure.
    """
    trials, states = _run_trials(network, steps, start, True)
    return states[: trials.steps[0]]


def damping_fitness(networks: Phenotype | PhenotypeBatch) -> np.ndarray:
    """Compute Gruau's fitness, which rewards lasting 1,000 steps and, mostly, low oscillation.

    Parameters
    ----------
    networks : Phenotype or PhenotypeBatch
        Controllers with six or three inputs and one output.

    Returns
    -------
    ndarray of shape (n_networks,)
        The fitness of each network.
    """
    steps, oscillation = balance(networks, 1000)
    return 0.1 * steps / 1000 + 0.9 * np.where(steps < _WINDOW, 0, 0.75 / oscillation.clip(1e-300))


def _run_trials(
    networks: Phenotype | PhenotypeBatch, steps: int, start: ArrayLike, record_states: bool
) -> tuple[Trials, np.ndarray]:
    batch = PhenotypeBatch.from_phenotype(networks) if isinstance(networks, Phenotype) else networks
    if not isinstance(batch, PhenotypeBatch) or batch.inputs not in (3, 6) or batch.outputs != 1:
        raise ValueError("the poles need networks with six inputs or three, and one output")
    if check_integer("steps", steps) > MAX_STEPS:
        raise ValueError(f"steps must be at most {MAX_STEPS:,}, not {steps:,}")
    starts = np.array(start, float, ndmin=2, order="C")
    if starts.shape[1:] != (6,) or not len(starts) or not np.isfinite(starts).all():
        raise ValueError("start must be six finite numbers, or rows of six")
    if (np.abs(starts[:, ::2]) > (TRACK_LIMIT, ANGLE_LIMIT, ANGLE_LIMIT)).any():
        raise ValueError("start must have the cart within 2.4 m and the poles within 36 degrees")
    n_trials = max(len(batch), len(starts))
    if min(len(batch), len(starts)) > 1 or (record_states and n_trials > 1):
        raise ValueError("give one network or one start; a trajectory takes one of each")
    trials = Trials(np.zeros(n_trials, np.int64), np.zeros(n_trials))
    states = np.empty((steps if record_states else 0, 6))
    _simulate_trials(
        batch.inputs, *batch._arrays, starts, int(steps), *trials, states,
        np.zeros(_FORCE + _LANES), np.empty((_LANES, batch._starts.shape[1])),
        np.empty((_LANES, _WINDOW)), np.zeros(_LANES, np.int64), np.arange(_LANES),
    )  # fmt: skip
    return trials, states


@jit
def _simulate_trials(
    inputs: int,
    units: np.ndarray,
    starts: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    initial_states: np.ndarray,
    max_steps: int,
    steps: np.ndarray,
    oscillation: np.ndarray,
    states: np.ndarray,
    carts: np.ndarray,
    activations: np.ndarray,
    window: np.ndarray,
    lane_trials: np.ndarray,
    lane_slots: np.ndarray,
) -> None:
    """Run the trials in SIMD lanes. When one ends, the last active lane takes its position.

    `carts` is a structure of arrays, one row of `_LANES` values per variable, so the physics
    vectorizes over contiguous lanes. A lane's slot is its row of `activations` and `window`, which
    is not copied when the lane moves.
    """
    next_trial = 0
    n_active = 0
    stride = 6 // inputs
    while n_active or next_trial < len(steps):
        while n_active < _LANES and next_trial < len(steps):
            for i in range(_N_ROWS):
                carts[i * _LANES + n_active] = initial_states[
                    min(next_trial, len(initial_states) - 1), i % 6
                ]
            for i in range(activations.shape[1]):
                activations[lane_slots[n_active], i] = 0.0
            lane_trials[n_active] = next_trial
            n_active += 1
            next_trial += 1
        for lane in range(n_active):
            n = min(lane_trials[lane], len(units) - 1)
            state = activations[lane_slots[lane]]
            for i in range(inputs):
                state[1 + i] = carts[i * stride * _LANES + lane] * _SCALES[i * stride]
            update_units(inputs, units[n], starts[n], sources[n], weights[n], state)
            carts[_FORCE + lane] = FORCE_MAGNITUDE * (2 * state[units[n] - 1] - 1)
        # Round up to whole SIMD vectors, except for a single trial.
        _integrate_step(carts, n_active if n_active == 1 else (n_active + 3) // 4 * 4)
        for lane in range(n_active - 1, -1, -1):
            trial = lane_trials[lane]
            slot = lane_slots[lane]
            displacement = abs(carts[lane])
            tilt = abs(carts[2 * _LANES + lane])
            is_upright = tilt <= ANGLE_LIMIT and abs(carts[4 * _LANES + lane]) <= ANGLE_LIMIT
            if is_upright and displacement <= TRACK_LIMIT:
                speeds = abs(carts[_LANES + lane]) + abs(carts[3 * _LANES + lane])
                window[slot, steps[trial] % _WINDOW] = displacement + tilt + speeds
                if len(states):
                    for i in range(6):
                        states[steps[trial], i] = carts[i * _LANES]
                steps[trial] += 1
                if steps[trial] < max_steps:
                    continue
            for i in range(min(steps[trial], _WINDOW)):
                oscillation[trial] += window[slot, i]
            n_active -= 1
            lane_trials[lane] = lane_trials[n_active]
            lane_slots[lane] = lane_slots[n_active]
            lane_slots[n_active] = slot
            for i in range(_N_ROWS):
                carts[i * _LANES + lane] = carts[i * _LANES + n_active]


@jit(callee=True)
def _integrate_step(carts: np.ndarray, n_lanes: int) -> None:
    """Advance every lane by two steps of the classical Runge-Kutta method."""
    for stage in range(8):
        weight = _STAGE_WEIGHTS[stage % 4] * TIME_STEP / 2
        lookahead = _STAGE_OFFSETS[stage % 4] * TIME_STEP / 2
        for lane in range(min(n_lanes, _LANES)):
            offset = _STAGE_STATE + lane
            velocity = carts[offset + _LANES]
            angular_velocity1 = carts[offset + 3 * _LANES]
            angular_velocity2 = carts[offset + 5 * _LANES]
            cos1, torque_term1, force1, mass1 = _compute_pole_terms(
                carts[offset + 2 * _LANES], angular_velocity1, 1.0
            )
            cos2, torque_term2, force2, mass2 = _compute_pole_terms(
                carts[offset + 4 * _LANES], angular_velocity2, 0.1
            )
            acceleration = (carts[_FORCE + lane] + force1 + force2) / (CART_MASS + mass1 + mass2)
            angular_acceleration1 = -0.75 / HALF_LENGTH * (acceleration * cos1 + torque_term1)
            angular_acceleration2 = -7.5 / HALF_LENGTH * (acceleration * cos2 + torque_term2)
            _accumulate_stage(carts, lane, velocity, weight, lookahead)
            _accumulate_stage(carts, lane + _LANES, acceleration, weight, lookahead)
            _accumulate_stage(carts, lane + 2 * _LANES, angular_velocity1, weight, lookahead)
            _accumulate_stage(carts, lane + 3 * _LANES, angular_acceleration1, weight, lookahead)
            _accumulate_stage(carts, lane + 4 * _LANES, angular_velocity2, weight, lookahead)
            _accumulate_stage(carts, lane + 5 * _LANES, angular_acceleration2, weight, lookahead)


@jit(inline=True)
def _compute_pole_terms(
    angle: float, angular_velocity: float, scale: float
) -> tuple[float, float, float, float]:
    """Return a pole's cosine, its friction and gravity term, and its effective force and mass."""
    mass = scale * POLE_MASS
    half_length = scale * HALF_LENGTH
    squared = angle * angle
    # Taylor series vectorize where library calls do not. Within 36 degrees they are good to 1e-8.
    sin = angle * (
        1
        + squared * (-1 / 6 + squared * (1 / 120 + squared * (-1 / 5040 + squared * (1 / 362880))))
    )
    cos = 1 + squared * (-1 / 2 + squared * (1 / 24 + squared * (-1 / 720 + squared * (1 / 40320))))
    torque_term = HINGE_FRICTION / (mass * half_length) * angular_velocity - GRAVITY * sin
    force = mass * (
        half_length * angular_velocity * angular_velocity * sin + 0.75 * torque_term * cos
    )
    return cos, torque_term, force, mass * (1 - 0.75 * cos * cos)


@jit(inline=True)
def _accumulate_stage(
    carts: np.ndarray, offset: int, derivative: float, weight: float, lookahead: float
) -> None:
    """Add one stage's derivative to a variable. A `lookahead` of 0 ends the step."""
    total = carts[_NEXT + offset] + weight * derivative
    previous = carts[_STATE + offset]
    current = previous if lookahead else total
    carts[_NEXT + offset] = total
    carts[_STATE + offset] = current
    carts[_STAGE_STATE + offset] = current + lookahead * derivative
