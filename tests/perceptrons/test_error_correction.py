import numpy as np
import pytest
from sklearn import datasets, linear_model
from sklearn.exceptions import ConvergenceWarning

from lib.perceptrons import Perceptron

X, y = datasets.load_digits(return_X_y=True)  # whole numbers, so the arithmetic is exact


@pytest.mark.parametrize("labels", [y, y % 2], ids=["ten classes", "two"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"tol": None, "max_iter": 7},
        {"fit_intercept": False},
        {"eta0": 0.5, "tol": 2.0, "n_iter_no_change": 2},
    ],
    ids=str,
)
def test_the_weights_are_scikit_learns(labels, dtype, settings):
    actual, expected = (
        make(shuffle=False, **settings).fit(X.astype(dtype), labels)
        for make in (Perceptron, linear_model.Perceptron)
    )
    np.testing.assert_array_equal(actual.coef_, expected.coef_)
    np.testing.assert_array_equal(actual.intercept_, expected.intercept_)
    np.testing.assert_array_equal(actual.predict(X), expected.predict(X))


@pytest.mark.parametrize("seed", range(10))
def test_mistakes_stay_within_novikoffs_bound(seed):
    points = np.random.default_rng(seed).normal(size=(200, 4))
    points = points[np.abs(points[:, 0]) > 0.2]
    model = Perceptron(fit_intercept=False, tol=None, random_state=seed)
    model.fit(points, points[:, 0] > 0)
    assert model.converged_.all()
    assert model.score(points, points[:, 0] > 0) == 1
    assert 0 < model.n_mistakes_[0] <= (points**2).sum(axis=1).max() / 0.2**2


def test_exclusive_or_never_converges():
    model = Perceptron(tol=None, max_iter=50).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert (model.n_iter_, model.converged_.tolist()) == (50, [False])


def test_the_seed_fixes_the_shuffle():
    first, again, other = (Perceptron(random_state=seed).fit(X, y).coef_ for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_reaching_max_iter_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        Perceptron(max_iter=2).fit(X, y)


def test_overflow_is_named():
    with pytest.raises(ValueError, match="overflow"):
        Perceptron().fit(X * 1e200, y)


@pytest.mark.parametrize(
    "setting", [{"eta0": 0}, {"tol": -1}, {"max_iter": 0}, {"shuffle": "no"}], ids=str
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Perceptron(**setting).fit(X, y)
