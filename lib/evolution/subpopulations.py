"""Enforced subpopulations: a fixed network, with a population for each hidden unit."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import OptimizeResult

from lib._random import Seed, generator
from lib._validation.parameters import check_flag, check_integer
from lib.evolution._fitness import Fitness, FitnessTracker, SuccessTest
from lib.evolution.phenotypes import STEEPNESS, PhenotypeBatch

# 6 and 0.3 under a sigmoid of ordinary slope
_INITIAL_RANGE = 6 / STEEPNESS
_MUTATION_SCALE = 0.3 / STEEPNESS
_MUTATION_PROBABILITY = 0.4
_MAX_HIDDEN = 9


def esp(
    fitness: Fitness,
    inputs: int,
    outputs: int = 1,
    *,
    hidden: int | None = None,
    neurons: int = 20,
    trials: int = 10,
    generations: int = 1000,
    n_iter_no_change: int = 20,
    goal: float | None = None,
    solved: SuccessTest | None = None,
    recurrent: bool = False,
    vectorized: bool = False,
    random_state: Seed = None,
) -> OptimizeResult:
    """Maximize `fitness` by evolving neurons in enforced subpopulations (ESP).

    A network takes one neuron from each subpopulation, and a neuron scores the mean fitness of the
    networks that it joined. The best quarter breed, and their children replace the worst half.

    Parameters
    ----------
    fitness : callable
        Maps a `Phenotype` to a finite, non-negative number, in Python or compiled by Numba.
    inputs, outputs : int
        The numbers of input and output units.
    hidden : int, optional
        The number of hidden units. By default each restart draws it from 1 to 9.
    neurons, trials : int
        The size of each subpopulation, and the number of networks that a neuron joins in a
        generation.
    generations : int
        The maximum number of generations.
    n_iter_no_change : int
        After this many generations without improvement, the subpopulations are redrawn around the
        best network. After as many again, the search restarts.
    goal : float, optional
        Stop as soon as a fitness is at least this.
    solved : callable, optional
        Stop when it is true of a `Phenotype`. It is called on each new best since the last restart.
    recurrent : bool
        Whether the hidden units are all connected to each other.
    vectorized : bool
        Whether `fitness` takes a whole generation at once, as a `PhenotypeBatch`.
    random_state : int, Generator, RandomState or None
        The seed or source of the random draws.

    Returns
    -------
    OptimizeResult
        As for `neat`, with the number of ``restarts`` in place of ``species``.

    References
    ----------
    Gomez and Miikkulainen (1999). Solving non-Markovian control tasks with neuroevolution.
    International Joint Conference on Artificial Intelligence.

    Examples
    --------
    >>> esp(lambda nets: nets.predict([[1]]).ravel(), 1, goal=0.99, vectorized=True).success
    True
    """
    tracker = FitnessTracker(fitness, vectorized, goal, solved)
    rng = generator(random_state)
    inputs = check_integer("inputs", inputs)
    outputs = check_integer("outputs", outputs)
    neurons = check_integer("neurons", neurons, 4)
    trials = check_integer("trials", trials)
    check_integer("generations", generations)
    check_integer("n_iter_no_change", n_iter_no_change)
    check_flag("recurrent", recurrent)
    if hidden is not None:
        check_integer("hidden", hidden)
    restarts = 0
    while True:
        n_hidden = hidden or int(rng.integers(1, _MAX_HIDDEN + 1))
        for _ in _evolve_until_stagnant(
            tracker, inputs, outputs, n_hidden, neurons, trials, n_iter_no_change, recurrent, rng
        ):
            if tracker.is_done or len(tracker.history) == generations:
                return tracker.build_result(restarts=restarts)
        restarts += 1


def _evolve_until_stagnant(
    tracker: FitnessTracker,
    inputs: int,
    outputs: int,
    hidden: int,
    neurons: int,
    trials: int,
    n_iter_no_change: int,
    recurrent: bool,
    rng: np.random.Generator,
) -> Iterator[None]:
    """Evolve from a random start, yielding after each generation, until progress stops."""
    first_output = 1 + inputs + hidden
    links = []
    for unit in range(1 + inputs, first_output):
        links += [(source, unit) for source in range(first_output if recurrent else 1 + inputs)]
        links += [(unit, first_output + output) for output in range(outputs)]
    sources, targets = np.transpose(links)
    unit_indices = np.arange(hidden)
    subpopulations = rng.uniform(
        -_INITIAL_RANGE, _INITIAL_RANGE, (hidden, neurons, len(links) // hidden)
    )
    best_fitness = -np.inf
    best_weights = subpopulations[:, 0]
    stagnation = 0
    while stagnation < 2 * n_iter_no_change:
        assignments = rng.permuted(np.tile(np.arange(neurons), (hidden, trials)), axis=1)
        weights = subpopulations[unit_indices, assignments.T]
        networks = PhenotypeBatch(
            inputs, outputs, hidden, sources, targets, weights.reshape(len(weights), -1)
        )
        values = tracker.evaluate(networks)
        best = int(values.argmax())
        stagnation += 1
        if values[best] > best_fitness:
            best_fitness = values[best]
            best_weights = weights[best]
            stagnation = 0
            tracker.check_solved(networks, values, best)
        yield
        if stagnation == n_iter_no_change:  # burst mutation
            subpopulations = best_weights[:, None] + _MUTATION_SCALE * rng.standard_cauchy(
                subpopulations.shape
            )
        else:
            order = np.argsort(
                [-np.bincount(assignment, values) for assignment in assignments], kind="stable"
            )
            subpopulations = _recombine_neurons(subpopulations[unit_indices[:, None], order], rng)


def _recombine_neurons(subpopulations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Cross each neuron in the top quarter with one that ranks at least as high."""
    hidden, neurons, n_genes = subpopulations.shape
    n_parents = neurons // 4
    mates = subpopulations[
        np.arange(hidden)[:, None], rng.integers(np.arange(n_parents) + 1, size=(hidden, n_parents))
    ]
    is_before_cut = np.arange(n_genes) < rng.integers(1, n_genes, (hidden, n_parents, 1))
    best = subpopulations[:, :n_parents]
    children = np.hstack(
        [np.where(is_before_cut, best, mates), np.where(is_before_cut, mates, best)]
    )
    shape = (*children.shape[:2], 1)
    is_mutated = (np.arange(n_genes) == rng.integers(n_genes, size=shape)) & (
        rng.random(shape) < _MUTATION_PROBABILITY
    )
    subpopulations[:, -2 * n_parents :] = children + np.where(
        is_mutated, _MUTATION_SCALE, 0.0
    ) * rng.standard_cauchy(shape)
    return subpopulations
