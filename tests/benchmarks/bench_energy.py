"""Hopfield and Boltzmann networks, against NumPy baselines that update every sample at once."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from lib.energy import BoltzmannMachine, HopfieldNetwork
from lib.energy.boltzmann import ANNEALING, FREE
from tests.benchmarks.timing import race

TITLE = "Hopfield and Boltzmann networks"


def recall_with_library(patterns, cues):
    return HopfieldNetwork.from_patterns(patterns, centered=True).recall(cues, 0)


def recall_with_numpy(patterns, cues):
    """Sweep the units in random order, on the cues that have not yet reached a fixed point."""
    rng = np.random.default_rng(0)
    stored = 2.0 * patterns - 1
    weights = stored.T @ stored
    np.fill_diagonal(weights, 0)
    spins = 2.0 * cues - 1
    while len(active := np.flatnonzero((spins * (spins @ weights) < 0).any(axis=1))):
        block = spins[active]
        for unit in rng.permutation(len(weights)):
            block[block[:, unit] * (block @ weights[unit]) < 0, unit] *= -1
        spins[active] = block
    return spins > 0


def benchmark_recall(n_units, n_cues):
    """The error is the fraction of wrong bits after recall. In the cues it is a fifth."""
    rng = np.random.default_rng(0)
    patterns = rng.integers(2, size=(n_units // 10, n_units))
    expected = rng.choice(patterns, n_cues)
    cues = expected ^ (rng.random(expected.shape) < 0.2)
    return race(
        f"Hopfield recall, {n_units} units, {n_cues:,} cues",
        lambda: np.mean(recall_with_library(patterns, cues) != expected),
        {"NumPy": lambda: np.mean(recall_with_numpy(patterns, cues) != expected)},
    )


def estimate_with_library(weights, n_chains):
    machine = BoltzmannMachine(np.ones_like(weights), 0)
    machine.weights = weights
    return machine.estimate_cooccurrence(np.full((n_chains, len(weights)), FREE))


def estimate_with_numpy(weights, n_chains, n_sampling_sweeps=10):
    rng = np.random.default_rng(0)
    n_units = len(weights)
    states = rng.integers(2, size=(n_units, n_chains)).astype(float)
    temperatures = [temperature for count, temperature in ANNEALING for _ in range(count)]
    counts = np.zeros_like(weights)
    for sweep, temperature in enumerate(temperatures + temperatures[-1:] * n_sampling_sweeps):
        for unit in rng.integers(n_units, size=n_units):
            states[unit] = 1  # so that the diagonal adds the bias
            states[unit] = rng.random(n_chains) < expit(weights[unit] @ states / temperature)
        if sweep >= len(temperatures):
            counts += states @ states.T
    return counts / (n_sampling_sweeps * n_chains)


def benchmark_annealing(n_units, n_chains):
    """The error is the mean difference from the co-occurrences of 20,000 chains in NumPy."""
    weights = np.random.default_rng(0).normal(0, 15 / n_units**0.5, (n_units, n_units))
    weights = (weights + weights.T) / 2
    expected = estimate_with_numpy(weights, 20_000)

    def compute_error(estimate):
        return np.abs(estimate(weights, n_chains) - expected).mean()

    return race(
        f"Boltzmann co-occurrences, {n_units} units, {n_chains:,} chains",
        partial(compute_error, estimate_with_library),
        {"NumPy": partial(compute_error, estimate_with_numpy)},
    )


def rows() -> Iterator[dict]:
    with threadpool_limits(1):  # the baselines' products are too small to repay a second thread
        yield from benchmark_recall(100, 100)
        yield from benchmark_recall(500, 1000)
        yield from benchmark_annealing(10, 8)
        yield from benchmark_annealing(90, 80)
        yield from benchmark_annealing(90, 2000)
