import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import entropy
from sklearn import tree as sklearn_tree
from sklearn.base import clone
from sklearn.datasets import make_classification

from lib.datasets import load_table, make_friedman, make_waveform
from lib.trees import DecisionTreeClassifier, DecisionTreeRegressor, _parallel_growth


def make_tree(criterion, **settings):
    if criterion == "squared_error":
        return DecisionTreeRegressor(**settings)
    return DecisionTreeClassifier(criterion=criterion, **settings)


def compute_impurity(groups, y, weights, criterion):
    """Return the total weighted impurity of a partition, from the definitions."""
    total = 0
    for group in np.unique(groups):
        group_y = y[groups == group]
        group_weights = weights[groups == group]
        p = np.bincount(group_y, group_weights) / group_weights.sum()
        variance = np.average(
            (group_y - np.average(group_y, weights=group_weights)) ** 2, weights=group_weights
        )
        total += (
            group_weights.sum()
            * {"gini": 1 - p @ p, "entropy": entropy(p), "squared_error": variance}[criterion]
        )
    return total


def list_all_splits(column, is_categorical):
    values = np.unique(column[~np.isnan(column)])
    missing = np.isnan(column)
    if is_categorical:
        lefts = [
            left for size in range(len(values) + 1) for left in itertools.combinations(values, size)
        ]
    else:
        lefts = [values[:size] for size in range(len(values) + 1)]
    return [np.isin(column, left) | (missing & side) for left in lefts for side in (False, True)]


@settings(max_examples=250, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**32),
    rows=st.sampled_from([4, 9, 30, 400]),
    criterion=st.sampled_from(["gini", "entropy", "squared_error"]),
    n_levels=st.sampled_from([2, 5, 10_000]),
    missing_fraction=st.sampled_from([0, 0.2]),
    categorical=st.booleans(),
    min_samples_leaf=st.sampled_from([1, 3]),
)
def test_a_stump_is_the_best_split_by_brute_force(
    seed, rows, criterion, n_levels, missing_fraction, categorical, min_samples_leaf
):
    rng = np.random.default_rng(seed)
    categorical = categorical and n_levels < 10 and min_samples_leaf == 1
    X = np.where(
        rng.random((rows, 2)) < missing_fraction, np.nan, rng.integers(n_levels, size=(rows, 2))
    )
    classes = 2 if categorical and criterion != "squared_error" else 4
    y = rng.permutation(np.arange(rows) % classes)
    weights = rng.choice([0.3, 1, 2.5], rows)
    tree = make_tree(
        criterion,
        max_depth=1,
        min_samples_leaf=min_samples_leaf,
        categorical_features=[categorical] * 2,
    )
    splits = [
        s
        for column in X.T
        for s in list_all_splits(column, categorical)
        if min_samples_leaf <= s.sum() <= rows - min_samples_leaf
    ]
    best = min(
        compute_impurity(split, y, weights, criterion) for split in [np.zeros(rows), *splits]
    )
    assert compute_impurity(
        tree.fit(X, y, weights).apply(X), y, weights, criterion
    ) == pytest.approx(best)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("missing_fraction", [0, 0.1])
@pytest.mark.parametrize("limits", [{"min_samples_leaf": 25}, {"min_weight_fraction_leaf": 0.02}])
def test_whole_trees_match_scikit_learn(criterion, missing_fraction, limits):
    rng = np.random.default_rng(0)
    is_regression = criterion == "squared_error"
    X, y = make_friedman(1, 3000, 0) if is_regression else make_waveform(3000, 0)
    X = np.where(rng.random(X.shape) < missing_fraction, np.nan, X.astype(np.float32))
    weights = rng.uniform(0.5, 2, len(y))
    limits = limits | {"max_depth": 4}
    expected = (
        sklearn_tree.DecisionTreeRegressor if is_regression else sklearn_tree.DecisionTreeClassifier
    )(criterion=criterion, **limits)
    actual = make_tree(criterion, **limits).fit(X, y, weights)
    method = "predict" if is_regression else "predict_proba"
    np.testing.assert_allclose(
        getattr(actual, method)(X), getattr(expected.fit(X, y, weights), method)(X), atol=1e-9
    )
    np.testing.assert_allclose(
        actual.feature_importances_, expected.feature_importances_, atol=1e-9
    )
    assert (actual.get_depth(), actual.get_n_leaves()) == (
        expected.get_depth(),
        expected.get_n_leaves(),
    )


def test_cost_complexity_pruning_matches_scikit_learn():
    X, y = make_friedman(1, 500, 0)
    X = X.astype(np.float32)
    path = (
        sklearn_tree.DecisionTreeRegressor(min_samples_leaf=5)
        .cost_complexity_pruning_path(X, y)
        .ccp_alphas
    )
    np.testing.assert_allclose(
        DecisionTreeRegressor(min_samples_leaf=5).fit(X, y).pruning_path(), path, atol=1e-9
    )
    for alpha in (0.02, 0.3, 99):
        actual, expected = (
            m(min_samples_leaf=5, ccp_alpha=alpha).fit(X, y)
            for m in (DecisionTreeRegressor, sklearn_tree.DecisionTreeRegressor)
        )
        np.testing.assert_allclose(actual.predict(X), expected.predict(X))


@pytest.mark.parametrize("pruning", ["pessimistic", "cross-validation", "holdout"])
def test_pruning_recovers_a_small_concept_from_noise(pruning):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(3000, 9))
    concept = X[:, 0] & X[:, 1]
    y = concept ^ (rng.random(len(X)) < 0.15)
    full, pruned = (
        DecisionTreeClassifier(pruning=p, random_state=0).fit(X, y) for p in (None, pruning)
    )
    assert pruned.get_n_leaves() < full.get_n_leaves() / 10
    assert pruned.score(X, concept) > 0.99 > full.score(X, concept)


def test_pessimistic_pruning_collapses_quinlans_example():
    """C4.5's book: leaves of 6, 9 and 1 pure samples predict more errors than one leaf of 16."""
    X = np.repeat([0, 1, 2], [6, 9, 1])[:, None]
    y = np.repeat([0, 1], [15, 1])
    tree = DecisionTreeClassifier(multiway=True, categorical_features="all")
    assert tree.fit(X, y).get_n_leaves() == 3
    assert tree.set_params(pruning="pessimistic").fit(X, y).get_n_leaves() == 1


@pytest.mark.parametrize("leaves", [2, 7, 16])
def test_leaf_count_pruning_reaches_max_leaf_nodes(leaves):
    assert (
        DecisionTreeClassifier(max_leaf_nodes=leaves, pruning="leaf-count")
        .fit(*make_waveform(500, 0))
        .get_n_leaves()
        == leaves
    )


def test_id3_finds_quinlans_tree():
    weather = load_table("weather")
    id3 = DecisionTreeClassifier(criterion="entropy", multiway=True).fit(weather.X, weather.y)
    assert list(id3.rules()) == [
        (["outlook = overcast"], "yes"),
        (["outlook = rainy", "windy = False"], "yes"),
        (["outlook = rainy", "windy = True"], "no"),
        (["outlook = sunny", "humidity = high"], "no"),
        (["outlook = sunny", "humidity = normal"], "yes"),
    ]
    unseen = weather.X.astype(object).assign(outlook="foggy")
    assert set(id3.predict(unseen)) == {"yes", "no"}


def test_gain_ratio_does_not_split_on_an_identifier():
    votes = load_table("house_votes")
    X = votes.X[:200].assign(member=pd.Categorical(range(200)))
    roots = [
        DecisionTreeClassifier(criterion=c, multiway=True).fit(X, votes.y[:200]).question(0)[0]
        for c in ("entropy", "gain_ratio")
    ]
    assert roots == ["member", "physician_fee_freeze"]


def test_n_best_chooses_uniformly_among_the_best_cuts():
    X = np.arange(40.0)[:, None]
    y = np.arange(40) >= 20
    stumps = (
        DecisionTreeClassifier(max_depth=1, n_best=3, random_state=seed) for seed in range(300)
    )
    cuts, counts = np.unique(
        [s.fit(X, y).tree_.nodes["threshold"][0] for s in stumps], return_counts=True
    )
    np.testing.assert_allclose(cuts, [18.5, 19.5, 20.5])
    assert counts.min() > 70


def test_a_random_cut_is_uniform_over_the_range():
    X = np.array([[0.0], [1], [10]])
    y = [0, 1, 0]
    stumps = (
        DecisionTreeClassifier(max_depth=1, splitter="random", random_state=seed)
        for seed in range(300)
    )
    cuts = [stump.fit(X, y).tree_.nodes["threshold"][0] for stump in stumps]
    np.testing.assert_allclose(np.quantile(cuts, [0.1, 0.5, 0.9]), [1, 5, 9], atol=0.8)


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**32),
    criterion=st.sampled_from(["gini", "entropy", "gain_ratio", "squared_error"]),
    options=st.fixed_dictionaries(
        {
            "splitter": st.sampled_from(["best", "random"]),
            "multiway": st.booleans(),
            "n_best": st.sampled_from([1, 4]),
            "max_features": st.sampled_from([1, None]),
        }
    ),
)
def test_full_tree_fits_its_training_set_and_routes_samples_as_in_training(
    seed, criterion, options
):
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [rng.integers(n, size=300) for n in (2, 7, 1, 5, 3)] + [rng.normal(size=300)] * 2
    )
    X[:, :-1][rng.random((300, 6)) < 0.15] = np.nan
    X[:, 4] = np.nan
    y = rng.integers(5, size=300)
    weights = rng.integers(3, size=300)
    tree = make_tree(
        criterion, categorical_features=[0, 1, 2, 4], random_state=seed, **options
    ).fit(X, y, weights)
    np.testing.assert_allclose(tree.predict(X)[weights > 0], y[weights > 0], atol=1e-9)
    leaf_weights = np.bincount(tree.apply(X), weights, tree.tree_.node_count)
    np.testing.assert_allclose(leaf_weights, tree.tree_.nodes["weight"] * tree.tree_.is_leaf)


def test_sparse_input_gives_the_same_tree():
    X, y = make_classification(700, 12, random_state=0)
    X[np.abs(X) < 0.5] = 0
    X[:, 3] = 0
    X[5, 5] = np.nan
    dense_tree, sparse_tree = (DecisionTreeClassifier().fit(A, y) for A in (X, sparse.csc_array(X)))
    assert list(dense_tree.rules()) == list(sparse_tree.rules())
    assert np.array_equal(
        sparse_tree.predict(sparse.coo_array(np.where(X > 0, X + 0.1, X))),
        dense_tree.predict(np.where(X > 0, X + 0.1, X)),
    )


def test_depth_is_not_limited_by_recursion():
    X = np.arange(3000)[:, None]
    y = np.arange(3000) % 2
    tree = DecisionTreeClassifier(ccp_alpha=1e-12).fit(X, y)
    assert (tree.get_depth(), tree.score(X, y), len(list(tree.rules()))) == (2999, 1, 3000)


def test_adjacent_floats_and_huge_values_are_separated():
    X = np.array([-1.7e308, 1, np.nextafter(1, 2), np.nextafter(1, 2) + 2e-16, 1.6e308, 1.7e308])[
        :, None
    ]
    with np.errstate(over="ignore"):
        assert DecisionTreeClassifier().fit(X, np.arange(6) % 2).score(X, np.arange(6) % 2) == 1


def test_binning_resolves_a_thin_tail():
    X = np.r_[np.linspace(0, 1, 20_000).round(3), np.arange(2, 42)][:, None]
    y = X[:, 0] > 21
    assert DecisionTreeClassifier(max_bins=255).fit(X, y).score(X[-40:], y[-40:]) > 0.85


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"criterion": "twoing"}, "criterion"),
        ({"max_depth": 0}, "max_depth"),
        ({"max_features": 0}, "at least 1"),
        ({"max_features": 1.5}, "fraction"),
        ({"pruning": "hard"}, "pruning"),
        ({"categorical_features": "all"}, "300 categories; the limit is 255"),
    ],
)
def test_invalid_parameter_raises_with_its_name(settings, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeClassifier(**settings).fit(np.arange(300)[:, None], np.arange(300) % 2)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize(
    "limits", [{}, {"max_depth": 9, "min_weight_fraction_leaf": 0.004}, {"ccp_alpha": 1e-3}]
)
def test_parallel_growth_equals_serial_growth(criterion, limits, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = make_waveform(6000, 0)
    X[:, :5] = X[:, 4:9].round()
    X[rng.random(X.shape) < 0.02] = np.nan
    y[X[:, 10] > 4], weights = 0, rng.integers(3, size=len(y))
    tree = make_tree(criterion, categorical_features=range(5), **limits)
    parallel_tree = clone(tree).fit(X, y, weights)
    monkeypatch.setattr(_parallel_growth, "_MIN_PARALLEL_WORK", np.inf)
    serial_tree = tree.fit(X, y, weights)
    assert not np.array_equal(parallel_tree.tree_.nodes["child"], serial_tree.tree_.nodes["child"])
    assert [path for path, _ in parallel_tree.rules()] == [path for path, _ in serial_tree.rules()]
    np.testing.assert_allclose(
        parallel_tree.tree_.values[parallel_tree.apply(X)],
        serial_tree.tree_.values[serial_tree.apply(X)],
    )
