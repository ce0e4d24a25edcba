"""Genetic algorithms: a generational one on bit strings, and Whitley's steady-state one."""

import bisect
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from lib._random import Seed, generator
from lib._validation.parameters import check_flag, check_integer, check_number, check_probability
from lib.evolution._objective import (
    Objective,
    build_result,
    check_bounds,
    check_goal,
    make_evaluator,
    wrap_callback,
)

_MAX_BITS = 52  # the width of a float64 mantissa


def genetic_algorithm(
    objective: Objective,
    bounds: ArrayLike,
    *,
    bits: int | ArrayLike = 16,
    population: int = 100,
    generations: int = 200,
    crossover: float = 0.7,
    mutation: float | None = None,
    tournament: int = 3,
    goal: float | None = None,
    vectorized: bool = False,
    callback: Callable[[np.ndarray], object] | None = None,
    random_state: Seed = None,
) -> OptimizeResult:
    """Minimize `objective` by selection, one-point crossover and mutation of bit strings.

    The best string of each generation is carried over unchanged.

    Parameters
    ----------
    objective : callable
        Maps a point of shape (n_dimensions,) to a number, in Python or compiled by Numba. It may
        return inf, but not NaN.
    bounds : array-like of shape (n_dimensions, 2)
        The (low, high) range of each coordinate, from which the initial points are drawn.
    bits : int or array-like of shape (n_dimensions,)
        The bits that encode each coordinate, evenly over its bounds. One bit gives a binary
        variable.
    population : int
        The population size, at least 2.
    generations : int
        The maximum number of generations.
    crossover : float
        The probability that a child has two parents.
    mutation : float, optional
        The probability that each bit flips. By default, one bit per string on average.
    tournament : int
        Each parent is the best of this many strings drawn at random.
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
        As for `particle_swarm`.

    References
    ----------
    Holland (1975). Adaptation in Natural and Artificial Systems. University of Michigan Press.

    Examples
    --------
    >>> genetic_algorithm(lambda x: -x.sum(), [(0, 1)] * 20, bits=1, random_state=0).fun
    -20.0
    """
    evaluate = make_evaluator(objective, vectorized)
    low, high = check_bounds(bounds)
    if np.shape(bits) not in ((), low.shape):
        raise ValueError(f"bits must be one number, or one for each of the {len(low)} coordinates")
    widths = np.array([check_integer("bits", b) for b in np.resize(bits, len(low)).tolist()])
    if widths.max() > _MAX_BITS:
        raise ValueError(f"bits must be at most {_MAX_BITS}, not {widths.max()}")
    size = check_integer("population", population, 2)
    n_bits = int(widths.sum())
    check_integer("generations", generations)
    check_integer("tournament", tournament)
    crossover = check_probability("crossover", crossover)
    stop_value = check_goal(goal)
    notify = wrap_callback(callback)
    rng = generator(random_state)
    flip_probability = 1 / n_bits if mutation is None else check_probability("mutation", mutation)

    bit_values = np.concatenate([2.0 ** np.arange(width)[::-1] for width in widths])
    offsets = widths.cumsum() - widths
    resolution = (high - low) / (2.0**widths - 1)
    chromosomes = rng.random((size, n_bits)) < 0.5
    history = []
    for _ in range(generations):
        points = np.minimum(
            low + resolution * np.add.reduceat(chromosomes * bit_values, offsets, axis=1), high
        )
        notify(points)
        values = evaluate(points)
        order = values.argsort(kind="stable")
        history.append(float(values[order[0]]))
        if history[-1] <= stop_value:
            break
        # Tournament selection: the winner has the lowest of the sampled ranks.
        ranks = rng.integers(size, size=(tournament, 2, size)).min(axis=0)
        first_parents, second_parents = chromosomes[order[ranks]]
        cuts = np.where(rng.random(size) < crossover, rng.integers(1, max(2, n_bits), size), n_bits)
        children = np.where(np.arange(n_bits) < cuts[:, None], first_parents, second_parents)
        flips = rng.choice(
            children.size, rng.binomial(children.size, flip_probability), replace=False
        )
        children.flat[flips] ^= True
        children[0] = chromosomes[order[0]]  # elitism
        chromosomes = children
    return build_result(points[order[0]], history, len(history) * size, goal)


def draw_linear_rank(population: int, uniform: float) -> int:
    """Map `uniform` in [0, 1) to a rank whose probability falls linearly from rank 0."""
    return int(population * (1 - math.sqrt(1 - uniform)))


def genetic_hill_climber(
    objective: Objective,
    bounds: ArrayLike,
    *,
    population: int = 100,
    evaluations: int = 10_000,
    step: float = 0.1,
    mutation: float = 1.0,
    confined: bool = True,
    goal: float | None = None,
    vectorized: bool = False,
    random_state: Seed = None,
) -> OptimizeResult:
    """Minimize `objective` with a steady-state, real-valued genetic algorithm.

    This follows Whitley, Dominic, Das and Anderson (1993). Two parents are drawn by linear ranking.
    The first either crosses with the second at one point, or mutates. The child replaces the worst
    individual if it is no worse. It inherits its parent's crossover rate, raised by 0.1 if it beats
    the parent and lowered otherwise, within 0.05 to 0.95.

    Parameters
    ----------
    objective : callable
        Maps a point of shape (n_dimensions,) to a number, in Python or compiled by Numba. It may
        return inf, but not NaN.
    bounds : array-like of shape (n_dimensions, 2)
        The (low, high) range of each coordinate, from which the initial points are drawn.
    population : int
        The population size, at least 2.
    evaluations : int
        The maximum number of calls of `objective`, including the initial population.
    step : float
        The maximum mutation of a coordinate, as a fraction of its range.
    mutation : float
        The probability that a mutation changes each coordinate.
    confined : bool
        Whether to clip children to `bounds`.
    goal : float, optional
        Stop as soon as the minimized value is at most this.
    vectorized : bool
        Whether `objective` takes all the points at once, one per row.
    random_state : int, Generator, RandomState or None
        The seed or source of the random draws.

    Returns
    -------
    OptimizeResult
        As for `particle_swarm`, with an iteration for each evaluation.

    Examples
    --------
    >>> genetic_hill_climber(lambda x: x @ x, [(-5, 5)] * 3, goal=0.01, random_state=0).success
    True
    """
    evaluate = make_evaluator(objective, vectorized)
    low, high = check_bounds(bounds)
    size = check_integer("population", population, 2)
    rng = generator(random_state)
    check_integer("evaluations", evaluations)
    max_step = check_number("step", step, 0) * (high - low)
    mutation = check_probability("mutation", mutation)
    confined = check_flag("confined", confined)
    stop_value = check_goal(goal)

    individuals: list[tuple[float, np.ndarray, float]] = []  # value, point, crossover rate
    history = []
    for iteration in range(evaluations):
        if iteration < size:
            child = rng.uniform(low, high)
            parent_value = None
            crossover_rate = 0.5
        else:
            first_draw, second_draw, operator, cut = rng.random(4).tolist()
            parent_value, parent, crossover_rate = individuals[draw_linear_rank(size, first_draw)]
            _, mate, _ = individuals[draw_linear_rank(size, second_draw)]
            if operator < crossover_rate:
                cut_index = 1 + int(cut * (len(low) - 1))
                child = np.concatenate([parent[:cut_index], mate[cut_index:]])
            else:
                step_draws, mutation_draws = rng.random((2, len(low)))
                child = parent + np.where(
                    mutation_draws < mutation, max_step * (2 * step_draws - 1), 0.0
                )
                child = child.clip(low, high) if confined else child
        value = float(evaluate(child[None])[0])
        if parent_value is not None:
            crossover_rate = min(
                max(crossover_rate + (0.1 if value < parent_value else -0.1), 0.05), 0.95
            )
        bisect.insort_left(
            individuals, (value, child, crossover_rate), key=lambda member: member[0]
        )
        del individuals[size:]
        history.append(individuals[0][0])
        if value <= stop_value:
            break
    return build_result(individuals[0][1], history, len(history), goal)
