import numpy as np
import pytest
from scipy.special import expit

from lib._jit import jit
from lib._numerics.activations import approximate_sigmoid, approximate_tanh, sigmoid
from lib._numerics.simd import LANES, load_vector, store_vector

INPUTS = np.r_[np.linspace(-9, 9, 717), -np.inf, np.inf, np.nan]


@jit
def apply_to_scalars(x, out):
    for i in range(len(x)):
        out[0, i] = approximate_tanh(x[i])
        out[1, i] = approximate_sigmoid(x[i])
        out[2, i] = sigmoid(x[i])


@jit
def apply_to_vectors(x, out):
    for i in range(0, len(x), LANES):
        store_vector(out[0], i, approximate_tanh(load_vector(x, i)))
        store_vector(out[1], i, approximate_sigmoid(load_vector(x, i)))


@pytest.mark.parametrize(
    ("kernel", "dtype", "n_functions"),
    [
        (apply_to_scalars, np.float64, 3),
        (apply_to_scalars, np.float32, 3),
        (apply_to_vectors, np.float32, 2),
    ],
)
def test_activations_match_numpy_and_scipy(kernel, dtype, n_functions):
    actual = np.empty((n_functions, len(INPUTS)), dtype)
    kernel(INPUTS.astype(dtype), actual)
    expected = [np.tanh(INPUTS), expit(INPUTS), expit(INPUTS)][:n_functions]
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5)
