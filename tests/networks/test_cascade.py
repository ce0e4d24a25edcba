"""Cascade-correlation and quickprop."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit

from lib.datasets import make_spirals
from lib.networks import CascadeCorrelationClassifier, quickprop
from lib.networks._cascade_phases import WEIGHTS, train_candidates

X, y = make_spirals()


@pytest.mark.parametrize(
    ("gradient", "expected"),
    [(-2, 0.5 + 0.2), (3, -1 / 3), (-5, 2 + 0.5), (-7, 2 + 0.7)],
    ids=["before the minimum", "past the minimum", "distant minimum", "no minimum"],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_quickprop_takes_a_bounded_secant_step(gradient, expected, sign):
    assert quickprop(sign * gradient, sign * -6, sign, 0.1) == pytest.approx(sign * expected)


def test_candidates_ascend_the_gradient_of_the_covariance_score():
    rng = np.random.default_rng(0)
    activations = rng.normal(size=(4, 20))
    errors = rng.normal(size=(2, 20))
    errors -= errors.mean(axis=1, keepdims=True)
    initial_weights = rng.normal(size=4)

    def compute_score(weights):
        values = expit(weights @ activations)
        return np.abs(errors @ (values - values.mean())).sum()

    state = np.zeros((3, 1, 4))
    state[WEIGHTS] = initial_weights
    covariances = np.empty((1, 2))
    train_candidates(state, activations, errors, covariances, np.empty((2, 20)), 0.1, 1)
    expected = initial_weights + 0.1 * approx_fprime(initial_weights, compute_score)
    np.testing.assert_allclose(state[WEIGHTS, 0], expected, atol=1e-6)
    assert np.abs(covariances).sum() == pytest.approx(compute_score(state[WEIGHTS, 0]))


def test_two_spirals_need_the_published_number_of_units():
    models = [CascadeCorrelationClassifier(40, random_state=seed).fit(X, y) for seed in range(10)]
    assert all(model.solved_ and model.score(X, y) == 1 for model in models)
    assert 12 <= np.median([len(model.hidden_weights_) for model in models]) <= 19


def test_staged_scores_match_a_network_with_fewer_units():
    small = CascadeCorrelationClassifier(2, random_state=0).fit(X, y)
    large = CascadeCorrelationClassifier(5, random_state=0).fit(X, y)
    stages = list(large.staged_decision_function(X))
    assert len(stages) == 6
    assert not small.solved_
    np.testing.assert_allclose(stages[2], small.decision_function(X))


@pytest.mark.parametrize("name", ["learning_rate", "candidate_learning_rate"])
def test_divergence_error_names_the_learning_rate(name):
    model = CascadeCorrelationClassifier(random_state=0, **{name: 1e308})
    with pytest.raises(FloatingPointError, match=f"at {name}=1e"):
        model.fit(X * 1e3, y)


@pytest.mark.parametrize("name", sorted(CascadeCorrelationClassifier().get_params()))
def test_invalid_parameter_raises_an_error_that_names_it(name):
    with pytest.raises(ValueError, match=name):
        CascadeCorrelationClassifier(**{name: -1}).fit(X, y)
