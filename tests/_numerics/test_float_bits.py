"""The vectorizable conversions and functions agree with NumPy's."""

import numpy as np
from numpy.testing import assert_allclose

from lib._jit import jit
from lib._numerics.exponential import compute_exp
from lib._numerics.float_bits import compute_log, convert_to_float, round_to_integer


@jit
def apply_functions(x, integers, results):
    for i in range(len(x)):
        results[0, i] = compute_exp(x[i])
        results[1, i] = compute_log(results[0, i])
        results[2, i] = convert_to_float(integers[i])
        integers[i] = round_to_integer(x[i])


def test_functions_match_numpy():
    x = np.append(np.random.default_rng(0).uniform(-1, 1, 2000) ** 3 * 700, [0, 1000])
    results = np.empty((3, len(x)))
    integers = (x * 2.0**41).astype(np.int64)
    expected_floats = integers.astype(float)
    apply_functions(x, integers, results)
    assert_allclose(results[0], np.exp(x.clip(max=690)), rtol=1e-12)
    assert_allclose(results[1], np.log(results[0]), rtol=0, atol=1e-12)
    assert_allclose(results[2], expected_floats, rtol=0)
    assert_allclose(integers, np.rint(x), rtol=0)
