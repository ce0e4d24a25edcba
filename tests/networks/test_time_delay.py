"""Time-delay networks, the figure-of-merit loss, and modular training."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.special import expit

from lib.networks import (
    Dense,
    Sequential,
    center_in_window,
    glue_modules,
    one_hot,
    time_delay_network,
    train,
)

X = np.random.default_rng(0).normal(size=(6, 10 * 4))
y = np.arange(6) % 3
TARGETS = one_hot(y, 3)


def build_network(n_classes=3, n_frames=10, seed=0):
    return time_delay_network(n_frames, 4, 5, n_classes, random_state=seed)


def compute_reference_outputs(network, parameters):
    weights, biases = network.split(parameters)
    activations = X.reshape(6, 10, 4)
    for index in range(2):
        kernel = weights[index][0]
        windows = sliding_window_view(activations, len(kernel), axis=1)
        activations = np.tanh(np.einsum("ntck,kcm->ntm", windows, kernel) + biases[index])
    return expit(weights[-1] * activations.sum(axis=1) + biases[-1])


def test_figure_of_merit_matches_its_formula_and_finite_differences():
    network = build_network()

    def compute_loss(parameters):
        outputs = compute_reference_outputs(network, parameters)
        return expit(4 * (outputs - outputs[range(6), y, None]))[TARGETS == 0].mean()

    parameters = network.parameters.astype(float)
    assert_allclose(network.outputs(X), compute_reference_outputs(network, parameters), atol=1e-5)
    gradient = network.gradient(X, TARGETS, "figure_of_merit")
    assert_allclose(gradient, approx_fprime(parameters, compute_loss), atol=1e-5)
    (training_loss,) = train(
        network, X, TARGETS, n_epochs=1, learning_rate=0.1, batch_size=6, loss="figure_of_merit"
    )
    assert training_loss == pytest.approx(compute_loss(parameters), abs=1e-5)


def test_outputs_are_shift_invariant_away_from_the_window_edges():
    network = build_network(n_frames=24)
    sequences = X.reshape(6, 10, 4)[:, :6]
    early, late, at_edge = (
        network.outputs(center_in_window(sequences, 24, shift)) for shift in (-3, 3, 9)
    )
    assert_allclose(early, late, atol=1e-5)
    assert np.abs(early - at_edge).max() > 0.01


@pytest.mark.parametrize("options", [{}, {"momentum": 0.9}, {"damping": 0.1}])
def test_training_a_glued_network_changes_only_unfrozen_parameters(options):
    modules = [build_network(1), build_network(2, seed=1)]
    network, frozen = glue_modules(modules, n_glue_units=2, random_state=2)
    initial_parameters = network.parameters.copy()
    list(train(network, X, TARGETS, n_epochs=3, learning_rate=0.05, frozen=frozen, **options))
    assert_array_equal(network.parameters == initial_parameters, frozen)
    features = np.concatenate([module.states(X, 0) for module in modules], axis=-1)
    assert_allclose(network.states(X, 0)[..., :10], features, atol=1e-6)


def start_training(**options):
    return train(build_network(), X, TARGETS, n_epochs=1, learning_rate=0.1, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: build_network(n_frames=6), "n_frames must be an integer of at least 7"),
        (lambda: glue_modules(build_network(), 1), "must be a list"),
        (lambda: center_in_window([[[1]]], 4, shift=5), "at most n_frames=4"),
        (lambda: glue_modules([], 1), "time_delay_network"),
        (lambda: glue_modules([Sequential((9, 9), [Dense(2)])], 1), "time_delay_network"),
        (lambda: glue_modules([build_network(), build_network(3, 11)], 1), "different shapes"),
        (lambda: center_in_window([[1, 2]], 4), "length, n_bands"),
        (lambda: start_training(frozen=[True]), "frozen has shape"),
        (lambda: start_training(loss="figure_of_merit", damping=0.1), "with damping"),
        (lambda: build_network(1).gradient(X, np.ones((6, 1)), "figure_of_merit"), "two or more"),
    ],
)
def test_invalid_argument_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
