import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

from lib._numerics.scaling import find_constant_columns, fit_standardization

X = np.random.default_rng(0).normal(size=(50, 3))


def test_weighted_standardization_matches_scikit_learn():
    weights = np.arange(50.0) % 4
    expected = StandardScaler().fit(X, sample_weight=weights).transform(X)
    np.testing.assert_allclose(fit_standardization(X, weights).transform(X), expected)


@pytest.mark.parametrize(("offset", "unit"), [(1.7e12, 1e3), (0, 1e-200), (0, 1e200), (-5, -2)])
def test_standardization_ignores_offset_and_unit(offset, unit):
    moved = offset + unit * X
    expected = np.sign(unit) * fit_standardization(X).transform(X)
    np.testing.assert_allclose(fit_standardization(moved).transform(moved), expected, atol=1e-5)


def test_a_column_that_is_constant_up_to_rounding_is_ignored():
    columns = np.array([[0.3, 1.7e12, 0, np.nan], [0.1 + 0.2, 1.7e12 + 1, 0, np.nan]])
    assert find_constant_columns(columns).tolist() == [True, False, True, True]
    assert fit_standardization(columns[:, :1]).transform(np.array([[7.0]])) == 0


def test_exact_integers_are_never_rounding_error():
    assert not find_constant_columns(np.array([[1e7], [1e7 + 1]], np.float32))[0]
    assert not find_constant_columns(np.array([[1.7e15], [1.7e15 + 1]]))[0]
