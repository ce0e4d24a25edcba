"""The folds, the stacking, the exported predictors and the estimators."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import optimize, sparse
from scipy.special import log_softmax
from sklearn.datasets import make_classification
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss

from lib.datasets import make_friedman
from lib.toolbox import BakeoffClassifier, BakeoffRegressor
from lib.toolbox._selection import folds, learners
from lib.toolbox._selection.candidates import METHODS, build_candidates, find_skipped_methods
from lib.toolbox._selection.cross_validation import cross_validate_candidates
from lib.toolbox._selection.preprocessing import fit_preprocessor
from lib.toolbox._selection.stacking import fit_stacking_weights
from tests.toolbox.patients import make_patient_table, make_samples, run_serially


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_stacking_finds_what_a_general_optimizer_does(rng, n_classes):
    y = rng.integers(n_classes, size=200)
    weights = rng.uniform(0.5, 1.5, 200)
    one_hot = np.eye(n_classes)[y]
    scores = np.array([k * one_hot + rng.normal(size=one_hot.shape) for k in (1, 0.5, -0.5)])
    smoothing = 2 / n_classes / (np.bincount(y)[y, None] + 2)
    targets = weights[:, None] * np.where(one_hot, 1 - smoothing, smoothing / (n_classes - 1))

    def compute_loss(w):
        return np.sum((w - 1) ** 2) - np.sum(targets * log_softmax(np.tensordot(w, scores, 1), 1))

    expected = optimize.minimize(compute_loss, np.ones(3), bounds=[(0, None)] * 3).x
    actual, _ = fit_stacking_weights(scores, y, weights, np.ones(3), np.full(3, 2.0))
    assert actual == pytest.approx(expected, abs=0.01)
    assert expected[2] == 0


def test_weighted_ridge_agrees_with_scikit_learn(rng):
    X = rng.normal(size=(30, 5))
    data = learners.TrainingSet(None, rng.normal(size=30), rng.random(30), 0, 0)
    expected = Ridge(alpha=10, fit_intercept=False).fit(X, data.y, data.weights).coef_
    assert learners.solve_ridge_path(X, data, np.eye(5), [0.1])[0][:, 0] == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_every_exported_predictor_equals_its_learner(n_classes):
    table = make_patient_table(240)
    y = table.age.to_numpy() % n_classes if n_classes else (table.age.to_numpy() - 55) / 20
    samples = make_samples(table[["visit", "age", "cost", "city"]], y, n_classes)
    views = fit_preprocessor(samples.take(np.arange(160)), np.arange(160))
    new_views = views.preprocessor.transform(samples.features)
    data = learners.TrainingSet(views, y[:160], np.ones(160), n_classes, 0)
    methods = set(METHODS) - set(find_skipped_methods(METHODS, 160, n_classes))
    for candidate in build_candidates(methods, 160, n_classes, True):
        learner = candidate.fit(data)
        for index, expected in enumerate(learner.predict_scores(new_views)):
            actual = learner.export_predictor(index).predict_scores(new_views)
            np.testing.assert_allclose(actual, expected, atol=2e-3, err_msg=candidate.method)


def test_folds_are_stratified_and_keep_groups_whole(rng):
    samples = make_samples(rng.normal(size=(100, 2)), (np.arange(100) < 10) * 1, 2)
    plan = folds.make_fold_plan(samples, None, None, 0)
    assert [samples.y[fold.test_rows].sum() for fold in plan.outer] == [2] * 5
    groups = rng.integers(20, size=100)
    plan = folds.make_fold_plan(samples, groups, None, 0)
    for fold, inner_folds in zip(plan.outer, plan.inner, strict=True):
        for own in [fold, *inner_folds]:
            held_out = groups[np.append(own.test_rows, fold.test_rows)]
            assert not np.isin(groups[plan.training_rows[own.fit_index]], held_out).any()


@pytest.mark.parametrize("has_groups", [False, True])
def test_folds_in_time_train_only_on_the_past_of_other_groups(rng, has_groups):
    times = rng.integers(30, size=300)
    groups = rng.integers(40, size=300) if has_groups else np.arange(300)
    samples = make_samples(rng.normal(size=(300, 2)), rng.normal(size=300), 0)
    plan = folds.make_fold_plan(samples, groups if has_groups else None, times, 0)
    assert sum(len(fold.test_rows) for fold in plan.outer) > 200
    for fold, inner_folds in zip(plan.outer, plan.inner, strict=True):
        training = plan.training_rows[fold.fit_index]
        start = times[fold.test_rows].min()
        assert times[training].max() < start
        assert not np.isin(groups[training], groups[fold.test_rows]).any()
        assert all(times[inner.test_rows].max() < start for inner in inner_folds)


def test_copies_are_told_from_chance_agreements(rng):
    X = rng.normal(size=(50, 3))
    assert folds.find_copies(np.vstack([X, X[:5]])).tolist() == [*range(50), *range(5)]
    assert len(set(folds.find_copies(rng.integers(2, size=(200, 3)) * 1.0))) == 200


def test_copies_do_not_flatter_the_estimate(rng):
    model = BakeoffClassifier(methods=["neighbours"])
    model.fit(np.tile(rng.normal(size=(60, 5)), (3, 1)), np.tile(np.arange(60) % 2, 3))
    assert model.n_copies_ == 120
    assert model.leaderboard_.error_rate["blend"] > 0.3


def test_no_label_of_a_fold_reaches_its_nested_scores():
    table = make_patient_table(200)
    X = table[["age", "cost"]].assign(ward=(table.index % 50).astype(str))
    samples = make_samples(X, (table.outcome == "ill").to_numpy(int), 2)
    plan = folds.make_fold_plan(samples, None, None, 0)
    candidates = build_candidates(["linear", "neighbours"], 200, 2, False)
    is_own = np.isin(np.arange(200), plan.outer[0].test_rows)

    def compute_scores(y, nested):
        changed = replace(samples, y=y)
        results = cross_validate_candidates(changed, candidates, plan, nested, 0, run_serially)
        return results.scores["blend"][is_own[results.rows]]

    flipped = samples.y ^ is_own
    assert np.array_equal(compute_scores(samples.y, True), compute_scores(flipped, True))
    assert not np.allclose(compute_scores(samples.y, False), compute_scores(flipped, False))


def test_the_default_leaderboard_does_not_beat_chance_on_noise(rng):
    model = BakeoffClassifier(methods=["linear", "neighbours", "naive Bayes"])
    losses = [
        model.fit(rng.normal(size=(60, 10)), np.arange(60) % 2).leaderboard_.log_loss["blend"]
        for _ in range(10)
    ]
    assert np.mean(losses) >= np.log(2)


def test_every_method_learns_whatever_the_threads_row_order_or_frame_library():
    table = make_patient_table(300)
    X = table.drop(columns="outcome")
    y = table.outcome.to_numpy(object)
    y[0] = "once only"
    model = BakeoffClassifier(n_jobs=1).fit(X[:100], y[:100])
    other = BakeoffClassifier(n_jobs=2).fit(pl.from_pandas(X[99::-1]), y[99::-1])
    probabilities = model.predict_proba(X[100:])
    assert np.array_equal(probabilities, pickle.loads(pickle.dumps(other)).predict_proba(X[100:]))
    assert set(model.leaderboard_.index) == {*METHODS, "blend", "baseline"}
    assert log_loss(y[100:], probabilities, labels=model.classes_) < 0.45


def test_regression_estimates_its_own_error_in_any_unit():
    X, y = make_friedman(1, 200, 0)
    X_new, y_new = make_friedman(1, 1000, 1)
    model = BakeoffRegressor().fit(1e-6 * X + 5, 1e6 * y + 1e9)
    error = np.sqrt(np.mean((model.predict(1e-6 * X_new + 5) - 1e6 * y_new - 1e9) ** 2))
    assert error < 0.5e6 * y_new.std()
    assert model.leaderboard_.rmse["blend"] == pytest.approx(error, rel=0.25)
    assert set(model.skipped_methods_) == {"naive Bayes", "AdaBoost"}


@pytest.mark.parametrize("estimator_class", [BakeoffClassifier, BakeoffRegressor])
def test_columns_that_are_constant_up_to_rounding_give_the_baseline(estimator_class):
    y = np.arange(30) % 2
    X = np.column_stack([np.where(y, 0.3, 0.1 + 0.2), np.full(30, np.nan)])
    losses = estimator_class().fit(X, y).leaderboard_.iloc[:, 0]
    assert losses["blend"] == pytest.approx(losses["baseline"], rel=0.05)


def test_a_category_with_many_levels_is_learned(rng):
    towns = rng.integers(150, size=1500)
    X = pd.DataFrame({"town": [f"T{town}" for town in towns], "x": rng.normal(size=1500)})
    y = rng.normal(0, 10, 150)[towns] + 3 * X.x + rng.normal(size=1500)
    model = BakeoffRegressor(methods=["linear", "tree"]).fit(X, y)
    assert model.leaderboard_.rmse["blend"] < 1.3
    assert model.leaderboard_.rmse["tree"] < 4
    assert model.scenarios_.rmse["cautious"] > 8


def test_free_text_and_wide_sparse_matrices_are_learned(rng):
    y = rng.integers(2, size=200)
    words = np.array(["box", "tea", "price", "taste", "order", "smell", "pack"])
    reviews = [" ".join([*rng.choice(words, 8), ["awful", "great"][label]]) for label in y]
    wide = sparse.random_array((200, 5000), density=0.002, rng=rng, format="lil")
    wide[:, [7]] = 2.0 * y[:, None] - 1
    for X in (pd.DataFrame({"review": reviews}), wide.tocsr()):
        model = BakeoffClassifier(methods=["linear"]).fit(X[:150], y[:150])
        assert model.score(X[150:], y[150:]) == 1


@pytest.mark.parametrize("method", METHODS)
def test_sample_weights_reach_every_method_and_the_scores(rng, method):
    X = rng.normal(size=(300, 2))
    is_heavy = np.arange(300) < 120
    y = (X[:, 0] > 0) == is_heavy
    model = BakeoffClassifier(methods=[method], nested=False).fit(X, y, np.where(is_heavy, 1, 0.01))
    X_new = rng.normal(size=(200, 2))
    assert model.score(X_new, X_new[:, 0] > 0) > 0.7
    assert model.leaderboard_.error_rate["blend"] < 0.25


def test_date_strings_are_ordered_as_dates():
    X, y = make_classification(60, 5, random_state=0)
    dates = pd.date_range("2023-01-01", periods=60, freq="11D")
    model = BakeoffClassifier(methods=["linear"])
    expected = model.fit(X, y, times=dates).leaderboard_
    pd.testing.assert_frame_equal(
        model.fit(X, y, times=dates.strftime("%d/%m/%Y")).leaderboard_, expected
    )


def test_methods_that_cannot_scale_are_skipped():
    assert list(find_skipped_methods(METHODS, 50_000, 2)) == ["SVM"]


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"methods": ["magic"]}, {}, "each of methods"),
        ({"methods": "linear"}, {}, "must list"),
        ({}, {"groups": [1, 2]}, "groups has shape"),
        ({}, {"groups": [1, 2] * 10}, "too few groups"),
        ({}, {"times": [1, None] * 10}, "times is missing at position 1"),
        ({}, {"times": ["soon", "later"] * 10}, "times needs a date or a number"),
    ],
)
def test_bad_arguments_are_named(rng, options, arguments, message):
    with pytest.raises(ValueError, match=message):
        BakeoffClassifier(**options).fit(rng.normal(size=(20, 2)), [0, 1] * 10, **arguments)
