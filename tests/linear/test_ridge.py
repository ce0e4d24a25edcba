"""Ridge regression against scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

from lib.linear import Ridge


def make_problem(n_samples, n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(1, size=(n_samples, n_features)) * (rng.random((n_samples, n_features)) < 0.2)
    X[:, 2] = rng.normal(5, size=n_samples)
    y = X[:, :4] @ rng.normal(size=(4, 2)) + rng.normal(size=(n_samples, 2))
    return X, y, rng.integers(4, size=n_samples)


@pytest.mark.parametrize("shape", [(80, 6), (20, 50), (40, 1100)])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("options", [{}, {"alpha": np.array([0.1, 30])}, {"fit_intercept": False}])
def test_matches_scikit_learn(shape, container, options):
    X, y, weights = make_problem(*shape)
    expected = linear_model.Ridge(**options).fit(X, y, weights)
    actual = Ridge(tol=1e-12, **options).fit(container(X), y, weights)
    assert_allclose(actual.coef_, expected.coef_, atol=1e-7)
    assert_allclose(actual.predict(container(X)), expected.predict(X), atol=1e-6)


def test_positive_matches_scikit_learn():
    X, y, weights = make_problem(80, 6)
    expected = linear_model.Ridge(positive=True, tol=1e-10).fit(X, y, weights)
    assert_allclose(Ridge(positive=True).fit(X, y, weights).coef_, expected.coef_, atol=1e-4)


@pytest.mark.parametrize("shape", [(80, 6), (20, 50)])
def test_no_penalty_is_least_squares_even_with_a_repeated_column(shape):
    X, y, _ = make_problem(*shape)
    X[:, 1] = X[:, 0]
    expected = linear_model.LinearRegression().fit(X, y).predict(X)
    assert_allclose(Ridge(0).fit(X, y).predict(X), expected, atol=1e-7)


@pytest.mark.parametrize("shape", [(80, 6), (20, 50), (40, 1100)])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_an_offset_changes_no_coefficient(shape, container):
    X, y, _ = make_problem(*shape)
    expected = Ridge().fit(X, y).coef_
    X[:, 2] += 1e9
    assert_allclose(Ridge(tol=1e-10).fit(container(X), y).coef_, expected, atol=1e-5)


def test_reaching_max_iter_warns():
    X, y, _ = make_problem(40, 1100)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        Ridge(max_iter=2).fit(sparse.csr_array(X), y)


@pytest.mark.parametrize("options", [{"alpha": -1}, {"alpha": [1, 2, 3]}, {"solver": "qr"}])
def test_invalid_parameter_raises(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Ridge(**options).fit(*make_problem(20, 5))
