"""Seeded properties of every estimator on tables."""

import copy
import functools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError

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
from lib.networks import (
    CascadeCorrelationClassifier,
    Dense,
    NetworkClassifier,
    NetworkRegressor,
    OutputCodes,
    Sequential,
    train,
)
from lib.perceptrons import Perceptron, RandomPerceptron
from lib.symbolic import CoveringClassifier

TREES = [
    getattr(trees, name)() for name in trees.__all__ if name.endswith(("Classifier", "Regressor"))
]
# In theory, these do not depend on any column's offset or unit.
AFFINE_INVARIANT = [
    LinearDiscriminantAnalysis(),
    LinearDiscriminantAnalysis("lsqr", "auto"),
    LogisticRegression(None, tol=1e-6),
    Ridge(0),
    NaiveBayesClassifier(),
    NaiveBayesClassifier(n_bins=5),
    InstanceBasedClassifier(),
    NetworkClassifier([8], max_iter=20),
    NetworkRegressor([8], max_iter=20),
    *TREES,
]
# These do not depend on a unit and an offset that all the columns share.
SIMILARITY_INVARIANT = [
    SVC(tol=1e-6),
    KNeighborsClassifier(weights="distance"),
    KNeighborsRegressor(algorithm="kd_tree"),
    KNeighborsRegressor(p=1),
]
# These do not depend on any column's offset.
OFFSET_INVARIANT = [
    LogisticRegression(tol=1e-6),
    LogisticRegression(l1_ratio=0.5, tol=1e-6),
    Ridge(),
    SVC(kernel="linear", tol=1e-6),
    SVC(gamma=0.2, tol=1e-6),
    KNeighborsRegressor(),
]
ESTIMATORS = [
    *AFFINE_INVARIANT,
    *SIMILARITY_INVARIANT,
    *OFFSET_INVARIANT,
    TangentDistanceClassifier(),
    LinearSVC(),
    Perceptron(),
    RandomPerceptron(50),
    CascadeCorrelationClassifier(2),
]

rng = np.random.default_rng(0)
LABELS = np.arange(240) % 3
X = rng.normal(size=(240, 9))
X[:, 0] += 2 * LABELS
TRAIN = slice(160)
TEST = slice(160, None)


def fit_clone(estimator, features):
    model = clone(estimator)
    overrides = {"random_state": 0, "n_estimators": 10}
    model.set_params(**{name: overrides[name] for name in overrides.keys() & model.get_params()})
    return model.fit(features, LABELS[TRAIN] if is_classifier(model) else LABELS[TRAIN] * 1.0)


def compute_outputs(model, features):
    for method in ("predict_proba", "decision_function", "predict"):
        if hasattr(model, method):
            return getattr(model, method)(features)


def fit_and_predict(estimator, features):
    return compute_outputs(fit_clone(estimator, features[TRAIN]), features[TEST])


@functools.cache
def get_baseline(estimator):
    return fit_and_predict(estimator, X)


@pytest.mark.parametrize("estimator", AFFINE_INVARIANT, ids=repr)
@pytest.mark.parametrize(
    ("unit", "offset"),
    [(1e-9, 0), (1e9, 0), (np.logspace(-9, 9, 9), 0), (100, np.eye(9)[0] * 1.7e12)],
    ids=["small", "large", "mixed", "unix_milliseconds"],
)
def test_each_columns_unit_and_offset_change_nothing(estimator, unit, offset):
    assert_allclose(
        fit_and_predict(estimator, X * unit + offset), get_baseline(estimator), atol=1e-4
    )


@pytest.mark.parametrize("estimator", SIMILARITY_INVARIANT, ids=repr)
@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e9, 0), (100, 1.7e12)])
def test_a_shared_unit_and_offset_change_nothing(estimator, unit, offset):
    assert_allclose(
        fit_and_predict(estimator, X * unit + offset), get_baseline(estimator), atol=1e-4
    )


@pytest.mark.parametrize(("unit", "offset"), [(1e-9, 0), (1e9, 0), (100, 1.7e12)])
def test_tangent_distance_does_not_depend_on_brightness(unit, offset):
    images = np.random.default_rng(0).normal(size=(240, 64))
    expected, actual = (
        fit_clone(TangentDistanceClassifier(), pixels[TRAIN]).kneighbors(pixels[TEST])[0]
        for pixels in (images, images * unit + offset)
    )
    assert_allclose(actual / unit, expected, rtol=1e-3)


@pytest.mark.parametrize("estimator", OFFSET_INVARIANT, ids=repr)
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_a_columns_offset_changes_nothing(estimator, container):
    def pad(features):  # mostly zeros, as a sparse table is
        return container(np.pad(features, ((0, 0), (0, 12))))

    actual = fit_and_predict(estimator, pad(X + 1e9 * np.eye(9)[0]))
    assert_allclose(actual, get_baseline(estimator), atol=1e-4)


@pytest.mark.parametrize("estimator", AFFINE_INVARIANT + OFFSET_INVARIANT, ids=repr)
def test_a_near_constant_column_equals_a_constant_one(estimator):
    constant = np.full(len(X), 0.3)
    near_constant = constant.copy()
    near_constant[::3] = 0.1 + 0.2  # the rounding error even predicts the class
    near_constant[TEST] = np.float32(0.3)
    actual, expected = (
        fit_and_predict(estimator, np.column_stack([X, column]))
        for column in (near_constant, constant)
    )
    assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize("estimator", AFFINE_INVARIANT + OFFSET_INVARIANT, ids=repr)
def test_float32_rounding_in_a_mixed_frame_equals_a_constant(estimator):
    constant = np.full(len(X), 0.3, np.float32)
    near_constant = constant.copy()
    near_constant[::3] = np.nextafter(constant[0], np.float32(1))
    frames = [pd.DataFrame(X).add_prefix("x").assign(c=c) for c in (near_constant, constant)]
    actual, expected = (
        compute_outputs(fit_clone(estimator, frame.iloc[TRAIN]), frames[1].iloc[TEST])
        for frame in frames
    )
    assert_allclose(actual, expected, atol=1e-4)


def test_covering_makes_no_rule_of_rounding_error():
    labels = np.arange(40) % 2
    model = CoveringClassifier().fit(np.where(labels, 0.3, 0.1 + 0.2)[:, None], labels)
    assert len(set(model.predict([[0.3], [0.1 + 0.2]]))) == 1


def test_a_value_on_a_bin_edge_stays_in_its_bin_in_any_unit():
    features = np.round(X).clip(-2, 3)
    model = NaiveBayesClassifier(n_bins=5)
    assert_allclose(fit_and_predict(model, features * 0.1 + 7), fit_and_predict(model, features))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize(
    "make_frame", [pd.DataFrame, pl.DataFrame, pa.table], ids=["pandas", "polars", "pyarrow"]
)
def test_a_frame_equals_an_array(estimator, make_frame):
    train_frame, test_frame = (
        make_frame(dict(zip("abcdefghi", X[rows].T, strict=True))) for rows in (TRAIN, TEST)
    )
    actual = compute_outputs(fit_clone(estimator, train_frame), test_frame)
    assert_allclose(actual, get_baseline(estimator), atol=1e-6)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_failed_refit_leaves_it_unfitted(estimator):
    model = fit_clone(estimator, X[TRAIN])
    with pytest.raises(ValueError):
        model.fit(X[:, :2], LABELS[:5])
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_fit_in_another_thread_is_bitwise_equal(estimator):
    with ThreadPoolExecutor(1) as executor:
        actual = executor.submit(fit_and_predict, estimator, X).result()
    assert_array_equal(actual, get_baseline(estimator))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_replaced_array_attribute_raises_or_works(estimator):
    model = fit_clone(estimator, X[TRAIN])
    expected = model.predict(X)
    arrays = {
        name: value
        for name, value in vars(model).items()
        if name.endswith("_") and isinstance(value, np.ndarray)
    }
    for name, value in arrays.items():
        edited = copy.copy(model)
        for replacement in (
            value[:1],
            value[..., :-1],
            value[None],
            np.concatenate([value, value]),
        ):
            setattr(edited, name, replacement)
            try:
                actual = edited.predict(X)
            except ValueError:
                continue
            if name != "estimators_":  # fewer boosting stages are a valid, different model
                assert_array_equal(actual, expected, err_msg=f"{name} of shape {replacement.shape}")
        for replacement in (np.asfortranarray(value), value.astype(object)):
            setattr(edited, name, replacement)
            assert_array_equal(edited.predict(X), expected, err_msg=name)


@pytest.mark.parametrize("name", ["parameters", "free", "codes"])
def test_a_network_checks_a_replaced_array(name):
    head = OutputCodes(np.eye(3))
    network = Sequential(9, [Dense(3), head])
    targets = np.eye(3)[LABELS]
    owner = head if name == "codes" else network
    setattr(owner, name, getattr(owner, name)[:1])
    for call in (
        lambda: network.outputs(X),
        lambda: network.gradient(X, targets),
        lambda: list(train(network, X, targets, n_epochs=1, learning_rate=0.1)),
    ):
        with pytest.raises(ValueError, match=name):
            call()


@pytest.mark.parametrize(
    "estimator",
    [KNeighborsClassifier(), SVC(cache_size=0.05), NetworkClassifier(max_iter=1)],
    ids=repr,
)
def test_a_pickle_holds_no_layout_that_depends_on_the_vector_width(estimator):
    # Wide and mostly zero, so that the packed matrix product is used.
    features = np.random.default_rng(0).integers(8, size=(160, 100)) // 7 * 1.0
    model = fit_clone(estimator, features)
    expected = compute_outputs(model, features)
    serialized = pickle.dumps(model)
    assert b"PackedMatrix" not in serialized and b"MemoryLayout" not in serialized
    assert_array_equal(compute_outputs(pickle.loads(serialized), features), expected)
