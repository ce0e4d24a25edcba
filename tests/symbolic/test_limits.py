"""Large input gets a result or a prompt refusal, never a RecursionError."""

import functools
import itertools

import numpy as np
import pytest

from lib import symbolic
from lib.symbolic import Clause, Facts, SearchLimitError, clause, itemsets, show, term, unify


def make_nested_term(depth, leaf="x"):
    return functools.reduce(lambda inner, _: ("f", inner), range(depth), leaf)


def make_complete_graph(prefix, n_nodes):
    nodes = [f"{prefix}{index}" for index in range(n_nodes)]
    return Clause(("p", nodes[0]), tuple(("e", *pair) for pair in itertools.permutations(nodes, 2)))


@pytest.mark.parametrize("size", [400, 1500, 100_000])
@pytest.mark.parametrize("piece", ["x+", "not ", "x.", "-", "x**", "x,"])
def test_oversized_text_is_refused(piece, size):
    text = f"f({piece * size * (1 + 30 * (piece == 'x,' and size < 10_000))}x)"
    with pytest.raises(ValueError, match=r"at most 10,000 symbols|cannot read") as refusal:
        term(text)
    assert len(str(refusal.value)) < 400


def test_the_deepest_allowed_term_can_be_used():
    text = " + ".join(["X"] * 200)
    assert show(term(text)) == text
    assert symbolic.subsumes(f"p :- {text}", f"p :- {text[4:]} + X")


@pytest.mark.parametrize(
    "call",
    [
        show,
        lambda deep: Facts([deep]),
        lambda deep: list(Facts("f(x)").matches([deep])),
        lambda deep: symbolic.substitute(deep, {}),
        lambda deep: symbolic.subsumes(Clause(deep), Clause(deep)),
        lambda deep: symbolic.least_general(Clause(deep), Clause(deep)),
        lambda deep: list(symbolic.resolve(Clause(deep), "p :- f(X)")),
        lambda deep: symbolic.Theory("f(X)").prove(deep),
        lambda deep: symbolic.covers([clause("f(X)")], deep, ""),
        lambda deep: Clause(deep).normalize(),
    ],
)
def test_a_deep_tuple_is_refused(call):
    with pytest.raises((ValueError, SearchLimitError), match="200 levels"):
        call(make_nested_term(3000))


def test_unify_does_not_expand_shared_subterms():
    left = ("f", *(f"X{index + 1}" for index in range(60)))
    right = ("f", *(("g", f"X{index}", f"X{index}") for index in range(60)))
    bindings = unify(left, right)
    assert bindings == dict(zip(left[1:], right[1:], strict=True))
    assert unify("X0", "X60", bindings) is None
    assert unify(make_nested_term(3000, "X"), make_nested_term(3000)) == {"X": "x"}
    with pytest.raises(SearchLimitError, match="substitute exceeded"):
        symbolic.substitute("X60", bindings)
    with pytest.raises(SearchLimitError, match="unify exceeded"):
        unify("X", "a", {"X": "Y", "Y": "X"})


def test_subsumption_stops_at_its_limit():
    large = make_complete_graph("A", 12)
    small = make_complete_graph("B", 11)
    assert symbolic.subsumes(make_complete_graph("C", 4), large, limit=20_000)
    with pytest.raises(SearchLimitError, match="subsumes exceeded its limit of 20,000"):
        symbolic.subsumes(large, small, limit=20_000)
    with pytest.raises(SearchLimitError, match="least_general exceeded"):
        symbolic.least_general(make_complete_graph("A", 6), small, limit=20_000)
    with pytest.raises(SearchLimitError, match="limit of 200,000"):
        symbolic.least_general(*[make_complete_graph("A", 40)] * 2, reduce=False)


def test_a_long_query_needs_no_recursion():
    chain = [("next", index, index + 1) for index in range(1500)]
    query = [("next", f"X{index}", f"X{index + 1}") for index in range(1500)]
    assert next(Facts(chain).matches(query, {"X0": 0}))["X1500"] == 1500


@pytest.mark.parametrize("max_length", [None, 1, 2])
def test_both_itemset_searches_agree(monkeypatch, max_length):
    rng = np.random.default_rng(0)
    baskets = [rng.zipf(1.5, rng.integers(9)).tolist() for _ in range(500)]
    expected = symbolic.frequent_itemsets(baskets, 0.004, max_length)
    monkeypatch.setattr(itemsets, "_MAX_WORDS_PER_ENTRY", 0)
    assert [*symbolic.frequent_itemsets(baskets, 0.004, max_length).items()] == [*expected.items()]
    with pytest.raises(SearchLimitError):
        symbolic.frequent_itemsets(baskets, 0.004, max_length, limit=len(expected) - 1)


def test_sparse_baskets_get_no_table_of_items_by_baskets(monkeypatch):
    searches = []
    search_by_item = itemsets._search_by_item
    monkeypatch.setattr(
        itemsets, "_search_by_item", lambda *args: searches.append(1) or search_by_item(*args)
    )
    baskets = [[2 * index, 2 * index + 1] for index in range(5000)]
    assert len(symbolic.frequent_itemsets(baskets, 1e-9)) == 15_000
    assert searches == [1]
