"""Nearest neighbors against scikit-learn and directly computed distances."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import neighbors

from lib.neighbors import KNeighborsClassifier, KNeighborsRegressor

rng = np.random.default_rng(0)
POINTS = rng.normal(size=(1700, 9))
y = rng.integers(4, size=1100)
X = POINTS[:1100]
QUERIES = POINTS[1100:]
DATASETS = {
    "plain": POINTS,
    "offset": POINTS + 1e9,
    "far clusters": POINTS + 1e7 * rng.integers(3, size=(1700, 1)),
    "outliers": POINTS * np.where(rng.random((1700, 1)) < 0.02, 1e6, 1),
    "huge": POINTS * 1e100,
    "around the float32 limit": POINTS * 3e14,
    "tiny": POINTS * 1e-22,
    "ties": rng.integers(2, size=(1700, 9)).astype(float),
    "mostly zero": POINTS * (rng.random((1700, 9)) < 0.2),
    "constant": np.zeros((1700, 2)),
    "wide": rng.normal(size=(1700, 300)),
}


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("k", [1, 7, 600])
@pytest.mark.parametrize("name", DATASETS)
def test_search_is_exact_and_breaks_ties_by_index(name, k, container):
    samples = DATASETS[name][:1100]
    queries = DATASETS[name][1100:1400]
    expected = cdist(queries, samples)
    distances, indices = (
        KNeighborsClassifier(k).fit(container(samples), y).kneighbors(container(queries))
    )
    assert_array_equal(indices, expected.argsort(axis=1, kind="stable")[:, :k])
    assert_allclose(distances, np.sort(expected, axis=1)[:, :k], rtol=1e-12)


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("k", [1, 4])
def test_votes_match_scikit_learn(k, weights, algorithm):
    queries = np.vstack([QUERIES, X[:20]])
    model = KNeighborsClassifier(k, weights=weights, algorithm=algorithm).fit(X, y)
    reference = neighbors.KNeighborsClassifier(k, weights=weights).fit(X, y)
    assert_allclose(model.predict_proba(queries), reference.predict_proba(queries))
    assert_array_equal(model.predict(queries), reference.predict(queries))
    assert_allclose(model.kneighbors(), reference.kneighbors())


def test_sample_is_not_its_own_neighbor_among_duplicates():
    result = KNeighborsClassifier(2).fit(np.ones((6, 1)), y[:6]).kneighbors(return_distance=False)
    assert result.tolist() == [[1, 2], [0, 2]] + [[0, 1]] * 4


@pytest.mark.parametrize("samples", [np.asfortranarray, sparse.csc_matrix])
@pytest.mark.parametrize("queries", [np.asfortranarray, sparse.coo_array])
def test_result_is_independent_of_input_format_and_n_jobs(samples, queries):
    expected = KNeighborsClassifier(n_jobs=1).fit(X, y).kneighbors(POINTS)
    result = KNeighborsClassifier(n_jobs=3).fit(samples(X), y).kneighbors(queries(POINTS))
    assert_allclose(result, expected)


def test_memory_is_far_below_the_distance_matrix():
    points = rng.normal(size=(8000, 20))
    model = KNeighborsClassifier(n_jobs=1).fit(points, points[:, 0] > 0)
    model.predict(points[:1])
    tracemalloc.start()
    model.predict(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(points) ** 2 / 50


@pytest.mark.parametrize(
    ("settings", "samples", "message"),
    [
        ({"n_neighbors": 0}, X, "n_neighbors"),
        ({"n_neighbors": 1101}, X, "only 1100 samples"),
        ({"weights": "near"}, X, "weights"),
        ({"n_jobs": 0}, X, "n_jobs"),
        ({}, X * 1e200, "too large"),
    ],
)
def test_invalid_input_raises(settings, samples, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(**settings).fit(samples, y).predict(QUERIES)


@pytest.mark.parametrize("n_features", [1, 2, 5])
@pytest.mark.parametrize(
    "transform",
    [lambda X: X, np.round, lambda X: X * 0, lambda X: np.exp(40 * X), lambda X: X + 1e15],
    ids=["smooth", "ties", "constant", "skewed", "offset"],
)
def test_deep_kd_tree_matches_brute_force(n_features, transform):
    samples, queries = np.split(
        transform(np.random.default_rng(0).normal(size=(3100, n_features))), [3000]
    )
    model = KNeighborsClassifier(40, algorithm="kd_tree").fit(samples, np.arange(3000) % 2)
    distances, result = model.kneighbors(queries)
    all_distances = np.linalg.norm(queries[:, None] - samples, axis=2)
    np.testing.assert_allclose(distances, np.sort(all_distances)[:, :40])
    np.testing.assert_allclose(distances, np.take_along_axis(all_distances, result, axis=1))


@pytest.mark.parametrize(
    ("n_samples", "k"), [(1, 1), (23, 23), (25, 3), (1000, 40), (30_000, 300), (60_001, 2)]
)
def test_brute_force_finds_the_earliest_of_tied_samples_across_groups_and_blocks(n_samples, k):
    rng = np.random.default_rng(0)
    samples = rng.integers(12, size=(n_samples, 4)).astype(float)
    queries = np.vstack([samples[-1], rng.integers(12, size=(6, 4))])
    model = KNeighborsRegressor(k, algorithm="brute").fit(samples, np.zeros(n_samples))
    squared_distances = np.square(queries[:, None] - samples).sum(axis=2)
    expected = squared_distances.argsort(axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(model.kneighbors(queries)[1], expected)
