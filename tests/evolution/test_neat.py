import numba
import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.special import expit

from lib.evolution import PhenotypeBatch, _genomes, activate, double_pole, esp, neat
from lib.evolution._genomes import ENABLED, INNOVATION, SOURCE, TARGET

SAMPLES = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
XOR = np.array([0, 1, 1, 0])


def compute_xor_fitness(networks):
    return (4 - abs(networks.predict(SAMPLES)[..., 0] - XOR).sum(axis=1)) ** 2


def make_random_networks(rng, count, inputs, outputs=1, hidden=3):
    units = 1 + inputs + hidden + outputs
    ends = rng.integers(units, size=(count, 15)), rng.integers(1 + inputs, units, size=(count, 15))
    return PhenotypeBatch(inputs, outputs, hidden, *ends, rng.normal(size=(count, 15)))


def make_mutated_genomes(seed, recurrent=False):
    rng = np.random.default_rng(seed)
    mutator = _genomes.StructuralMutator(3, 2, recurrent)
    genomes = mutator.create_population(rng.integers(3, size=30), 0.5, rng)
    for _ in range(8):
        genomes = genomes.take(rng.integers(30, size=30))
        mutator.innovations.clear()
        for row in np.flatnonzero(rng.random(30) < 0.4):
            mutator.add_node(genomes, row, rng.random())
            mutator.add_link(genomes, row, rng.random(), rng.normal())
    return genomes


def test_units_update_in_order_and_keep_state():
    rng = np.random.default_rng(0)
    batch = make_random_networks(rng, 20, 2, 2)
    X = rng.normal(size=(4, 2))
    for network, first in zip(batch, batch.predict(X)[:, 0], strict=True):
        weights = np.zeros((8, 8))
        state = np.zeros(8)
        seen = []
        for source, target, weight in network.links():
            weights[target, source] += weight
        for x in X:
            state[:3] = 1, *x
            for unit in range(3, 8):
                state[unit] = expit(4.9 * weights[unit] @ state)
            seen.append(activate(network, x))
            assert seen[-1] == pytest.approx(state[-2:])
        assert seen[0] == pytest.approx(first)


@pytest.mark.parametrize("recurrent", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_growth_keeps_genomes_well_formed(seed, recurrent):
    genomes = make_mutated_genomes(seed, recurrent)
    backward = False
    for genes, size, hidden in zip(genomes.genes, genomes.sizes, genomes.hidden, strict=True):
        active_genes = genes[:size]
        assert (np.diff(active_genes[:, INNOVATION]) > 0).all()
        assert not genes[size:].any()
        assert len({*map(tuple, active_genes[:, [SOURCE, TARGET]])}) == size
        assert (
            4
            <= active_genes[:, TARGET].min()
            <= active_genes[:, [SOURCE, TARGET]].max()
            < 6 + hidden
        )
        backward |= (active_genes[:, SOURCE] >= active_genes[:, TARGET]).any()
    assert backward == recurrent


def test_a_change_has_one_number_within_a_generation():
    mutator = _genomes.StructuralMutator(2, 1, False)
    genomes = mutator.create_population(np.zeros(3, int), 1.0, np.random.default_rng(0)).take(
        np.arange(3)
    )
    mutator.add_node(genomes, 0, 0.5)
    mutator.add_node(genomes, 1, 0.5)
    mutator.innovations.clear()
    mutator.add_node(genomes, 2, 0.5)
    assert genomes.genes[:, 3:5, INNOVATION].tolist() == [[4, 5], [4, 5], [6, 7]]
    assert genomes.genes[0, :5, ENABLED].tolist() == [1, 0, 1, 1, 1]
    assert genomes.weights[0, 3:5].tolist() == [1, genomes.weights[0, 1]]


@pytest.mark.parametrize("threshold", [0.4, 1.0, 5.0])
def test_species_follow_the_papers_distance(threshold):
    genes, weights, sizes, _ = make_mutated_genomes(1)
    innovations = genes[..., INNOVATION].astype(np.uint32)
    plain = [
        dict(zip(i[:n], w[:n], strict=True))
        for i, w, n in zip(innovations, weights, sizes, strict=True)
    ]

    def compute_distance(a, b):
        larger = max(len(a), len(b))
        differences = [abs(a[k] - b[k]) for k in a.keys() & b.keys()]
        return len(a.keys() ^ b.keys()) / (larger if larger >= 20 else 1) + 0.4 * np.mean(
            differences
        )

    representatives = plain[:2]
    expected = [0, 1]
    for genome in plain[2:]:
        near = [
            i
            for i, representative in enumerate(representatives)
            if compute_distance(genome, representative) < threshold
        ]
        expected.append(near[0] if near else len(representatives))
        representatives += [] if near else [genome]
    labels, buffer = np.empty((2, 30), np.int64)
    table = np.zeros((innovations.max() + 1, 2))
    _genomes.speciate(innovations, weights, sizes, 2, 0.4, threshold, labels, buffer, table)
    assert labels.tolist() == expected


def test_crossover_mixes_only_matching_genes():
    parents = make_mutated_genomes(2)
    mates = np.arange(30)[::-1].copy()
    parents.weights[:] += np.arange(30)[:, None] * 10
    children = parents.take(np.arange(30))
    _genomes.cross_and_mutate(children, parents, mates, np.zeros(30), np.ones(1, np.uint64))
    is_from_mate = []
    for row, mate in enumerate(mates):
        reference = dict(
            zip(parents.genes[mate, :, INNOVATION], parents.weights[mate], strict=True)
        )
        for i in range(children.sizes[row]):
            number = children.genes[row, i, INNOVATION]
            weight = children.weights[row, i]
            assert weight in (parents.weights[row, i], reference.get(number))
            is_from_mate += [weight == reference[number]] if number in reference else []
    assert 0.4 < np.mean(is_from_mate) < 0.6


@pytest.mark.parametrize("search", [neat, esp])
def test_xor_is_solved_and_a_seed_repeats(search):
    first, repeated = (
        search(compute_xor_fitness, 2, goal=15, vectorized=True, random_state=3) for _ in "ab"
    )
    assert first.success
    assert compute_xor_fitness(PhenotypeBatch.from_phenotype(first.x))[0] == pytest.approx(
        first.fun
    )
    assert first.x.links() == repeated.x.links()


def test_python_numba_and_vectorized_fitness_agree():
    def plain(network):
        return activate(network, np.array([1.0, 0.0]))[0]

    forms = [
        (plain, False),
        (numba.njit(plain), False),
        (lambda n: n.predict([[1, 0]]).ravel(), True),
    ]
    result = [
        neat(f, 2, generations=3, vectorized=v, mutation_power=0.1, random_state=0)
        for f, v in forms
    ]
    assert [run.fun for run in result] == pytest.approx([result[0].fun] * 3, rel=1e-12)


def test_an_unreachable_goal_is_reported():
    settings = {"generations": 50, "goal": 1, "random_state": 0}
    result = neat(lambda _: 0, 1, population=9, **settings)
    esp_result = esp(lambda _: 0, 1, trials=1, **settings)
    assert result.message == esp_result.message == "no solution after 50 generations"
    assert {sum(species_sizes.values()) for species_sizes in result.species} == {9}
    assert (result.success, esp_result.restarts) == (False, 1)


@pytest.mark.parametrize("search", [neat, esp])
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fitness": lambda _: np.nan}, "returned NaN in generation 1"),
        ({"fitness": lambda _: -1}, "at least 0"),
        ({"fitness": lambda _: [1, 2]}, "one number for each"),
        ({"fitness": 3}, "must be a function"),
        ({"fitness": lambda n: activate(n, np.zeros(5))}, "one value for each"),
        ({"hidden": -1}, "hidden"),
        ({"generations": 0}, "generations"),
    ],
)
def test_invalid_arguments_raise(search, settings, message):
    with pytest.raises(ValueError, match=message):
        search(**{"fitness": lambda _: 1, "inputs": 2} | settings)


def test_malformed_networks_are_refused():
    for source, target in ((9, 2), (0, 1), (0, 3)):
        with pytest.raises(ValueError, match="units that exist"):
            PhenotypeBatch(1, 1, 0, [source], [target], [[1.0]])
    network = PhenotypeBatch(1, 1, 0, [0], [2], [[1.0]])[0]
    with pytest.raises(ValueError, match="do not fit"):
        activate(network._replace(sources=np.array([7])), np.zeros(1))
    with pytest.raises(ValueError, match="six inputs or three"):
        double_pole.balance(network)


def test_the_poles_obey_lagranges_equations():
    mass = np.array([0.1, 0.01])
    half = np.array([0.5, 0.05])
    force = 20 * expit(0.049) - 10

    def compute_derivatives(_, state):
        angle = state[2::2]
        angular_velocity = state[3::2]
        inertia = np.diag([1 + mass.sum(), *(4 / 3 * mass * half**2)])
        inertia[0, 1:] = inertia[1:, 0] = mass * half * np.cos(angle)
        lever = mass * half * np.sin(angle)
        accelerations = np.linalg.solve(
            inertia, [force + lever @ angular_velocity**2, *(9.8 * lever - 2e-6 * angular_velocity)]
        )
        return np.column_stack([state[1::2], accelerations]).ravel()

    start = [0.1, -0.2, 0.3, -0.1, -0.02, 0.3]
    path = double_pole.trajectory(PhenotypeBatch(6, 1, 0, [0], [7], [[0.01]])[0], start=start)
    times = 0.02 * np.arange(1, len(path) + 2)
    exact = solve_ivp(
        compute_derivatives, (0, times[-1]), start, t_eval=times, rtol=1e-10, atol=1e-12
    ).y.T
    assert path == pytest.approx(exact[:-1], abs=1e-4)
    assert abs(exact[-1, 2::2]).max() > double_pole.ANGLE_LIMIT > abs(path[:, 2::2]).max()


@pytest.mark.parametrize("inputs", [3, 6])
def test_batched_trials_match_single_trials(inputs):
    batch = make_random_networks(np.random.default_rng(0), 150, inputs)
    steps, oscillation = double_pole.balance(batch, 30)
    alone = [double_pole.trajectory(network, 30) for network in batch]
    assert steps.tolist() == list(map(len, alone))
    assert oscillation == pytest.approx([abs(path[:, :4]).sum() for path in alone])
