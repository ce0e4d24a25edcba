"""Validation, sampling and joint probabilities of a belief network."""

import numpy as np
import pytest
from scipy.stats import chisquare

from lib import bayes
from lib.bayes import BeliefNetwork
from tests.bayes import oracles

STATES = {"a": ["x", "y"], "b": ["x", "y"]}
IDENTITY = [[1, 0], [0, 1]]


def test_samples_and_log_probabilities_match_the_joint_table():
    rng = np.random.default_rng(0)
    for _ in range(5):
        network = oracles.make_irregular_network(rng, 5)
        joint = oracles.compute_joint(network, {})
        samples = network.sample(50_000, rng)
        assert np.allclose(np.exp(network.log_probability(samples)), joint[tuple(samples.T)])
        counts = np.zeros(joint.shape)
        np.add.at(counts, tuple(samples.T), 1)
        assert chisquare(counts[joint > 0], 50_000 * joint[joint > 0]).pvalue > 1e-4


@pytest.mark.parametrize(
    ("parents", "tables", "message"),
    [
        ({"a": ["b"], "b": ["a"]}, {"a": IDENTITY, "b": IDENTITY}, "cycle: a -> b -> a"),
        ({"a": ["a"]}, {"a": IDENTITY, "b": [1, 0]}, "cycle: a -> a"),
        ({"b": ["a"]}, {"a": [1, 0], "b": [[1, 0], [0.5, 0.4]]}, "'b' sums to 0.9, .* a = y"),
        ({"b": ["c"]}, {}, "no variable named 'c'"),
        ({"b": ["a", "a"]}, {}, "'a' more than once"),
        ({"b": ["a"]}, {"a": [1, 0], "b": [1, 0]}, r"'b' has shape \(2,\), but needs \(2, 2\)"),
        ({}, {"a": [1, 0]}, "'b' has no table"),
        ({}, {"a": [1.5, -0.5]}, "'a' holds -0.5"),
        ({}, {"a": [np.nan, 1]}, "'a' holds nan"),
        ({}, {"a": [np.inf, 1]}, "'a' sums to inf"),
    ],
)
def test_invalid_network_raises_descriptive_errors(parents, tables, message):
    with pytest.raises(ValueError, match=message):
        BeliefNetwork(STATES, parents, tables)


def test_rounded_rows_are_normalized_without_mutating_the_input():
    thirds = np.full(3, 0.333)
    network = BeliefNetwork({"a": ["x", "y", "z"]}, {}, {"a": thirds})
    assert network.tables["a"] == pytest.approx([1 / 3] * 3)
    assert thirds[0] == 0.333


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([[0, 2]], "Sample 0 gives 'b' the value 2"),
        ([[-2, 0]], "gives 'a' the value -2"),
        ([[0.5, 0]], "indices of states"),
        ([0, 1], r"shape \(n_samples, 2\)"),
    ],
)
def test_invalid_samples_are_rejected_before_the_kernel(samples, message):
    tree = bayes.JunctionTree(BeliefNetwork(STATES, {}, {"a": [1, 0], "b": [1, 0]}))
    for query in (tree.posteriors, tree.expected_counts, tree.log_likelihoods):
        with pytest.raises(ValueError, match=message):
            query(samples)
