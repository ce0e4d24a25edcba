"""Dropout, against explicit masks in NumPy."""

import numpy as np
import pytest
from scipy.special import softmax

from lib.networks import Convolution, Dense, Sequential, one_hot, train

rng = np.random.default_rng(0)
X = rng.normal(size=(22, 36))
TARGETS = one_hot(rng.integers(3, size=22), 3)
LAYERS = [Dense(16, "relu"), Dense(16, "relu"), Dense(3, "identity")]


def iterate_gradients(weights, biases, inputs, targets, masks):
    """Yield each layer's index, weight gradient and bias gradient, from the output backward."""
    activations = [inputs]
    for matrix, bias, mask in zip(weights, biases, masks, strict=False):
        activations.append(np.maximum(activations[-1] @ matrix + bias, 0) * mask)
    deltas = softmax(activations[-1] @ weights[-1] + biases[-1], axis=1) - targets
    for index in (2, 1, 0):
        yield index, activations[index].T @ deltas, deltas.sum(axis=0)
        deltas = np.where(activations[index] > 0, deltas @ weights[index].T, 0)


@pytest.mark.parametrize(
    ("batch_size", "momentum", "dropout"), [(1, 0, 0.5), (4, 0.9, 0.25), (9, 0.5, 0.5)]
)
def test_updates_match_an_independent_mask_for_each_sample(batch_size, momentum, dropout):
    network = Sequential(36, LAYERS, random_state=1)
    mask_rng = np.random.default_rng(2)
    expected = network.parameters.astype(float)
    weights, biases = network.split(expected)
    velocity = np.zeros_like(expected)
    weight_velocities, bias_velocities = network.split(velocity)
    for matrix in weights[1:]:
        matrix /= 1 - dropout
    for start in list(range(0, len(X), batch_size)) * 2:
        inputs = X[start : start + batch_size]
        targets = TARGETS[start : start + batch_size]
        uniforms = mask_rng.random((batch_size, 32), np.float32)[: len(inputs)]
        masks = np.hsplit(uniforms >= dropout, 2)
        velocity *= momentum
        gradients = iterate_gradients(weights, biases, inputs, targets, masks)
        for index, grad_weights, grad_biases in gradients:
            weight_velocities[index] -= 0.01 * grad_weights / batch_size
            bias_velocities[index] -= 0.01 * grad_biases / batch_size
        expected += velocity
    for matrix in weights[1:]:
        matrix *= 1 - dropout

    options = {"batch_size": batch_size, "momentum": momentum, "loss": "log_loss", "n_epochs": 2}
    list(train(network, X, TARGETS, learning_rate=0.01, dropout=dropout, random_state=2, **options))
    np.testing.assert_allclose(network.parameters, expected, atol=1e-5)


def test_negligible_dropout_matches_training_without_it():
    layers = [Convolution(3, 3), Dense(5, "relu"), Dense(11, "relu"), Dense(3)]
    actual, expected = (Sequential((6, 6), layers, random_state=0) for _ in range(2))
    frozen = np.random.default_rng(1).random(actual.parameters.shape) < 0.3
    options = {"n_epochs": 3, "learning_rate": 0.05, "momentum": 0.5, "batch_size": 4}
    list(train(actual, X, TARGETS, frozen=frozen, dropout=1e-12, **options))
    list(train(expected, X, TARGETS, frozen=frozen, **options))
    np.testing.assert_allclose(actual.parameters, expected.parameters, atol=1e-5)


@pytest.mark.parametrize(
    ("layers", "dropout", "message"),
    [
        (LAYERS, 1, "dropout must be"),
        (LAYERS, -0.1, "dropout must be"),
        ([Dense(4), Dense(3)], 0.5, "relu"),
        ([Dense(3, "relu")], 0.5, "hidden"),
    ],
)
def test_invalid_dropout_raises_value_error(layers, dropout, message):
    with pytest.raises(ValueError, match=message):
        train(Sequential(36, layers), X, TARGETS, n_epochs=1, learning_rate=0.1, dropout=dropout)
