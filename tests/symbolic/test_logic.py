import itertools

import networkx as nx
import numpy as np
import pytest

from lib.symbolic import (
    Clause,
    Facts,
    SearchLimitError,
    Theory,
    clause,
    covers,
    invert,
    learn_clauses,
    least_general,
    resolve,
    show,
    substitute,
    subsumes,
    term,
    unify,
)


def random_term(rng, depth=2):
    if not depth or rng.random() < 0.4:
        return ["X", "Y", "a", "b"][rng.integers(4)]
    return "f", random_term(rng, depth - 1), random_term(rng, depth - 1)


def make_link_facts(seed, nodes=9):
    graph = nx.gnp_random_graph(nodes, 0.25, seed, directed=True)
    return graph, [("link", a, b) for a, b in graph.edges]


@pytest.mark.parametrize("text", ["f(X, g(a))", "(-2) ** x - -1", "not p", "(a + b) * c", "1.5"])
def test_terms_print_as_they_were_read(text):
    assert show(term(text)) == text


@pytest.mark.parametrize("text", ["f(", "a, b", "a.b", "P(a)", "'a'", "a] + [b", 3])
def test_what_is_not_a_term_is_refused(text):
    with pytest.raises(ValueError, match=r"cannot read|terms, not one|not a term|expected text"):
        term(text)


def test_unification_is_sound_and_misses_no_small_solution():
    rng = np.random.default_rng(0)
    small = ["a", "b", term("f(a, a)"), term("f(a, b)")]
    for _ in range(400):
        a = random_term(rng)
        b = random_term(rng)
        if (result := unify(a, b)) is not None:
            assert substitute(a, result) == substitute(b, result)
        else:
            for x, y in itertools.product(small, repeat=2):
                assert substitute(a, {"X": x, "Y": y}) != substitute(b, {"X": x, "Y": y})
    assert unify(term("f(X, Y)"), term("f(Y, g(X))")) is None


def test_the_least_general_clause_subsumes_both_and_is_subsumed_by_all_that_do():
    rng = np.random.default_rng(1)

    def random_clause(depth):
        return Clause(("p", random_term(rng, depth)), (("q", random_term(rng, depth)),))

    generalizations = [random_clause(1) for _ in range(60)]
    for _ in range(60):
        a = random_clause(2)
        b = random_clause(2)
        general = least_general(a, b)
        assert subsumes(general, a) and subsumes(general, b)
        assert all(
            subsumes(r, general) for r in generalizations if subsumes(r, a) and subsumes(r, b)
        )


@pytest.mark.parametrize(
    ("known", "seen", "missing"),
    [
        ("bird(X) :- wings(X)", "flies(X) :- wings(X), light(X)", "flies(A) :- bird(A), light(A)"),
        ("p(X) :- q(X), not r(X)", "p(a) :- not r(a), s(a)", "q(a) :- s(a)"),
        ("p(X) :- q(X), r(X)", "p(a) :- q(a), s(a)", "r(a) :- s(a)"),
    ],
)
def test_inverting_undoes_resolving(known, seen, missing):
    known, seen, missing = map(clause, (known, seen, missing))
    assert missing in invert(known, seen)
    back = [*resolve(known, missing), *resolve(missing, known)]
    assert any(subsumes(seen, result) and subsumes(result, seen) for result in back)


@pytest.mark.parametrize("seed", range(3))
def test_queries_and_proofs_agree_with_networkx(seed):
    graph, facts = make_link_facts(seed)
    result = Facts(facts).matches("link(A, B), link(B, C), not link(C, A)", distinct=True)
    assert {tuple(m.values()) for m in result} == {
        (a, b, c) for a, b in graph.edges for c in graph[b] if c != a and a not in graph[c]
    }
    forward = nx.DiGraph([(a, b) for a, b in graph.edges if a < b])
    rules = ["path(X, Y) :- link(X, Y)", "path(X, Z) :- link(X, Y), path(Y, Z)"]
    theory = Theory([*(Clause(("link", *e)) for e in forward.edges), *map(clause, rules)])
    assert {p.goal[1:] for p in theory.proofs("path(A, B)")} == set(
        nx.transitive_closure(forward).edges
    )


def test_an_explanation_keeps_only_what_the_proof_needed():
    rules = """
        safe(X, Y) :- lighter(X, Y)
        lighter(X, Y) :- weighs(X, A), weighs(Y, B), less(A, B)
        weighs(box(W, Colour), W)
        weighs(table, 5)
    """
    proof = Theory(rules, {"less": lambda a, b: a < b}).prove("safe(box(1, red), table)")
    assert proof.generalized() == clause("safe(box(A, B), table) :- less(A, 5)")


@pytest.mark.parametrize(
    "rules",
    [
        "p(X) :- p(X)",
        "p(X) :- p(f(X))",
        "p(X) :- not p(X)",
        "p(X) :- p(f(X, X))",
        "p(X) :- p(f(g(h(i(j(X))))))",
        "q \n p(X) :- " + "q, " * 15 + "p(X)",
    ],
)
def test_an_endless_proof_is_stopped(rules):
    with pytest.raises(SearchLimitError, match="call itself"):
        Theory(rules).prove("p(a)")


def test_a_learned_clause_carries_over_to_another_graph():
    target_clauses = [clause("hub(A) :- link(A, B), link(B, C), link(C, A)")]

    def label_nodes(seed):
        graph, facts = make_link_facts(seed, 10)
        return {("hub", n): covers(target_clauses, ("hub", n), Facts(facts)) for n in graph}, facts

    labels = {}
    facts = []
    for seed in range(6):
        more, edges = label_nodes(seed)
        labels |= {("hub", (seed, n)): label for (_, n), label in more.items()}
        facts += [("link", (seed, a), (seed, b)) for _, a, b in edges]
    example_sets = ([e for e in labels if labels[e] == side] for side in (True, False))
    (result,), unexplained, _ = learn_clauses(*example_sets, facts, max_length=3, beam=None)
    assert (
        not unexplained
        and subsumes(result, target_clauses[0])
        and subsumes(target_clauses[0], result)
    )


@pytest.mark.parametrize(
    ("positives", "negatives", "error", "message"),
    [
        ("p(a)", "", ValueError, "both positive and negative"),
        ("p(a)", "q(b)", ValueError, "same predicate"),
        ("p(a, a)", "p(a, b)", ValueError, "different objects"),
        ("link(a, b)", "link(b, a)", ValueError, "must not hold link"),
        (["p(a)"], "p(b)", ValueError, "one string, or as tuples"),
        ("p(1), p(2)", "p(3)", SearchLimitError, "Lower max_length"),
    ],
)
def test_invalid_examples_raise(positives, negatives, error, message):
    facts = [("link", *pair) for pair in itertools.permutations(range(9), 2)]
    with pytest.raises(error, match=message):
        learn_clauses(positives, negatives, facts, limit=100)


def test_a_negated_condition_generalizes_only_with_the_same_predicate():
    assert not list(invert("p(X) :- not q(X)", "r(a) :- s(a)"))
    general = least_general("p(a) :- not q(a), not r(a).", "p(b) :- not q(b), not s(b).")
    assert general == clause("p(A) :- not q(A)")


def test_an_example_can_be_text():
    rules = [clause("p(X) :- q(X)")]
    assert covers(rules, "p(a)", "q(a)") and not covers(rules, "p(b)", "q(a)")


@pytest.mark.parametrize(
    ("rules", "goal", "message"),
    [
        ("p(a)", "p(_)", "not a variable"),
        ("p(a)", "X", "just a variable"),
        ("p(a)", clause("p(a)"), "not a Clause"),
        ("Wet :- rain", "rain", "lower case"),
    ],
)
def test_what_could_never_be_proved_is_refused(rules, goal, message):
    with pytest.raises(ValueError, match=message):
        Theory(rules).prove(goal)
