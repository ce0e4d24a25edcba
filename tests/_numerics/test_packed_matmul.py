import numpy as np
import pytest
from sklearn import neighbors, svm
from sklearn.multiclass import OneVsRestClassifier

from lib._numerics.packed_matmul import PackedMatrix, should_pack
from lib.kernels import SVC
from lib.neighbors import KNeighborsClassifier


@pytest.mark.parametrize("columns", [1, 63, 64, 65, 129, 300])
@pytest.mark.parametrize("density", [0, 0.2, 1])
def test_the_product_matches_numpy_and_stays_in_its_rows(columns, density):
    rng = np.random.default_rng(columns)
    left = rng.standard_normal((9, 70), np.float32) * (rng.random((9, 70)) < density)
    right = rng.standard_normal((columns, 70), np.float32)
    out = np.full((11, columns), 7, np.float32)
    PackedMatrix(right).multiply(left, out[1:-1])
    assert out[1:-1] == pytest.approx(left @ right.T, abs=1e-4)
    assert (out[[0, -1]] == 7).all()


@pytest.mark.parametrize("cache_size", [0.01, 0.4, 1])
def test_machines_that_take_turns_on_mostly_blank_data_match_scikit_learn(cache_size):
    rng = np.random.default_rng(0)
    X = rng.random((600, 80)) * (rng.random((600, 80)) < 0.15)
    y = X.reshape(600, 4, 20).sum(axis=2).argmax(axis=1)
    assert should_pack(X.astype(np.float32))
    settings = {"kernel": "poly", "degree": 2, "gamma": 0.2, "coef0": 1}
    actual, threaded = (SVC(**settings, cache_size=cache_size, n_jobs=n).fit(X, y) for n in (1, 2))
    expected = OneVsRestClassifier(svm.SVC(**settings)).fit(X, y)
    assert actual.decision_function(X) == pytest.approx(expected.decision_function(X), abs=5e-3)
    assert np.array_equal(actual.dual_coef_, threaded.dual_coef_)


def test_neighbors_on_mostly_zero_data_match_scikit_learn():
    rng = np.random.default_rng(0)
    X = rng.random((700, 80)) * (rng.random((700, 80)) < 0.15)
    y = np.arange(650) % 2
    actual, expected = (
        kind(3).fit(X[:650], y).kneighbors(X[650:])[1]
        for kind in (KNeighborsClassifier, neighbors.KNeighborsClassifier)
    )
    assert np.array_equal(actual, expected)
