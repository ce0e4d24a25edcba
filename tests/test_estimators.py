"""What every estimator owes its users."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from lib import trees
from lib.bayes import NaiveBayesClassifier
from lib.kernels import SVC
from lib.linear import LinearDiscriminantAnalysis, LinearSVC, LogisticRegression, Ridge
from lib.neighbors import (
    InstanceBasedClassifier,
    KNeighborsClassifier,
    KNeighborsRegressor,
    TangentDistanceClassifier,
)
from lib.networks import CascadeCorrelationClassifier, NetworkClassifier, NetworkRegressor
from lib.perceptrons import Perceptron, RandomPerceptron
from lib.symbolic import CoveringClassifier
from lib.text import AspectModel
from lib.toolbox import BakeoffClassifier, BakeoffRegressor
from lib.vision import Eigenfaces

TREES = [getattr(trees, name)() for name in trees.__all__ if name != "Tree"]
DEFAULTS = [
    SVC(),
    KNeighborsClassifier(),
    InstanceBasedClassifier(),
    TangentDistanceClassifier(),
    NaiveBayesClassifier(),
    LinearDiscriminantAnalysis(),
    LogisticRegression(),
    CascadeCorrelationClassifier(max_units=3),
    NetworkClassifier(),
    NetworkRegressor(),
    KNeighborsRegressor(),
    Ridge(),
    Perceptron(),
    RandomPerceptron(),
    *TREES,
    Eigenfaces(),
    LinearSVC(),
    AspectModel(3, random_state=0),
    CoveringClassifier(),
    BakeoffClassifier(methods=["naive Bayes"]),
    BakeoffRegressor(methods=["linear"]),
]
VARIANTS = [
    KNeighborsClassifier(algorithm="kd_tree", weights="distance"),
    KNeighborsRegressor(p=1),
    InstanceBasedClassifier("IB1"),
    InstanceBasedClassifier("IB2"),
    NaiveBayesClassifier(n_bins=10),
    RandomPerceptron(reinforcement="correction"),
    LinearSVC(dual=False, tol=1e-6),
    SVC(kernel="linear"),
    SVC(kernel="precomputed"),
    NetworkClassifier([8], loss="squared_error", damping=0.1, momentum=0, learning_rate_init=0.05),
]
X = np.random.default_rng(0).normal(size=(12, 3))
y = np.arange(12) % 2


def get_expected_failures(estimator):
    check = "check_sample_weight_equivalence_on_{}_data"
    if isinstance(estimator, NetworkClassifier | NetworkRegressor | Perceptron):
        return {check.format("dense"): "repeating a sample changes the sequence of updates"}
    if isinstance(estimator, LinearSVC) and estimator.dual == "auto":
        reason = "coordinate descent stops at tol"
        return {check.format("dense"): reason, check.format("sparse"): reason}
    return {}


@parametrize_with_checks(DEFAULTS + VARIANTS, expected_failed_checks=get_expected_failures)
def test_scikit_learn_conformance(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [e for e in DEFAULTS if is_classifier(e)], ids=repr)
@pytest.mark.parametrize(
    ("inputs", "labels", "message"),
    [
        (np.where(X > 1, np.inf, X), y, "infinity"),
        (X, np.where(y, np.nan, 0), "NaN"),
        (X[:0], y[:0], "0 sample"),
        (X[:, :0], y, "0 feature"),
        (X, y * 0, "one class"),
        (X, y[:5], "inconsistent numbers"),
        (X[:, 0], y, "Expected 2D"),
        (X[:, :, None], y, "dim 3"),
        (X, X[:, 0], "continuous"),
    ],
)
def test_bad_input_gets_a_clear_error(estimator, inputs, labels, message):
    with pytest.raises(ValueError, match=message):
        clone(estimator).fit(inputs, labels)
