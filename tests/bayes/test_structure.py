"""Structure learning, against pyAgrum, SciPy and enumeration."""

import itertools
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln, logsumexp, softmax
from scipy.stats import chi2, chi2_contingency
from sklearn.exceptions import ConvergenceWarning

from lib.bayes import BeliefNetwork, JunctionTree, load_network, random_network, structure
from lib.bayes.structure import DiscreteData
from tests.bayes.oracles import compute_joint, convert_to_pyagrum, marginalize_joint
from tests.bayes.structure_oracles import create_pyagrum_learner, learn_pyagrum_arcs

ALARM = load_network("alarm")
SMALL_FRAME = pd.DataFrame({"a": [0, 0, 1, 1], "b": list("xyxy"), "c": [True, False, True, True]})


def make_network_and_data(seed, n_samples=60, n_variables=4):
    network = random_network(n_variables, 2, max_states=3, concentration=0.5, random_state=seed)
    return network, DiscreteData.sample(network, n_samples, seed)


def is_acyclic(arcs):
    return nx.is_directed_acyclic_graph(nx.DiGraph(arcs))


def get_max_in_degree(arcs):
    return max((degree for _, degree in nx.DiGraph(arcs).in_degree), default=0)


@pytest.mark.parametrize("n_samples", [1, 63, 64, 65, 3000])
def test_both_counting_methods_match_numpy_and_skip_missing_values(n_samples):
    rng = np.random.default_rng(n_samples)
    frame = DiscreteData.sample(ALARM, n_samples, rng).to_frame()
    data = DiscreteData(frame.mask(rng.random(frame.shape) < rng.choice([0, 0.2], 37)))
    for size in [1, 2, 3, 4, 5, 6] * 5:
        family = rng.choice(37, size, replace=False)
        codes = data.codes[:, family]
        expected = np.zeros(ALARM.sizes[family], int)
        np.add.at(expected, tuple(codes[(codes >= 0).all(axis=1)].T), 1)
        assert np.array_equal(data.counts(*(ALARM.variables[v] for v in family)), expected)


def test_columns_of_any_discrete_type_become_states():
    frame = SMALL_FRAME.assign(d=[2.0, None, 10.0, 2.0], e=pd.array([1, None, 1, 1], "Int64"))
    data = DiscreteData(frame.rename(columns={"a": 7}))
    assert data.states == {
        "7": ("0", "1"), "b": ("x", "y"), "c": ("False", "True"), "d": ("2", "10"), "e": ("1",)
    }  # fmt: skip
    assert data.codes[1].tolist() == [0, 1, 0, -1, -1]
    max_states_frame = pd.DataFrame({"a": [*range(255), None]}).astype("category")
    assert DiscreteData(max_states_frame).counts("a").tolist() == [1] * 255


@pytest.mark.parametrize(
    ("kind", "method"),
    [("k2", "K2"), ("bde", "BDeu"), ("bic", "BIC"), ("likelihood", "Log2Likelihood")],
)
def test_scores_match_pyagrum(kind, method, tmp_path):
    data = DiscreteData.sample(ALARM, 1000, 0)
    learner = create_pyagrum_learner(data.to_frame(), convert_to_pyagrum(ALARM), tmp_path)
    getattr(learner, f"useScore{method}")()
    score = structure.Score(data, kind)
    for name, parents in ALARM.parents.items():
        if kind == "bde" and 100 % ALARM.tables[name].size:
            continue  # pyAgrum agrees only where the prior count is a whole number of hundredths
        log2_score = learner.score(name, list(parents))
        assert score.family(name, parents) == pytest.approx(log2_score * math.log(2), rel=1e-5)


def test_bde_equals_the_sequential_predictive_probability():
    data = DiscreteData.sample(ALARM, 300, 0)
    pseudocounts = np.full((3, 3), 2.5 / 9)
    expected = 0
    for row, state in data.codes[:, [ALARM.index["LVEDVOLUME"], ALARM.index["CVP"]]]:
        expected += math.log(pseudocounts[row, state] / pseudocounts[row].sum())
        pseudocounts[row, state] += 1
    score = structure.Score(data, equivalent_sample_size=2.5)
    assert score.family("CVP", ["LVEDVOLUME"]) == pytest.approx(expected)


def test_prior_network_pseudocounts_follow_its_joint_table_in_any_encoding():
    prior, data = make_network_and_data(3, 40)
    # Reverse the order of the columns, and of each column's categories.
    dtypes = {name: pd.CategoricalDtype(states[::-1]) for name, states in data.states.items()}
    frame = data.to_frame().iloc[:, ::-1].astype(str).astype(dtypes)
    score = structure.Score(
        frame,
        equivalent_sample_size=8,
        prior_network=prior,
        n_prior_samples=400_000,
        random_state=0,
    )
    alpha = 8 * marginalize_joint(prior, compute_joint(prior, {}), "x3", "x0")
    counts = data.counts("x3", "x0")
    expected = (gammaln(alpha + counts) - gammaln(alpha)).sum()
    expected += (gammaln(alpha.sum(1)) - gammaln((alpha + counts).sum(1))).sum()
    assert score.family("x0", ["x3"]) == pytest.approx(expected, abs=0.02)

    unpenalized = structure.Score(data, prior_network=prior, kappa=1, random_state=0)
    penalized = structure.Score(data, prior_network=prior, kappa=0.1, random_state=0)
    arcs = prior.arcs[2:]
    assert penalized(arcs) - unpenalized(arcs) == pytest.approx(2 * math.log(0.1))


def test_markov_equivalent_graphs_have_equal_bde_scores():
    prior, data = make_network_and_data(0)
    score = structure.Score(data, prior_network=prior, n_prior_samples=50, random_state=0)
    scores_by_pattern = {}
    for arcs in structure.all_structures(data.variables):
        scores_by_pattern.setdefault(repr(structure.pattern_of(arcs)), []).append(score(arcs))
    assert len(scores_by_pattern) == 185
    assert max(map(np.ptp, scores_by_pattern.values())) < 1e-9


def test_robinson_recurrence_matches_enumeration():
    for n in range(6):
        assert len(structure.all_structures(list("abcde"[:n]))) == structure.count_structures(n)


@pytest.mark.parametrize("seed", range(5))
def test_pattern_orients_the_arcs_common_to_all_equivalent_graphs(seed):
    network = random_network(6, 3, random_state=seed)
    arcs = [arc for index, arc in enumerate(network.arcs) if index % 4]

    def find_colliders(graph):
        return {(frozenset((a, c)), b) for a, b, c in nx.dag.v_structures(nx.DiGraph(graph))}

    orientations = map(list, itertools.product(*((arc, arc[::-1]) for arc in arcs)))
    equivalent_graphs = [
        set(graph)
        for graph in orientations
        if is_acyclic(graph) and find_colliders(graph) == find_colliders(arcs)
    ]
    assert set(structure.pattern_of(arcs).arcs) == set.intersection(*equivalent_graphs)


@pytest.mark.parametrize("name", ["alarm", "child"])
def test_k2_matches_pyagrum(name, tmp_path):
    network = load_network(name)
    frame = DiscreteData.sample(network, 3000, 1).to_frame()
    order = structure.random_order(network, 1)
    assert all(order.index(parent) < order.index(child) for parent, child in network.arcs)
    learner = create_pyagrum_learner(frame, convert_to_pyagrum(network), tmp_path)
    learner.useScoreK2()
    learner.useK2([network.index[variable] for variable in order])
    assert set(structure.k2(frame, order)) == set(learn_pyagrum_arcs(learner))
    assert get_max_in_degree(structure.k2(frame, order, max_parents=1)) == 1


@pytest.mark.parametrize("seed", range(3))
def test_chow_liu_and_annealing_reach_the_global_maximum(seed):
    _, data = make_network_and_data(seed, 200)
    graphs = structure.all_structures(data.variables)
    likelihood = structure.Score(data, "likelihood")
    forests = [graph for graph in graphs if get_max_in_degree(graph) < 2]
    tree = structure.chow_liu(data, "x2")
    assert likelihood(tree) == pytest.approx(max(map(likelihood, forests)))
    assert {child for _, child in tree} == {"x0", "x1", "x3"}

    bde = structure.Score(data)
    arcs = structure.anneal(bde, n_steps=50_000, random_state=0)
    assert bde(arcs) == pytest.approx(max(map(bde, graphs)))


@pytest.mark.parametrize(("seed", "max_parents"), [(0, 1), (1, 2), (2, 6), (3, 6)])
def test_hill_climbing_reaches_a_local_maximum(seed, max_parents):
    _, data = make_network_and_data(seed, 800, 7)
    score = structure.Score(data)
    arcs = set(structure.hill_climb(data, max_parents=max_parents))
    assert get_max_in_degree(list(arcs)) <= max_parents
    for a, b in itertools.permutations(data.variables, 2):
        changed = list((arcs ^ {(a, b)}) - {(b, a)})
        if is_acyclic(changed) and get_max_in_degree(changed) <= max_parents:
            assert score(changed) < score(arcs) + 1e-6


def test_g_test_matches_scipy_with_empty_rows_and_columns_dropped():
    data = DiscreteData.sample(ALARM, 400, 0)
    statistic = 0
    degrees_of_freedom = 0
    for table in data.counts("VENTLUNG", "MINVOL", "PRESS"):
        table = table[table.any(axis=1)][:, table.any(axis=0)]
        result = chi2_contingency(table, correction=False, lambda_="log-likelihood")
        statistic += result.statistic
        degrees_of_freedom += result.dof
    assert degrees_of_freedom < 36
    expected = (statistic, chi2.sf(statistic, degrees_of_freedom))
    assert structure.g_test(data, "MINVOL", "PRESS", ["VENTLUNG"]) == pytest.approx(expected)


def test_pc_and_entropy_search_recover_the_graph_from_many_samples():
    network = load_network("earthquake")
    data = DiscreteData.sample(network, 200_000, 0)
    assert structure.pc(data, significance=1e-3) == structure.pattern_of(network.arcs)
    assert {*structure.entropy_search(data, network.order, significance=1e-4)} == {*network.arcs}
    assert structure.compare(network.arcs, structure.pc(data, max_given=0)).extra


def test_pc_skeleton_does_not_depend_on_column_order():
    frame = DiscreteData.sample(ALARM, 300, 0).to_frame()
    pattern = structure.pc(frame)
    reversed_pattern = structure.pc(frame.iloc[:, ::-1])
    skeleton = set(map(frozenset, pattern.arcs + pattern.edges))
    assert set(map(frozenset, reversed_pattern.arcs + reversed_pattern.edges)) == skeleton
    assert is_acyclic(pattern.arcs)


@pytest.mark.parametrize(("seed", "max_parents"), [(0, 3), (1, 1), (2, 2)])
@pytest.mark.parametrize("chain", [structure.structure_chain, structure.order_chain])
def test_each_chain_converges_to_its_exact_posterior(chain, seed, max_parents):
    _, data = make_network_and_data(seed, 40)
    score = structure.Score(data, "k2", kappa=0.5)
    names = list(data.variables)
    graphs = [
        graph
        for graph in structure.all_structures(names)
        if get_max_in_degree(graph) <= max_parents
    ]
    adjacency = np.array([[[(a, b) in graph for b in names] for a in names] for graph in graphs])
    log_weights = np.array([score(graph) for graph in graphs])
    if chain is structure.order_chain:
        # This chain weights each graph by its number of topological orders.
        positions = np.array(list(itertools.permutations(range(4))))
        is_backward = positions[:, :, None] > positions[:, None, :]
        is_topological = ~(adjacency[:, None] & is_backward).any(axis=(2, 3))
        log_weights += np.log(is_topological.sum(axis=1))
    expected = np.tensordot(softmax(log_weights), adjacency, 1)
    result = chain(
        score, max_parents=max_parents, burn_in=100, thin=150, n_samples=3000, random_state=0
    )
    assert abs(result.arcs.to_numpy() - expected).max() < 0.04
    assert result.trace.max() <= logsumexp(log_weights)


def test_order_score_is_the_sum_over_its_graphs_even_where_weights_underflow():
    _, data = make_network_and_data(1, 100_000)
    score = structure.Score(data)
    scores = {tuple(graph): score(graph) for graph in structure.all_structures(data.variables)}
    order_scores = []
    for order in itertools.permutations(data.variables):
        forward_arcs = set(itertools.combinations(order, 2))
        terms = [value for graph, value in scores.items() if forward_arcs.issuperset(graph)]
        order_scores.append(logsumexp(terms))
    for seed in range(5):
        chain = structure.order_chain(score, burn_in=0, thin=20, n_samples=2, random_state=seed)
        assert abs(chain.trace[:, None] - order_scores).min(axis=1).max() < 1e-6


def test_structure_chain_is_reproducible_and_its_incremental_score_is_exact():
    score = structure.Score(DiscreteData.sample(ALARM, 200, 0))
    first, second = (
        structure.structure_chain(score, n_samples=1, random_state=1) for _ in range(2)
    )
    assert np.array_equal(first.trace, second.trace)
    arcs = first.arcs.stack()
    assert score(arcs.index[arcs == 1]) == pytest.approx(first.trace[-1])


def test_fit_tables_matches_pyagrum_with_and_without_missing_values(tmp_path):
    network, data = make_network_and_data(2, 1500, 5)
    frame = data.to_frame()
    incomplete_frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.2)
    for table in (frame, incomplete_frame):
        written = table.astype(object).fillna("?")
        learner = create_pyagrum_learner(written, convert_to_pyagrum(network), tmp_path)
        learner.useSmoothingPrior(1)
        if table is incomplete_frame:
            learner.useEMWithDiffCriterion(1e-9, 0)
            learner.EMsetMaxIter(60)
        reference = learner.learnParameters(convert_to_pyagrum(network).dag())
        fit = structure.fit_tables(table, network.arcs, tol=1e-10)
        assert (np.diff(fit.trace) > -1e-12).all()
        for name, actual in fit.network.tables.items():
            axes = [name, *fit.network.parents[name][::-1]]
            assert abs(actual - reference.cpt(name).reorganize(axes).toarray()).max() < 5e-3


def test_em_recovers_a_latent_variable():
    states = {name: ["no", "yes"] for name in "habcd"}
    tables = {"h": [0.3, 0.7]} | {name: [[0.9, 0.1], [0.15, 0.85]] for name in "abcd"}
    network = BeliefNetwork(states, {name: ["h"] for name in "abcd"}, tables)
    frame = DiscreteData.sample(network, 5000, 0).to_frame()
    frame.loc[:, "h"] = np.nan
    fitted = structure.fit_tables(frame, network.arcs, tol=1e-8, random_state=0).network
    assert sorted(fitted.tables["h"]) == pytest.approx([0.3, 0.7], abs=0.03)
    codes = DiscreteData(frame).codes
    true_log_likelihood = JunctionTree(network).log_likelihoods(codes).sum()
    assert JunctionTree(fitted).log_likelihoods(codes).sum() > true_log_likelihood
    with pytest.warns(ConvergenceWarning):
        structure.fit_tables(frame, network.arcs, max_iter=1)


@pytest.mark.parametrize("frame", [SMALL_FRAME[["a"]], SMALL_FRAME[:1], SMALL_FRAME.assign(a=0)])
def test_every_learner_accepts_degenerate_tables(frame):
    for learn in (
        structure.k2,
        structure.entropy_search,
        structure.chow_liu,
        structure.hill_climb,
        structure.anneal,
    ):
        assert structure.fit_tables(frame, learn(frame), pseudocount=0).network.variables == (
            *frame,
        )
    assert structure.pc(frame) == ([], [])
    for chain in (structure.structure_chain, structure.order_chain):
        assert np.trace(chain(frame, n_samples=2).arcs) == 0


HIGH_CARDINALITY_FRAME = pd.DataFrame({name: range(200) for name in "abc"}).astype("category")


def test_search_skips_families_too_large_to_count():
    assert (
        get_max_in_degree(
            structure.hill_climb(structure.Score(HIGH_CARDINALITY_FRAME, "likelihood"))
        )
        == 1
    )
    assert structure.pc(pd.concat([HIGH_CARDINALITY_FRAME] * 50)).edges == [
        ("a", "b"),
        ("a", "c"),
        ("b", "c"),
    ]


def test_many_states_are_accepted_if_declared_or_repeated():
    frame = pd.DataFrame({"id": range(30)})
    for accepted in (frame.astype("category"), pd.concat([frame, frame])):
        assert len(DiscreteData(accepted).states["id"]) == 30


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: structure.k2(np.eye(3)), "must be a DataFrame"),
        (lambda: structure.k2(SMALL_FRAME[:0]), "rows and columns"),
        (lambda: structure.k2(SMALL_FRAME[["a", "a"]]), "'a' more than once"),
        (lambda: structure.k2(SMALL_FRAME.assign(a=0.5)), "'a' holds continuous values"),
        (lambda: structure.k2(SMALL_FRAME.assign(a=None)), "'a' is empty"),
        (lambda: structure.k2(SMALL_FRAME.assign(a=[[1]] * 4)), "'a' holds values that cannot"),
        (lambda: structure.k2(pd.DataFrame({"id": range(256)})), "'id' has 256 distinct"),
        (
            lambda: structure.pc(pd.DataFrame({"id": range(30)}).astype(str)),
            "'id' .* like an identifier",
        ),
        (
            lambda: structure.k2(SMALL_FRAME.assign(a=0.5).astype(object)),
            "'a' holds continuous values",
        ),
        (lambda: structure.pc(SMALL_FRAME.assign(a=[0, 1, None, 1])), "'a' is missing in 1 of 4"),
        (lambda: structure.k2(SMALL_FRAME, ["a", "b"]), r"leaves out \['c'\]"),
        (lambda: structure.k2(SMALL_FRAME, ["a", "b", "z"]), "no variable named 'z'"),
        (lambda: structure.k2(SMALL_FRAME, "abc"), "list of names"),
        (lambda: structure.hill_climb(SMALL_FRAME, [("a", "b"), ("b", "a")]), "cycle"),
        (
            lambda: structure.hill_climb(SMALL_FRAME, [("a", "b")], max_parents=0),
            "'b' more parents",
        ),
        (lambda: structure.fit_tables(SMALL_FRAME, ["ab"]), "pair of names"),
        (
            lambda: structure.fit_tables(SMALL_FRAME, structure.pc(SMALL_FRAME)),
            "Pattern is not a graph",
        ),
        (
            lambda: structure.fit_tables(HIGH_CARDINALITY_FRAME, [("a", "c"), ("b", "c")]),
            "over a, b, c would have more",
        ),
        (lambda: structure.Score(SMALL_FRAME).family("a", ["a"]), "own parent"),
        (lambda: structure.Score(SMALL_FRAME, prior_network=ALARM), "Only one of"),
        (lambda: structure.Score(SMALL_FRAME, "k2", prior_network=ALARM), "needs kind='bde'"),
        (lambda: structure.g_test(SMALL_FRAME, "a", "b", ["a"]), "more than once"),
        (lambda: structure.anneal(SMALL_FRAME, initial_temperature=0.5), "initial_temperature"),
        (lambda: structure.order_chain(SMALL_FRAME, thin=10**9), "the limit is"),
        (
            lambda: structure.order_chain(DiscreteData.sample(ALARM, 5), max_parents=None),
            "families",
        ),
        (lambda: structure.all_structures(list("abcdef")), "at most 5"),
    ],
)
def test_invalid_input_raises_descriptive_errors(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
