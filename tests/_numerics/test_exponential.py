import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from lib._numerics.exponential import exponentiate_in_place
from lib.kernels import SVC


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_exponential_is_as_precise_as_its_argument(dtype):
    info = np.finfo(dtype)
    arguments = np.linspace(0.99 * np.log(info.tiny), 1, 10_001, dtype=dtype)[None]
    values = arguments.copy()
    exponentiate_in_place(values)
    errors = np.abs(values / np.exp(arguments.astype(np.float64)) - 1)
    assert (errors <= info.eps * (2 + np.abs(arguments))).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_exponential_of_special_values(dtype):
    values = np.array([[0, -1e4, -np.inf, np.inf, np.nan]], dtype)
    exponentiate_in_place(values)
    assert_array_equal(values, [[1, 0, 0, np.inf, np.nan]])


def test_one_row_is_scored_as_it_is_in_a_batch():
    X = np.random.default_rng(0).normal(100, 1, (60, 5))
    model = SVC().fit(X, np.arange(60) % 3)
    assert_allclose(model.decision_function(X[:1]), model.decision_function(X)[:1], atol=1e-12)
