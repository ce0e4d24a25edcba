"""Parameters, methods and attributes mean what they mean in scikit-learn."""

import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score, log_loss

from lib import trees
from lib.datasets import make_friedman, make_waveform

WAVEFORM = make_waveform(600, 0)[0].astype(np.float32), make_waveform(600, 0)[1]
FRIEDMAN = make_friedman(1, 600, 0)[0].astype(np.float32), make_friedman(1, 600, 0)[1]
NAMES = [name for name in trees.__all__ if name != "Tree"]


def get_reference(name):
    return getattr(sklearn.tree if "Decision" in name else sklearn.ensemble, name)


def fit_both(name, data=None, **parameters):
    data = data or (WAVEFORM if "Classifier" in name else FRIEDMAN)
    exact = {"max_bins": None} if "Gradient" in name else {}
    actual = getattr(trees, name)(random_state=0, **exact, **parameters).fit(*data)
    return actual, get_reference(name)(random_state=0, **parameters).fit(*data), data[0]


@pytest.mark.parametrize("name", NAMES)
def test_parameters_and_public_names_exist(name):
    actual, expected, _ = fit_both(name, **({} if "Decision" in name else {"n_estimators": 2}))
    omitted = {"monotonic_cst", "init", "init_", "estimator_params", "estimator", "class_weight"}
    if name == "GradientBoostingClassifier":
        omitted.add("alpha")
    public = {attribute for attribute in dir(expected) if not attribute.startswith(("_", "set_"))}
    assert public - omitted - set(dir(actual)) == set()
    assert set(expected.get_params(False)) - set(actual.get_params()) <= {"monotonic_cst", "init"}


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("DecisionTreeClassifier", {"min_samples_leaf": 0.07, "criterion": "log_loss"}),
        ("DecisionTreeClassifier", {"min_samples_split": 0.2}),
        ("DecisionTreeClassifier", {"max_leaf_nodes": 7}),
        ("DecisionTreeClassifier", {"min_impurity_decrease": 0.03, "criterion": "entropy"}),
        ("DecisionTreeClassifier", {"max_depth": 2, "class_weight": {0: 5, 2: 0.3}}),
        ("DecisionTreeClassifier", {"max_depth": 2, "class_weight": "balanced"}),
        ("DecisionTreeRegressor", {"max_leaf_nodes": 20}),
        ("DecisionTreeRegressor", {"min_impurity_decrease": 0.2}),
    ],
)
def test_tree_parameters_match_scikit_learn(name, parameters):
    X, y = WAVEFORM if "Classifier" in name else FRIEDMAN
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))  # so that no two splits tie
    actual, expected, _ = fit_both(name, (X, y, weights), **parameters)
    method = "predict_proba" if is_classifier(actual) else "predict"
    np.testing.assert_allclose(getattr(actual, method)(X), getattr(expected, method)(X))
    np.testing.assert_allclose(actual.feature_importances_, expected.feature_importances_)
    paths = actual.decision_path(X)
    np.testing.assert_array_equal(paths.sum(axis=1), expected.decision_path(X).sum(axis=1))
    np.testing.assert_array_equal(paths[np.arange(len(X)), actual.apply(X)], 1)


@pytest.mark.parametrize("name", ["DecisionTreeClassifier", "DecisionTreeRegressor"])
def test_cost_complexity_pruning_path_match_scikit_learn(name):
    data = WAVEFORM if "Classifier" in name else FRIEDMAN
    actual, expected = (
        estimator_type(max_depth=3, min_samples_leaf=30).cost_complexity_pruning_path(*data)
        for estimator_type in (getattr(trees, name), get_reference(name))
    )
    np.testing.assert_allclose(actual.ccp_alphas, expected.ccp_alphas)
    np.testing.assert_allclose(actual.impurities, expected.impurities)


def test_adaboost_scores_and_importances_match_scikit_learn():
    for y in (WAVEFORM[1], np.where(WAVEFORM[1] > 0, "yes", "no")):
        actual, expected, X = fit_both("AdaBoostClassifier", (WAVEFORM[0], y), n_estimators=10)
        np.testing.assert_allclose(actual.decision_function(X), expected.decision_function(X))
        np.testing.assert_allclose(
            list(actual.staged_decision_function(X)), list(expected.staged_decision_function(X))
        )
        assert list(actual.staged_score(X, y)) == list(expected.staged_score(X, y))
        np.testing.assert_allclose(actual.feature_importances_, expected.feature_importances_)
        assert (actual.estimators_[3].predict(X) == expected.estimators_[3].predict(X)).all()


def test_gradient_boosting_attributes_match_scikit_learn():
    actual, expected, X = fit_both("GradientBoostingRegressor", n_estimators=10, max_leaf_nodes=5)
    np.testing.assert_allclose(actual.train_score_, expected.train_score_)
    np.testing.assert_allclose(actual.feature_importances_, expected.feature_importances_)
    np.testing.assert_allclose(
        *(model.estimators_[4, 0].predict(X) for model in (actual, expected))
    )
    assert actual.apply(X).shape == expected.apply(X).shape


@pytest.mark.parametrize("loss", ["absolute_error", "huber", "quantile"])
def test_gradient_boosting_regression_losses_match_scikit_learn(loss):
    actual, expected, X = fit_both("GradientBoostingRegressor", n_estimators=30, loss=loss)
    np.testing.assert_allclose(actual.train_score_, expected.train_score_, rtol=0.06)
    assert np.mean(actual.predict(X) > FRIEDMAN[1]) == pytest.approx(
        np.mean(expected.predict(X) > FRIEDMAN[1]), abs=0.04
    )


@pytest.mark.parametrize("loss", ["log_loss", "exponential"])
def test_gradient_boosting_classification_losses_match_scikit_learn(loss):
    data = WAVEFORM[0], WAVEFORM[1] > 0
    actual, expected, X = fit_both("GradientBoostingClassifier", data, n_estimators=10, loss=loss)
    np.testing.assert_allclose(actual.train_score_, expected.train_score_, rtol=0.05)
    assert log_loss(data[1], actual.predict_proba(X)) == pytest.approx(
        log_loss(data[1], expected.predict_proba(X)), rel=0.05
    )
    steps = sum(estimator.predict(X) for estimator in actual.estimators_[:, 0])
    np.testing.assert_allclose(actual.decision_function(X), actual.baseline_ + 0.1 * steps)


def test_gradient_boosting_stops_early():
    parameters = {"n_estimators": 500, "learning_rate": 0.5, "n_iter_no_change": 3}
    actual, expected, _ = fit_both("GradientBoostingRegressor", **parameters)
    assert 3 < actual.n_estimators_ == len(actual.train_score_) < 3 * expected.n_estimators_


@pytest.mark.parametrize("name", ["RandomForestClassifier", "GradientBoostingClassifier"])
def test_warm_start_continues_the_same_model(name):
    X, y = WAVEFORM
    model = getattr(trees, name)(3, warm_start=True, verbose=1, random_state=0).fit(X, y)
    first = np.ravel(model.estimators_)[0]
    model.set_params(n_estimators=6).fit(X, y)
    with pytest.raises(ValueError, match="same features"):
        model.fit(X[:, :5], y)
    assert np.ravel(model.estimators_)[0] is first
    np.testing.assert_allclose(model.predict_proba(X), clone(model).fit(X, y).predict_proba(X))


@pytest.mark.parametrize("name", NAMES)
def test_failed_fit_leaves_the_estimator_unfitted(name):
    X = WAVEFORM[0][:30]
    y = WAVEFORM[1][:30]
    model = getattr(trees, name)().fit(X, y)
    with pytest.raises(ValueError, match="negative"):
        model.fit(X, y, -np.ones(30))
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {True: 8}])
def test_forest_class_weight_match_scikit_learn(class_weight):
    data = WAVEFORM[0], WAVEFORM[0][:, 0] + WAVEFORM[0][:, 10] / 3 > 2.5
    actual, expected, X = fit_both(
        "RandomForestClassifier", data, class_weight=class_weight, max_depth=1, n_estimators=200
    )
    mean_probability = actual.predict_proba(X)[:, 1].mean()
    assert mean_probability > 2 * data[1].mean()
    assert mean_probability == pytest.approx(expected.predict_proba(X)[:, 1].mean(), abs=0.03)


@pytest.mark.parametrize(("max_samples", "expected_count"), [(None, 600), (50, 50), (0.25, 150)])
@pytest.mark.parametrize("bootstrap", [True, False])
def test_bagging_exposes_its_drawn_samples_and_features(max_samples, expected_count, bootstrap):
    X, y = FRIEDMAN
    model = trees.BaggingRegressor(
        max_samples=max_samples,
        max_features=0.5,
        bootstrap=bootstrap,
        bootstrap_features=bootstrap,
        random_state=0,
    ).fit(X, y)
    predictions = [
        estimator.predict(X[:, features])
        for estimator, features in zip(model.estimators_, model.estimators_features_, strict=True)
    ]
    np.testing.assert_allclose(model.predict(X), np.mean(predictions, axis=0))
    for rows, predicted in zip(model.estimators_samples_, predictions, strict=True):
        assert len(rows) == expected_count
        assert bootstrap or len(set(rows)) == expected_count
        np.testing.assert_allclose(predicted[rows], y[rows])


def test_forest_methods_agree_with_its_trees():
    X = WAVEFORM[0]
    y = WAVEFORM[1] > 0
    forest = trees.RandomForestClassifier(30, oob_score=f1_score, random_state=0).fit(X, y)
    assert forest.oob_score_ == f1_score(y, forest.oob_decision_function_.argmax(axis=1))
    probabilities = np.mean([tree.predict_proba(X) for tree in forest.estimators_], axis=0)
    np.testing.assert_allclose(np.exp(forest.predict_log_proba(X)), probabilities)
    paths, offsets = forest.decision_path(X)
    assert (paths[np.arange(len(X))[:, None], forest.apply(X) + offsets[:-1]].toarray() == 1).all()


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (trees.DecisionTreeRegressor(criterion="poisson"), "criterion must be one of"),
        (trees.DecisionTreeClassifier(min_samples_leaf=1.5), "min_samples_leaf"),
        (trees.DecisionTreeClassifier(pruning="leaf-count"), "max_leaf_nodes"),
        (trees.ExtraTreesClassifier(max_samples=5), "needs bootstrap=True"),
        (trees.BaggingClassifier(max_samples=601, bootstrap=False), "exceeds the 600 samples"),
        (trees.GradientBoostingClassifier(loss="exponential"), "needs 2 classes"),
    ],
)
def test_invalid_parameters_are_named(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*WAVEFORM)
