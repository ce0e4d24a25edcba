import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

from lib.datasets import make_ratings
from lib.recommend import (
    Baseline,
    Factorization,
    ItemNeighbors,
    LatentClasses,
    PreferenceFactorization,
    UserNeighbors,
)

X, y = make_ratings(12_000, 120, 60, 0)
PERSONALIZED_MODELS = [
    UserNeighbors(20),
    ItemNeighbors(10),
    LatentClasses(shrinkage=1, random_state=0),
    Factorization(8, random_state=0),
    Factorization(8, implicit=True, random_state=0),
    Factorization(8, solver="als", max_iter=10, random_state=0),
]
ALL_MODELS = [Baseline(), *PERSONALIZED_MODELS, PreferenceFactorization(4, random_state=0)]


def compute_test_error(model):
    return np.std(clone(model).fit(X[2000:], y[2000:]).predict(X[:2000]) - y[:2000])


@pytest.mark.parametrize("model", PERSONALIZED_MODELS, ids=repr)
def test_model_beats_the_baseline_on_low_rank_ratings(model):
    assert 0.78 < compute_test_error(model) < compute_test_error(Baseline()) - 0.05


@pytest.mark.parametrize("model", ALL_MODELS, ids=repr)
def test_string_identifiers_unseen_keys_and_ranking(model):
    named = pd.DataFrame({"who": [f"u{u}" for u in X[:900, 0]], "what": X[:900, 1] * 7})
    ratings = y[:900].clip(1)
    integer_model = clone(model).fit(X[:900], ratings)
    model = clone(model).fit(named, ratings)
    assert np.array_equal(model.predict(named), integer_model.predict(X[:900]))
    unseen = model.predict([["nobody", 0], ["nobody else", 0], ["u1", -1], ["nobody", -1]])
    assert np.isfinite(unseen).all() and unseen[0] == unseen[1]
    rated = set(named.what[named.who == "u1"])
    recommended = model.recommend("u1", 1000)
    assert sorted(recommended) == sorted(set(named.what) - rated)
    assert np.all(np.diff(model.predict([["u1", item] for item in recommended])) <= 0)


def test_als_ends_at_each_items_ridge_solution():
    model = Factorization(3, solver="als", biases=False, random_state=0).fit(X, y)
    is_item = X[:, 1] == model.items_[5]
    P = model.user_factors_[model.users_.get_indexer(X[is_item, 0])]
    exact = np.linalg.solve(P.T @ P + 0.1 * len(P) * np.eye(3), P.T @ (y[is_item] - y.mean()))
    assert model.item_factors_[5] == pytest.approx(exact, abs=1e-3)


def test_preferences_solve_the_dense_weighted_problem_with_any_number_of_threads():
    pairs = np.unique(make_ratings(30_000, 900, 300, 1)[0], axis=0)
    serial, threaded = (
        PreferenceFactorization(3, n_jobs=n, random_state=0).fit(pairs, np.full(len(pairs), 4))
        for n in (1, 2)
    )
    assert np.array_equal(serial.item_factors_, threaded.item_factors_)
    is_observed = serial.users_.isin(pairs[pairs[:, 1] == serial.items_[7], 0])
    P = serial.user_factors_[:-1]
    weights = np.where(is_observed, 4, 1)
    exact = np.linalg.solve(P.T * weights @ P + 10 * np.eye(3), P.T @ (weights * is_observed))
    assert serial.item_factors_[7] == pytest.approx(exact, abs=1e-3)


def test_weights_of_a_repeated_pair_add_up():
    pairs, counts = np.unique(X, axis=0, return_counts=True)
    listed, summed = (
        PreferenceFactorization(3, random_state=0).fit(table, weights).predict(pairs)
        for table, weights in ((pairs.repeat(counts, axis=0), np.ones(len(X))), (pairs, counts))
    )
    assert listed == pytest.approx(summed, abs=0.01)


def test_occasion_biases_improve_the_fit():
    day = np.arange(len(y)) % 2
    table = np.column_stack([X, day])
    shifted = y + np.where(day == X[:, 0] % 2, 1, -1)
    static, temporal = (
        Factorization(8, occasions=flag, random_state=0).fit(table, shifted)
        for flag in (False, True)
    )
    assert temporal.score(table, shifted) > static.score(table, shifted) + 0.2


@pytest.mark.parametrize(
    ("model", "table", "ratings", "message"),
    [
        (Baseline(), [[1], [2]], [1, 2], "columns user, item"),
        (Baseline(), [[1, None]], [1], "missing"),
        (Baseline(), [[1, 2]], [np.nan], "NaN"),
        (Baseline(), [[1, 2]], [1, 2], "one rating for each"),
        (Baseline(), [[1, 2]], None, "one rating for each"),
        (Baseline(), sparse.eye_array(2), [1, 2], "sparse table"),
        (Factorization(solver="als"), [[1, 2], [2, 2]], [1, 1e20], "scale it down"),
        (Factorization(occasions=True), [[1, 2]], [1], "occasion"),
        (Factorization(solver="als", implicit=True), [[1, 2]], [1], "needs solver"),
        (PreferenceFactorization(), [[1, 2]], [0], "at least 1"),
    ],
)
def test_invalid_arguments_raise(model, table, ratings, message):
    with pytest.raises(ValueError, match=message):
        model.fit(table, ratings)


def test_recommend_rejects_a_list_of_users():
    with pytest.raises(ValueError, match="one user"):
        Baseline().fit(X, y).recommend([1, 2])


def test_divergence_names_the_learning_rate():
    with pytest.raises(FloatingPointError, match="learning rate of 5"):
        Factorization(learning_rate=5).fit(X, y)
