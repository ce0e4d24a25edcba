"""Under default settings, the stated estimate comes true on new rows."""

import numpy as np
import pandas as pd
import pytest

from lib.toolbox import BakeoffClassifier, BakeoffRegressor, bakeoff
from lib.toolbox._selection.conformal import fit_prediction_intervals

QUICK = {"methods": ["linear", "tree"]}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def make_panel(rng, n_subjects, first_key=0):
    """Return six visits of each subject, whose own level explains most of the target."""
    subjects = np.arange(n_subjects).repeat(6)
    table = pd.DataFrame({"bird": first_key + subjects, "dose": rng.normal(size=len(subjects))})
    levels = rng.normal(0, 10, n_subjects)
    return table.assign(y=levels[subjects] + 3 * table.dose + rng.normal(size=len(table)))


def compute_rmse(predictions, y):
    return np.sqrt(np.mean((np.asarray(predictions) - np.asarray(y)) ** 2))


@pytest.mark.parametrize(
    "encode_key", [lambda key: key, "B{}".format, lambda key: key * 7919 % 1000]
)
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_subjects_are_found_without_a_name_and_both_estimates_come_true(
    rng, encode_key, is_shuffled
):
    table = make_panel(rng, 140)
    table["bird"] = table.bird.map(encode_key)
    later_visits = table[:240:6]
    past = table[:240].drop(later_visits.index)
    study = bakeoff(past.sample(frac=1, random_state=0) if is_shuffled else past, "y", **QUICK)
    assert study.model.group_column_ == "bird"
    assert study.summary().startswith("On new rows with a new bird")
    for scenario, rows in [("cautious", table[240:]), ("known groups", later_visits)]:
        # The error on so few new rows has its own sampling error of about 10%.
        _, low, high, _ = study.model.scenarios_.loc[scenario]
        assert 0.8 * low < compute_rmse(study.model.predict(rows), rows.y) < 1.2 * high
    assert study.model.scenarios_.rmse["known groups"] < 3


def test_new_rows_of_known_subjects_change_which_estimate_leads(rng):
    table = make_panel(rng, 40)
    study = bakeoff(table, "y", predict=table[:20], **QUICK)
    assert study.summary().startswith("On new rows with a known bird")


def test_independent_rows_get_no_groups_time_order_or_leak(rng):
    X = pd.DataFrame({"age": rng.integers(20, 70, 400), "dose": np.arange(400) // 40})
    X["date"] = pd.date_range("2020", periods=400)
    X["job"] = rng.choice([*"abcdefghijkl"], 400)
    y = X.age / 10 + X.dose[rng.permutation(400)].to_numpy() + (X.job > "f") + rng.normal(size=400)
    assert list(BakeoffRegressor(**QUICK).fit(X, y).scenarios_.index) == ["cautious"]


def test_dated_rows_are_scored_forward_and_the_date_is_no_leak(rng):
    table = pd.DataFrame({"date": pd.date_range("2023", periods=260), "x": rng.normal(size=260)})
    table["y"] = rng.normal(size=260).cumsum()
    study = bakeoff(table[:230], "y", predict=table[230:], **QUICK)
    assert (study.model.time_column_, study.model.leaking_columns_) == ("date", [])
    scores = study.model.scenarios_
    assert scores.rmse["cautious"] > 1.5 * scores.rmse["same period"]
    assert compute_rmse(study.predictions.prediction, table.y[230:]) < scores.rmse_high["cautious"]


def test_groups_are_still_found_in_time_order(rng):
    table = make_panel(rng, 60).assign(visit=np.arange(360) % 6)
    study = bakeoff(table, "y", time="visit", **QUICK)
    assert study.summary().startswith("On new rows with a new bird and a later visit")
    assert study.model.leaderboard_.rmse["blend"] > 7


def test_a_year_is_a_feature_whose_trend_is_extrapolated(rng):
    table = pd.DataFrame({"year": range(1960, 2020), "y": 2 * np.arange(60) + rng.normal(size=60)})
    study = bakeoff(table, "y", **QUICK)
    assert study.model.predict(pd.DataFrame({"year": [2025]})) == pytest.approx(130, abs=10)
    assert "1,960" not in study.report()


@pytest.mark.parametrize("filled_fraction", [1, 0.6])
@pytest.mark.parametrize("empty_value", [0, np.nan])
def test_a_leak_is_in_the_headline_and_new_rows_may_lack_it(rng, filled_fraction, empty_value):
    income = rng.normal(size=1400)
    is_accepted = income + rng.normal(size=1400) > -0.7
    is_filled = is_accepted & (rng.random(1400) < filled_fraction)
    spending = np.where(is_filled, rng.lognormal(5, 1, 1400), empty_value)
    table = pd.DataFrame({"income": income, "spending": spending, "card": is_accepted * 1})
    study = bakeoff(table[:400], "card", **QUICK)
    assert "spending alone gives card away" in study.summary()
    assert "without spending, expect" in study.summary()
    new = table[400:]
    for lacking in (new.drop(columns="spending"), new.assign(spending=np.nan)):
        error_rate = np.mean(study.predict(lacking).prediction != new.card.to_numpy())
        expected = study.model.scenarios_.error_rate["without columns"]
        assert error_rate == pytest.approx(expected, abs=0.05)


def test_a_column_that_is_blank_in_the_new_rows_is_left_out_or_refused(rng):
    table = pd.DataFrame(rng.normal(size=(100, 2)), columns=["income", "x"])
    table["y"] = table.income + table.x + rng.normal(size=100)
    new = table.assign(income=np.nan)
    assert (
        bakeoff(table, "y", predict=new, **QUICK).summary().startswith("On new rows without income")
    )
    with pytest.raises(ValueError, match="Every row lacks income"):
        bakeoff(table, "y", **QUICK).predict(new)


def test_the_rmse_interval_covers_a_skewed_target(rng):
    is_covered = []
    for _ in range(30):
        X = rng.normal(size=(20_200, 3))
        y = np.exp(0.5 * X[:, 0] + 0.8 * rng.normal(size=len(X)))
        model = BakeoffRegressor(methods=["linear"], n_jobs=1).fit(X[:200], y[:200])
        predictions = model.predict(X[200:])
        assert predictions.min() >= 0
        blend = model.leaderboard_.loc["blend"]
        is_covered.append(blend.rmse_low <= compute_rmse(predictions, y[200:]) <= blend.rmse_high)
    assert np.mean(is_covered) >= 0.9


def test_prediction_intervals_cover_across_the_range_of_predictions(rng):
    predictions = rng.lognormal(0, 1, 41_000)
    y = predictions * rng.lognormal(-0.125, 0.5, len(predictions))
    low, high = (
        fit_prediction_intervals(predictions[:1000], y[:1000], 1000).predict(predictions[1000:]).T
    )
    is_covered = (low <= y[1000:]) & (y[1000:] <= high)
    by_fifth = is_covered[np.argsort(predictions[1000:])].reshape(5, -1).mean(axis=1)
    assert by_fifth == pytest.approx(0.9, abs=0.05)


def test_a_group_counts_once_in_an_interval(rng):
    X = rng.normal(size=(60, 2))
    y = (X[:, 0] + rng.normal(size=60) > 0) * 1
    model = BakeoffClassifier(methods=["linear"])
    widths = []
    for count in (1, 5):
        jittered = X.repeat(count, axis=0) + rng.normal(0, 1e-3, (60 * count, 2))
        blend = model.fit(
            jittered, y.repeat(count), groups=np.arange(60).repeat(count)
        ).leaderboard_.loc["blend"]
        widths.append(blend.log_loss_high - blend.log_loss_low)
    assert widths[1] == pytest.approx(widths[0], rel=0.35)


def test_repeats_of_a_weighted_row_stay_in_one_fold(rng):
    X = rng.integers(3, size=(200, 5)) * 1.0
    model = BakeoffClassifier(methods=["tree"]).fit(
        X, rng.integers(2, size=200), rng.integers(1, 8, 200)
    )
    assert model.leaderboard_.error_rate["blend"] > 0.4


def test_a_few_named_subjects_are_found(rng):
    table = make_panel(rng, 40).assign(bird=lambda rows: rows.bird // 5)
    table = table.assign(y=table.y + rng.normal(0, 20, 8)[table.bird])
    assert (
        bakeoff(table.rename(columns={"bird": "patient"}), "y", **QUICK).model.group_column_
        == "patient"
    )


@pytest.mark.parametrize(
    "times",
    [
        {"day": np.arange(300)[::-1]},
        {"created": 1.6e9 + 86_400 * np.arange(300)},
        {"Jahr": 1990 + np.arange(300) // 12},
        {"when": pd.date_range("2020", periods=300).astype(str)},
        {},
    ],
    ids=lambda times: next(iter(times), "row order"),
)
def test_time_order_is_found_whatever_its_name_or_format(rng, times):
    X = pd.DataFrame({"x": rng.normal(size=300), **times})
    model = BakeoffRegressor(**QUICK).fit(X, rng.normal(size=300).cumsum())
    assert list(model.scenarios_.index) == ["same period", "cautious"]


@pytest.mark.parametrize("kind", ["flag", "reason", "code", "text"])
def test_a_leak_is_found_in_any_kind_of_column(rng, kind):
    y = rng.random(400) < 0.3
    is_filled = y & (rng.random(400) < 0.7)
    columns = {
        "flag": is_filled * 1,
        "reason": np.where(is_filled, rng.choice(["price", "moved"], 400), "none"),
        "code": [f"D{code}" for code in rng.integers(15, size=400) + 15 * y],
        "text": [f"account {i} is {'closed' if label else 'active'}" for i, label in enumerate(y)],
    }
    X = pd.DataFrame({"x": rng.normal(size=400), kind: columns[kind]})
    assert BakeoffClassifier(methods=["linear"]).fit(X, y).leaking_columns_ == [kind]


def test_a_prediction_depends_on_no_other_row_and_keeps_the_targets_type(rng):
    y = rng.random(200) < 0.3
    table = pd.DataFrame(
        {"x": rng.normal(size=200), "fee": np.where(y, 5 + rng.random(200), np.nan), "y": y}
    )
    study = bakeoff(table, "y", **QUICK)
    row = np.argmin(y)
    assert study.model.predict_proba(table[row : row + 1]) == pytest.approx(
        study.model.predict_proba(table)[[row]]
    )
    assert study.model.score(table, table.y) == 1


def test_a_trend_is_found_under_large_group_effects_and_chance_matches_join_no_groups(rng):
    shops, months = np.divmod(np.arange(30 * 36), 36)
    X = pd.DataFrame({"shop": shops, "date": pd.date_range("2020", periods=36, freq="MS")[months]})
    X["discount"] = rng.uniform(0, 3, len(X)).round(1)
    y = rng.normal(0, 20, 30)[shops] + 0.03 * months**2 + X.discount + rng.normal(0, 3, len(X))
    model = BakeoffRegressor(methods=["linear"]).fit(X, y)
    assert (model.group_column_, model.time_column_) == ("shop", "date")
