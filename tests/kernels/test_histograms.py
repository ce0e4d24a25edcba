import numpy as np
import pytest
from sklearn.metrics.pairwise import additive_chi2_kernel

from lib.kernels import chi_squared_distances


@pytest.mark.parametrize("mean", [0.1, 30])
def test_distances_match_scikit_learn(mean):
    A, B = np.split(np.random.default_rng(0).poisson(mean, (340, 37)).astype(float), [300])
    expected = -additive_chi2_kernel(A, B)
    np.testing.assert_allclose(chi_squared_distances(A, B), expected, atol=1e-4 * mean)


@pytest.mark.parametrize(
    ("B", "message"),
    [([[1, -1]], "between 0"), ([[1e30, 0]], "between 0"), ([[1]], "bins"), ([[1, np.nan]], "NaN")],
)
def test_invalid_histograms_raise(B, message):
    with pytest.raises(ValueError, match=message):
        chi_squared_distances([[1, 2]], B)
