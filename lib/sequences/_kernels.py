"""Fused kernels for the embedding gradient, tanh units and layer normalization.

Each works on one contiguous row at a time, with no temporary arrays, so it makes one pass through
memory. They take float32 for training and float64 for `gradient_errors`. Constants are float32,
since any other type would make Numba widen the arithmetic.
"""

import numpy as np

from lib._jit import jit
from lib._numerics.activations import approximate_tanh

ONE = np.float32(1)
_VARIANCE_EPSILON = np.float32(1e-5)


@jit
def scatter_add_rows(rows: np.ndarray, indices: np.ndarray, table: np.ndarray) -> None:
    """Compute ``np.add.at(table, indices, rows)``."""
    for n in range(len(rows)):
        source = rows[n]
        destination = table[indices[n]]
        for k in range(len(source)):
            destination[k] += source[k]


@jit
def apply_tanh(x: np.ndarray) -> None:
    """Replace each value of the matrix `x` by its tanh."""
    for n in range(len(x)):
        for k in range(x.shape[1]):
            x[n, k] = approximate_tanh(x[n, k])


@jit
def multiply_by_tanh_derivative(gradient: np.ndarray, y: np.ndarray) -> None:
    """Compute ``gradient *= 1 - y ** 2``, where `y` is the output of tanh."""
    for n in range(len(y)):
        for k in range(y.shape[1]):
            gradient[n, k] *= ONE - y[n, k] * y[n, k]


@jit
def layer_norm_forward(x: np.ndarray, y: np.ndarray, inverse_stds: np.ndarray) -> None:
    """Standardize each row of `x` into `y`, and store its inverse standard deviation."""
    width = np.float32(x.shape[1])
    for n in range(len(x)):
        mean = sum_of_squares = np.float32(0)
        for k in range(x.shape[1]):
            mean += x[n, k]
        mean /= width
        for k in range(x.shape[1]):
            sum_of_squares += (x[n, k] - mean) * (x[n, k] - mean)
        inverse_std = ONE / np.sqrt(sum_of_squares / width + _VARIANCE_EPSILON)
        inverse_stds[n] = inverse_std
        for k in range(x.shape[1]):
            y[n, k] = (x[n, k] - mean) * inverse_std


@jit
def layer_norm_backward(
    grad_y: np.ndarray, y: np.ndarray, inverse_stds: np.ndarray, grad_x: np.ndarray
) -> None:
    """Fill `grad_x`, removing from `grad_y` the components that would shift or rescale a row."""
    width = np.float32(y.shape[1])
    for n in range(len(y)):
        mean = projection = np.float32(0)
        for k in range(y.shape[1]):
            mean += grad_y[n, k]
            projection += grad_y[n, k] * y[n, k]
        mean /= width
        projection /= width
        inverse_std = inverse_stds[n]
        for k in range(y.shape[1]):
            grad_x[n, k] = (grad_y[n, k] - mean - y[n, k] * projection) * inverse_std
