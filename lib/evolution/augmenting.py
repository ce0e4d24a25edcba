"""NEAT: neuroevolution of augmenting topologies."""

import numpy as np
from scipy.optimize import OptimizeResult

from lib._random import Seed, generator
from lib._validation.parameters import check_flag, check_integer, check_number, check_probability
from lib.evolution._fitness import Fitness, FitnessTracker, SuccessTest
from lib.evolution._genomes import (
    ENABLED,
    INNOVATION,
    SOURCE,
    TARGET,
    Genomes,
    StructuralMutator,
    cross_and_mutate,
    speciate,
)
from lib.evolution.phenotypes import PhenotypeBatch

# generations
_MAX_SPECIES_STAGNATION = 15
_MAX_POPULATION_STAGNATION = 20
_WEIGHT_MUTATION_PROBABILITY = 0.8
_INTERSPECIES_PROBABILITY = 0.001
_SURVIVAL_FRACTION = 0.2
_LARGE_SPECIES = 5  # the champion of a larger one is copied unchanged


def neat(
    fitness: Fitness,
    inputs: int,
    outputs: int = 1,
    *,
    population: int = 150,
    generations: int = 1000,
    goal: float | None = None,
    solved: SuccessTest | None = None,
    recurrent: bool = False,
    add_node: float = 0.03,
    add_link: float = 0.05,
    crossover: float = 0.75,
    mutation_power: float = 2.5,
    threshold: float | None = 3.0,
    weight_coefficient: float = 0.4,
    hidden: int | tuple[int, int] = 0,
    vectorized: bool = False,
    random_state: Seed = None,
) -> OptimizeResult:
    """Maximize `fitness` by evolving a network's topology and weights with NEAT.

    The defaults are the paper's settings.

    Parameters
    ----------
    fitness : callable
        Maps a `Phenotype` to a finite, non-negative number, in Python or compiled by Numba. Species
        reproduce in proportion to it.
    inputs, outputs : int
        The numbers of input and output units.
    population : int
        The population size, at least 2.
    generations : int
        The maximum number of generations.
    goal : float, optional
        Stop as soon as a fitness is at least this.
    solved : callable, optional
        Stop when it is true of a `Phenotype`. In each generation it is called on the champion of
        the best species that has just improved.
    recurrent : bool
        Whether new links may point backward, which gives a network memory.
    add_node, add_link, crossover : float
        The probabilities that a child gains a unit, gains a link, and has two parents.
    mutation_power : float
        The maximum perturbation of a weight in one mutation.
    threshold : float or None
        The compatibility distance within which a genome joins a species. None disables speciation.
    weight_coefficient : float
        The coefficient of the mean difference of matching weights in that distance.
    hidden : int or (minimum, maximum)
        The initial number of hidden units. An integer gives a fully connected layer; a range gives
        each genome a random number of units with a random half of their links.
    vectorized : bool
        Whether `fitness` takes a whole generation at once, as a `PhenotypeBatch`.
    random_state : int, Generator, RandomState or None
        The seed or source of the random draws.

    Returns
    -------
    OptimizeResult
        The best `Phenotype` ``x`` and its fitness ``fun``; the counts ``nit`` and ``nfev``; the
        best fitness so far in each generation, ``history``; a dictionary from species to size for
        each generation, ``species``; and ``success``, false if the generations ran out first.

    References
    ----------
    Stanley and Miikkulainen (2002). Evolving neural networks through augmenting topologies.
    Evolutionary Computation.

    Examples
    --------
    >>> from lib.evolution import activate
    >>> def is_high(network):
    ...     return activate(network, np.array([0.5]))[0]
    >>> neat(is_high, inputs=1, goal=0.999, random_state=0).success
    True
    """
    tracker = FitnessTracker(fitness, vectorized, goal, solved)
    rng = generator(random_state)
    shape = check_integer("inputs", inputs), check_integer("outputs", outputs)
    check_integer("population", population, 2)
    check_integer("generations", generations)
    add_node = check_probability("add_node", add_node)
    add_link = check_probability("add_link", add_link)
    crossover = check_probability("crossover", crossover)
    mutation_power = check_number("mutation_power", mutation_power, 0)
    distance_parameters = (
        check_number("weight_coefficient", weight_coefficient, 0, closed=True),
        np.inf if threshold is None else check_number("threshold", threshold, 0),
    )
    if np.shape(hidden) not in ((), (2,)):
        raise ValueError(f"hidden must be a number or (minimum, maximum), not {hidden!r}")
    min_hidden, max_hidden = np.resize(hidden, 2).tolist()
    check_integer("hidden", max_hidden, check_integer("hidden", min_hidden, 0))

    mutator = StructuralMutator(*shape, check_flag("recurrent", recurrent))
    counts = rng.integers(min_hidden, max_hidden + 1, population)
    genomes = mutator.create_population(counts, 0.5 if np.ndim(hidden) else 1.0, rng)
    species = _Species(genomes, distance_parameters)
    rng_state = rng.integers(2**63, size=1, dtype=np.uint64)
    for _ in range(generations):
        genes = genomes.genes
        weights = genomes.weights * genomes.genes[..., ENABLED]
        networks = PhenotypeBatch(
            *shape, genomes.hidden, genes[..., SOURCE], genes[..., TARGET], weights
        )
        values = tracker.evaluate(networks)
        improved_champion = species.assign_species(genomes, values, rng)
        if improved_champion is not None:
            tracker.check_solved(networks, values, improved_champion)
        if tracker.is_done:
            break
        fitter, mates, is_mutable = species.choose_parents(values, crossover, rng)
        children = genomes.take(fitter)
        node_draws, link_draws, weight_draws, split_choices, link_choices, new_weights = rng.random(
            (population, 6)
        ).T
        mutation_powers = np.where(
            is_mutable & (weight_draws < _WEIGHT_MUTATION_PROBABILITY), float(mutation_power), 0.0
        )
        cross_and_mutate(children, genomes, mates, mutation_powers, rng_state)
        mutator.innovations.clear()
        for row in (is_mutable & (node_draws < add_node)).nonzero()[0]:
            mutator.add_node(children, row, split_choices[row])
        for row in (is_mutable & (link_draws < add_link)).nonzero()[0]:
            mutator.add_link(children, row, link_choices[row], 2 * new_weights[row] - 1)
        genomes = children
    return tracker.build_result(species=species.size_history)


class _Species:
    """The living species, oldest first, with their members ranked."""

    def __init__(self, genomes: Genomes, distance_parameters: tuple[float, float]) -> None:
        self.previous_genomes = genomes
        self.distance_parameters = distance_parameters
        self.species_ids, self.representatives, self.stagnation = np.zeros((3, 0), np.int64)
        self.best_by_species = np.zeros(0)
        self.n_created = 0
        self.best_fitness = -np.inf
        self.population_stagnation = 0
        self.size_history: list[dict[int, int]] = []

    def assign_species(
        self, genomes: Genomes, values: np.ndarray, rng: np.random.Generator
    ) -> int | None:
        """Speciate a generation. Return the best champion that improved on its species, if any."""
        n_existing = len(self.species_ids)
        combined = self.previous_genomes.take(self.representatives, genomes)
        innovations = combined.genes[..., INNOVATION].astype(np.uint32)
        labels, representatives = np.empty((2, n_existing + len(values)), np.int64)
        table = np.zeros((int(innovations.max()) + 1, 2))
        speciate(
            innovations,
            combined.weights,
            combined.sizes,
            n_existing,
            *self.distance_parameters,
            labels,
            representatives,
            table,
        )
        labels = labels[n_existing:]
        sizes = np.bincount(labels, minlength=len(self.species_ids))
        n_new = len(sizes) - len(self.species_ids)
        is_alive = sizes > 0
        self.species_ids = np.concatenate([self.species_ids, self.n_created + np.arange(n_new)])[
            is_alive
        ]
        best_by_species = np.concatenate([self.best_by_species, np.full(n_new, -np.inf)])[is_alive]
        stagnation = np.concatenate([self.stagnation, np.zeros(n_new, np.int64)])[is_alive]
        self.n_created += n_new
        self.sizes = sizes[is_alive]
        # Group by species, fittest first, with ties broken at random.
        self.ranked = np.lexsort((rng.random(len(values)), -values, labels))
        self.offsets = self.sizes.cumsum() - self.sizes
        self.champions = self.ranked[self.offsets]
        best = values[self.champions]
        self.best_by_species = np.maximum(best_by_species, best)
        self.stagnation = np.where(best > best_by_species, 0, stagnation + 1)
        self.population_stagnation = (
            0 if best.max() > self.best_fitness else self.population_stagnation + 1
        )
        self.best_fitness = max(self.best_fitness, best.max())
        self.previous_genomes = genomes
        self.representatives = self._sample_members(np.arange(len(best)), self.sizes, rng)
        self.size_history.append(
            dict(zip(self.species_ids.tolist(), self.sizes.tolist(), strict=True))
        )
        leader = np.where(best > best_by_species, best, -1).argmax()
        return int(self.champions[leader]) if best[leader] > best_by_species[leader] else None

    def choose_parents(
        self, values: np.ndarray, crossover: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each child's fitter parent, its mate or -1, and whether it may mutate."""
        n_children = len(values)
        species_ranking = np.argsort(-values[self.champions], kind="stable")
        can_reproduce = self.stagnation < _MAX_SPECIES_STAGNATION
        can_reproduce[species_ranking[0]] = True  # or the whole population could die out
        if self.population_stagnation > _MAX_POPULATION_STAGNATION:
            can_reproduce[:] = False
            self.population_stagnation = 0
            can_reproduce[species_ranking[:2]] = True
            self.stagnation[species_ranking[:2]] = 0
        # Fitness sharing: a species' offspring count is proportional to its mean fitness.
        scaled = values[self.ranked] / (values.max() or 1)
        mean_fitness = np.add.reduceat(scaled, self.offsets) / self.sizes * can_reproduce
        cumulative_fitness = (mean_fitness if mean_fitness.any() else can_reproduce).cumsum()
        species_indices = cumulative_fitness.searchsorted(
            (np.arange(n_children) + 0.5) / n_children * cumulative_fitness[-1]
        )
        pool_sizes = (self.sizes * _SURVIVAL_FRACTION).astype(np.int64) + 1
        first = self._sample_members(species_indices, pool_sizes, rng)
        second = self._sample_members(species_indices, pool_sizes, rng)
        interspecies_draws, crossover_draws = rng.random((2, n_children))
        is_interspecies = interspecies_draws < _INTERSPECIES_PROBABILITY
        second[is_interspecies] = self.champions[
            (rng.random(is_interspecies.sum()) * len(pool_sizes)).astype(int)
        ]
        is_first_child = np.concatenate([[True], species_indices[1:] != species_indices[:-1]])
        is_elite = is_first_child & (self.sizes[species_indices] > _LARGE_SPECIES)
        first[is_elite] = self.champions[species_indices[is_elite]]
        has_mate = (crossover_draws < crossover) & ~is_elite
        is_second_fitter = has_mate & (values[second] > values[first])
        fitter = np.where(is_second_fitter, second, first)
        other = np.where(is_second_fitter, first, second)
        return fitter, np.where(has_mate, other, -1), ~is_elite

    def _sample_members(
        self, species_indices: np.ndarray, pool_sizes: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw, for each of `species_indices`, one of that species' `pool_sizes` best members."""
        ranks = (rng.random(len(species_indices)) * pool_sizes[species_indices]).astype(np.int64)
        return self.ranked[self.offsets[species_indices] + ranks]
