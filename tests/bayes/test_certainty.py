"""Certainty factor arithmetic and PROSPECTOR, against exact arithmetic and a belief network."""

import functools
from fractions import Fraction

import numpy as np
import pytest

from lib import bayes


def combine_pair(x, y):
    if x * y < 0:
        return (x + y) / (1 - min(abs(x), abs(y)))
    return x + y - abs(x) * y


@pytest.mark.parametrize("n_rules", [1, 2, 7, 300])
def test_combination_matches_pairwise_rule_in_rational_arithmetic(n_rules):
    for tenths in np.random.default_rng(n_rules).integers(-9, 10, (10, n_rules)).tolist():
        rationals = [Fraction(numerator, 10) for numerator in tenths]
        belief = functools.reduce(combine_pair, [max(x, 0) for x in rationals])
        disbelief = functools.reduce(combine_pair, [max(-x, 0) for x in rationals])
        emycin_factor = functools.reduce(combine_pair, rationals)
        factors = np.divide(tenths, 10)
        assert np.allclose(bayes.belief_and_disbelief(factors), [float(belief), float(disbelief)])
        assert np.isclose(bayes.combine_factors(factors, "mycin"), float(belief - disbelief))
        assert np.isclose(bayes.combine_factors(factors), float(emycin_factor))


@pytest.mark.parametrize("rule", ["mycin", "emycin"])
def test_categorical_factor_dominates_and_empty_input_gives_zero(rule):
    assert bayes.combine_factors([[1, -0.9], [-1, 0.9]], rule).tolist() == [1, -1]
    assert bayes.combine_factors([], rule) == 0


def test_conversions_round_trip():
    prior, posterior = np.random.default_rng(0).random((2, 200))
    factors = np.append(bayes.certainty_factor(prior, posterior), [-1, 0, 1])
    assert np.allclose(bayes.apply_factor(prior, factors[:200]), posterior)
    assert np.allclose(bayes.factor_from_ratio(bayes.ratio_from_factor(factors)), factors)


@pytest.mark.parametrize("levels", [1, 2, 5])
def test_coarsening_keeps_signs_and_errs_by_at_most_half_a_bin(levels):
    factors = np.random.default_rng(0).uniform(-1, 1, 500)
    coarse = bayes.coarsen_factors(factors, levels)
    assert len(set(abs(coarse))) == levels and (coarse * factors > 0).all()
    assert abs(coarse - factors).max() <= 0.5 / levels


def test_prospector_matches_belief_network_on_independent_findings():
    rng = np.random.default_rng(0)
    likelihoods = rng.random((2, 5))  # by hypothesis state and finding
    findings = rng.integers(2, size=(30, 5))
    tables = {f"e{index}": np.c_[1 - p, p] for index, p in enumerate(likelihoods.T)}
    parents = {name: ["h"] for name in tables}
    tables = {"h": [0.7, 0.3]} | tables
    network = bayes.BeliefNetwork(dict.fromkeys(tables, ("no", "yes")), parents, tables)
    expected = bayes.JunctionTree(network).posteriors(np.c_[[-1] * 30, findings])["h"][:, 1]
    sufficiency = likelihoods[1] / likelihoods[0]
    necessity = (1 - likelihoods[1]) / (1 - likelihoods[0])
    assert np.allclose(bayes.prospector_update(0.3, sufficiency, necessity, findings), expected)
    assert np.allclose(
        bayes.prospector_update(0.3, sufficiency, necessity, findings, 0.4), expected
    )


def test_prospector_interpolates_through_the_priors():
    evidence = np.linspace(0, 1, 21)
    expected = np.interp(evidence, [0, 0.3, 1], [1 / 21, 0.2, 0.8])
    assert np.allclose(bayes.prospector_update(0.2, 16, 0.2, evidence[:, None], 0.3), expected)
    assert np.isclose(bayes.prospector_update(0.2, [1e30, 1e-30], 1, [1, 1]), 0.2)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (bayes.combine_factors, ([1, -1],), "contradict"),
        (bayes.combine_factors, ([0.5, np.nan],), "factors must lie"),
        (bayes.combine_factors, (["high"],), "numeric"),
        (bayes.combine_factors, ([0.5], "bayes"), "combining"),
        (bayes.certainty_factor, (0, 0.5), "prior"),
        (bayes.factor_from_ratio, (-1,), "ratio"),
        (bayes.coarsen_factors, ([0.5], 0), "levels"),
        (bayes.prospector_update, (0.5, [np.inf, 0], 1, [1, 1]), "refutes"),
        (bayes.prospector_update, (0.5, 2, 0.5, 1.5), "evidence"),
    ],
)
def test_invalid_arguments_raise_descriptive_errors(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


def test_prospector_rejects_arguments_of_unequal_length():
    with pytest.raises(ValueError, match="agree on the number of rules"):
        bayes.prospector_update(0.2, [8, 2], [0.5, 0.5, 0.5], [1, 0])
