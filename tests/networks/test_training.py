"""Stochastic gradient descent, and the classifier built on it."""

import copy

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier

from lib.networks import Convolution, Dense, NetworkClassifier, Sequential, one_hot, train

X, y = load_digits(return_X_y=True)
X = X / 8 - 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("batch_size", "momentum"), [(1, 0), (20, 0.9)])
def test_updates_match_scikit_learn(batch_size, momentum):
    options = {"batch_size": batch_size, "momentum": momentum, "shuffle": False}
    network = Sequential(64, [Dense(20, "tanh"), Dense(10, "identity")], random_state=0)
    expected = MLPClassifier(
        [20],
        "tanh",
        solver="sgd",
        alpha=0,
        nesterovs_momentum=False,
        learning_rate_init=0.01,
        max_iter=1,
        warm_start=True,
        **options,
    )
    # The first fit only creates the attributes, so that the initial weights can be replaced.
    expected.fit(X[:200], y[:200])
    expected.coefs_ = [weights.astype(float) for weights in network.weights]
    expected.intercepts_ = [biases.astype(float) for biases in network.biases]
    expected.set_params(max_iter=3).fit(X[:200], y[:200])

    targets = one_hot(y[:200], 10)
    losses = list(
        train(network, X[:200], targets, n_epochs=3, learning_rate=0.01, loss="log_loss", **options)
    )
    np.testing.assert_allclose(losses, expected.loss_curve_[1:], rtol=1e-3)
    np.testing.assert_allclose(network.weights[0], expected.coefs_[0], atol=1e-3)


@pytest.mark.parametrize("damping", [None, 0.02])
def test_convolutional_batch_updates_follow_the_gradient(damping):
    layers = [
        Convolution(3, 3, padding=1),
        Convolution(2, 3, 2, connection_table=[[0, 1], [2]], share_weights=False),
        Dense(10),
    ]
    network = Sequential((8, 8), layers, random_state=0)
    targets = one_hot(y[:13], 10, -1)
    expected = copy.deepcopy(network)
    step_sizes = 0.001 / (damping + network.curvature(X[:13]) if damping else 1)
    for batch in (slice(0, 9), slice(9, 13)):  # the second batch is incomplete
        fraction = len(X[batch]) / 9
        expected.parameters -= step_sizes * fraction * expected.gradient(X[batch], targets[batch])

    options = {"n_epochs": 1, "learning_rate": 0.001, "batch_size": 9, "damping": damping}
    list(train(network, X[:13], targets, **options))
    np.testing.assert_allclose(network.parameters, expected.parameters, atol=1e-6)


def test_divergence_names_the_learning_rate_and_keeps_finite_weights():
    network = Sequential(64, [Dense(10, "identity")], random_state=0)
    with pytest.raises(FloatingPointError, match="learning rate of 5"):
        list(train(network, X, one_hot(y, 10), n_epochs=2, learning_rate=[0.001, 5]))
    assert np.isfinite(network.parameters).all()


def test_invalid_argument_raises_before_iteration_starts():
    with pytest.raises(ValueError, match="2 values, but n_epochs=3"):
        train(Sequential(1, [Dense(1)]), [[0]], [[0]], n_epochs=3, learning_rate=[1, 1])


def test_convolutional_classifier_is_accurate_and_deterministic():
    options = {"input_shape": (8, 8), "max_iter": 20, "random_state": 0}
    first, second = (
        NetworkClassifier([Convolution(8, 3), 20], **options).fit(X[:1200], y[:1200])
        for _ in range(2)
    )
    assert first.score(X[1200:], y[1200:]) > 0.9
    assert np.array_equal(first.predict_proba(X), second.predict_proba(X))


@pytest.mark.parametrize("load_dataset", [load_breast_cancer, load_wine])
def test_default_classifier_is_accurate_on_unscaled_features(load_dataset):
    features, labels = load_dataset(return_X_y=True)
    assert cross_val_score(NetworkClassifier(random_state=0), features, labels, cv=3).min() > 0.9


def test_increasing_loss_raises_floating_point_error():
    with pytest.raises(FloatingPointError, match=r"learning_rate_init=0\.02"):
        NetworkClassifier(damping=0.02, max_iter=20, standardize=False, random_state=0).fit(X, y)
