"""Exact and approximate inference, against enumeration and pyAgrum."""

import itertools
import math
import pickle
import tracemalloc

import networkx as nx
import numpy as np
import pytest

from lib import bayes, datasets, parallel
from lib.bayes import (
    BeliefNetwork,
    ImpossibleEvidenceError,
    JunctionTree,
    TooLargeError,
    _hugin,
    junction_tree,
)
from tests.bayes import oracles
from tests.bayes.oracles import compute_max_error

ASIA = bayes.load_network("asia")
EXACT_METHODS = [
    lambda network, evidence: JunctionTree(network).marginals(evidence),
    bayes.cutset_conditioning,
]
SAMPLERS = [
    lambda *arguments: bayes.logic_sampling(*arguments).marginals,
    lambda *arguments: bayes.likelihood_weighting(*arguments).marginals,
    bayes.gibbs_sampling,
]


@pytest.mark.parametrize("code_path", ["default", "log space", "retriangulated"])
def test_junction_tree_matches_enumeration(code_path, monkeypatch):
    if code_path == "retriangulated":
        monkeypatch.setattr(junction_tree, "_MIN_ENTRIES_TO_RETRIANGULATE", 0)
    rng = np.random.default_rng(0)
    n_impossible = 0
    for _ in range(80):
        network = oracles.make_irregular_network(rng)
        tree = JunctionTree(network)
        if code_path == "log space":
            tree._table_minima[:] = _hugin._UNDERFLOW_THRESHOLD / 2
        observed = [name for name in network.variables if rng.random() < 0.3]
        evidence = {name: rng.choice(network.states[name]) for name in observed}
        joint = oracles.compute_joint(network, evidence)
        assert math.exp(tree.log_evidence(evidence)) == pytest.approx(joint.sum())
        if not joint.any():
            n_impossible += 1
            for query in (tree.marginals, tree.family_marginals):
                with pytest.raises(ImpossibleEvidenceError):
                    query(evidence)
            continue
        marginals = tree.marginals(evidence)
        family_marginals = tree.family_marginals(evidence)
        for name, parents in network.parents.items():
            assert np.allclose(marginals[name], oracles.marginalize_joint(network, joint, name))
            expected = oracles.marginalize_joint(network, joint, *parents, name)
            assert np.allclose(family_marginals[name], expected)
    assert 0 < n_impossible < 40


def test_cutset_conditioning_matches_enumeration(monkeypatch):
    monkeypatch.setattr("lib.bayes.cutset._ENTRIES_PER_BATCH", 500)
    rng = np.random.default_rng(1)
    for _ in range(60):
        network = oracles.make_irregular_network(rng)
        evidence = oracles.draw_evidence(network, 0.2, rng)
        joint = oracles.compute_joint(network, evidence)
        for name, values in bayes.cutset_conditioning(network, evidence).items():
            assert np.allclose(values, oracles.marginalize_joint(network, joint, name))


@pytest.mark.parametrize("name_or_seed", [*datasets.NETWORKS, 0, 1, 2])
def test_exact_methods_match_pyagrum(name_or_seed):
    if name_or_seed in datasets.NETWORKS:
        network = bayes.load_network(name_or_seed)
    else:
        seed = name_or_seed
        network = bayes.random_network(24, 2, max_states=3 + seed, random_state=seed)
    tree = JunctionTree(network)
    reference = oracles.convert_to_pyagrum(network)
    engine = oracles.pyagrum.LazyPropagation(reference)
    rng = np.random.default_rng(0)
    for observed_fraction in (0, 0.1, 0.8, 0.4):
        evidence = oracles.draw_evidence(network, observed_fraction, rng)
        expected = oracles.compute_pyagrum_marginals(engine, network, evidence)
        assert compute_max_error(tree.marginals(evidence), expected) < 1e-10
        ratio = math.exp(tree.log_evidence(evidence)) / engine.evidenceProbability()
        assert ratio == pytest.approx(1)
    assert compute_max_error(bayes.cutset_conditioning(network, evidence), expected) < 1e-10
    assert reference.sizeArcs() == len(network.arcs)


def test_triangulation_is_chordal_with_running_intersection_property():
    for seed in range(15):
        network = bayes.random_network(10 + 3 * seed, 1 + seed % 3, max_states=4, random_state=seed)
        triangulation = bayes.triangulate(network)
        graph = nx.Graph([*network.arcs, *triangulation.marriages])
        assert nx.utils.graphs_equal(graph, nx.moral_graph(nx.DiGraph(network.arcs)))
        graph.add_edges_from(triangulation.fill_ins)
        assert nx.is_chordal(graph)
        assert sorted(map(sorted, triangulation.cliques)) == sorted(
            map(sorted, nx.find_cliques(graph))
        )
        tree = nx.Graph(enumerate(triangulation.parents))
        for name in network.variables:
            containing_cliques = [
                index for index, clique in enumerate(triangulation.cliques) if name in clique
            ]
            assert nx.is_connected(tree.subgraph(containing_cliques))


def test_grid_clique_size_is_near_its_treewidth():
    graph = nx.relabel_nodes(nx.grid_2d_graph(20, 20), str)
    arcs = nx.DiGraph(list(graph.edges))
    parents = {name: list(arcs.pred[name]) for name in arcs}
    tables = {name: np.full([2] * (len(parents[name]) + 1), 0.5) for name in arcs}
    network = BeliefNetwork(dict.fromkeys(arcs, ("a", "b")), parents, tables)
    assert 21 <= max(map(len, bayes.triangulate(network).cliques)) <= 23


def test_batch_queries_match_single_queries(monkeypatch):
    monkeypatch.setattr(junction_tree, "_ENTRIES_PER_CALL", 10_000)
    network = bayes.load_network("alarm")
    tree = JunctionTree(network)
    rng = np.random.default_rng(0)
    weights = 3 * rng.random(30)
    samples = np.where(rng.random((30, 37)) < 0.5, network.sample(30, rng), -1)
    queries = list(map(network.decode, samples))
    counts, log_likelihoods = tree.expected_counts(samples, weights)
    assert np.allclose(log_likelihoods, list(map(tree.log_evidence, queries)))
    assert np.array_equal(log_likelihoods, tree.log_likelihoods(np.asfortranarray(samples)))
    family_marginals = list(map(tree.family_marginals, queries))
    marginals = parallel.each(tree.marginals, queries)
    posteriors = tree.posteriors(samples)
    for name in network.variables:
        expected_counts = np.tensordot(weights, [result[name] for result in family_marginals], 1)
        assert np.allclose(counts[name], expected_counts)
        assert np.allclose(posteriors[name], [result[name] for result in marginals])


def test_with_tables_returns_an_independent_picklable_tree():
    tree = JunctionTree(ASIA)
    smokers = pickle.loads(pickle.dumps(tree.with_tables({"smoke": [1, 0]})))
    assert smokers.marginals()["lung"][0] == pytest.approx(0.1)
    assert tree.marginals()["lung"][0] == pytest.approx(0.055)


def test_polytree_messages_match_their_definitions():
    network = bayes.load_network("earthquake")
    evidence = {"JohnCalls": "True", "MaryCalls": "False", "Earthquake": "True"}
    messages = {
        (message.sender, message.receiver): message
        for message in bayes.polytree_messages(network, evidence)
    }
    assert len(messages) == 2 * len(network.arcs)
    joint_without_mary = oracles.compute_joint(network, {"JohnCalls": "True", "Earthquake": "True"})
    assert messages["Alarm", "MaryCalls"].kind == "pi"
    assert np.allclose(
        messages["Alarm", "MaryCalls"].values,
        oracles.marginalize_joint(network, joint_without_mary, "Alarm"),
    )
    ratio = oracles.marginalize_joint(
        network, oracles.compute_joint(network, evidence), "Burglary"
    ) / [0.01, 0.99]
    assert np.allclose(messages["Alarm", "Burglary"].values, ratio / ratio.sum())


def make_sensor_network(n_sensors, is_chained):
    """Return sensors of 99% accuracy on one cause, or on a chain of exact copies of it."""
    causes = [f"cause{index if is_chained else 0}" for index in range(n_sensors)]
    parents = {f"sensor{index}": [cause] for index, cause in enumerate(causes)}
    tables = dict.fromkeys(parents, ((0.99, 0.01), (0.01, 0.99))) | {"cause0": [0.5, 0.5]}
    for parent, child in itertools.pairwise(dict.fromkeys(causes)):
        parents[child] = [parent]
        tables[child] = np.eye(2)
    return BeliefNetwork(dict.fromkeys(tables, ("yes", "no")), parents, tables)


@pytest.mark.parametrize("is_chained", [False, True])
def test_intermediate_likelihood_ratio_may_exceed_float_range(is_chained):
    network = make_sensor_network(801, is_chained)
    evidence = {f"sensor{index}": "yes" if index <= 400 else "no" for index in range(801)}
    for method in EXACT_METHODS:
        assert np.allclose(method(network, evidence)["cause0"], [0.99, 0.01])
    expected = 400 * math.log(0.99 * 0.01) + math.log(0.5)
    assert JunctionTree(network).log_evidence(evidence) == pytest.approx(expected)
    estimate = bayes.likelihood_weighting(network, evidence, 500, 0)
    assert estimate.log_evidence == pytest.approx(expected, abs=0.3)


def test_log_likelihood_of_3000_findings_does_not_underflow():
    network = bayes.random_network(3000, 2, window=4, max_states=3, random_state=0)
    sample = network.sample(1, 0)
    (expected,) = network.log_probability(sample)
    assert expected < -1000
    assert JunctionTree(network).log_likelihoods(sample)[0] == pytest.approx(expected)


def test_oversized_clique_raises_before_allocation():
    network = bayes.random_network(200, 3, random_state=0)
    tracemalloc.start()
    with pytest.raises(TooLargeError, match=r"clique of \d+ variables \(x\d+, .*max_bytes"):
        JunctionTree(network)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 20e6
    with pytest.raises(TooLargeError, match="clique of 3 variables"):
        JunctionTree(ASIA, max_bytes=200)
    with pytest.raises(TooLargeError, match=r"cutset \(x\d+, .* instantiations"):
        bayes.cutset_conditioning(network)


def test_impossible_evidence_error_names_the_conflicting_findings():
    evidence = {"asia": "no", "lung": "yes", "xray": "yes", "either": "no", "smoke": "no"}
    tree = JunctionTree(ASIA)
    with pytest.raises(ImpossibleEvidenceError, match=r"zero to either = no, lung = yes$"):
        tree.marginals(evidence)
    for query in (tree.posteriors, tree.expected_counts):
        with pytest.raises(ImpossibleEvidenceError, match="in sample 1"):
            query([ASIA.encode({}), ASIA.encode(evidence)])
    with pytest.raises(ImpossibleEvidenceError, match="lung = yes"):
        bayes.cutset_conditioning(ASIA, evidence)
    with pytest.raises(ImpossibleEvidenceError, match="cause1 = no"):
        bayes.polytree_messages(make_sensor_network(2, True), {"cause0": "yes", "cause1": "no"})
    for sampler in SAMPLERS:
        with pytest.raises(bayes.NoSampleError, match="impossible, or too rare"):
            sampler(ASIA, evidence)


@pytest.mark.parametrize("method", [*EXACT_METHODS, *SAMPLERS])
def test_unknown_variables_and_states_raise_descriptive_errors(method):
    with pytest.raises(ValueError, match=r"no variable named 'smoker'.*smoke"):
        method(ASIA, {"smoker": "yes"})
    with pytest.raises(ValueError, match=r"'smoke' has no state True.*'yes', 'no'"):
        method(ASIA, {"smoke": True})
    with pytest.raises(TypeError, match="must be a BeliefNetwork"):
        method("asia.bif", {})


def test_loop_error_names_its_variables():
    with pytest.raises(ValueError, match=r"loop through .*smoke"):
        bayes.polytree_messages(ASIA)
    with pytest.raises(ValueError, match="The cutset must break it"):
        bayes.cutset_conditioning(ASIA, cutset=["dysp"])


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_samplers_converge_and_are_reproducible(sampler, monkeypatch):
    monkeypatch.setattr("lib.bayes.sampling._VALUES_PER_BATCH", 1)
    network = bayes.random_network(8, 3, max_states=3, concentration=2, random_state=0)
    evidence = {"x7": "s0", "x3": "s1"}
    estimate = sampler(network, evidence, 60_500, 0)
    assert compute_max_error(estimate, JunctionTree(network).marginals(evidence)) < 0.02
    assert compute_max_error(estimate, sampler(network, evidence, 60_500, 0)) == 0


def test_weights_estimate_evidence_probability_and_effective_sample_size():
    estimate = bayes.logic_sampling(ASIA, {"dysp": "yes"}, 50_000, 0)
    assert estimate.effective_samples == pytest.approx(50_000 * math.exp(estimate.log_evidence))
    assert math.exp(estimate.log_evidence) == pytest.approx(0.436, abs=0.01)
    estimate = bayes.likelihood_weighting(ASIA, {"asia": "yes"}, 100, 0)
    assert estimate.effective_samples == pytest.approx(100)
    assert math.exp(estimate.log_evidence) == pytest.approx(0.01)
