"""Particle swarm optimization with an inertia weight and a global-best topology."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from lib._jit import jit
from lib._random import GOLDEN_GAMMA, Seed, generator, mix_bits
from lib._validation.parameters import check_flag, check_integer, check_number
from lib.evolution._objective import (
    Objective,
    build_result,
    check_bounds,
    check_goal,
    make_evaluator,
    wrap_callback,
)


def particle_swarm(
    objective: Objective,
    bounds: ArrayLike,
    *,
    particles: int = 30,
    iterations: int = 1000,
    inertia: float | tuple[float, float] = 0.729,
    acceleration: float = 1.49445,
    max_velocity: float = 0.5,
    confined: bool = True,
    goal: float | None = None,
    vectorized: bool = False,
    callback: Callable[[np.ndarray], object] | None = None,
    random_state: Seed = None,
) -> OptimizeResult:
    """Minimize `objective` by particle swarm optimization, with Eberhart and Shi's defaults.

    Parameters
    ----------
    objective : callable
        Maps a point of shape (n_dimensions,) to a number, in Python or compiled by Numba. It may
        return inf, but not NaN.
    bounds : array-like of shape (n_dimensions, 2)
        The (low, high) range of each coordinate, from which the initial points are drawn.
    particles, iterations : int
        The swarm size and the maximum number of iterations.
    inertia : float or (first, last)
        The fraction of its velocity that a particle keeps. A pair is interpolated linearly over
        `iterations`.
    acceleration : float
        The cognitive and social coefficient: the attraction to a particle's best point and to the
        swarm's.
    max_velocity : float
        The maximum step along a coordinate, as a fraction of its range.
    confined : bool
        Whether to clip positions to `bounds`. The paper does not.
    goal : float, optional
        Stop as soon as the minimized value is at most this.
    vectorized : bool
        Whether `objective` takes all the points at once, one per row.
    callback : callable, optional
        Called with a copy of the points at each iteration.
    random_state : int, Generator, RandomState or None
        The seed or source of the random draws.

    Returns
    -------
    OptimizeResult
        The best point ``x`` and its value ``fun``; the counts ``nit`` and ``nfev``; the best value
        after each iteration, ``history``; and ``success``, false if `goal` was missed or no value
        was below inf.

    References
    ----------
    Eberhart and Shi (2000). Comparing inertia weights and constriction factors in particle swarm
    optimization. Proceedings of the Congress on Evolutionary Computation.

    Examples
    --------
    >>> objective = lambda x: (x[0] - 1) ** 2 + (x[1] + 2) ** 2
    >>> result = particle_swarm(objective, [(-5, 5)] * 2, iterations=200, random_state=0)
    >>> result.x.round(3).tolist()
    [1.0, -2.0]
    """
    evaluate = make_evaluator(objective, vectorized)
    low, high = check_bounds(bounds)
    shape = check_integer("particles", particles), len(low)
    check_integer("iterations", iterations)
    if np.shape(inertia) not in ((), (2,)):
        raise ValueError(f"inertia must be a number or (first, last), not {inertia!r}")
    initial_inertia, final_inertia = (
        check_number("inertia", w) for w in np.resize(inertia, 2).tolist()
    )
    acceleration = check_number("acceleration", acceleration, 0)
    velocity_limit = check_number("max_velocity", max_velocity, 0) * (high - low)
    position_limits = (
        (low, high) if check_flag("confined", confined) else (low - np.inf, high + np.inf)
    )
    limits = np.array([velocity_limit, *position_limits])
    stop_value = check_goal(goal)
    notify = wrap_callback(callback)

    rng = generator(random_state)
    positions = rng.uniform(low, high, shape)
    velocities = rng.uniform(low - high, high - low, shape) / 2
    best_positions = positions.copy()
    best_values = np.full(particles, np.inf)
    rng_state = rng.integers(2**63, size=1, dtype=np.uint64)
    history = []
    for iteration in range(iterations):
        notify(positions)
        current_inertia = (
            initial_inertia + (final_inertia - initial_inertia) * iteration / iterations
        )
        history.append(
            _update_particles(
                positions,
                velocities,
                evaluate(positions),
                best_positions,
                best_values,
                current_inertia,
                acceleration,
                limits,
                rng_state,
            )
        )
        if history[-1] <= stop_value:
            break
    return build_result(
        best_positions[best_values.argmin()], history, len(history) * particles, goal
    )


_MAX_SPEED, _LOW, _HIGH = range(3)  # the rows of `limits`


@jit
def _update_particles(
    positions: np.ndarray,
    velocities: np.ndarray,
    values: np.ndarray,
    best_positions: np.ndarray,
    best_values: np.ndarray,
    inertia: float,
    acceleration: float,
    limits: np.ndarray,
    rng_state: np.ndarray,
) -> float:
    """Update the personal bests, move every particle, and return the best value so far.

    Each particle is a contiguous row. The counter-based generator has no serial dependency, so the
    loop over coordinates can vectorize.
    """
    best_particle = 0
    counter = rng_state[0]
    scale = acceleration * 2.0**-32
    for i in range(len(positions)):
        if values[i] < best_values[i]:
            best_values[i] = values[i]
            for d in range(positions.shape[1]):
                best_positions[i, d] = positions[i, d]
        if best_values[i] < best_values[best_particle]:
            best_particle = i
    for i in range(len(positions)):
        for d in range(positions.shape[1]):
            counter += GOLDEN_GAMMA
            bits = mix_bits(counter)  # two random numbers of 32 bits
            cognitive = np.uint32(bits) * (best_positions[i, d] - positions[i, d])
            social = np.uint32(bits >> np.uint64(32)) * (
                best_positions[best_particle, d] - positions[i, d]
            )
            velocity = inertia * velocities[i, d] + scale * (cognitive + social)
            velocity = min(max(velocity, -limits[_MAX_SPEED, d]), limits[_MAX_SPEED, d])
            unclipped = positions[i, d] + velocity
            positions[i, d] = min(max(unclipped, limits[_LOW, d]), limits[_HIGH, d])
            # Reflect the velocity at a bound, or the particle would stay there.
            velocities[i, d] = velocity if positions[i, d] == unclipped else -velocity / 2
    rng_state[0] = counter
    return best_values[best_particle]
