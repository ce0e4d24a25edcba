"""The specialized kernels give the results of the general ones."""

import copy
import gc
import pickle
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lib.trees import ExtraTreesClassifier, RandomForestClassifier, _growth


def make_table(n_samples, n_classes, decimals, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_samples, 5)).round(decimals)
    X[:, 4] = 1
    y = (2 * X[:, 0] + rng.normal(size=n_samples)).round().astype(int) % n_classes
    y[:2] = 0, 1
    return X, y


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    table=st.builds(
        make_table, st.integers(2, 400), st.integers(2, 9), st.integers(0, 4), st.integers(0, 99)
    ),
    criterion=st.sampled_from(["gini", "entropy"]),
    max_bins=st.sampled_from([2, 16, 255, None]),
    max_features=st.sampled_from([1, 2, None]),
    limit=st.sampled_from(
        [{}, {"max_depth": 3}, {"min_samples_leaf": 4}, {"min_weight_fraction_leaf": 0.05}]
    ),
)
def test_the_extra_trees_kernel_grows_the_general_kernels_trees(table, limit, **parameters):
    X, y = table
    forest = ExtraTreesClassifier(3, random_state=0, **limit, **parameters)
    actual = forest.fit(X, y).estimators_
    with mock.patch.object(_growth, "_suits_extra_grower", return_value=False):
        expected = forest.fit(X, y).estimators_
    for a, b in zip(actual, expected, strict=True):
        assert a.tree_.nodes.tolist() == b.tree_.nodes.tolist()
        assert a.tree_.values.tolist() == b.tree_.values.tolist()


def test_default_extra_trees_do_not_need_the_general_kernel(monkeypatch):
    monkeypatch.delattr(_growth, "grow_tree")
    X, y = make_table(100, 3, 4, 0)
    assert ExtraTreesClassifier(3, random_state=0).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copied_forest_does_not_keep_the_originals_addresses(duplicate):
    X, y = make_table(200, 3, 4, 0)
    forest = RandomForestClassifier(5, random_state=0).fit(X, y)
    expected = forest.predict_proba(X)
    copied = duplicate(forest)
    assert copied.estimators_[0].tree_._addresses != forest.estimators_[0].tree_._addresses
    del forest
    gc.collect()
    assert np.array_equal(copied.predict_proba(X), expected)


def test_a_missing_value_in_one_row_does_not_change_the_other_rows_votes():
    X, y = make_table(200, 3, 4, 0)
    forest = RandomForestClassifier(5, random_state=0).fit(X, y)
    expected = forest.predict_proba(X)
    X[0] = np.nan
    actual = forest.predict_proba(X)
    assert np.array_equal(actual[1:], expected[1:])
    assert np.allclose(actual[0], np.mean([e.predict_proba(X)[0] for e in forest.estimators_], 0))
