import itertools

import numpy as np
import pandas as pd
import pytest
from mlxtend import frequent_patterns
from mlxtend.preprocessing import TransactionEncoder

from lib.datasets import load_groceries
from lib.symbolic import CoveringClassifier, SearchLimitError, association_rules, frequent_itemsets


def test_grocery_rules_match_mlxtend():
    baskets = load_groceries()
    encoder = TransactionEncoder().fit(baskets)
    table = pd.DataFrame(encoder.transform(baskets), columns=encoder.columns_)
    sets = frequent_patterns.fpgrowth(table, 0.005, use_colnames=True)
    expected = dict(zip(sets.itemsets, sets.support, strict=True))
    assert frequent_itemsets(baskets, 0.005) == pytest.approx(expected)
    reference = frequent_patterns.association_rules(sets, len(baskets), min_threshold=0.31)
    reference = {(r.antecedents, *r.consequents): r.lift for r in reference.itertuples()}
    actual = association_rules(baskets, 0.005, 0.31)
    actual = {(r.given, r.then): r.lift for r in actual.itertuples()}
    assert actual == pytest.approx(
        {rule: lift for rule, lift in reference.items() if len(rule) == 2}
    )


@pytest.mark.parametrize(("count", "max_length"), [(1, None), (10, 1), (64, None), (130, 2)])
def test_itemsets_match_enumeration_with_repeats_and_empty_baskets(count, max_length):
    rng = np.random.default_rng(count)
    baskets = [rng.integers(7, size=rng.integers(9)).tolist() for _ in range(count)]
    expected = {}
    for size in range(1, (max_length or 7) + 1):
        for items in map(frozenset, itertools.combinations(range(7), size)):
            if 10 * (n_containing := sum(items <= set(b) for b in baskets)) >= 3 * count:
                expected[items] = n_containing / count
    assert frequent_itemsets(iter(baskets), 0.3, max_length) == expected


def test_no_frequent_item_gives_no_rules():
    assert association_rules([["a"], ["b"], []], 0.9, 0.5).empty


@pytest.mark.parametrize(
    ("baskets", "error", "message"),
    [
        ([], ValueError, "lists of items"),
        (["tea", "milk"], ValueError, "lists of items"),
        (pd.DataFrame({0: [True]}), ValueError, "lists of items"),
        ([["tea", None]], ValueError, "missing"),
        ([range(200)], SearchLimitError, "Raise support"),
    ],
)
def test_bad_baskets_are_refused(baskets, error, message):
    with pytest.raises(error, match=message):
        frequent_itemsets(baskets, 0.5, limit=5000)


def test_a_planted_rule_list_is_recovered_in_words():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"hue": rng.choice(list("rgbk"), 2000), "age": rng.integers(20, size=2000)})
    y = np.select([(X.hue == "r") & (X.age > 16), (X.hue != "g") & (X.age <= 6)], ["a", "b"], "c")
    model = CoveringClassifier(noise=0).fit(X, y)
    assert [set(rule.conditions) for rule in model.rules_] == [
        {"hue is r", "age > 16"},
        {"hue is not g", "age ≤ 6"},
        set(),
    ]
    incomplete = pd.DataFrame({"hue": [None, "new", "b", "b"], "age": [3, 3, np.nan, 3]})
    assert model.predict(incomplete).tolist() == ["c", "c", "c", "b"]


@pytest.mark.parametrize("seed", range(4))
def test_each_rule_meets_its_constraints_on_random_labels(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(4, size=(150, 5))
    y = rng.integers(3, size=150)
    model = CoveringClassifier(seed + 1, noise=0.2, min_samples_rule=2).fit(X, y)
    rule_indices = model.apply(X)
    for index, rule in enumerate(model.rules_):
        hits = y[rule_indices == index] == rule.label
        assert (rule.n_correct, rule.n_errors) == (hits.sum(), (~hits).sum())
        assert not rule.conditions or (rule.n_correct >= 2 and hits.mean() >= 0.8)


def test_constant_columns_leave_only_the_default():
    model = CoveringClassifier().fit([[1, np.nan]] * 5, [0, 1, 1, 0, 1])
    assert list(map(str, model.rules_)) == ["otherwise 1"]


def test_a_table_of_flags_is_not_taken_for_baskets():
    with pytest.raises(ValueError, match="lists of items"):
        frequent_itemsets(np.eye(3, dtype=bool), 0.5)
