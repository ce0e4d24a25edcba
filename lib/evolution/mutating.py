"""EPNet: networks evolved by training, pruning and growth, with no crossover.

A network is a matrix of weights, ``[target, source]``, with units in evaluation order as in
`phenotypes`. Zero means no link.
"""

import collections
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from lib._jit import jit
from lib._numerics.activations import sigmoid
from lib._random import Seed, generator
from lib._validation.parameters import check_integer
from lib.evolution._objective import build_result, check_goal, check_training_data
from lib.evolution.genetic import draw_linear_rank
from lib.evolution.phenotypes import STEEPNESS, PhenotypeBatch

_SUCCESS_ERROR_RATIO = (
    0.95  # training counts as a success if it leaves less than this fraction of the error
)
_MAX_LINKS = 3  # that one mutation adds or deletes


class _Individual(NamedTuple):
    error: float
    weights: np.ndarray
    is_learning: bool


def epnet(
    X: ArrayLike,
    Y: ArrayLike,
    *,
    hidden: int = 4,
    max_hidden: int = 12,
    population: int = 20,
    generations: int = 300,
    epochs: int = 100,
    goal: float | None = None,
    random_state: Seed = None,
) -> OptimizeResult:
    """Evolve a network by mutation alone, after Yao and Liu's EPNet.

    Each generation draws one parent by rank. If its last training helped, it trains further.
    Otherwise it loses a unit, or failing that some weak links, and the trained child replaces the
    worst member if it is better. Only if both fail does it grow, by links or by splitting a unit.
    The original also tries simulated annealing, and judges links by a test statistic, not by size.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_inputs)
        The training inputs.
    Y : array-like of shape (n_samples, n_outputs)
        The targets, in [0, 1].
    hidden, max_hidden : int
        The maximum number of hidden units at the start, and at any time. A unit may feed any later
        one.
    population : int
        The population size, at least 2.
    generations : int
        The maximum number of generations.
    epochs : int
        The number of gradient steps in each round of training.
    goal : float, optional
        Stop as soon as the mean squared error is at most this.
    random_state : int, Generator, RandomState or None
        The seed or source of the random draws.

    Returns
    -------
    OptimizeResult
        As for `particle_swarm`, with a `Phenotype` as ``x``. ``nfev`` counts rounds of training,
        and ``accepted`` the children that each mutation added to the population.

    References
    ----------
    Yao and Liu (1996). Towards designing artificial neural networks by evolution. Applied
    Mathematics and Computation.

    Examples
    --------
    >>> epnet([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], goal=0.01, random_state=0).success
    True
    """
    samples, expected = check_training_data(X, Y)
    check_integer("max_hidden", max_hidden, check_integer("hidden", hidden))
    check_integer("population", population, 2)
    check_integer("generations", generations)
    epochs = check_integer("epochs", epochs)
    stop_value = check_goal(goal)
    rng = generator(random_state)
    n_sensors = 1 + samples.shape[1]
    outputs = expected.shape[1]
    n_trainings = 0
    accepted: collections.Counter[str] = collections.Counter()

    def train_network(weights: np.ndarray) -> _Individual:
        nonlocal n_trainings
        n_trainings += 1
        weights = weights.copy()
        activations, deltas = np.ones((2, len(weights), len(samples)))
        activations[1:n_sensors] = samples.T
        previous_gradients = np.zeros_like(weights)
        step_sizes = np.full_like(weights, 0.1)
        best_weights = np.empty_like(weights)
        initial_error, final_error = _train_rprop(
            weights,
            n_sensors,
            expected.T.copy(),
            epochs,
            activations,
            deltas,
            previous_gradients,
            step_sizes,
            best_weights,
        )
        return _Individual(
            final_error, best_weights, final_error < _SUCCESS_ERROR_RATIO * initial_error
        )

    def build_link_mask(n_units: int) -> np.ndarray:
        return np.tri(n_units, k=-1, dtype=bool) & (np.arange(n_units) >= n_sensors)[:, None]

    def mutate_structure(weights: np.ndarray, worst_error: float) -> tuple[str, _Individual]:
        layer = range(n_sensors, len(weights) - outputs)
        n_links = rng.integers(1, _MAX_LINKS + 1)
        unit = int(rng.integers(layer.start, layer.stop))
        if len(layer) > 1:
            child = train_network(np.delete(np.delete(weights, unit, 0), unit, 1))
            if child.error < worst_error:
                return "delete a unit", child
        pruned = weights.copy()
        present_links = np.flatnonzero(weights)
        importance = abs(weights.flat[present_links]) * rng.random(len(present_links))
        pruned.flat[present_links[np.argsort(importance)[:n_links]]] = 0
        child = train_network(pruned)
        if child.error < worst_error:
            return "delete links", child
        linked = weights.copy()
        new_links = rng.permutation(np.flatnonzero(build_link_mask(len(weights)) & (weights == 0)))[
            :n_links
        ]
        linked.flat[new_links] = rng.uniform(-0.1, 0.1, len(new_links))
        options = [("add links", train_network(linked))]
        if len(layer) < max_hidden:
            options.append(
                ("split a unit", train_network(split_unit(weights, unit, rng.uniform(0.1, 0.5))))
            )
        return min(options, key=lambda option: option[1].error)

    sizes = n_sensors + outputs + rng.integers(1, hidden + 1, population)
    individuals = [
        train_network(rng.uniform(-0.5, 0.5, (n, n)) * build_link_mask(n)) for n in sizes
    ]
    individuals.sort(key=lambda individual: individual.error)
    history: list[float] = []
    for _ in range(generations):
        rank = draw_linear_rank(population, rng.random())
        if individuals[rank].is_learning:
            name = "train"
            individuals[rank] = train_network(individuals[rank].weights)
        else:
            name, individuals[-1] = mutate_structure(
                individuals[rank].weights, individuals[-1].error
            )
        accepted[name] += 1
        individuals.sort(key=lambda individual: individual.error)
        history.append(individuals[0].error)
        if history[-1] <= stop_value:
            break
    best_weights = individuals[0].weights
    targets, sources = np.indices(best_weights.shape).reshape(2, -1)
    shape = n_sensors - 1, outputs, len(best_weights) - n_sensors - outputs
    network = PhenotypeBatch(*shape, sources, targets, [best_weights.ravel() / STEEPNESS])[0]
    result = build_result(network, history, n_trainings, goal)
    result["accepted"] = accepted
    return result


def split_unit(weights: np.ndarray, unit: int, alpha: float) -> np.ndarray:
    """Duplicate `unit` without changing the function that the network computes."""
    order = np.insert(np.arange(len(weights)), unit, unit)
    expanded = weights[np.ix_(order, order)]
    # Both copies have the same activation, and their outgoing weights sum to the original.
    expanded[:, unit] *= 1 + alpha
    expanded[:, unit + 1] *= -alpha
    return expanded


@jit
def _train_rprop(
    weights: np.ndarray,
    n_sensors: int,
    expected: np.ndarray,
    epochs: int,
    activations: np.ndarray,
    deltas: np.ndarray,
    previous_gradients: np.ndarray,
    step_sizes: np.ndarray,
    best_weights: np.ndarray,
) -> tuple[float, float]:
    """Train by Rprop: a weight's step size grows while its gradient keeps its sign.

    Return the initial and minimum errors, and store the weights of the minimum in `best_weights`.
    `activations` and `deltas` have shape (n_units, n_samples), so the inner loops are contiguous.
    """
    n_units, n_samples = activations.shape
    initial_error = 0.0
    min_error = np.inf
    for epoch in range(epochs + 1):
        error = 0.0
        for unit in range(n_sensors, n_units):
            # Forward pass: `deltas` holds the net input, and then the output error.
            output = unit - n_units + len(expected)
            for sample in range(n_samples):
                deltas[unit, sample] = 0.0
            for source in range(unit):
                for sample in range(n_samples):
                    deltas[unit, sample] += weights[unit, source] * activations[source, sample]
            for sample in range(n_samples):
                activations[unit, sample] = sigmoid(min(max(deltas[unit, sample], -30.0), 30.0))
                deltas[unit, sample] = (
                    activations[unit, sample] - expected[output, sample] if output >= 0 else 0.0
                )
                error += deltas[unit, sample] * deltas[unit, sample] / expected.size
        initial_error = initial_error if epoch else error
        if error < min_error or not epoch:
            min_error = error
            for unit in range(n_units):
                for source in range(n_units):
                    best_weights[unit, source] = weights[unit, source]
        for unit in range(n_units - 1, n_sensors - 1, -1):
            for sample in range(n_samples):
                deltas[unit, sample] *= activations[unit, sample] * (1 - activations[unit, sample])
            for source in range(unit):
                weight = weights[unit, source]
                if weight:
                    gradient = 0.0
                    for sample in range(n_samples):
                        gradient += deltas[unit, sample] * activations[source, sample]
                        deltas[source, sample] += deltas[unit, sample] * weight
                    sign_agreement = gradient * previous_gradients[unit, source]
                    if sign_agreement < 0:  # overshot: halve the step and skip this update
                        factor = 0.5
                        gradient = 0.0
                    elif sign_agreement:
                        factor = 1.2
                    else:
                        factor = 1.0
                    step = min(step_sizes[unit, source] * factor, 1.0)
                    step_sizes[unit, source] = step
                    previous_gradients[unit, source] = gradient
                    weights[unit, source] -= step * np.sign(previous_gradients[unit, source])
    return initial_error, min_error
