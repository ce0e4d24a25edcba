"""Linear TD(lambda), its fixed point, and the residual algorithms."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from lib.reinforcement import Episodes, residual_descent, td_fixed_point, td_lambda
from tests.reinforcement import reference_learners

ONE_EPISODE = Episodes([[[1.0], [1.0]]], [1])


def make_random_episodes(seed):
    rng = np.random.default_rng(seed)
    observations = [rng.normal(size=(n, 3)) for n in rng.integers(1, 9, size=8)]
    return observations, [rng.normal(size=len(X)) for X in observations]


@pytest.mark.parametrize("update", ["step", "episode", "batch"])
@pytest.mark.parametrize(("trace_decay", "discount"), [(0, 1), (0.6, 0.9), (1, 1), (1, 0)])
def test_td_lambda_matches_the_reference(update, trace_decay, discount):
    data = make_random_episodes(0)
    initial = np.array([0.3, -1, 2])
    expected = initial
    for _ in range(3):
        expected = reference_learners.run_td_epoch(
            *data, expected, trace_decay, 0.02, discount, update
        )
    settings = {"initial": initial, "discount": discount, "update": update, "n_epochs": 3}
    assert td_lambda(Episodes(*data), trace_decay, 0.02, **settings) == pytest.approx(expected)
    assert initial.tolist() == [0.3, -1, 2]


@pytest.mark.parametrize("seed", range(5))
def test_td1_fixed_point_is_the_regression_on_returns(seed):
    observations, rewards = make_random_episodes(seed)
    returns = np.concatenate([r[::-1].cumsum()[::-1] for r in rewards])
    regression = LinearRegression(fit_intercept=False).fit(np.vstack(observations), returns)
    assert td_fixed_point(Episodes(observations, rewards), 1) == pytest.approx(regression.coef_)


@pytest.mark.parametrize("trace_decay", [0, 0.5, 1])
def test_batch_td_reaches_the_fixed_point_even_with_redundant_features(trace_decay):
    observations, rewards = make_random_episodes(1)
    episodes = Episodes([np.c_[X, X[:, 0], 0 * X[:, 0]] for X in observations], rewards)
    settings = {"initial": np.arange(5), "discount": 0.9}
    learned = td_lambda(episodes, trace_decay, 0.002, update="batch", n_epochs=80_000, **settings)
    assert learned == pytest.approx(td_fixed_point(episodes, trace_decay, **settings))
    assert learned[4] == 4


def test_residual_descent_is_td0_at_mix_0_and_least_squares_at_mix_1():
    observations, rewards = make_random_episodes(2)
    X = np.vstack(observations)
    r = np.concatenate(rewards)
    next_X = np.vstack([np.r_[episode[1:], np.zeros((1, 3))] for episode in observations])
    settings = {"discount": 0.9, "learning_rate": 0.002}
    direct = residual_descent(X, next_X, r, mix=0, n_epochs=7, **settings)[-1]
    batch = td_lambda(Episodes(observations, rewards), 0, update="batch", n_epochs=7, **settings)
    assert direct == pytest.approx(batch)
    regression = LinearRegression(fit_intercept=False).fit(X - 0.9 * next_X, r)
    gradient = residual_descent(X, next_X, r, mix=1, n_epochs=1_200_000, **settings)[-1]
    assert gradient == pytest.approx(regression.coef_)


def test_divergence_raises_overflow_error():
    with pytest.raises(OverflowError, match="diverged"):
        td_lambda(ONE_EPISODE, 1, 10, n_epochs=1000)
    with pytest.raises(OverflowError, match="diverged"):
        residual_descent([[1]], [[2]], 1, discount=1, learning_rate=1, mix=0, n_epochs=2000)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Episodes([], []), "one or more episodes"),
        (lambda: Episodes([[[1]]], [1, 2]), "not 1 and 2"),
        (lambda: Episodes([[1, 2]], [1]), r"observations\[0\] must be 2-dimensional"),
        (lambda: Episodes([[[1]], [[1, 2]]], [1, 1]), "number of features"),
        (lambda: Episodes([[[1]]], [[1, 2]]), "for 1 steps"),
        (lambda: Episodes([[[np.nan]]], [1]), "NaN"),
        (lambda: Episodes([[["a"]]], [1]), "array of numbers"),
        (lambda: td_lambda(ONE_EPISODE, 1.1, 0.1), "trace_decay"),
        (lambda: td_lambda(ONE_EPISODE, 1, -1), "learning_rate"),
        (lambda: td_lambda(ONE_EPISODE, 1, 0.1, update="online"), "update"),
        (lambda: td_fixed_point(ONE_EPISODE, 1, initial=[1, 2]), "initial"),
        (
            lambda: residual_descent(
                [[1]], [[1, 2]], 0, discount=1, learning_rate=1, mix=0, n_epochs=1
            ),
            "next_features",
        ),
    ],
)
def test_invalid_argument_error_names_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("scales", [(1e-5, 1e5), (1e200, 1e200)])
def test_fixed_point_predictions_are_invariant_to_feature_scale(scales):
    first, second = np.diag(scales)
    episodes = Episodes([[first, second], [second]], [0, 1])
    assert td_fixed_point(episodes, 0) * scales == pytest.approx([0.5, 0.5])


def test_fixed_point_of_zero_observations_is_the_initial_weights():
    assert td_fixed_point(Episodes([[[0, 0]]], [1]), 0, initial=3).tolist() == [3, 3]


def test_scalar_rewards_raise_type_error():
    with pytest.raises(TypeError, match="one entry for each episode"):
        Episodes([[[1, 0]]], 1)
