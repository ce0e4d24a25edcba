import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import BaseEstimator

from lib._validation.encoding import FeatureEncoder

FRAME = pd.DataFrame(
    {
        "size": pd.array([1, None, 3], "Int64"),
        "colour": ["red", None, "blue"],
        "ok": [True, False, True],
    }
)
EXPECTED = [[1, 1, 1], [np.nan, np.nan, 0], [3, 0, 1]]


@pytest.mark.parametrize("declared", ["from_dtype", ["colour"], [1], [False, True, False]])
@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_every_way_to_declare_a_category(declared, dtype):
    X, _ = FeatureEncoder(declared).fit(BaseEstimator(), FRAME.astype({"colour": dtype}), [0, 1, 0])
    np.testing.assert_array_equal(X, EXPECTED)


@pytest.mark.parametrize("values", [["b", "a", "z"], [7.0, 5.0, 9.0]])
@pytest.mark.parametrize("container", [np.array, list, pd.DataFrame])
def test_an_unseen_category_reads_as_missing(values, container):
    columns = FeatureEncoder("all")
    estimator = BaseEstimator()
    columns.fit(estimator, container([[value] for value in values[:2]]), [0, 1])
    actual = columns.transform(estimator, container([[value] for value in values]))
    np.testing.assert_array_equal(actual, [[1], [0], [np.nan]])


@pytest.mark.parametrize(
    ("declared", "X", "message"),
    [
        (["color"], FRAME, "'color', which is no column"),
        ([5], FRAME, "5, which is no column"),
        (["size"], FRAME, "column 'colour' is neither"),
        ("from_dtype", FRAME.assign(ok=pd.Timestamp(0)), "dates"),
        ("from_dtype", FRAME.assign(ok=np.inf), "infinity"),
        ("from_dtype", FRAME[:2], "inconsistent numbers"),
    ],
)
def test_bad_tables_are_explained(declared, X, message):
    with pytest.raises(ValueError, match=message):
        FeatureEncoder(declared).fit(BaseEstimator(), X, [0, 1, 0])


def test_numbers_stored_as_objects_are_still_numbers():
    columns = FeatureEncoder("from_dtype")
    columns.fit(
        BaseEstimator(), pd.DataFrame({"a": [0.5, 2.5], "b": ["x", "y"]}, dtype=object), [0, 1]
    )
    assert columns.is_categorical.tolist() == [False, True]


def test_dates_alone_are_refused_too():
    with pytest.raises(ValueError, match="'day' holds dates"):
        FeatureEncoder(None).fit(
            BaseEstimator(), pd.DataFrame({"day": pd.date_range("2000", periods=2)}), [0, 1]
        )


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_every_data_frame_library_encodes_the_same(make_frame):
    columns = {"size": [1, None, 3], "colour": ["red", None, "blue"], "ok": [True, None, False]}
    encoder = FeatureEncoder("from_dtype")
    estimator = BaseEstimator()
    X, _ = encoder.fit(estimator, make_frame(columns), [0, 1, 0])
    np.testing.assert_array_equal(X, [[1, 1, 1], [np.nan] * 3, [3, 0, 0]])
    np.testing.assert_array_equal(encoder.transform(estimator, make_frame(columns)), X)
    assert encoder.is_categorical.tolist() == [False, True, False]
    with pytest.raises(ValueError, match="same order"):
        encoder.transform(estimator, make_frame(dict(reversed(columns.items()))))
