"""Noisy-OR diagnosis, against a sum over every set of diseases."""

import itertools
import tracemalloc

import numpy as np
import pytest

from lib.bayes import ImpossibleEvidenceError, NoSampleError, TooLargeError
from lib.bayes.diagnosis import (
    Diagnosis,
    Internist,
    NoisyOrNetwork,
    PrecisionError,
    exact_diagnosis,
    quickscore,
    random_noisy_or,
    sampled_diagnosis,
)

METHODS = [exact_diagnosis, quickscore, sampled_diagnosis]


def make_small_query(seed):
    """Return a network with some zero strengths, priors and leaks, and findings of both signs."""
    rng = np.random.default_rng(seed)
    n_diseases = rng.integers(1, 9)
    n_findings = rng.integers(1, 10)
    strengths = rng.random((n_findings, n_diseases))
    strengths[rng.random(strengths.shape) >= 0.5] = 0
    priors = rng.uniform(0.05, 0.6, n_diseases)
    priors[rng.random(n_diseases) >= 0.9] = 0
    leaks = rng.uniform(0.05, 0.2, n_findings)
    has_cause = strengths @ priors > 0
    leaks[has_cause & (rng.random(n_findings) >= 0.5)] = 0
    status = rng.choice(["positive", "negative", "unobserved"], n_findings)
    positive = np.flatnonzero(status == "positive")
    negative = np.flatnonzero(status == "negative")
    return NoisyOrNetwork(priors, strengths, leaks), positive, negative


def enumerate_diagnosis(network, positive, negative):
    configurations = np.array(list(itertools.product([0, 1], repeat=len(network.priors))))
    joint = np.where(configurations, network.priors, 1 - network.priors).prod(axis=1)
    for row, is_present in enumerate(configurations):
        probabilities = network.compute_finding_probabilities(np.flatnonzero(is_present))
        joint[row] *= probabilities[positive].prod() * (1 - probabilities[negative]).prod()
    return Diagnosis(joint @ configurations / joint.sum(), np.log(joint.sum()))


@pytest.mark.parametrize("method", [exact_diagnosis, quickscore])
def test_exact_methods_match_enumeration(method):
    for seed in range(60):
        query = make_small_query(seed)
        actual = method(*query)
        expected = enumerate_diagnosis(*query)
        assert actual.posterior == pytest.approx(expected.posterior, abs=1e-7)
        assert actual.log_evidence == pytest.approx(expected.log_evidence, abs=1e-7)


@pytest.mark.parametrize("markov_blanket", [False, True])
@pytest.mark.parametrize("self_importance", [False, True])
def test_sampling_converges_to_enumeration(self_importance, markov_blanket):
    for seed in range(12):
        query = make_small_query(seed)
        actual = sampled_diagnosis(
            *query, 40_001, seed, self_importance=self_importance, markov_blanket=markov_blanket
        )
        expected = enumerate_diagnosis(*query)
        assert actual.posterior == pytest.approx(expected.posterior, abs=0.03)
        assert actual.log_evidence == pytest.approx(expected.log_evidence, abs=0.08)


def test_exact_diagnosis_keeps_precision_where_quickscore_cancels():
    rng = np.random.default_rng(0)
    network = NoisyOrNetwork(np.full(8, 1e-6), rng.random((14, 8)) / 50, np.full(14, 1e-7))
    expected = enumerate_diagnosis(network, np.arange(14), []).posterior
    assert exact_diagnosis(network, range(14)).posterior == pytest.approx(expected, rel=1e-9)
    with pytest.raises(PrecisionError, match="exact_diagnosis"):
        quickscore(network, range(14))


def test_quickscore_meets_its_tolerance_or_raises():
    rng = np.random.default_rng(0)
    network = random_noisy_or(random_state=0)
    probabilities = network.compute_finding_probabilities([0, 1])
    n_errors = 0
    for n_positive in list(range(1, 13)) * 4:
        positive = rng.choice(4040, n_positive, p=probabilities / probabilities.sum())
        try:
            actual = quickscore(network, positive).posterior
        except PrecisionError:
            n_errors += 1
        else:
            assert actual == pytest.approx(exact_diagnosis(network, positive).posterior, abs=1e-6)
    assert 0 < n_errors < 40


def test_dense_network_stays_within_documented_memory():
    network = NoisyOrNetwork([0.01] * 16, np.full((16, 16), 0.3), [0.01] * 16)
    exact_diagnosis(network, range(2))  # compile first
    tracemalloc.start()
    try:
        exact_diagnosis(network, range(16))
        n_tables = tracemalloc.get_traced_memory()[1] / (8 * 2**16)
    finally:
        tracemalloc.stop()
    assert n_tables < 3 + np.log2(16) + 0.5


def test_result_does_not_depend_on_kernel_batch_size(monkeypatch):
    network = random_noisy_or(20, 6, 60, 0)
    expected = exact_diagnosis(network, range(6))
    monkeypatch.setattr("lib.bayes.diagnosis.exact._ENTRIES_PER_CALL", 100)
    assert np.array_equal(exact_diagnosis(network, range(6)).posterior, expected.posterior)


def test_thousands_of_findings_do_not_underflow():
    network = random_noisy_or(random_state=1)
    diseases = [5, 50, 500]
    probabilities = network.compute_finding_probabilities(diseases)
    is_positive = np.random.default_rng(1).random(4040) < probabilities
    positive = np.flatnonzero(is_positive)
    negative = np.flatnonzero(~is_positive)
    diagnosis = sampled_diagnosis(network, positive, negative, 20_000, 0)
    assert np.isfinite(diagnosis.log_evidence)
    assert diagnosis.posterior[diseases].min() > 0.9
    assert np.count_nonzero(network.strengths) == 40_740


def test_internist_partitions_findings_between_two_diseases():
    strengths = [[0.8, 0.2, 0], [0.8, 0, 0], [0, 0, 0.8], [0, 0.985, 0]]
    internist = Internist(NoisyOrNetwork([0.01] * 3, strengths, [1e-6] * 4))
    assert internist.scores([0, 1, 2], [3]).tolist() == [40 + 80 - 40, 10 - 30 - 80, 80 - 80]
    first, second = internist.diagnose([0, 1, 2], [3])
    assert first == (0, [1], [0, 1], True) and second == (2, [], [2], True)
    assert internist.diagnose([0]) == [(0, [1], [0], False)]
    assert internist.diagnose([]) == []


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("positive", "negative", "message"),
    [
        ([2], [], "run from 0 to 1"),
        ([], [-1], "negative holds -1"),
        ([0], [0], "both positive and negative"),
        ([True, False], [], "integer indices"),
        (0, [], "integer indices"),
        (["fever"], [], "integer indices"),
    ],
)
def test_invalid_findings_raise_descriptive_errors(method, positive, negative, message):
    with pytest.raises(ValueError, match=message):
        method(NoisyOrNetwork([0.1], [[0.5], [0.5]], [0, 0]), positive, negative)


def test_impossible_oversized_and_invalid_queries_are_rejected():
    for method in METHODS:
        with pytest.raises(ImpossibleEvidenceError, match="Finding 1"):
            method(NoisyOrNetwork([0.1], [[0.5], [0]], [0, 0]), [0, 1])
    with pytest.raises(TooLargeError, match="limit"):
        exact_diagnosis(random_noisy_or(10, 30, 100, 0), range(25))
    with pytest.raises(NoSampleError):
        sampled_diagnosis(NoisyOrNetwork([1e-12], [[0.5]], [0]), [0], [], 100, 0)
    with pytest.raises(ValueError, match="strengths must be at least 0 and below 1"):
        NoisyOrNetwork([0.1], [[np.nan]], [0])
    with pytest.raises(ValueError, match="a row for each leak"):
        NoisyOrNetwork([0.1, 0.1], [[0.5], [0.5]], [0])
