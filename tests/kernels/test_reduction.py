import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.datasets import make_classification

from lib.kernels import SVC, Kernel, ReducedSet, reduced_set, virtual_support_vectors
from lib.kernels.reduction import _project_onto_span

X, y = make_classification(200, 4, n_informative=4, n_redundant=0, random_state=0)
CUBIC = {"kernel": "poly", "gamma": 0.2, "coef0": 1}


@pytest.mark.parametrize("scale", [1e-3, 1, 255])
def test_a_quadratic_reduces_to_its_leading_eigenvector(scale):
    svm = SVC(kernel="poly", degree=2, gamma=scale**-2.0).fit(scale * X, y)
    support = svm.support_vectors_ / scale
    eigenvalues, eigenvectors = np.linalg.eigh(support.T * svm.dual_coef_[0] @ support)
    top = np.abs(eigenvalues).argmax()
    restarts = [reduced_set(svm, 1, random_state=seed) for seed in range(8)]
    sums = [reduced.decision_function(scale * X) - reduced.intercept for reduced in restarts]
    expected = eigenvalues[top] * (X @ eigenvectors[:, top]) ** 2
    assert min(np.linalg.norm(scores - expected) for scores in sums) < 0.02 * np.linalg.norm(
        expected
    )


def test_optimized_vectors_approximate_the_svm():
    svm = SVC(**CUBIC).fit(sparse.csr_array(X), y)
    outputs = svm.decision_function(X)
    fixed_error, optimized_error = (
        np.std(reduced_set(svm, 14, max_iter=n, random_state=0).decision_function(X) - outputs)
        for n in (0, 300)
    )
    assert optimized_error < 0.05 * outputs.std() < fixed_error


def test_the_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(3, 4)) / 2
    problem = (X / 3, rng.normal(size=200), 0.5, 3)
    numeric = optimize.approx_fprime(
        Z.ravel(), lambda z: _project_onto_span(z.reshape(3, 4), *problem)[0], 1e-4
    )
    assert np.linalg.norm(
        _project_onto_span(Z, *problem)[1].ravel() - numeric
    ) < 0.01 * np.linalg.norm(numeric)


@pytest.mark.parametrize("seed", range(5))
def test_best_intercept_minimizes_errors(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(8, size=(40, 1))
    positive = rng.random(40) < x[:, 0] * seed / 16
    line = ReducedSet(Kernel("linear"), np.ones((1, 1)), np.ones(1), 3.0)
    outputs = line.with_best_intercept(x, positive).decision_function(x)
    min_errors = min(np.sum((x[:, 0] > threshold) != positive) for threshold in range(-1, 8))
    assert np.sum((outputs > 0) != positive) == min_errors


def test_refit_on_support_vectors_gives_the_same_svm():
    labels = y + (X[:, 0] > 1)
    multiclass = SVC(**CUBIC, tol=1e-6).fit(X, labels)
    for index in range(3):
        refitted = SVC(**CUBIC, tol=1e-6).fit(*virtual_support_vectors(multiclass, [], index))
        assert refitted.decision_function(X) == pytest.approx(
            multiclass.decision_function(X)[:, index], abs=1e-3
        )


def test_mirrored_support_vectors_give_a_symmetric_svm():
    training_set = virtual_support_vectors(SVC(**CUBIC).fit(X, y), [np.negative])
    svm = SVC(**CUBIC, tol=1e-6).fit(*training_set)
    assert svm.decision_function(X) == pytest.approx(svm.decision_function(-X), abs=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: reduced_set(m, 500), "support vectors"),
        (lambda m: reduced_set(m, 2, max_iter=-1), "max_iter"),
        (lambda m: reduced_set(SVC(), 2), "not fitted"),
        (lambda m: reduced_set(X, 2), "not ndarray"),
        (lambda m: reduced_set(SVC().fit(X, y), 2), "polynomial"),
        (lambda m: reduced_set(SVC(kernel="poly", coef0=-1).fit(X, y), 2), "coef0"),
        (lambda m: reduced_set(m.fit(X, np.arange(200) % 3), 2), "two classes"),
        (lambda m: reduced_set(m, 2).decision_function(X[:, :2]), "2 features"),
        (lambda m: reduced_set(m, 2).with_best_intercept(X, y[:5]), "200 rows"),
        (lambda m: virtual_support_vectors(m, [], 1), "index"),
        (lambda m: virtual_support_vectors(m, [np.ravel]), "keep the shape"),
        (
            lambda m: virtual_support_vectors(SVC(kernel="precomputed").fit(X @ X.T, y), []),
            "precomputed",
        ),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call(SVC(**CUBIC).fit(X, y))
