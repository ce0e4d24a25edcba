"""The short cut through validation does what scikit-learn's would."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator
from sklearn.utils import validation

from lib._validation.arrays import convert_to_pandas
from lib._validation.estimators import validate_data
from lib.linear import LogisticRegression

X = np.arange(6.0).reshape(3, 2)
y = np.array([0, 1, 0])


@pytest.mark.parametrize(
    "data",
    [(X, y), (X.T.copy().T, y), (X.astype(int), list(y)), (X, y * 1.0), (X * 3e307, y)],
)
def test_it_returns_and_records_the_same(data):
    estimator = BaseEstimator()
    reference = BaseEstimator()
    validation.validate_data(estimator, pd.DataFrame(X, columns=["a", "b"]))
    for _ in range(2):  # the first call must forget the names
        actual = validate_data(estimator, *data, dtype=np.float64, order="C")
        expected = validation.validate_data(reference, *data, dtype=np.float64, order="C")
        assert vars(estimator) == vars(reference)
        for a, b in zip(actual, expected, strict=True):
            assert (a.tolist(), a.dtype, a.strides) == (b.tolist(), b.dtype, b.strides)


def test_another_width_is_refused():
    validate_data(estimator := BaseEstimator(), X)
    with pytest.raises(ValueError, match="expecting 2 features"):
        validate_data(estimator, np.ones((3, 3)), reset=False)


def test_a_failed_warm_start_keeps_the_earlier_model():
    model = LogisticRegression(warm_start=True).fit(X, y)
    expected = model.predict_proba(X)
    with pytest.raises(ValueError, match="one class"):
        model.fit(X[:, :1], 0 * y)
    assert model.predict_proba(X).tolist() == expected.tolist()


def test_polars_identifiers_keep_every_digit():
    frame = pl.DataFrame({"user": [2**60, 2**60 + 1], "item": [0.5, 1.5]})
    assert convert_to_pandas(frame).user.tolist() == [2**60, 2**60 + 1]
