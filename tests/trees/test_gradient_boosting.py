"""The boosting grower, against scikit-learn's two implementations and by its own invariants."""

import pickle
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn.metrics import log_loss, mean_pinball_loss

from lib.trees import DecisionTreeRegressor, GradientBoostingClassifier, GradientBoostingRegressor
from lib.trees._boosting import booster, losses
from lib.trees._boosting.quantiles import compute_group_quantiles


def make_table(seed, n_samples=600):
    """Return continuous, sparse, missing, constant and integer columns, and a target."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_samples, 11))
    X[:, 1] = rng.integers(9, size=n_samples)
    X[:, 2:5][rng.random((n_samples, 3)) < 0.6] = 0
    X[:, 9] = 3
    X[:, 10] = np.nan
    y = X[:, 0] * X[:, 2] + np.sin(2 * X[:, 1]) + X[:, 8] + rng.normal(0, 0.3, n_samples)
    X[y + rng.normal(size=n_samples) > 2, 8] = np.nan
    return X, y


OPTIONS = [
    {"max_depth": 5},
    {"max_depth": None, "max_bins": 8},
    {"max_depth": None, "max_leaf_nodes": 9, "l2_regularization": 2, "min_samples_leaf": 7},
    {"max_features": 2, "subsample": 0.6, "min_weight_fraction_leaf": 0.1},
    {"max_depth": 6, "max_bins": None, "min_samples_split": 40},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_threads_and_sparse_input_give_identical_trees(options, monkeypatch):
    monkeypatch.setattr(booster, "_MIN_VALUES_PER_THREAD", 1)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    X, y = make_table(0)
    labels = np.digitize(y, [-1, 1])
    expected, *others = (
        GradientBoostingClassifier(4, n_jobs=n_jobs, random_state=0, **options)
        .fit(convert(X), labels)
        .decision_function(X + 0.01)
        for convert in (np.asarray, sparse.csr_array)
        for n_jobs in (1, 2, 3)
    )
    for actual in others:
        assert_array_equal(actual, expected)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_scores_kept_in_training_are_the_predictions(options, seed, monkeypatch):
    X, y = make_table(seed)
    weights = np.random.default_rng(seed).integers(3, size=len(y))
    model = GradientBoostingRegressor(6, categorical_features=[1], random_state=0, **options)
    kept_scores = []
    write_terms = losses.SquaredError.write_terms

    def record_scores(loss, data, scores, terms):
        kept_scores.append(scores[0].copy())
        write_terms(loss, data, scores, terms)

    monkeypatch.setattr(losses.SquaredError, "write_terms", record_scores)
    model.fit(X, y, weights)
    assert_allclose(kept_scores[1:], list(model.staged_predict(X)), atol=1e-12)
    assert_allclose(kept_scores[-1], model.predict(X), atol=1e-12)
    for estimator in model.estimators_.ravel():
        pickle.loads(pickle.dumps(estimator.tree_))  # validates the nodes


@pytest.mark.parametrize("l2", [0, 5])
@pytest.mark.parametrize(("max_depth", "max_leaf_nodes"), [(4, None), (None, 11), (3, 6)])
def test_regularized_best_first_trees_match_histogram_boosting(l2, max_depth, max_leaf_nodes):
    X, y = make_table(1)
    X = X[:, :9].round(1)  # few enough values for both to give each one a bin
    options = {
        "l2_regularization": l2,
        "max_depth": max_depth,
        "max_leaf_nodes": max_leaf_nodes,
        "min_samples_leaf": 10,
    }
    actual = GradientBoostingRegressor(10, **options).fit(X, y)
    expected = ensemble.HistGradientBoostingRegressor(max_iter=10, **options).fit(X, y)
    assert_allclose(actual.predict(X), expected.predict(X), atol=1e-6)


@pytest.mark.parametrize("options", [{"ccp_alpha": 0.02}, {"min_impurity_decrease": 0.02}])
@pytest.mark.parametrize("unit", [1, 1000])
def test_one_stage_is_the_regression_tree(options, unit):
    X, y = make_table(2)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) * unit
    options = {name: value * unit**2 for name, value in options.items()}
    options |= {"max_depth": 6, "max_bins": None, "categorical_features": [1]}
    actual = GradientBoostingRegressor(1, learning_rate=1, **options).fit(X, y * unit, weights)
    expected = DecisionTreeRegressor(**options).fit(X, y * unit, weights)
    assert 4 < expected.tree_.n_leaves < 30
    assert_allclose(actual.predict(X), expected.predict(X))


def test_one_split_separates_any_subset_of_categories():
    X = np.resize([*range(12), np.nan], (390, 1))
    y = np.isin(X[:, 0], [0, 3, 4, 10]) | np.isnan(X[:, 0])
    model = GradientBoostingRegressor(1, learning_rate=1, max_depth=1, categorical_features=[0])
    assert_allclose(model.fit(X, y).predict(X), y, atol=1e-12)


def test_balanced_node_is_split_and_pure_node_is_not():
    X = np.array([[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1], [1, 1, 2]])
    y = X[:, 0] ^ X[:, 1]
    model = GradientBoostingClassifier(1, max_depth=None).fit(X[:4], y[:4])
    assert_array_equal(model.predict(X), y)
    assert model.fit(X, X[:, 0]).estimators_[0, 0].tree_.n_leaves == 2


@pytest.mark.parametrize("n_classes", [2, 4])
def test_training_loss_is_the_log_loss(n_classes):
    X, y = make_table(3)
    labels = np.digitize(y, [0, 1, 2][: n_classes - 1])
    model = GradientBoostingClassifier(5).fit(X, labels)
    expected = [log_loss(labels, p) for p in model.staged_predict_proba(X)]
    assert_allclose(model.train_score_, np.multiply(expected, 2 if n_classes == 2 else 1))


def test_quantile_loss_covers_new_rows():
    model = GradientBoostingRegressor(loss="quantile", alpha=0.8, min_samples_leaf=30)
    model.fit(*make_table(4, 3000))
    X, y = make_table(5, 3000)
    assert np.mean(y <= model.predict(X)) == pytest.approx(0.8, abs=0.04)
    constant = np.full(len(y), np.quantile(y, 0.8))
    model_loss, constant_loss = (
        mean_pinball_loss(y, predictions, alpha=0.8) for predictions in (model.predict(X), constant)
    )
    assert model_loss < 0.6 * constant_loss


@pytest.mark.parametrize("quantile", [0.01, 0.5, 0.9, 0.999])
def test_group_quantiles_match_numpy(quantile):
    rng = np.random.default_rng(0)
    values = rng.normal(size=900).round(1)
    weights = rng.integers(4, size=900).astype(float)
    groups = rng.integers(20, size=900).astype(np.uint32)
    expected = [
        np.quantile(values[rows], quantile, weights=weights[rows], method="inverted_cdf")
        for rows in groups == np.arange(20)[:, None]
    ]
    actual = compute_group_quantiles(values, weights, groups, 21, quantile)
    assert_array_equal(actual, [*expected, 0])


def test_replaced_tree_takes_effect_after_a_prediction():
    X, y = make_table(6)
    model = GradientBoostingRegressor(2).fit(X, y)
    model.predict(X)
    model.estimators_[1, 0].tree_ = model.estimators_[0, 0].tree_
    assert_allclose(model.predict(X), model.baseline_ + 0.2 * model.estimators_[0, 0].predict(X))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_interrupted_fit_ends_its_threads(monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(DecisionTreeRegressor, "_copy_with_tree", raise_interrupt)
    threads_before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        GradientBoostingRegressor(n_jobs=2).fit(*make_table(7, 3000))
    assert set(threading.enumerate()) <= threads_before


@pytest.mark.parametrize(("learning_rate", "weight"), [(1e20, 1), (3, 1e90)])
def test_divergence_is_reported(learning_rate, weight):
    X, y = make_table(8, 50)
    with pytest.raises(FloatingPointError, match="learning_rate="):
        GradientBoostingRegressor(1000, learning_rate=learning_rate).fit(X, y, np.full(50, weight))


def test_one_large_weight_does_not_hide_the_other_samples():
    X, y = make_table(9, 20_000)
    weights = np.ones(len(y))
    weights[0] = 1e11
    assert GradientBoostingRegressor(40, max_depth=5).fit(X, y, weights).score(X, y) > 0.6


@pytest.mark.parametrize("weight", [1e-99, 1e99])
def test_constant_target_gives_single_leaves(weight):
    X, _ = make_table(9, 64)
    model = GradientBoostingRegressor(2).fit(X, np.zeros(64), np.full(64, weight))
    assert [estimator.tree_.n_leaves for estimator in model.estimators_[:, 0]] == [1, 1]
    assert_array_equal(model.predict(X), 0)


def test_many_noise_categories_cost_little_accuracy():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=4000), rng.integers(250, size=(4000, 4))])
    y = X[:, 0] + rng.normal(size=4000) > 0
    model = GradientBoostingClassifier(categorical_features=[1, 2, 3, 4]).fit(X[:2000], y[:2000])
    best_accuracy = np.mean((X[2000:, 0] > 0) == y[2000:])
    assert model.score(X[2000:], y[2000:]) > best_accuracy - 0.03


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_target_that_is_mostly_zero_is_learned(loss):
    X = np.random.default_rng(0).normal(size=(2000, 2))
    y = np.where(X[:, 0] > 1.5, 10 + X[:, 1], 0)
    assert GradientBoostingRegressor(loss=loss).fit(X, y).score(X, y) > 0.98


@pytest.mark.parametrize("model", [DecisionTreeRegressor(), GradientBoostingRegressor(200)])
def test_largest_floats_are_separated(model):
    X = [[-1.5e308], [-1e308], [1e308], [1.5e308]]
    assert_allclose(model.fit(X, [0, 1, 2, 3]).predict(X), [0, 1, 2, 3], atol=1e-6)


def test_large_limits_cost_nothing():
    model = GradientBoostingRegressor(10**12, n_iter_no_change=2, max_bins=10**30, random_state=0)
    assert model.fit(*make_table(10, 100)).n_estimators_ < 1000


def test_warm_start_refuses_another_loss():
    X, y = make_table(11)
    model = GradientBoostingClassifier(2, warm_start=True).fit(X, y > 0)
    with pytest.raises(ValueError, match="loss='log_loss'"):
        model.set_params(loss="exponential").fit(X, y > 0)


@pytest.mark.parametrize("option", [{"l2_regularization": -1}, {"n_jobs": 0}, {"max_bins": 1}])
def test_invalid_parameter_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        GradientBoostingRegressor(**option).fit(*make_table(8))
