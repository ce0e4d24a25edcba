"""Sample weights, class weights, and the regressor."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_friedman1

from lib.networks import Dense, NetworkClassifier, NetworkRegressor, Sequential, one_hot, train


@pytest.mark.parametrize(
    "options", [{}, {"loss": "log_loss"}, {"loss": "figure_of_merit"}, {"damping": 0.5}]
)
def test_full_batch_weights_equal_repeated_samples(options):
    X = np.random.default_rng(0).normal(size=(12, 3))
    targets = one_hot(np.arange(12) % 3, 3)
    weights = np.arange(12) % 4
    weighted, repeated = (Sequential(3, [Dense(4), Dense(3)], random_state=0) for _ in range(2))
    options = options | {"n_epochs": 5, "learning_rate": 0.1, "batch_size": 100}
    actual = list(train(weighted, X, targets, sample_weight=weights, **options))
    expected = list(train(repeated, X.repeat(weights, 0), targets.repeat(weights, 0), **options))
    assert_allclose(actual, expected, rtol=1e-5)
    assert_allclose(weighted.parameters, repeated.parameters, atol=1e-5)


def test_dropout_ignores_the_targets_of_samples_of_weight_zero():
    X = np.random.default_rng(0).normal(size=(12, 3))
    weights = np.arange(12) % 2
    parameters = []
    for ignored_target in (0, 9):
        network = Sequential(3, [Dense(4, "relu"), Dense(1)], random_state=0)
        targets = np.where(weights, 1, ignored_target)[:, None]
        options = {"n_epochs": 2, "learning_rate": 0.1, "dropout": 0.5, "random_state": 0}
        list(train(network, X, targets, sample_weight=weights, **options))
        parameters.append(network.parameters)
    assert_allclose(*parameters)


def test_balanced_class_weight_raises_the_recall_of_a_rare_class():
    rng = np.random.default_rng(0)
    y = np.arange(2000) < 10
    X = rng.normal(size=(2000, 2))
    X[y] += 1.5
    models = [
        NetworkClassifier([4], max_iter=20, class_weight=class_weight, random_state=0).fit(X, y)
        for class_weight in (None, "balanced")
    ]
    rare_samples = rng.normal(1.5, size=(1000, 2))
    unweighted_recall, balanced_recall = (model.predict(rare_samples).mean() for model in models)
    assert unweighted_recall < 0.3 and balanced_recall > 0.6  # the Bayes rule: 0.08 and 0.86


def test_regressor_fits_a_nonlinear_target_at_any_offset_and_scale():
    X, y = make_friedman1(1000, random_state=0)
    model = NetworkRegressor(random_state=0).fit(X[:700], y[:700])
    assert model.score(X[700:], y[700:]) > 0.9  # a linear model reaches about 0.75
    expected = model.predict(X)
    rescaled_predictions = model.fit(X[:700], 1e12 + 1e6 * y[:700]).predict(X)
    assert_allclose((rescaled_predictions - 1e12) / 1e6, expected, atol=0.01)


def test_regressor_predicts_a_constant_target_exactly():
    X = np.random.default_rng(0).normal(size=(30, 2))
    assert (NetworkRegressor(max_iter=2).fit(X, np.full(30, 7.0)).predict(X) == 7).all()
