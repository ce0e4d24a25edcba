import numpy as np
import pytest
from sklearn import ensemble
from sklearn import tree as sklearn_tree
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from lib import trees
from lib.datasets import load_table, make_friedman, make_led, make_twonorm, make_waveform
from lib.trees import (
    AdaBoostClassifier,
    BaggingClassifier,
    DecisionTreeClassifier,
    RandomForestClassifier,
)

WAVEFORM = make_waveform(1000, 0)
WAVEFORM_TEST = make_waveform(4000, 1)
FRIEDMAN = make_friedman(1, 1000, 0)
FRIEDMAN_TEST = make_friedman(1, 4000, 1)


@pytest.mark.parametrize("family", ["Bagging", "RandomForest", "ExtraTrees", "GradientBoosting"])
@pytest.mark.parametrize("kind", ["Classifier", "Regressor"])
def test_as_accurate_as_scikit_learn(family, kind):
    train, test = (WAVEFORM, WAVEFORM_TEST) if kind == "Classifier" else (FRIEDMAN, FRIEDMAN_TEST)
    actual, expected = (
        getattr(m, family + kind)(n_estimators=60, random_state=0) for m in (trees, ensemble)
    )
    assert actual.fit(*train).score(*test) == pytest.approx(
        expected.fit(*train).score(*test), abs=0.015
    )


def test_neither_threads_nor_the_order_of_rows_change_a_forest():
    X, y = WAVEFORM
    first = RandomForestClassifier(20, n_jobs=1, random_state=0).fit(X, y)
    second = RandomForestClassifier(20, n_jobs=3, random_state=0).fit(X[::-1], y[::-1])
    assert np.array_equal(
        first.predict_proba(WAVEFORM_TEST[0]), second.predict_proba(WAVEFORM_TEST[0])
    )


def test_oob_score_uses_only_estimators_that_did_not_draw_the_sample():
    X, y = WAVEFORM
    forest = RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    is_out_of_bag = forest.out_of_bag()
    predictions = forest.member_predictions(X)
    votes = np.array([(is_out_of_bag & (predictions == label)).sum(axis=0) for label in range(3)]).T
    assert is_out_of_bag.mean() == pytest.approx(1 / np.e, abs=0.005)
    assert (predictions == y)[~is_out_of_bag].mean() > 0.999
    np.testing.assert_allclose(
        forest.oob_decision_function_, votes / is_out_of_bag.sum(axis=0)[:, None]
    )
    assert forest.oob_score_ == pytest.approx(forest.score(*WAVEFORM_TEST), abs=0.03)


def test_fractional_weights_set_the_bootstrap_probabilities():
    weights = np.resize([0, 0.3, 0.7], 900)
    forest = RandomForestClassifier(50, random_state=0).fit(*make_twonorm(900, 0), weights)
    oob_fractions = forest.out_of_bag().reshape(-1, 3).mean(axis=0)
    np.testing.assert_allclose(oob_fractions, np.exp(-2 * weights[:3]), atol=0.02)


def test_a_subspace_tree_uses_only_its_own_features():
    bagged = BaggingClassifier(max_features=3, bootstrap=False, random_state=0).fit(*WAVEFORM)
    used = [
        frozenset(features[estimator.feature_importances_ > 0])
        for estimator, features in zip(bagged.estimators_, bagged.estimators_features_, strict=True)
    ]
    assert {len(features) for features in used} == {3}
    assert len(set(used)) > 5


def test_pruning_on_the_whole_sample_gives_smaller_trees_that_err_less_on_it():
    X, y = make_led(2000, 0)
    full, pruned = (
        BaggingClassifier(DecisionTreeClassifier(pruning=p), random_state=0).fit(X, y)
        for p in (None, "whole-sample")
    )
    errors = [(model.member_predictions(X) != y).sum(axis=1) for model in (full, pruned)]
    assert errors[1].mean() < errors[0].mean()
    assert all(
        a.tree_.node_count < b.tree_.node_count
        for a, b in zip(pruned.estimators_, full.estimators_, strict=True)
    )


@pytest.mark.parametrize("base_estimator", [GaussianNB(), KNeighborsClassifier(1)])
def test_any_classifier_can_be_bagged_or_arced(base_estimator):
    for model in (
        BaggingClassifier(base_estimator, voting="hard"),
        AdaBoostClassifier(base_estimator, n_estimators=10, resample=True),
    ):
        assert model.set_params(random_state=0).fit(*WAVEFORM).score(*WAVEFORM_TEST) > 0.7


@pytest.mark.parametrize("base", [GaussianNB(), KNeighborsClassifier(1), LogisticRegression(C=100)])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_draw_may_miss_a_class(base, n_classes):
    labels = np.r_[np.zeros(3, int), 1 + np.arange(97) % (n_classes - 1)]
    X = np.random.default_rng(0).normal(size=(100, 2)) + 12 * labels[:, None]
    y = np.array(["rare", "second", "third"])[labels]
    for model in (
        BaggingClassifier(base, n_estimators=60),
        AdaBoostClassifier(base, n_estimators=60, resample=True),
    ):
        model.set_params(random_state=0).fit(X, y)
        assert min(len(estimator.classes_) for estimator in model.estimators_) < n_classes
        assert model.score(X, y) >= 0.98


def test_base_estimator_without_sample_weight_needs_resampling():
    with pytest.raises(ValueError, match="must be resampled"):
        AdaBoostClassifier(KNeighborsClassifier()).fit(*WAVEFORM)


def test_samme_matches_scikit_learn_round_by_round():
    X = WAVEFORM[0].astype(np.float32)
    y = WAVEFORM[1]
    actual = AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=25).fit(X, y)
    expected = ensemble.AdaBoostClassifier(
        sklearn_tree.DecisionTreeClassifier(max_depth=2), n_estimators=25
    ).fit(X, y)
    np.testing.assert_allclose(actual.estimator_weights_, expected.estimator_weights_)
    assert np.array_equal(list(actual.staged_predict(X)), list(expected.staged_predict(X)))


def test_adaboost_satisfies_its_training_error_bound():
    X, y = make_twonorm(300, 0)
    boosted = AdaBoostClassifier(keep_weights=True, random_state=0).fit(X, y)
    errors = boosted.estimator_errors_
    is_wrong = boosted.member_predictions(X) != y
    np.testing.assert_allclose((boosted.sample_weights_[1:] * is_wrong[:-1]).sum(axis=1), 0.5)
    training_errors = [np.mean(prediction != y) for prediction in boosted.staged_predict(X)]
    assert (training_errors <= np.cumprod(2 * np.sqrt(errors * (1 - errors)))).all()


def test_arc_x4_weights_by_the_fourth_power_of_mistakes():
    X, y = WAVEFORM
    arced = AdaBoostClassifier(n_estimators=6, algorithm="arc-x4", keep_weights=True).fit(X, y)
    expected = 1 + (arced.member_predictions(X)[:-1] != y).sum(axis=0) ** 4
    np.testing.assert_allclose(arced.sample_weights_[-1], expected / expected.sum())


def test_arc_gv_has_the_larger_minimum_margin():
    X, y = make_twonorm(200, 0)
    base_estimator = DecisionTreeClassifier(max_leaf_nodes=8, pruning="leaf-count")
    min_margins = [
        AdaBoostClassifier(base_estimator, n_estimators=200, algorithm=name, random_state=0)
        .fit(X, y)
        .predict_proba(X)[range(200), y]
        .min()
        for name in ("M1", "arc-gv")
    ]
    assert 0.5 < min_margins[0] < min_margins[1]


def test_boosting_stops_at_a_perfect_or_too_weak_estimator():
    assert len(AdaBoostClassifier().fit([[0], [1]], [0, 1]).estimators_) == 1
    with pytest.raises(ValueError, match="less than half"):
        soybean = load_table("soybean")
        AdaBoostClassifier(algorithm="M1").fit(soybean.X, soybean.y)


def test_gradient_boosting_on_squared_error_matches_scikit_learn():
    X = FRIEDMAN[0].astype(np.float32)
    y = FRIEDMAN[1]
    actual = trees.GradientBoostingRegressor(30, max_bins=None).fit(X, y)
    expected = ensemble.GradientBoostingRegressor(n_estimators=30).fit(X, y)
    np.testing.assert_allclose(list(actual.staged_predict(X)), list(expected.staged_predict(X)))


def test_gradient_boosting_lowers_the_log_loss_every_round():
    credit = load_table("german_credit")
    model = trees.GradientBoostingClassifier(40, random_state=0).fit(credit.X, credit.y)
    assert (
        np.diff([log_loss(credit.y, p) for p in model.staged_predict_proba(credit.X)]) < 0
    ).all()


@pytest.mark.parametrize("weight", [0.001, 2, 10, 5000])
def test_the_scale_of_the_weights_does_not_switch_bagging_off(weight):
    forest = RandomForestClassifier(20, random_state=0).fit(*WAVEFORM, np.full(1000, weight))
    assert forest.out_of_bag().mean() == pytest.approx(1 / np.e, abs=0.02)


def test_forest_importances_rank_informative_features_first():
    importances = (
        trees.RandomForestRegressor(20, random_state=0).fit(*FRIEDMAN).feature_importances_
    )
    assert importances[:5].min() > 2 * importances[5:].max()


def test_base_estimator_that_cannot_read_categories_is_refused():
    votes = load_table("house_votes")
    with pytest.raises(ValueError, match="cannot read categories"):
        BaggingClassifier(KNeighborsClassifier()).fit(votes.X, votes.y)
