"""A slow reference implementation in float64, written from the layers' documentation."""

import numpy as np
from scipy.special import expit, log_softmax

from lib.networks import Dense, OutputCodes, Subsampling

ACTIVATIONS = {
    "scaled_tanh": lambda a: 1.7159 * np.tanh(2 * a / 3),
    "tanh": np.tanh,
    "logistic": expit,
    "relu": lambda a: np.maximum(a, 0),
    "identity": lambda a: a,
}


def compute_outputs(network, parameters, X):
    x = X.reshape(len(X), *network.input_shape)
    for layer, weights, biases in zip(network.layers, *network.split(parameters), strict=False):
        if isinstance(layer, Dense):
            sums = (x.reshape(len(x), -1) @ weights)[:, None, None]
        elif isinstance(layer, Subsampling):
            height, width = layer.window
            sums = weights * sum(x[:, i::height, j::width] for i, j in np.ndindex(height, width))
        else:
            sums = convolve_maps(layer, weights, x)
        x = ACTIVATIONS[layer.activation](sums + biases)
    x = x.reshape(len(x), -1)
    last_layer = network.layers[-1]
    if isinstance(last_layer, OutputCodes):
        return ((x[:, None] - last_layer.codes) ** 2).sum(axis=2)
    return x


def convolve_maps(layer, weights, x):
    height, width = layer.window
    top, left = layer.padding
    x = np.pad(x, [(0, 0), (top, top), (left, left), (0, 0)], constant_values=layer.padding_value)
    rows = range(0, x.shape[1] - height + 1, layer.stride[0])
    columns = range(0, x.shape[2] - width + 1, layer.stride[1])
    sums = np.zeros((len(x), len(rows), len(columns), layer.maps))
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            kernel = weights if layer.share_weights else weights[i, j]
            window = x[:, row : row + height, column : column + width]
            sums[:, i, j] = np.tensordot(window, kernel, 3)
    return sums


def compute_loss(network, parameters, X, targets, loss):
    outputs = compute_outputs(network, parameters, X)
    if isinstance(network.layers[-1], OutputCodes):
        class_losses = -log_softmax(-outputs, axis=1) if loss == "log_loss" else outputs
        terms = targets * class_losses
    elif loss == "log_loss":
        terms = -targets * log_softmax(outputs, axis=1)
    else:
        terms = (outputs - targets) ** 2 / 2
    return terms.sum() / len(X)


def estimate_directional_derivative(network, parameters, direction, X, targets, loss, step):
    """Return a central difference of the mean loss along `direction`."""
    upper = compute_loss(network, parameters + step * direction, X, targets, loss)
    lower = compute_loss(network, parameters - step * direction, X, targets, loss)
    return (upper - lower) / (2 * step)


def estimate_gauss_newton_diagonal(network, X):
    """Return the mean squared Jacobian of the outputs, by central differences."""
    parameters = network.parameters.astype(float)
    jacobian = []
    for step in 1e-6 * np.eye(len(parameters)):
        upper = compute_outputs(network, parameters + step, X)
        lower = compute_outputs(network, parameters - step, X)
        jacobian.append((upper - lower) / 2e-6)
    return np.square(jacobian).sum(axis=(1, 2)) / len(X)


def broadcast_parameters(source, destination):
    """Copy each array of weights and biases to a network that shares fewer of them."""
    source_arrays = source.weights + source.biases
    destination_arrays = destination.weights + destination.biases
    for values, array in zip(source_arrays, destination_arrays, strict=True):
        array[:] = values
