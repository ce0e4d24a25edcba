"""The linear classifiers against scikit-learn's."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import discriminant_analysis, linear_model
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from lib.linear import LinearDiscriminantAnalysis, LogisticRegression

CLASSIFIERS = [LinearDiscriminantAnalysis(), LogisticRegression(C=np.inf, tol=1e-6)]


def make_problem(n_classes=2, n_samples=300, n_features=6):
    return make_classification(
        n_samples, n_features, n_informative=5, n_redundant=0, n_classes=n_classes, flip_y=0.1,
        random_state=n_classes,
    )  # fmt: skip


def make_reference(**settings):
    return linear_model.LogisticRegression(solver="newton-cg", tol=1e-10, **settings)


@pytest.mark.parametrize("priors", [None, [0.2, 0.8], [0.1, 0.2, 0.7]])
def test_discriminant_matches_scikit_learn(priors):
    X, y = make_problem(4 if priors is None else len(priors), n_samples=3000)
    reference = discriminant_analysis.LinearDiscriminantAnalysis("lsqr").fit(X, y)
    actual = LinearDiscriminantAnalysis(priors=priors).fit(X, y)
    expected = reference.predict_proba(X) * actual.priors_ / reference.priors_  # Bayes's rule
    np.testing.assert_allclose(actual.covariance_, reference.covariance_, atol=1e-12)
    np.testing.assert_allclose(actual.predict_proba(X), expected / expected.sum(1, keepdims=True))


def test_full_shrinkage_ignores_correlations():
    model = LinearDiscriminantAnalysis(shrinkage=1).fit(*make_problem())
    expected = np.diff(model.means_, axis=0) / model.covariance_.diagonal().mean()
    np.testing.assert_allclose(model.coef_, expected)


def test_threads_do_not_change_the_discriminant():
    X, y = make_problem(3, 5000, 60)
    serial, threaded = (LinearDiscriminantAnalysis(n_jobs=n).fit(X, y).coef_ for n in (1, 2))
    np.testing.assert_array_equal(serial, threaded)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(300, 6), (8000, 15), (40, 1100)])
def test_logistic_regression_matches_scikit_learn(n_classes, container, intercept, shape):
    X, y = make_problem(n_classes, *shape)
    weights = np.arange(len(y)) % 3
    settings = {"C": 0.3, "fit_intercept": intercept}
    actual = LogisticRegression(tol=1e-7, **settings).fit(container(X), y, weights)
    reference = make_reference(**settings).fit(X, y, weights)
    np.testing.assert_allclose(actual.coef_, reference.coef_, atol=1e-5)
    np.testing.assert_allclose(actual.predict_proba(X), reference.predict_proba(X), atol=1e-4)


def test_a_rare_column_is_fitted_though_the_hessian_is_sampled():
    X, y = make_problem(2, 30_000)
    rare = np.zeros(len(y))
    rare[[*np.flatnonzero(y)[:6], *np.flatnonzero(1 - y)[:2]]] = 1
    X = np.column_stack([X, rare])
    actual = LogisticRegression(C=np.inf, tol=1e-5).fit(X, y)
    np.testing.assert_allclose(actual.coef_, make_reference(C=np.inf).fit(X, y).coef_, atol=0.01)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("n_samples", [300, 15_000])
def test_invariant_to_scale_offset_and_redundant_columns(model, n_classes, n_samples):
    X, y = make_problem(n_classes, n_samples)
    expected = model.fit(X, y).predict_proba(X)
    ill_conditioned = np.column_stack(
        [X * np.logspace(-4, 6, 6) + 1000, X[:, 0], np.full(n_samples, 0.1)]
    )
    np.testing.assert_allclose(
        model.fit(ill_conditioned, y).predict_proba(ill_conditioned), expected, atol=1e-3
    )


def test_separable_classes_end_with_finite_weights():
    model = LogisticRegression(C=np.inf).fit([[0], [1], [2], [3]], list("aabb"))
    assert np.isfinite(model.coef_).all()
    assert model.predict([[1.4], [1.6]]).tolist() == ["a", "b"]


def test_reaching_max_iter_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        LogisticRegression(max_iter=1).fit(*make_problem())


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_overflow_raises_and_resets_fitted_state(model):
    X, y = make_problem()
    with pytest.raises(ValueError, match="too large"):
        model.fit(X, y).fit(X * 1e200, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    ("estimator_class", "name", "value"),
    [
        (LinearDiscriminantAnalysis, "priors", [0.5, 0.6]),
        (LinearDiscriminantAnalysis, "priors", 1),
        (LinearDiscriminantAnalysis, "shrinkage", 1.5),
        (LinearDiscriminantAnalysis, "shrinkage", "oas"),
        (LogisticRegression, "C", 0),
        (LogisticRegression, "tol", -1),
        (LogisticRegression, "max_iter", 0),
        (LogisticRegression, "fit_intercept", "no"),
    ],
)
def test_invalid_parameter_raises(estimator_class, name, value):
    with pytest.raises(ValueError, match=name):
        estimator_class(**{name: value}).fit(*make_problem())
