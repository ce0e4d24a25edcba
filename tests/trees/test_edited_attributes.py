"""An edited attribute gives a valid result or an error, and never reaches a kernel unchecked."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest

from lib import trees
from lib.datasets import make_waveform

X, y = make_waveform(200, 0)


def test_nodes_stay_read_only_in_copies():
    model = trees.DecisionTreeClassifier().fit(X, y)
    for restored in (model, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(restored.predict(X), y)
        with pytest.raises(ValueError, match="read-only"):
            restored.tree_.nodes["child"][0] = 10**6
        with pytest.raises(ValueError, match="WRITEABLE"):
            restored.tree_.nodes.setflags(write=True)


def test_edited_copy_of_nodes_takes_effect():
    model = trees.DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    nodes = model.tree_.nodes.copy()
    nodes["threshold"][0] = 5
    model.tree_ = replace(model.tree_, nodes=nodes)
    nodes["child"] = 99
    assert model.predict([[4], [6]]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("node", "field", "value"),
    [
        (0, "child", 0),
        (0, "child", 10**6),
        (0, "n_children", 1),
        (0, "n_children", -1),
        (0, "missing", 2),
        (-1, "threshold", 0),
        (-1, "child", 0),
        (-1, "route", 0),
        (-1, "label", 3),
        (-1, "first_value", 10**6),
    ],
)
def test_invalid_nodes_are_refused(node, field, value):
    tree = trees.DecisionTreeClassifier().fit(X, y).tree_
    nodes = tree.nodes.copy()
    nodes[field][node] = value
    with pytest.raises(ValueError, match="not a valid tree"):
        replace(tree, nodes=nodes)


def test_estimators_from_another_model_are_checked():
    forest = trees.RandomForestClassifier(3, random_state=0).fit(X, y)
    narrow = trees.RandomForestClassifier(3).fit(X[:, :2], y)
    binary = trees.RandomForestClassifier(3).fit(X, y > 0)
    narrow.estimators_ = binary.estimators_ = forest.estimators_
    with pytest.raises(ValueError, match="X has only 2"):
        narrow.predict(X[:, :2])
    with pytest.raises(ValueError, match="3 outputs, not 2"):
        binary.predict(X)


def test_category_outside_the_routes_counts_as_missing():
    codes = np.arange(40)[:, None] % 4
    categorical = trees.DecisionTreeClassifier(categorical_features="all").fit(codes, codes[:, 0])
    numeric = trees.DecisionTreeClassifier().fit(codes, codes[:, 0])
    numeric.tree_ = categorical.tree_
    assert len(set(numeric.predict([[np.nan], [1e15], [-1e15]]))) == 1


def test_mismatched_lengths_are_named():
    adaboost = trees.AdaBoostClassifier(n_estimators=3).fit(X, y)
    adaboost.estimator_weights_ = np.ones(2)
    with pytest.raises(ValueError, match="estimator_weights_"):
        adaboost.predict(X)
    boosting = trees.GradientBoostingClassifier(2).fit(X, y)
    boosting.baseline_ = np.zeros(1)
    with pytest.raises(ValueError, match="baseline_"):
        boosting.predict(X)


@pytest.mark.parametrize("name", [name for name in trees.__all__ if "Classifier" in name])
def test_classes_of_another_length_are_refused(name):
    model = getattr(trees, name)().fit(X[:40], y[:40])
    model.classes_ = model.classes_[:2]
    with pytest.raises(ValueError, match="classes_"):
        model.predict(X)
