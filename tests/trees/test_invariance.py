"""Offsets, units, rounding and input formats must not change a model."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier

from lib import trees

ESTIMATORS = [
    getattr(trees, name)(random_state=0, **({} if "Decision" in name else {"n_estimators": 8}))
    for name in trees.__all__
    if name != "Tree"
] + [
    trees.DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=12),
    trees.DecisionTreeRegressor(pruning="holdout", random_state=0),
    trees.GradientBoostingRegressor(8, loss="huber", random_state=0),
]
REGRESSORS = [estimator for estimator in ESTIMATORS if not is_classifier(estimator)]

rng = np.random.default_rng(0)
# Whole numbers, so that test values fall on midpoints. The last column needs merged bins.
X, X_TEST = rng.integers([-8, 0, 0], [9, 40, 2000], size=(2, 500, 3)).astype(float)
TARGET = X[:, 0] / 8 + X[:, 1] / 20 - X[:, 2] / 1000 + rng.normal(0, 0.5, 500)


def fit_and_predict(estimator, train=X, test=X_TEST, target=TARGET, sample_weight=None):
    model = clone(estimator)
    if is_classifier(model):
        return model.fit(train, target > 0, sample_weight).predict_proba(test)
    return model.fit(train, target, sample_weight).predict(test)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (1e12, 0), (0.1, 0.3), (1000, 1.7e12)])
def test_predictions_ignore_column_unit_and_offset(estimator, unit, offset):
    actual = fit_and_predict(estimator, X * unit + offset, X_TEST * unit + offset)
    np.testing.assert_allclose(actual, fit_and_predict(estimator), atol=1e-9)


@pytest.mark.parametrize("estimator", REGRESSORS, ids=repr)
@pytest.mark.parametrize(("unit", "offset"), [(1e-12, 0), (1e12, 0), (1e-90, 0), (1e9, 1.7e12)])
def test_predictions_ignore_target_unit_and_offset(estimator, unit, offset):
    actual = (fit_and_predict(estimator, target=TARGET * unit + offset) - offset) / unit
    np.testing.assert_allclose(actual, fit_and_predict(estimator), atol=1e-8)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize("scale", [1e-95, 0.1, 1e95])
@pytest.mark.parametrize("levels", [[0, 1, 2], [0.3, 1, 7]])
def test_predictions_ignore_sample_weight_scale(estimator, scale, levels):
    weights = np.resize(levels, len(X))
    actual = fit_and_predict(estimator, sample_weight=weights * scale)
    np.testing.assert_allclose(actual, fit_and_predict(estimator, sample_weight=weights), atol=1e-9)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_predictions_ignore_column_that_is_constant_up_to_rounding(estimator, dtype):
    constant = np.full(len(X), 0.3, dtype)
    rounded = np.where(TARGET > 0, np.nextafter(constant, 1), constant)
    exact, noisy, test = (
        np.column_stack([column, rest]).astype(dtype)
        for column, rest in [(constant, X), (rounded, X), (constant, X_TEST)]
    )
    expected = fit_and_predict(estimator, exact, test)
    for convert in (np.asarray, sparse.csr_array):
        np.testing.assert_array_equal(fit_and_predict(estimator, convert(noisy), test), expected)
    frames = pd.DataFrame(noisy), pd.DataFrame(test)
    np.testing.assert_array_equal(fit_and_predict(estimator, *frames), expected)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize("frame_type", [pl.DataFrame, pa.table])
def test_every_method_reads_polars_and_pyarrow(estimator, frame_type):
    columns = {
        "amount": X[:, 0],
        "color": np.array(["red", "green", "blue"])[X[:, 1].astype(int) % 3],
    }
    y = TARGET > 0 if is_classifier(estimator) else TARGET
    frames = frame_type(columns), pd.DataFrame(columns)
    models = [clone(estimator).fit(frame, y) for frame in frames]
    methods = ["predict", "predict_log_proba", "decision_function", "apply", "staged_predict"]
    for method in [*methods, "member_predictions"]:
        if hasattr(estimator, method):
            actual, expected = (
                list(getattr(model, method)(frame))
                for model, frame in zip(models, frames, strict=True)
            )
            np.testing.assert_array_equal(actual, expected)
