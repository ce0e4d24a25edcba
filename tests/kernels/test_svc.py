from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.multiclass import OneVsRestClassifier

from lib.datasets import load_usps
from lib.kernels import SVC, Kernel, chunking

KERNELS = [
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 3, "gamma": 0.1, "coef0": 1},
    {"kernel": "rbf", "gamma": 0.2},
    {"kernel": "sigmoid", "gamma": 0.005, "coef0": -1},
]


def make_problem(n_samples, n_classes=2):
    return make_classification(
        n_samples, 8, n_informative=5, n_classes=n_classes, flip_y=0.05, random_state=0
    )


def compute_gram(A, B, kernel, **parameters):
    return pairwise_kernels(A, B, metric=kernel, **parameters)


@pytest.mark.parametrize("settings", KERNELS, ids=lambda settings: settings["kernel"])
@pytest.mark.parametrize("n_samples", [300, 2500], ids=["whole matrix", "cached rows"])
def test_dual_objective_and_decisions_match_scikit_learn(settings, n_samples):
    X, y = make_problem(n_samples)
    weights = np.random.default_rng(0).uniform(0.2, 2, n_samples)
    actual = SVC(C=0.5, tol=1e-5, **settings).fit(X, y, weights)
    reference = svm.SVC(C=0.5, tol=1e-5, **settings).fit(X, y, weights)
    beta = reference.dual_coef_[0]
    vectors = reference.support_vectors_
    objective = np.abs(beta).sum() - beta @ compute_gram(vectors, vectors, **settings) @ beta / 2
    assert actual.dual_objective_[0] == pytest.approx(objective, rel=1e-6)
    np.testing.assert_allclose(
        actual.decision_function(X + 0.1), reference.decision_function(X + 0.1), atol=5e-3
    )


def test_one_vs_rest_on_usps_matches_scikit_learn():
    X, y, X_test, _ = load_usps()
    cubic = {"kernel": "poly", "gamma": 1 / 256, "C": 10}
    actual = SVC(**cubic).fit(X[:3000], y[:3000]).decision_function(X_test)
    reference = (
        OneVsRestClassifier(svm.SVC(**cubic)).fit(X[:3000], y[:3000]).decision_function(X_test)
    )
    np.testing.assert_allclose(actual, reference, atol=0.01)


@pytest.mark.parametrize("settings", KERNELS, ids=lambda settings: settings["kernel"])
@pytest.mark.parametrize("n_samples", [200, 2200])
def test_dense_sparse_and_precomputed_agree(settings, n_samples):
    X, y = make_problem(n_samples, n_classes=3)
    X[np.abs(X) < 0.7] = 0
    dense, from_sparse = (SVC(tol=1e-6, **settings).fit(A, y) for A in (X, sparse.csr_array(X)))
    K = compute_gram(X, X, **settings)
    expected = SVC(tol=1e-6, kernel="precomputed").fit(K, y).decision_function(K)
    for model in (dense, from_sparse):
        for A in (X, sparse.csc_matrix(X)):
            np.testing.assert_allclose(model.decision_function(A), expected, atol=2e-3)


def test_result_is_independent_of_n_jobs_and_cache_size():
    X, y = make_problem(5000, n_classes=3)
    serial, threaded = (SVC(n_jobs=n).fit(X, y) for n in (1, 3))
    assert np.array_equal(serial.decision_function(X), threaded.decision_function(X))
    small_cache = SVC(cache_size=0.5).fit(X, y)
    np.testing.assert_allclose(small_cache.dual_objective_, serial.dual_objective_, rtol=1e-6)
    np.testing.assert_allclose(
        small_cache.decision_function(X), serial.decision_function(X), atol=0.01
    )


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, 2**32),
    st.integers(2, 60),
    st.sampled_from(KERNELS),
    st.sampled_from([0.01, 1, 100]),
)
def test_optimality_conditions_hold_with_ties_duplicates_and_zero_weights(
    seed, n_samples, kernel, C
):
    rng = np.random.default_rng(seed)
    X = rng.integers(-2, 3, (n_samples, 2)).astype(float)
    y = np.resize([-1, 1], n_samples)
    weights = np.r_[1, 1, rng.integers(0, 3, n_samples - 2)]
    model = SVC(C=C, **kernel).fit(X, y, weights)
    alpha = np.zeros(n_samples)
    alpha[model.support_] = model.dual_coef_[0] * y[model.support_]
    margins = y * model.decision_function(X)
    assert abs(alpha @ y) < 1e-9
    assert ((alpha >= 0) & (alpha <= C * weights + 1e-9)).all()
    assert (margins[alpha < C * weights - 1e-9] > 1 - 3e-3).all()
    assert (margins[alpha > 0] < 1 + 3e-3).all()


@pytest.mark.parametrize(
    "settings", [{}, {"gamma": "auto"}, {"class_weight": "balanced"}, {"gamma": 1e-3}]
)
def test_unscaled_data_matches_scikit_learn(settings):
    X, y = load_breast_cancer(return_X_y=True)
    actual, reference = (
        estimator_class(**settings).fit(X, y).decision_function(X)
        for estimator_class in (SVC, svm.SVC)
    )
    np.testing.assert_allclose(actual, reference, atol=0.01)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_result_is_invariant_to_a_large_offset(kernel):
    X, y = make_problem(200)
    unshifted, shifted = (
        SVC(kernel=kernel, gamma=0.2).fit(A, y).decision_function(A) for A in (X, X + 1e7)
    )
    np.testing.assert_allclose(shifted, unshifted, atol=0.02)


def test_kernel_that_overflows_float32_is_solved_in_float64():
    X, y = make_problem(200)
    small = SVC(kernel="poly", degree=7, gamma=0.1, tol=1e-5).fit(X, y)
    large = SVC(kernel="poly", degree=7, gamma=1e5, C=1e-42, tol=1e-5).fit(X, y)
    np.testing.assert_allclose(
        large.decision_function(X), small.decision_function(X), rtol=1e-3, atol=1e-3
    )


def test_constant_features_predict_the_majority():
    assert SVC().fit(np.ones((5, 2)), [0, 1, 1, 1, 0]).predict([[1, 1]]) == [1]


def test_max_iter_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=5"):
        assert SVC(max_iter=5).fit(*make_problem(200)).n_iter_ == [5]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"C": 0}, "C must"),
        ({"kernel": "cubic"}, "kernel must"),
        ({"gamma": "big"}, "gamma must"),
        ({"gamma": np.nan}, "gamma must"),
        ({"degree": 2.5}, "degree must"),
        ({"n_jobs": 0}, "n_jobs must"),
        ({"class_weight": {0: -1, 1: 1}}, "class_weight"),
        ({"class_weight": {0: 0, 1: 1}}, "one class"),
        ({"kernel": "poly", "degree": 400, "gamma": 10}, "too extreme"),
        ({"kernel": "precomputed"}, "symmetric"),
    ],
)
def test_invalid_parameters_raise(settings, message):
    with pytest.raises(ValueError, match=message):
        SVC(**settings).fit(*make_problem(8))


@pytest.mark.parametrize("settings", KERNELS, ids=lambda settings: settings["kernel"])
def test_kernel_values_match_scikit_learn(settings):
    X = make_problem(20)[0]
    parameters = dict(settings)
    kernel = Kernel(parameters.pop("kernel"), **parameters)
    np.testing.assert_allclose(kernel(X[:5], X), compute_gram(X[:5], X, **settings))


def test_chunking_reaches_the_optimum_on_sorted_labels_with_small_problems():
    X, y = make_problem(1500)
    X = X[np.argsort(y)]
    y = np.sort(y)
    steps = list(chunking(SVC(gamma=0.1), X, y, chunk_size=100))
    assert steps[-1][1].dual_objective_ == pytest.approx(SVC(gamma=0.1).fit(X, y).dual_objective_)
    assert max(len(indices) for indices, _ in steps) < len(X) / 2
    with pytest.raises(ValueError, match="numeric gamma"):
        next(chunking(SVC(), X, y))


def test_chunking_ends_when_every_multiplier_is_at_its_bound():
    X, y = make_classification(300, 8, random_state=0)
    steps = islice(chunking(SVC(kernel="linear", C=1e-3), X, y, chunk_size=50), 200)
    assert len(list(steps)) < 200


def test_duplicate_sparse_entries_are_summed():
    X, y = make_problem(100)
    S = sparse.csr_array(X)
    halves = sparse.csr_array((S.data.repeat(2) / 2, S.indices.repeat(2), S.indptr * 2), S.shape)
    actual = SVC().fit(halves, y).decision_function(halves)
    np.testing.assert_allclose(actual, SVC().fit(X, y).decision_function(X), atol=0.01)


@pytest.mark.parametrize("scale", [1e-30, 1e-20, 1e20, 1e30])
def test_default_kernel_is_scale_invariant(scale):
    X, y = make_problem(100)
    unscaled, scaled = (SVC().fit(A, y).decision_function(A) for A in (X, X * scale))
    np.testing.assert_allclose(scaled, unscaled, atol=0.01)


def test_set_params_needs_a_refit_and_a_failed_refit_resets_state():
    X, y = make_problem(100)
    model = SVC().fit(X, y)
    before = model.decision_function(X)
    assert np.array_equal(model.set_params(kernel="linear").decision_function(X), before)
    with pytest.raises(ValueError, match="one class"):
        model.fit(X, y * 0)
    with pytest.raises(NotFittedError):
        model.predict(X)
