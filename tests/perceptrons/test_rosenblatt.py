import numpy as np
import pytest
from scipy import stats

from lib.perceptrons import RandomPerceptron

rng = np.random.default_rng(0)
X = rng.random((60, 50)) < 0.4
y = rng.integers(3, size=60)


def test_units_fire_as_often_as_the_binomial_law_says():
    stimulus = np.arange(50) < 20
    links = np.arange(6)
    probabilities = stats.binom.pmf(links, 5, 0.4) @ stats.binom.cdf(links - 2, 3, 0.4)
    model = RandomPerceptron(40_000, n_inhibitory=3, random_state=0).fit(X, y)
    assert model.activity([stimulus]).mean() == pytest.approx(probabilities, abs=0.01)


@pytest.mark.parametrize("rule", ["alpha", "gamma", "bivalent", "correction"])
def test_each_rule_matches_a_reference_loop(rule):
    model = RandomPerceptron(31, reinforcement=rule, max_iter=1, random_state=0).fit(X, y)
    values = np.zeros(31)
    sets = model.responses_ == np.arange(3)[:, None]
    for active, right in zip(model.activity(X), y, strict=True):
        answer = (sets @ (values * active)).argmax()
        if rule == "bivalent":
            values += active * np.where(sets[answer], 1, -0.5) * (1 if answer == right else -1)
        else:
            values += active * sets[right]
        if rule == "gamma":
            values -= sets[right] * active[sets[right]].mean()
        if rule == "correction":
            values -= active * sets[answer]
    np.testing.assert_allclose(model.values_, values, atol=1e-9)
    totals = (model.activity(X) * model.values_) @ sets.T
    np.testing.assert_allclose(totals[np.arange(60), model.predict(X)], totals.max(axis=1))


def test_correction_memorises_random_labels_and_then_stops():
    model = RandomPerceptron(reinforcement="correction", random_state=0).fit(X, y)
    assert model.score(X, y) == 1
    assert 1 < model.n_iter_ < model.max_iter


@pytest.mark.parametrize(
    "setting",
    [{"n_units": 2}, {"reinforcement": "beta"}, {"threshold": 6}, {"n_inhibitory": -1}],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        RandomPerceptron(**setting).fit(X, y)
