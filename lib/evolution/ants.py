"""Ant colony optimization for the traveling salesman problem, with three pheromone rules."""

from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from lib._random import Seed
from lib._validation.parameters import check_flag, check_fraction, check_integer, check_number
from lib.evolution._tours import Colony


def ant_system(
    distances: ArrayLike,
    *,
    cycles: int = 500,
    ants: int | None = None,
    beta: float = 5.0,
    evaporation: float = 0.5,
    elitists: int = 0,
    candidates: int | None = None,
    random_state: Seed = None,
) -> OptimizeResult:
    """Search for a short tour with Ant System, in which every ant deposits pheromone.

    Parameters
    ----------
    distances : array-like of shape (n_cities, n_cities)
        Symmetric, non-negative distances.
    cycles : int
        The number of iterations.
    ants : int
        The number of tours built in each cycle. None means one per city.
    beta : float
        An ant picks an unvisited city with probability proportional to ``trail / distance**beta``.
    evaporation : float
        The fraction of the pheromone lost in each cycle.
    elitists : int
        The number of extra ants that reinforce the best tour so far.
    candidates : int or None
        If given, an ant picks among that many nearest cities, and takes the highest-weighted other
        city once it has visited them all.
    random_state : int, Generator, RandomState or None
        The seed or source of the random draws.

    Returns
    -------
    OptimizeResult
        The best tour ``x`` and its length ``fun``; the numbers of cycles ``nit`` and tours
        ``nfev``; the best length after each cycle, ``history``; and the final pheromone matrix
        ``trail``.

    References
    ----------
    Dorigo, Maniezzo and Colorni (1996). Ant system: optimization by a colony of cooperating agents.
    IEEE Transactions on Systems, Man, and Cybernetics, Part B.

    Examples
    --------
    >>> from scipy.spatial import distance_matrix
    >>> corners = [(0, 0), (2, 1), (0, 1), (2, 0)]
    >>> ant_system(distance_matrix(corners, corners), cycles=5, random_state=0).fun
    6.0
    """
    colony = Colony(distances, beta, candidates, random_state)
    ants = colony.n_cities if ants is None else ants
    _check_parameters(cycles, ants, evaporation)
    check_integer("elitists", elitists, 0)
    colony.trail *= ants / colony.compute_greedy_length()
    for _ in range(cycles):
        tours, lengths = colony.construct_tours(ants)
        colony.evaporate(evaporation)
        colony.deposit(tours, 1 / lengths)
        colony.deposit(colony.best_tour, elitists / colony.best_length)
    return colony.build_result(ants)


def ant_colony_system(
    distances: ArrayLike,
    *,
    cycles: int = 2500,
    ants: int = 10,
    beta: float = 2.0,
    evaporation: float = 0.1,
    greedy_probability: float = 0.9,
    local_evaporation: float = 0.1,
    candidates: int | None = 15,
    random_state: Seed = None,
) -> OptimizeResult:
    """Search for a short tour with Ant Colony System.

    Deposit and evaporation apply only to the best tour so far.

    Parameters
    ----------
    distances : array-like of shape (n_cities, n_cities)
        Symmetric, non-negative distances.
    cycles : int
        The number of iterations.
    ants : int
        The number of tours built in each cycle.
    beta : float
        An ant picks an unvisited city with probability proportional to ``trail / distance**beta``.
    evaporation : float
        The fraction of the pheromone lost in each cycle.
    greedy_probability : float
        The probability that an ant takes the highest-weighted edge instead of sampling.
    local_evaporation : float
        Each step moves its edge's pheromone this fraction of the way to the initial level, so that
        the next ant explores another edge.
    candidates : int or None
        If given, an ant picks among that many nearest cities, and takes the highest-weighted other
        city once it has visited them all.
    random_state : int, Generator, RandomState or None
        The seed or source of the random draws.

    Returns
    -------
    OptimizeResult
        The best tour ``x`` and its length ``fun``; the numbers of cycles ``nit`` and tours
        ``nfev``; the best length after each cycle, ``history``; and the final pheromone matrix
        ``trail``.
    """
    colony = Colony(distances, beta, candidates, random_state)
    _check_parameters(cycles, ants, evaporation)
    greedy_probability = check_number("greedy_probability", greedy_probability, 0, 1, closed=True)
    local_evaporation = check_number("local_evaporation", local_evaporation, 0, 1, closed=True)
    initial_trail = 1 / (colony.n_cities * colony.compute_greedy_length())
    colony.trail *= initial_trail
    for _ in range(cycles):
        colony.construct_tours(ants, greedy_probability, local_evaporation, initial_trail)
        colony.deposit(
            colony.best_tour, evaporation / colony.best_length, retention=1.0 - evaporation
        )
    return colony.build_result(ants)


def max_min_ant_system(
    distances: ArrayLike,
    *,
    cycles: int = 1000,
    ants: int = 25,
    beta: float = 2.0,
    evaporation: float = 0.02,
    floor: float | None = None,
    best_so_far: bool = False,
    candidates: int | None = 15,
    random_state: Seed = None,
) -> OptimizeResult:
    """Search for a short tour with MAX-MIN Ant System, which bounds the pheromone.

    Only each cycle's best tour is reinforced. The pheromone starts at its upper bound, the limit of
    reinforcing one tour indefinitely.

    Parameters
    ----------
    distances : array-like of shape (n_cities, n_cities)
        Symmetric, non-negative distances.
    cycles : int
        The number of iterations.
    ants : int
        The number of tours built in each cycle.
    beta : float
        An ant picks an unvisited city with probability proportional to ``trail / distance**beta``.
    evaporation : float
        The fraction of the pheromone lost in each cycle.
    floor : float, optional
        The lower bound as a fraction of the upper bound. By default, ``1 / (2 * n_cities)``.
    best_so_far : bool
        Whether to reinforce the best tour of all cycles instead, which explores less.
    candidates : int or None
        If given, an ant picks among that many nearest cities, and takes the highest-weighted other
        city once it has visited them all.
    random_state : int, Generator, RandomState or None
        The seed or source of the random draws.

    Returns
    -------
    OptimizeResult
        The best tour ``x`` and its length ``fun``; the numbers of cycles ``nit`` and tours
        ``nfev``; the best length after each cycle, ``history``; and the final pheromone matrix
        ``trail``.
    """
    colony = Colony(distances, beta, candidates, random_state)
    _check_parameters(cycles, ants, evaporation)
    floor = 0.5 / colony.n_cities if floor is None else check_number("floor", floor, 0, 1)
    check_flag("best_so_far", best_so_far)
    colony.trail /= evaporation * colony.compute_greedy_length()
    for _ in range(cycles):
        tours, lengths = colony.construct_tours(ants)
        colony.evaporate(evaporation, min_trail=floor / (evaporation * colony.best_length))
        if best_so_far:
            colony.deposit(colony.best_tour, 1 / colony.best_length)
        else:
            colony.deposit(tours[lengths.argmin()], 1 / lengths.min())
    return colony.build_result(ants)


def _check_parameters(cycles: int, ants: int, evaporation: float) -> None:
    check_integer("cycles", cycles)
    check_integer("ants", ants)
    check_fraction("evaporation", evaporation)
