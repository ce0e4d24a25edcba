"""LeNet-5, and its subsampling and output-code layers."""

import numpy as np
import pytest

from lib.networks import Convolution, Dense, OutputCodes, Sequential, Subsampling, one_hot, train
from tests.networks import reference
from tests.networks.lenet import build_lenet5

X = np.random.default_rng(0).uniform(-0.1, 1.175, (6, 784)).astype(np.float32)
LABELS = np.arange(6)
LOSSES = ["squared_error", "log_loss"]


def test_parameter_and_connection_counts_match_the_paper():
    network = build_lenet5(0)
    assert (network.n_parameters, network.n_connections) == (60_000, 340_908)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("batch_size", [1, 3])
def test_outputs_and_one_update_match_the_reference(loss, batch_size):
    network = build_lenet5(0, "root_fan_in")
    rng = np.random.default_rng(0)
    parameters = network.parameters.astype(float)
    inputs = X[:batch_size]
    targets = one_hot(LABELS[:batch_size], 10)
    expected_outputs = reference.compute_outputs(network, parameters, inputs)
    np.testing.assert_allclose(network.outputs(inputs), expected_outputs, rtol=1e-4)

    (training_loss,) = train(
        network, inputs, targets, n_epochs=1, learning_rate=1, loss=loss, batch_size=batch_size
    )
    expected_loss = reference.compute_loss(network, parameters, inputs, targets, loss)
    assert training_loss == pytest.approx(expected_loss, rel=1e-3)

    gradient = parameters - network.parameters
    assert not gradient[~network.free].any()
    weight_indices, bias_indices = network.split(np.arange(len(parameters)))
    for indices in weight_indices + bias_indices:  # a random direction within each array
        direction = np.zeros(len(parameters))
        direction[indices] = rng.normal(size=indices.shape) * network.free[indices]
        expected = reference.estimate_directional_derivative(
            network, parameters, direction, inputs, targets, loss, step=1e-6
        )
        assert abs(gradient @ direction - expected) < 2e-3 * np.linalg.norm(gradient[indices])


@pytest.mark.parametrize("loss", LOSSES)
def test_curvature_with_output_codes_matches_second_differences(loss):
    rng = np.random.default_rng(0)
    codes = rng.normal(size=(4, 5)) / 2
    inputs = rng.normal(size=(7, 3))
    targets = np.eye(4)[np.arange(7) % 4]
    network = Sequential(3, [Dense(5, "identity"), OutputCodes(codes)], random_state=0)

    def compute_loss(step):
        return reference.compute_loss(network, network.parameters + step, inputs, targets, loss)

    expected = [
        (compute_loss(step) - 2 * compute_loss(0 * step) + compute_loss(-step)) / 1e-6
        for step in 1e-3 * np.eye(20)
    ]
    np.testing.assert_allclose(network.curvature(inputs, loss), expected, rtol=1e-3)


def test_curvature_through_subsampling_matches_finite_differences():
    # Each first-layer unit has its own weights and feeds one output, so no cross term is dropped.
    unshared = Convolution(3, 2, share_weights=False, share_biases=False)
    network = Sequential((5, 5), [unshared, Subsampling()], random_state=0)
    inputs = X[:, :25].astype(float)
    expected = reference.estimate_gauss_newton_diagonal(network, inputs)
    is_exact = np.ones(len(expected), bool)
    weight_masks, _ = network.split(is_exact)
    weight_masks[1][:] = False  # a subsampling coefficient is shared by four connections
    np.testing.assert_allclose(network.curvature(inputs)[is_exact], expected[is_exact], rtol=2e-3)


def test_subsampling_coefficient_curvature_is_the_sum_over_its_connections():
    pooling = Sequential((4, 6, 2), [Subsampling((2, 3)), Dense(3)], random_state=0)
    equivalent_layer = Convolution(2, (2, 3), (2, 3), connection_table=[0, 1])
    convolution = Sequential((4, 6, 2), [equivalent_layer, Dense(3)])
    reference.broadcast_parameters(pooling, convolution)
    actual, _ = pooling.split(pooling.curvature(X[:, :48]))
    per_connection, _ = convolution.split(convolution.curvature(X[:, :48]))
    np.testing.assert_allclose(actual[0], per_connection[0].sum(axis=(0, 1, 2)), rtol=1e-5)


@pytest.mark.parametrize("batch_size", [5, 40, 170])
def test_batch_update_is_the_mean_gradient_of_its_samples(batch_size):
    layers = [Convolution(3, 2), Convolution(17, 2, 2, 1), Subsampling(), Dense(35), Dense(2)]
    network = Sequential((8, 8), layers, random_state=0)
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(batch_size, 64))
    targets = rng.normal(size=(batch_size, 2))
    expected = network.parameters - network.gradient(inputs, targets)
    list(train(network, inputs, targets, n_epochs=1, learning_rate=1, batch_size=batch_size))
    np.testing.assert_allclose(network.parameters, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Subsampling(0), "window"),
        (lambda: Sequential((5, 4), [Subsampling()]), "does not tile"),
        (lambda: OutputCodes([[1, np.nan]]), "codes contains NaN"),
        (lambda: Sequential(2, [OutputCodes([[1, 1]])]), "only after the last"),
        (lambda: Sequential(2, [Dense(2), OutputCodes([[1, 1]]), Dense(1)]), "only after the last"),
        (lambda: Sequential(2, [Dense(3), OutputCodes([[1, 1]])]), "has 3 units"),
        (lambda: build_lenet5(0).gradient(X, one_hot(LABELS, 10, off=-1)), "probabilities"),
        (lambda: build_lenet5(0).to_dict(), "only Dense and Convolution"),
    ],
)
def test_invalid_argument_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
