"""On large dense tables, the quasi-Newton solver reaches the optimum that the exact solvers do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning

from lib.linear import LinearSVC, LogisticRegression
from lib.linear._quasi_newton import should_use_quasi_newton

MODELS = [LinearSVC(), LogisticRegression()]


def make_table(n_classes, n_samples=6000, **options):
    X, y = make_classification(
        n_samples, 20, n_informative=8, n_classes=n_classes, random_state=0, **options
    )
    assert should_use_quasi_newton(X, n_classes)
    return X, y


def assert_matches_exact_solver(model, X, y, sample_weight=None, atol=0.01):
    """Sparse input takes exact Newton steps in float64."""
    expected = clone(model).set_params(tol=1e-6).fit(sparse.csr_array(X), y, sample_weight)
    actual = clone(model).fit(X, y, sample_weight)
    assert_allclose(actual.decision_function(X), expected.decision_function(X), 0.01, atol)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [{}, {"fit_intercept": False}, {"intercept_scaling": 10, "class_weight": {0: 3}}, {"C": 1e-4}],
)
def test_linear_svc_matches_liblinear(n_classes, options):
    X, y = make_table(n_classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    expected = svm.LinearSVC(tol=1e-8, **options).fit(X + 2, y, weights)
    actual = LinearSVC(**options).fit(X + 2, y, weights)
    assert_allclose(actual.coef_, expected.coef_, atol=1e-3)
    assert_allclose(actual.intercept_, expected.intercept_, atol=3e-3)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_mixed_units_rare_categories_and_constant_columns(model, n_classes):
    X, y = make_table(n_classes)
    rng = np.random.default_rng(0)
    rare = 10.0 * (rng.random((len(y), 8)) < 0.004)
    X = np.column_stack([(X[:, :12] + 5) * np.logspace(-2, 4, 12), rare, np.full(len(y), 0.1)])
    assert_matches_exact_solver(model, X, y, atol=0.05)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_samples_of_weight_zero_have_no_effect(model):
    X, y = make_table(2, 12_000)
    weights = np.arange(len(y)) % 2
    expected = clone(model).fit(X[1::2], y[1::2])
    X[::2] *= 1e12
    assert_allclose(clone(model).fit(X, y, weights).coef_, expected.coef_, atol=2e-3)


@pytest.mark.parametrize("unit", [1e-30, 1e-12, 1e12, 1e30])
def test_unpenalized_scores_ignore_the_unit(unit):
    X, y = make_table(3)
    model = LogisticRegression(C=np.inf)
    expected = model.fit(X, y).predict_proba(X)
    assert_allclose(model.fit(X * unit, y).predict_proba(X * unit), expected, atol=2e-3)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("outlier", [1e4, 1e6, 1e9, 1e14])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("step", [1, 20], ids=["large", "small"])
def test_an_outlier_does_not_hide_its_column(model, outlier, container, step):
    X, y = (array[::step] for array in make_table(2, n_redundant=0, shuffle=False))
    expected = clone(model).fit(X[1:], y[1:])
    column = np.abs(expected.coef_[0]).argmax()
    # The outlier is on the correct side of the boundary, so it adds no loss.
    X[0, column] = outlier * np.sign(expected.coef_[0, column]) * (2 * y[0] - 1)
    assert_allclose(clone(model).fit(container(X), y).coef_, expected.coef_, atol=0.02)


def test_an_outlier_on_the_wrong_side_still_counts():
    X, y = make_table(2, n_redundant=0, shuffle=False)
    coef = LogisticRegression().fit(X, y).coef_[0]
    column = np.abs(coef).argmax()
    X[0, column] = -1e9 * np.sign(coef[column]) * (2 * y[0] - 1)
    assert abs(LogisticRegression().fit(X, y).coef_[0, column]) < 1e-6


def test_nearly_separable_classes_are_finished_by_newton_steps():
    X, y = make_table(3, class_sep=4, flip_y=0)
    assert_matches_exact_solver(LinearSVC(C=100), X, y)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_threads_do_not_change_the_result(model):
    X, y = make_table(3, 30_000)
    serial, threaded = (clone(model).set_params(n_jobs=n).fit(X, y) for n in (1, 3))
    assert_array_equal(serial.coef_, threaded.coef_)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_max_iter_warns_and_overflow_raises(model):
    X, y = make_table(3)
    with pytest.warns(ConvergenceWarning):
        clone(model).set_params(max_iter=1).fit(X, y)
    with pytest.raises(ValueError, match="too large"):
        clone(model).fit(X * 1e200, y)


def test_a_warm_start_converges_in_one_step():
    X, y = make_table(3)
    model = LogisticRegression(warm_start=True).fit(X + 3, y)
    assert model.fit(X + 3, y).n_iter_ == 1
