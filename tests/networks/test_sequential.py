"""The outputs, gradient and curvature of `Sequential`, against the reference implementation."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lib.networks import Convolution, Dense, OutputCodes, Sequential, Subsampling, one_hot
from tests.networks import reference
from tests.networks.zip_code_net import build_zip_code_net

ACTIVATIONS = st.sampled_from(sorted(reference.ACTIVATIONS))


def draw_subsampling(draw, n_rows, n_columns):
    heights = st.sampled_from([size for size in (1, 2, 3) if n_rows % size == 0])
    widths = st.sampled_from([size for size in (1, 2, 3) if n_columns % size == 0])
    return Subsampling(draw(st.tuples(heights, widths)), draw(ACTIVATIONS))


def draw_convolution(draw, n_rows, n_columns, n_input_maps):
    padding = draw(st.tuples(st.integers(0, 2), st.integers(0, 2)))
    stride = draw(st.tuples(st.integers(1, 3), st.integers(1, 3)))
    height = draw(st.integers(1, min(3, n_rows + 2 * padding[0])))
    width = draw(st.integers(1, min(3, n_columns + 2 * padding[1])))
    n_maps = draw(st.sampled_from([1, 3, 6, 17]))
    input_maps = st.lists(st.integers(0, n_input_maps - 1), min_size=1, max_size=3)
    return Convolution(
        n_maps,
        (height, width),
        stride,
        padding,
        padding_value=-0.5,
        connection_table=draw(st.none() | st.lists(input_maps, min_size=n_maps, max_size=n_maps)),
        share_weights=draw(st.booleans()),
        share_biases=draw(st.booleans()),
        activation=draw(ACTIVATIONS),
    )


@st.composite
def draw_network(draw):
    input_shape = draw(st.tuples(st.integers(1, 7), st.integers(1, 7), st.integers(1, 3)))
    shape = input_shape
    layers = []
    for _ in range(draw(st.integers(0, 3))):
        if draw(st.booleans()):
            layers.append(draw_subsampling(draw, *shape[:2]))
            shape = layers[-1]._infer_geometry(shape).output_shape
        layers.append(draw_convolution(draw, *shape))
        shape = layers[-1]._infer_geometry(shape).output_shape
    min_dense_layers = 0 if layers else 1
    widths = draw(st.lists(st.sampled_from([1, 4, 16, 35]), min_size=min_dense_layers, max_size=2))
    layers += [Dense(units, draw(ACTIVATIONS)) for units in widths]
    if widths and draw(st.booleans()):
        layers.append(OutputCodes(np.random.default_rng(0).uniform(-1, 1, (3, widths[-1]))))
    return Sequential(input_shape, layers, random_state=draw(st.integers(0, 99)))


def check_against_finite_differences(network, loss):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(11, math.prod(network.input_shape)))
    parameters = network.parameters.astype(float)
    expected_outputs = reference.compute_outputs(network, parameters, X)
    np.testing.assert_allclose(network.outputs(X), expected_outputs, atol=2e-4, rtol=1e-4)

    n_outputs = expected_outputs.shape[1]
    targets = one_hot(rng.integers(n_outputs, size=len(X)), n_outputs)
    gradient = network.gradient(X, targets, loss)
    assert not gradient[~network.free].any()
    weight_indices, bias_indices = network.split(np.arange(len(parameters)))
    for indices in (weight_indices + bias_indices) * 2:  # two random directions within each array
        direction = np.zeros(len(parameters))
        direction[indices] = rng.normal(size=indices.shape) / math.sqrt(indices.size)
        direction *= network.free
        expected = reference.estimate_directional_derivative(
            network, parameters, direction, X, targets, loss, step=1e-7
        )
        assert gradient @ direction == pytest.approx(expected, rel=2e-3, abs=2e-4)


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(draw_network(), st.sampled_from(["squared_error", "log_loss"]))
def test_gradient_of_any_stack_matches_finite_differences(network, loss):
    check_against_finite_differences(network, loss)


def test_1989_network_has_the_published_size_and_a_correct_gradient():
    network = build_zip_code_net(random_state=0)
    assert (network.n_units, network.n_connections, network.n_parameters) == (1256, 64660, 9760)
    assert np.abs(network.weights[1]).max() == pytest.approx(2.4 / 200, rel=0.01)
    network.parameters *= 10
    check_against_finite_differences(network, "squared_error")


def test_curvature_is_the_gauss_newton_diagonal_when_no_cross_terms_are_dropped():
    network = Sequential(3, [Dense(5), Dense(4)], random_state=0)
    X = np.random.default_rng(0).normal(size=(9, 3))
    expected = reference.estimate_gauss_newton_diagonal(network, X)
    np.testing.assert_allclose(network.curvature(X), expected, rtol=1e-3)


def test_shared_weight_curvature_is_the_sum_over_its_connections():
    shared = Sequential((4, 4), [Convolution(2, 3), Dense(3)], random_state=0)
    unshared = Sequential((4, 4), [Convolution(2, 3, share_weights=False), Dense(3)])
    reference.broadcast_parameters(shared, unshared)
    X = np.random.default_rng(0).normal(size=(5, 16))
    actual, _ = shared.split(shared.curvature(X))
    per_connection, _ = unshared.split(unshared.curvature(X))
    np.testing.assert_allclose(actual[0], per_connection[0].sum(axis=(0, 1)), rtol=1e-5)


def test_tanh_approximation_is_accurate_over_its_whole_domain():
    network = Sequential(1, [Dense(1, "tanh")])
    network.parameters[:] = [1, 0]
    x = np.r_[np.linspace(-12, 12, 5001), -1e30, 1e30][:, None]
    np.testing.assert_allclose(network.outputs(x), np.tanh(x), atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Dense(0), "units"),
        (lambda: Dense(2, "swish"), "activation"),
        (lambda: Convolution(2, (3, 3, 3)), "window"),
        (lambda: Convolution(2, 3, connection_table=[[0]]), "each of the 2 maps"),
        (lambda: Sequential((4, 4), [Convolution(1, 3, connection_table=[[1]])]), "names map 1"),
        (lambda: Sequential(16, [Convolution(1, 3)]), "does not fit"),
        (lambda: Sequential(4, []), "layers"),
        (lambda: Sequential((4, 0), [Dense(1)]), "input_shape"),
        (lambda: Sequential(4, [Dense(1)]).outputs(np.ones((2, 3))), "3 features"),
        (lambda: Sequential(1, [Dense(1)]).states([[1]], 1), "1 layers"),
        (lambda: Sequential(1, [Dense(2)]).gradient([[1]], [[1]]), "targets has shape"),
        (lambda: Sequential(1, [Dense(2)]).gradient([[1]], [[1, -1]], "log_loss"), "probabilities"),
        (lambda: one_hot([0, 3], 3), "from 0 to 2"),
    ],
)
def test_invalid_argument_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
