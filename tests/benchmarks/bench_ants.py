"""Ant System, against a NumPy baseline that moves all the ants at once.

The error is the best tour's excess over the shortest, or where that is unknown over the shortest
that MAX-MIN Ant System finds.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.spatial import distance_matrix

from lib.datasets import load_pcb442
from lib.evolution import ant_system, max_min_ant_system
from tests.benchmarks.timing import race

TITLE = "Ant colonies"
PCB442_OPTIMUM = 50_778


def search_with_library(distances, n_ants, n_cycles):
    return ant_system(distances, cycles=n_cycles, ants=n_ants, random_state=0).fun


def search_with_numpy(distances, n_ants, n_cycles, beta=5, evaporation=0.5):
    rng = np.random.default_rng(0)
    n_cities = len(distances)
    off_diagonal = distances + np.diag(np.full(n_cities, np.inf))
    visibility = off_diagonal**-beta
    trail = np.full_like(distances, n_ants / off_diagonal.min(axis=1).sum())
    best_length = np.inf
    for _ in range(n_cycles):
        attraction = trail * visibility
        tours = np.empty((n_cities, n_ants), int)
        tours[0] = rng.integers(n_cities, size=n_ants)
        is_unvisited = np.ones((n_ants, n_cities))
        for step in range(1, n_cities):
            is_unvisited[np.arange(n_ants), tours[step - 1]] = 0
            cumulative = (attraction[tours[step - 1]] * is_unvisited).cumsum(axis=1)
            tours[step] = (cumulative > rng.random((n_ants, 1)) * cumulative[:, -1:]).argmax(axis=1)
        successors = np.roll(tours, 1, axis=0)
        lengths = distances[tours, successors].sum(axis=0)
        best_length = min(best_length, lengths.min())
        deposits = np.zeros_like(trail)
        np.add.at(deposits, (tours, successors), 1 / lengths)
        trail = (1 - evaporation) * trail + deposits + deposits.T
    return best_length


def compute_excess(shortest, search, *arguments):
    return search(*arguments) / shortest - 1


def rows() -> Iterator[dict]:
    cities = np.random.default_rng(0).random((30, 2))
    small = distance_matrix(cities, cities)
    board = distance_matrix(load_pcb442(), load_pcb442()).round()
    for distances, shortest, n_ants, n_cycles in [
        (small, max_min_ant_system(small, random_state=0).fun, 30, 200),
        (board, PCB442_OPTIMUM, 50, 15),
    ]:
        ours, baseline = (
            partial(compute_excess, shortest, search, distances, n_ants, n_cycles)
            for search in (search_with_library, search_with_numpy)
        )
        work = f"Ant System, {len(distances)} cities, {n_ants} ants, {n_cycles} cycles"
        yield from race(work, ours, {"NumPy": baseline})
