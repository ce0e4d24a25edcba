import itertools

import numpy as np
import pytest
from scipy.stats import binom

from lib.kernels import cover_count, is_separable


def count_separable_labelings(X):
    return sum(is_separable(X, signs) for signs in itertools.product([-1, 1], repeat=len(X)))


@pytest.mark.parametrize(("n_points", "n_dimensions"), [(1, 1), (4, 1), (3, 5), (5, 2), (6, 4)])
def test_cover_count_matches_enumeration(n_points, n_dimensions):
    assert cover_count(n_points, n_dimensions) == count_separable_labelings(
        np.random.default_rng(n_points).normal(size=(n_points, n_dimensions))
    )


@pytest.mark.parametrize(("n_points", "n_dimensions"), [(10, 3), (200, 100), (2000, 990)])
def test_separable_fraction_is_a_binomial_tail(n_points, n_dimensions):
    assert cover_count(n_points, n_dimensions) / 2**n_points == pytest.approx(
        binom.cdf(n_dimensions - 1, n_points - 1, 0.5)
    )


@pytest.mark.parametrize(("n_inputs", "n_functions"), [(2, 14), (3, 104)])  # OEIS A000609
def test_counts_of_boolean_threshold_functions_match_oeis(n_inputs, n_functions):
    cube = [(1, *corner) for corner in itertools.product([0, 1], repeat=n_inputs)]
    assert count_separable_labelings(cube) == n_functions


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_separability_is_scale_invariant(scale):
    X = np.array([[1, 1], [1, 2], [1, 3]]) * [1, scale]
    assert is_separable(X, [-1, 1, 1])
    assert not is_separable(X, [1, -1, 1])


def test_sample_at_the_origin_is_not_separable():
    assert not is_separable([[0, 0], [1, 0]], [1, 1])


def test_invalid_input_raises():
    with pytest.raises(ValueError, match="n_points"):
        cover_count(0, 2)
    with pytest.raises(ValueError, match="n_dimensions"):
        cover_count(3, 1.5)
    with pytest.raises(ValueError, match="signs must hold"):
        is_separable([[1], [2]], [0, 1])
    with pytest.raises(ValueError, match="NaN"):
        is_separable([[np.nan], [2]], [1, 1])
