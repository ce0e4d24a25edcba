import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.calibration import _sigmoid_calibration, calibration_curve
from sklearn.isotonic import IsotonicRegression

from lib.linear import isotonic_regression, platt_scaling, reliability


def make_scores(seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=300).round(1 + seed % 3)
    return scores, rng.random(300) < expit(2 * scores - 1)


@pytest.mark.parametrize("seed", range(4))
def test_both_calibrations_agree_with_scikit_learn(seed):
    scores, outcomes = make_scores(seed)
    grid = np.linspace(-5, 5, 101)
    reference = IsotonicRegression(out_of_bounds="clip").fit(scores, outcomes * 1.0)
    assert isotonic_regression(scores, outcomes)(grid) == pytest.approx(reference.predict(grid))
    slope, intercept = _sigmoid_calibration(scores, outcomes * 1)
    assert platt_scaling(scores, outcomes) == pytest.approx((-slope, -intercept), abs=1e-3)


def test_reliability_agrees_with_scikit_learn_and_scipy():
    scores, outcomes = make_scores(2)
    predicted, observed, low, high = reliability(expit(scores), outcomes, 5)
    reference = calibration_curve(outcomes, expit(scores), n_bins=5, strategy="quantile")
    assert np.array([observed, predicted]) == pytest.approx(np.array(reference))
    wilson = binomtest(round(60 * observed[0]), 60).proportion_ci(method="wilson")
    assert (low[0], high[0]) == pytest.approx(wilson, abs=1e-4)


@pytest.mark.parametrize("function", [platt_scaling, isotonic_regression, reliability])
@pytest.mark.parametrize(
    ("scores", "outcomes", "message"),
    [([0, 1], [0, 2], "0 and 1"), ([0, np.nan], [0, 1], "NaN"), ([0], [0, 1], "inconsistent")],
)
def test_invalid_input_raises(function, scores, outcomes, message):
    with pytest.raises(ValueError, match=message):
        function(scores, outcomes)
