"""Metrics, weight functions and regression, against scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import neighbors

from lib.neighbors import KNeighborsClassifier, KNeighborsRegressor

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 4))
QUERIES = rng.normal(size=(9, 4))
TARGETS = rng.normal(size=(60, 2))
OPTIONS = [
    {},
    {"weights": "distance", "algorithm": "ball_tree", "leaf_size": 5},
    {"weights": lambda distances: np.exp(-distances)},
    {"p": 1},
    {"p": 3, "weights": "distance"},
    {"p": np.inf},
    {"metric": "cosine"},
    {"metric": "minkowski", "metric_params": {"w": np.arange(1.0, 5)}},
    {"metric": "mahalanobis", "metric_params": {"VI": np.diag([1.0, 2, 3, 4])}},
    {"metric": lambda a, b: np.abs(a - b).max()},
]


@pytest.mark.parametrize("options", OPTIONS)
def test_predictions_and_graphs_match_scikit_learn(options):
    expected = neighbors.KNeighborsRegressor(**options).fit(X, TARGETS)
    actual = KNeighborsRegressor(**options).fit(X, TARGETS)
    assert_allclose(actual.predict(QUERIES), expected.predict(QUERIES))
    assert_allclose(*(m.kneighbors_graph(mode="distance").toarray() for m in (actual, expected)))
    labels = TARGETS[:, 0] > 0
    expected = neighbors.KNeighborsClassifier(**options).fit(X, labels).predict_proba(QUERIES)
    assert_allclose(KNeighborsClassifier(**options).fit(X, labels).predict_proba(QUERIES), expected)


def test_precomputed_and_sparse_input_equal_dense_input():
    expected = KNeighborsRegressor(p=1).fit(X, TARGETS).predict(QUERIES)
    model = KNeighborsRegressor(metric="precomputed").fit(cdist(X, X, "cityblock"), TARGETS)
    assert_allclose(model.predict(cdist(QUERIES, X, "cityblock")), expected)
    model = KNeighborsRegressor(p=1).fit(sparse.csr_array(X), TARGETS)
    assert_allclose(model.predict(sparse.csr_array(QUERIES)), expected)


def test_ties_go_to_the_earliest_sample():
    model = KNeighborsRegressor(3, p=1).fit([[1], [-1], [1], [0], [-1]], np.arange(5))
    assert_array_equal(model.kneighbors([[0]])[1], [[3, 0, 1]])


@pytest.mark.parametrize("options", [{"metric": "unknown"}, {"p": 0}, {"weights": "rank"}])
def test_an_invalid_parameter_fails_at_fit(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        KNeighborsRegressor(**options).fit(X, TARGETS)
