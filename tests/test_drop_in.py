"""Estimators that share a name with one of scikit-learn's take its arguments and mean the same."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import covariance, discriminant_analysis, linear_model, neighbors, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.metrics import log_loss
from sklearn.multiclass import OneVsRestClassifier

from lib.kernels import SVC
from lib.linear import LinearDiscriminantAnalysis, LinearSVC, LogisticRegression, Ridge
from lib.neighbors import KNeighborsClassifier, KNeighborsRegressor
from lib.perceptrons import Perceptron

NAMESAKES = {
    LogisticRegression: linear_model,
    Ridge: linear_model,
    Perceptron: linear_model,
    LinearSVC: svm,
    SVC: svm,
    LinearDiscriminantAnalysis: discriminant_analysis,
    KNeighborsClassifier: neighbors,
    KNeighborsRegressor: neighbors,
}


def make_problem(n_classes, n_samples=150):
    X, y = make_classification(
        n_samples, 6, n_informative=3, n_redundant=0, n_classes=n_classes, n_clusters_per_class=1,
        weights=[0.2] * (n_classes - 1), flip_y=0.15, random_state=0,
    )  # fmt: skip
    return X, y, np.arange(n_samples) % 3 / 2


@pytest.mark.parametrize("estimator_class", NAMESAKES)
def test_every_parameter_is_accepted_at_the_same_position(estimator_class):
    peer_class = getattr(NAMESAKES[estimator_class], estimator_class.__name__)
    for method in ("__init__", "fit"):
        actual, expected = (
            inspect.signature(getattr(cls, method)).parameters
            for cls in (estimator_class, peer_class)
        )
        assert expected.keys() <= actual.keys()
        positional = [name for name, p in expected.items() if p.kind == p.POSITIONAL_OR_KEYWORD]
        assert list(actual)[: len(positional)] == positional


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (2, {"class_weight": "balanced"}),
        (3, {"class_weight": {0: 4}}),
        (2, {"l1_ratio": 1, "solver": "saga"}),
        (3, {"l1_ratio": 0.5, "solver": "saga"}),
        (2, {"solver": "liblinear", "intercept_scaling": 2}),
        (2, {"solver": "liblinear", "l1_ratio": 1}),
    ],
)
def test_logistic_regression_options_match_scikit_learn(n_classes, options, container):
    X, y, weights = make_problem(n_classes)
    options = options | {"C": 0.1, "tol": 1e-8, "max_iter": 10_000, "random_state": 0}
    expected = linear_model.LogisticRegression(**options).fit(X, y, weights + 0.5)
    actual = LogisticRegression(**options).fit(container(X), y, weights + 0.5)
    assert_allclose(actual.coef_, expected.coef_, atol=1e-4)
    assert_allclose(actual.intercept_, expected.intercept_, atol=1e-4)
    assert_array_equal(actual.coef_ == 0, expected.coef_ == 0)


@pytest.mark.parametrize(
    ("penalty", "options"), [(None, {"C": np.inf}), ("l1", {"l1_ratio": 1}), ("l2", {})]
)
def test_penalty_names_an_l1_ratio(penalty, options):
    X, y, _ = make_problem(2)
    expected = LogisticRegression(**options).fit(X, y).coef_
    assert_array_equal(LogisticRegression(penalty).fit(X, y).coef_, expected)


@pytest.mark.parametrize("solver", ["lbfgs", "liblinear"])
def test_a_warm_start_at_the_optimum_takes_one_step(solver):
    X, y, _ = make_problem(2)
    model = LogisticRegression(solver=solver, warm_start=True).fit(X + 3, y)
    assert model.n_iter_[0] > 1 and model.fit(X + 3, y).n_iter_[0] == 1


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dual": True, "intercept_scaling": 3, "random_state": 1},
        {"dual": True, "fit_intercept": False},
        {"class_weight": {0: 3, 1: 0.5}},
        {"loss": "hinge", "class_weight": {0: 3}},
        {"penalty": "l1"},
    ],
)
def test_linear_svc_options_match_scikit_learn(options, n_classes, container):
    X, y, weights = make_problem(n_classes)
    options = options | {"C": 0.1, "tol": 1e-8, "max_iter": 100_000}
    expected = svm.LinearSVC(**options).fit(X, y, weights)
    actual = LinearSVC(**options).fit(container(X), y, weights)
    assert_allclose(actual.decision_function(X), expected.decision_function(X), atol=1e-4)


def test_linear_svc_primal_on_many_sparse_features():
    rng = np.random.default_rng(0)
    X = sparse.csr_matrix(rng.integers(100, size=(1200, 1100)) // 99 * 1.0)
    y = X @ rng.normal(size=1100) > 0
    expected = svm.LinearSVC(tol=1e-8).fit(X, y).coef_
    assert_allclose(LinearSVC().fit(X, y).coef_, expected, atol=1e-3)


def test_linear_svc_converges_on_unscaled_features_by_default():
    X, y = load_breast_cancer(return_X_y=True)

    def compute_objective(model):
        slack = np.maximum(1 - (2 * y - 1) * model.decision_function(X), 0)
        return slack @ slack + (np.sum(model.coef_**2) + model.intercept_[0] ** 2) / 2

    assert compute_objective(LinearSVC().fit(X, y)) <= compute_objective(svm.LinearSVC().fit(X, y))


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "lsqr", "shrinkage": 0.3},
        {"solver": "lsqr", "shrinkage": "auto"},
        {"solver": "eigen", "priors": [0.6, 0.3, 0.1]},
        {"solver": "lsqr", "covariance_estimator": covariance.OAS()},
    ],
)
def test_discriminant_options_match_scikit_learn(options):
    X, y, _ = make_problem(3)
    X *= np.arange(1, 7)
    expected = discriminant_analysis.LinearDiscriminantAnalysis(**options).fit(X, y)
    actual = LinearDiscriminantAnalysis(**options).fit(X, y)
    assert_allclose(actual.covariance_, expected.covariance_)
    assert_allclose(actual.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("options", [{}, {"n_components": 1}, {"solver": "eigen"}])
def test_discriminant_transform_matches_up_to_sign(options):
    X, y, _ = make_problem(3)
    expected = discriminant_analysis.LinearDiscriminantAnalysis(**options).fit(X, y)
    actual = LinearDiscriminantAnalysis(**options).fit(X, y)
    assert_allclose(np.abs(actual.transform(X)), np.abs(expected.transform(X)), atol=1e-9)
    assert_allclose(actual.explained_variance_ratio_, expected.explained_variance_ratio_)
    assert_array_equal(actual.get_feature_names_out(), expected.get_feature_names_out())


def test_svc_attributes_match_scikit_learn():
    X, y, _ = make_problem(2)
    options = {"class_weight": "balanced", "tol": 1e-6, "random_state": 0, "shrinking": False}
    actual = SVC(**options).fit(X, y)
    expected = svm.SVC(**options).fit(X, y)
    for name in ("n_support_", "class_weight_", "fit_status_", "shape_fit_"):
        assert_allclose(getattr(actual, name), getattr(expected, name))
    assert not hasattr(actual, "predict_proba")


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_svc_probabilities_are_as_good_as_scikit_learns_calibration(n_classes, kernel):
    X, y, _ = make_problem(n_classes, 400)
    X = X @ X[:200].T if kernel == "precomputed" else X
    actual, expected = (
        log_loss(y[200:], model.fit(X[:200], y[:200]).predict_proba(X[200:]))
        for model in (
            SVC(kernel=kernel, probability=True, random_state=0),
            CalibratedClassifierCV(OneVsRestClassifier(svm.SVC(kernel=kernel)), ensemble=False),
        )
    )
    assert actual < expected + 0.03


def test_svc_probabilities_allow_a_class_of_one_sample():
    model = SVC(probability=True).fit([[0], [1], [2], [9]], [0, 0, 0, 1])
    assert_allclose(model.predict_proba([[0], [9]]).sum(axis=1), 1)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_perceptron_weights_and_partial_fit_match_scikit_learn(n_classes):
    X, y, weights = make_problem(n_classes)
    options = {"shuffle": False, "tol": None, "max_iter": 3, "eta0": 0.5, "class_weight": {0: 2}}
    actual = Perceptron(**options)
    expected = linear_model.Perceptron(**options)
    for model in (actual, expected):
        model.partial_fit(X[:1], y[:1], classes=np.arange(n_classes))
        model.partial_fit(X, y, sample_weight=weights)
        model.set_params(warm_start=True).fit(X, y, sample_weight=weights)
    assert_allclose(actual.decision_function(X), expected.decision_function(X), atol=1e-9)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (LogisticRegression(solver="liblinear"), "liblinear"),
        (LinearSVC("l1", "hinge"), "not supported"),
        (LinearSVC(multi_class="crammer_singer"), "multi_class"),
        (SVC(decision_function_shape="ovo"), "OneVsOneClassifier"),
        (LinearDiscriminantAnalysis(n_components=3), "n_components"),
        (Perceptron(penalty="l2"), "penalty"),
    ],
)
def test_an_unsupported_option_is_named(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*make_problem(3)[:2])
