import itertools

import numpy as np
import pytest
from scipy.spatial import distance_matrix

from lib.evolution import ant_colony_system, ant_system, max_min_ant_system
from lib.evolution._tours import Colony

METHODS = [ant_system, ant_colony_system, max_min_ant_system]


def make_distances(cities, seed=0):
    points = np.random.default_rng(seed).random((cities, 2))
    return distance_matrix(points, points)


def compute_length(distances, tour):
    return distances[tour, np.roll(tour, 1)].sum()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_finds_the_tour_that_enumeration_finds(method, seed):
    distances = make_distances(7, seed)
    shortest = min(
        compute_length(distances, [0, *rest]) for rest in itertools.permutations(range(1, 7))
    )
    assert method(distances, cycles=200, beta=1, random_state=0).fun == pytest.approx(shortest)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("candidates", [1, 4, None])
def test_tours_are_permutations_with_duplicate_cities_and_underflow(method, candidates):
    distances = make_distances(30)[np.ix_(*[np.arange(40) % 30] * 2)]
    setting = {"cycles": 30, "beta": 400, "evaporation": 1, "candidates": candidates}
    result, repeated = (method(distances, random_state=3, **setting) for _ in range(2))
    assert sorted(result.x) == list(range(40)) and np.array_equal(result.x, repeated.x)
    assert result.fun == pytest.approx(compute_length(distances, result.x))
    assert np.array_equal(result.trail, result.trail.T)


def test_ants_choose_in_proportion_to_pheromone_and_visibility():
    distances = make_distances(5)
    colony = Colony(distances, 2, None, 0)
    colony.trail[0] = [0, 1, 2, 3, 4]
    tours, _ = colony.construct_tours(100_000)
    odds = colony.trail[0, 1:] / distances[0, 1:] ** 2
    seconds = np.bincount(tours[tours[:, 0] == 0, 1])[1:]
    assert seconds / seconds.sum() == pytest.approx(odds / odds.sum(), abs=0.012)


def test_each_trail_stays_within_its_limits():
    distances = make_distances(12)
    result = max_min_ant_system(distances, cycles=600, floor=0.1, random_state=0)
    assert np.ptp(np.log10(result.trail)) == pytest.approx(1, abs=0.02)
    result = ant_colony_system(distances, cycles=200, random_state=0)
    assert result.trail.min() < result.trail[result.x[0], result.x[1]] <= 1 / result.fun


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"distances": np.ones((4, 2))}, "symmetric matrix"),
        ({"distances": np.tri(4)}, "symmetric matrix"),
        ({"distances": np.tri(4) * 1e-9}, "symmetric matrix"),
        ({"distances": -make_distances(4)}, "negative"),
        ({"distances": np.full((3, 3), np.nan)}, "NaN"),
        ({"evaporation": 0}, "evaporation"),
        ({"ants": 0}, "ants"),
    ],
)
@pytest.mark.parametrize("method", METHODS)
def test_invalid_arguments_raise(method, arguments, message):
    with pytest.raises(ValueError, match=message):
        method(**{"distances": make_distances(4)} | arguments)
