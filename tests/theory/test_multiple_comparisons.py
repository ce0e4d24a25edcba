import math
from fractions import Fraction

import numpy as np
import pytest

from lib.theory import probability_of_reaching


@pytest.mark.parametrize(
    ("correct", "n_test", "rules"), [(0, 5, 3), (3, 4, 1), (10, 10, 1000), (300, 400, 50)]
)
def test_it_matches_exact_fractions(correct, n_test, rules):
    one = Fraction(sum(math.comb(n_test, k) for k in range(correct, n_test + 1)), 2**n_test)
    probability = probability_of_reaching(correct, n_samples=n_test, n_rules=rules)
    np.testing.assert_allclose(probability, float(1 - (1 - one) ** rules), rtol=1e-9)


def test_it_matches_simulation_for_biased_rules():
    best = np.random.default_rng(0).binomial(20, 0.7, (20_000, 5)).max(axis=1)
    scores = np.arange(21)
    probabilities = probability_of_reaching(scores, n_samples=20, n_rules=5, accuracy=0.7)
    np.testing.assert_allclose(probabilities, (best[:, None] >= scores).mean(axis=0), atol=0.02)


@pytest.mark.parametrize("correct", [-1, 11, 0.75])
def test_impossible_scores_are_refused(correct):
    with pytest.raises(ValueError, match="integers from 0 to 10"):
        probability_of_reaching(correct, n_samples=10)
