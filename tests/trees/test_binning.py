"""Default binning must find what exact trees find."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import ensemble

from lib import trees
from lib.trees import DecisionTreeClassifier, DecisionTreeRegressor


@pytest.mark.parametrize("family", ["RandomForest", "ExtraTrees", "GradientBoosting"])
@pytest.mark.parametrize("quantiles", [(0.9985, 1), (0, 0.0015), (0.6, 0.603)])
def test_rare_class_in_a_skewed_column_is_found(family, quantiles):
    X = np.random.default_rng(0).lognormal(size=(40_000, 2))
    low, high = np.quantile(X[:, 0], quantiles)
    y = (low <= X[:, 0]) & (X[:, 0] <= high)
    estimator = getattr(trees, f"{family}Classifier")(30, random_state=0)
    binned_errors, exact_errors = (
        np.sum(model.fit(X[:20_000], y[:20_000]).predict(X[20_000:]) != y[20_000:])
        for model in (estimator.set_params(max_bins=bins) for bins in (255, None))
    )
    assert binned_errors <= exact_errors + 2


@pytest.mark.parametrize("family", ["RandomForest", "ExtraTrees", "GradientBoosting"])
@pytest.mark.parametrize("sign", [1, -1])
def test_heavy_tailed_regression_matches_scikit_learn(family, sign):
    train, test = sign * np.random.default_rng(0).lognormal(sigma=2, size=(2, 5000, 1))
    test = test[np.abs(test[:, 0]) <= np.abs(train).max()]
    actual, expected = (
        getattr(module, f"{family}Regressor")(n_estimators=40, random_state=0)
        .fit(train, train[:, 0])
        .score(test, test[:, 0])
        for module in (trees, ensemble)
    )
    assert actual > expected - 0.01


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("estimator_type", [DecisionTreeClassifier, DecisionTreeRegressor])
@pytest.mark.parametrize("min_samples_leaf", [1, 40])
def test_binned_stump_finds_the_exact_threshold(seed, estimator_type, min_samples_leaf):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=(3000, 1))
    y = X[:, 0] > np.quantile(X, rng.uniform(0.1, 0.9))
    is_missing = rng.random(len(y)) < 0.05 * (seed % 2)
    X[is_missing] = np.nan
    y[is_missing] = seed == 1
    weights = rng.uniform(0.5, 2, len(y))
    binned, exact = (
        estimator_type(max_depth=1, max_bins=bins, min_samples_leaf=min_samples_leaf)
        .fit(X, y, weights)
        .tree_.nodes[0]
        for bins in (16, None)
    )
    assert (binned["threshold"], binned["missing"]) == (exact["threshold"], exact["missing"])


@pytest.mark.parametrize("estimator_type", [DecisionTreeClassifier, DecisionTreeRegressor])
@pytest.mark.parametrize(
    "options", [{}, {"splitter": "random"}, {"n_best": 3}, {"criterion": "gain_ratio"}]
)
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_full_binned_tree_separates_its_training_set(estimator_type, options, convert):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    X[:, 1:][rng.random((600, 2)) < 0.4] = 0
    X[rng.random(600) < 0.1, 2] = np.nan
    y = rng.integers(3, size=600)
    weights = rng.integers(1, 4, size=600)
    model = estimator_type(max_bins=4, random_state=0, **options)
    if estimator_type is DecisionTreeRegressor:
        model.set_params(criterion="squared_error")
    model.fit(convert(X), y, weights)
    np.testing.assert_allclose(model.predict(X), y)
    leaf_weights = np.bincount(model.apply(X), weights, model.tree_.node_count)
    np.testing.assert_allclose(leaf_weights, model.tree_.nodes["weight"] * model.tree_.is_leaf)
