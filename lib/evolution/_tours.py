"""Tour construction and pheromone updates, shared by the ant colony algorithms."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult
from sklearn.utils import check_array

from lib._jit import jit
from lib._numerics.simd import mask_integer
from lib._random import Seed, draw_uniform, generator
from lib._validation.parameters import check_integer, check_number
from lib.evolution._objective import build_result

_MIN_WEIGHT = 1e-150  # a floor for pheromone and visibility, so that their product is never zero


class Colony:
    """The state of an ant algorithm: the pheromone `trail` on each edge and the best tour."""

    def __init__(
        self, distances: ArrayLike, beta: float, candidates: int | None, random_state: Seed
    ) -> None:
        matrix = check_array(distances, dtype=float, order="C", copy=True, input_name="distances")
        self.n_cities = len(matrix)
        is_square = matrix.shape[1] == self.n_cities >= 3
        if not (is_square and np.allclose(matrix, matrix.T, atol=1e-8 * np.abs(matrix).max())):
            raise ValueError(
                "distances must be a symmetric matrix over three or more cities; "
                f"its shape is {matrix.shape}"
            )
        np.fill_diagonal(matrix, 0)
        if matrix.min() < 0 or not matrix.any():
            raise ValueError("distances must not be negative, nor all zero")
        self._distances = matrix
        self._min_distance = matrix[matrix > 0].min() / 2
        visibility = self._min_distance / np.maximum(matrix, self._min_distance)
        power = check_number("beta", beta, 0, closed=True)
        self._visibility = np.maximum(visibility**power, _MIN_WEIGHT)
        n_candidates = (
            self.n_cities if candidates is None else check_integer("candidates", candidates)
        )
        by_distance = np.argsort(matrix + np.diag([np.inf] * self.n_cities), axis=1, kind="stable")
        self._neighbors = by_distance[:, : min(n_candidates, self.n_cities - 1)].copy()
        # Each city's index in another's candidate list, or one past its end.
        self._ranks = np.minimum(np.argsort(by_distance), self._neighbors.shape[1]).astype(np.int32)
        self._rng = generator(random_state)
        self._rng_state = self._rng.integers(2**63, size=1, dtype=np.uint64)
        self.trail = np.ones_like(matrix)
        self.best_tour = np.arange(self.n_cities)
        self.best_length = np.inf
        self._history: list[float] = []

    def compute_greedy_length(self) -> float:
        """Return the length of a nearest-neighbor tour, which sets the pheromone's scale."""
        return float(self._sample_tours(1, 1.0, 0.0, 0.0)[1][0])

    def construct_tours(
        self,
        n_ants: int,
        greedy_probability: float = 0.0,
        local_evaporation: float = 0.0,
        initial_trail: float = 0.0,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return one cycle's tours and lengths, applying any local pheromone update."""
        tours, lengths = self._sample_tours(
            n_ants, greedy_probability, local_evaporation, initial_trail
        )
        best_ant = lengths.argmin()
        if lengths[best_ant] < self.best_length:
            self.best_tour = tours[best_ant]
            self.best_length = float(lengths[best_ant])
        self._history.append(self.best_length)
        return tours, lengths

    def deposit(self, tours: np.ndarray, amounts: ArrayLike, retention: float = 1.0) -> None:
        """On each tour's edges, multiply the pheromone by `retention` and add the tour's amount."""
        _deposit_pheromone(self.trail, np.atleast_2d(tours), np.atleast_1d(amounts), retention)

    def evaporate(self, rate: float, min_trail: float = _MIN_WEIGHT) -> None:
        """Remove the fraction `rate` of all pheromone, leaving at least `min_trail`."""
        _evaporate_pheromone(self.trail.ravel(), 1 - rate, min_trail)

    def build_result(self, n_ants: int) -> OptimizeResult:
        """Return the best tour, the history and the final pheromone matrix."""
        result = build_result(self.best_tour, self._history, len(self._history) * n_ants, None)
        result["trail"] = self.trail
        return result

    def _sample_tours(
        self, n_ants: int, greedy_probability: float, local_evaporation: float, initial_trail: float
    ) -> tuple[np.ndarray, np.ndarray]:
        tours = np.empty((n_ants, self.n_cities), np.int64)
        lengths = np.zeros(n_ants)
        tours[:, 0] = np.resize(self._rng.permutation(self.n_cities), n_ants)
        _complete_tours(
            self._distances, self._visibility, self._neighbors, self._ranks, self.trail,
            greedy_probability, local_evaporation, initial_trail, self._rng_state, tours, lengths,
        )  # fmt: skip
        return tours, np.maximum(lengths, self._min_distance)


@jit(allocates=True)
def _complete_tours(
    distances: np.ndarray,
    visibility: np.ndarray,
    neighbors: np.ndarray,
    ranks: np.ndarray,
    trail: np.ndarray,
    greedy_probability: float,
    local_evaporation: float,
    initial_trail: float,
    rng_state: np.ndarray,
    tours: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """Complete each tour from its first city.

    A step scores only the candidate list, a row of `neighbors`. The candidates' weights are
    gathered once into a table small enough for the cache, and `unvisited` is a float mask, so that
    scoring is branch-free.
    """
    n_cities, n_candidates = neighbors.shape
    # The last column absorbs updates to the edges outside the candidate lists.
    edge_weights = np.empty((n_cities, n_candidates + 1))
    for city in range(n_cities):
        for k in range(n_candidates):
            neighbor = neighbors[city, k]
            edge_weights[city, k] = trail[city, neighbor] * visibility[city, neighbor]
    unvisited = np.empty(n_cities)
    cumulative_weights = np.empty(n_candidates)
    # The unvisited cities in any order, and each one's index in that list.
    remaining = np.empty(n_cities, np.uint64)
    remaining_indices = np.empty(n_cities, np.uint64)

    for ant in range(len(tours)):
        for city in range(n_cities):
            unvisited[city] = 1.0
            remaining[city] = remaining_indices[city] = city
        current_city = tours[ant, 0]
        for step in range(1, n_cities + 1):
            row = np.uint64(current_city)  # an unsigned index skips Numba's test for a negative one
            unvisited[row] = 0.0
            n_remaining = n_cities - step
            last_city = remaining[n_remaining]
            remaining[remaining_indices[row]] = last_city
            remaining_indices[last_city] = remaining_indices[row]

            total = 0.0
            for k in range(n_candidates):
                total += unvisited[np.uint64(neighbors[row, k])] * edge_weights[row, k]
                cumulative_weights[k] = total
            if total == 0:
                next_city = tours[ant, 0]
                if n_remaining:
                    next_city = _find_best_city(trail[row], visibility[row], remaining, n_remaining)
            elif greedy_probability > 0 and draw_uniform(rng_state) < greedy_probability:
                next_city = _find_best_candidate(edge_weights[row], neighbors[row], unvisited)
            else:
                threshold = total * draw_uniform(rng_state)
                next_city = neighbors[row, _select_by_roulette(cumulative_weights, threshold)]

            if local_evaporation > 0:  # the local update of Ant Colony System
                pheromone = trail[row, next_city]
                pheromone += local_evaporation * (initial_trail - pheromone)
                for a, b in ((current_city, next_city), (next_city, current_city)):
                    trail[a, b] = pheromone
                    edge_weights[a, ranks[a, b]] = pheromone * visibility[a, b]
            lengths[ant] += distances[row, next_city]
            if n_remaining:
                tours[ant, step] = next_city
            current_city = next_city


@jit(inline=True)
def _select_by_roulette(cumulative_weights: np.ndarray, threshold: float) -> int:
    """Return the first index whose cumulative weight exceeds `threshold`, without a branch."""
    total = cumulative_weights[-1]
    index = 0
    for k in range(len(cumulative_weights)):
        # The second test guards against a `threshold` that has been rounded up to the total.
        index += int(cumulative_weights[k] <= threshold) & int(cumulative_weights[k] < total)
    return index


@jit(inline=True)
def _find_best_candidate(weights: np.ndarray, candidates: np.ndarray, unvisited: np.ndarray) -> int:
    """Return the unvisited candidate of greatest weight, or the first of equals."""
    best_city = 0
    max_weight = 0.0
    for k in range(len(candidates)):
        weight = unvisited[np.uint64(candidates[k])] * weights[k]
        best_city += mask_integer(weight > max_weight, candidates[k] - best_city)
        max_weight = max(max_weight, weight)
    return best_city


@jit(inline=True)
def _find_best_city(
    trail: np.ndarray, visibility: np.ndarray, cities: np.ndarray, n_cities: int
) -> int:
    """Return the city of greatest weight in ``cities[:n_cities]``, or the lowest of equals."""
    best_city = cities[0]
    max_weight = 0.0
    for index in range(n_cities):
        city = cities[index]
        weight = trail[city] * visibility[city]
        if weight > max_weight or (weight == max_weight and city < best_city):
            best_city = city
            max_weight = weight
    return int(np.int64(best_city))


@jit
def _deposit_pheromone(
    trail: np.ndarray, tours: np.ndarray, amounts: np.ndarray, retention: float
) -> None:
    for ant, tour in enumerate(tours):
        for step in range(len(tour)):
            a = tour[step - 1]
            b = tour[step]
            trail[a, b] = trail[b, a] = retention * trail[a, b] + amounts[ant]


@jit
def _evaporate_pheromone(trail: np.ndarray, retention: float, min_trail: float) -> None:
    for edge in range(len(trail)):
        trail[edge] = max(retention * trail[edge], min_trail)
