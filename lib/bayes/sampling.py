"""Approximate inference by forward sampling: logic sampling and likelihood weighting."""

import math
from typing import NamedTuple

import numpy as np

from lib._random import Seed, generator
from lib._validation.parameters import check_integer
from lib.bayes.network import BeliefNetwork, Evidence, check_network

_VALUES_PER_BATCH = 2**20
_MIN_BATCH_SIZE = 1000


class NoSampleError(ValueError):
    """No sample was consistent with the evidence, which is either rare or impossible."""


class Estimate(NamedTuple):
    """The estimates from a set of weighted samples.

    Attributes
    ----------
    marginals : dict of ndarray of shape (n_states,)
        Each variable's estimated posterior.
    log_evidence : float
        The logarithm of the mean weight, which estimates the evidence's probability.
    effective_samples : float
        The effective sample size: the weights' squared sum over their sum of squares.

    Examples
    --------
    >>> from lib.bayes import load_network
    >>> estimate = likelihood_weighting(load_network("asia"), {"asia": "yes"}, 100, 0)
    >>> round(math.exp(estimate.log_evidence), 3), round(estimate.effective_samples)
    (0.01, 100)
    """

    marginals: dict[str, np.ndarray]
    log_evidence: float
    effective_samples: float


def logic_sampling(
    network: BeliefNetwork,
    evidence: Evidence = None,
    n_samples: int = 10_000,
    random_state: Seed = None,
) -> Estimate:
    """Estimate posteriors by rejection sampling: keep the samples that match the evidence.

    Parameters
    ----------
    network : BeliefNetwork
        The network.
    evidence : dict, optional
        The observed values, as ``{"variable": "state"}``.
    n_samples : int
        The number of samples, including those rejected.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    Estimate
        The posteriors, the evidence's log probability and the number of samples accepted.

    Raises
    ------
    NoSampleError
        If every sample is rejected.

    References
    ----------
    Henrion (1988). Propagating uncertainty in Bayesian networks by probabilistic logic sampling.
    Uncertainty in Artificial Intelligence 2.
    """
    return _estimate_marginals(network, evidence, n_samples, random_state, clamp_evidence=False)


def likelihood_weighting(
    network: BeliefNetwork,
    evidence: Evidence = None,
    n_samples: int = 10_000,
    random_state: Seed = None,
) -> Estimate:
    """Estimate posteriors by clamping the evidence, and weighting each sample by its likelihood.

    Parameters
    ----------
    network : BeliefNetwork
        The network.
    evidence : dict, optional
        The observed values, as ``{"variable": "state"}``.
    n_samples : int
        The number of samples.
    random_state : int, Generator or None
        The seed.

    Returns
    -------
    Estimate
        The posteriors, the evidence's log probability and the effective sample size.

    Raises
    ------
    NoSampleError
        If every weight is zero.

    References
    ----------
    Fung and Chang (1990). Weighing and integrating evidence for stochastic simulation in Bayesian
    networks. Uncertainty in Artificial Intelligence 5.

    Examples
    --------
    >>> from lib.bayes import load_network
    >>> estimate = likelihood_weighting(load_network("asia"), {"dysp": "yes"}, random_state=0)
    >>> estimate.marginals["bronc"].round(1).tolist()
    [0.8, 0.2]
    """
    return _estimate_marginals(network, evidence, n_samples, random_state, clamp_evidence=True)


def _estimate_marginals(
    network: BeliefNetwork,
    evidence: Evidence,
    n_samples: int,
    random_state: Seed,
    clamp_evidence: bool,
) -> Estimate:
    encoded_evidence = check_network(network).encode(evidence)
    rng = generator(random_state)
    n_samples = check_integer("n_samples", n_samples)
    n_variables = len(encoded_evidence)
    state_offsets = np.cumsum([0, *network.sizes])

    # Weights are kept relative to the maximum so far, so that they cannot all underflow.
    max_log_weight = -math.inf
    state_weights = np.zeros(state_offsets[-1])
    weight_sum = 0.0
    squared_weight_sum = 0.0
    for batch_size in compute_batch_sizes(n_samples, n_variables):
        samples, log_weights = draw_weighted_samples(
            network, encoded_evidence, batch_size, rng, clamp_evidence
        )
        batch_max = log_weights.max()
        if batch_max == -math.inf:
            continue
        rescaling = math.exp(min(0, max_log_weight - batch_max))
        max_log_weight = max(max_log_weight, batch_max)
        is_accepted = log_weights > -math.inf
        weights = np.exp(log_weights[is_accepted] - max_log_weight)
        states = (samples[is_accepted] + state_offsets[:-1]).ravel()
        batch_weights = np.bincount(states, weights.repeat(n_variables), len(state_weights))
        state_weights = rescaling * state_weights + batch_weights
        weight_sum = rescaling * weight_sum + weights.sum()
        squared_weight_sum = rescaling**2 * squared_weight_sum + (weights**2).sum()
    if not weight_sum:
        raise make_no_sample_error(network, encoded_evidence, n_samples)

    marginals = (totals / totals.sum() for totals in np.split(state_weights, state_offsets[1:-1]))
    return Estimate(
        marginals=dict(zip(network.variables, marginals, strict=True)),
        log_evidence=float(max_log_weight + math.log(weight_sum / n_samples)),
        effective_samples=float(weight_sum**2 / squared_weight_sum),
    )


def draw_weighted_samples(
    network: BeliefNetwork,
    encoded_evidence: np.ndarray,
    n_samples: int,
    rng: np.random.Generator,
    clamp_evidence: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Return samples and their log weights. Without clamping, each weight is 0 or 1."""
    observed = np.flatnonzero(encoded_evidence >= 0)
    if clamp_evidence:
        samples = network._sample_forward(n_samples, encoded_evidence, rng)
        return samples, network._sum_log_probabilities(samples, observed)
    samples = network._sample_forward(n_samples, network.encode(None), rng)
    is_consistent = (samples[:, observed] == encoded_evidence[observed]).all(axis=1)
    return samples, np.where(is_consistent, 0, -math.inf)


def compute_batch_sizes(n_samples: int, n_variables: int) -> list[int]:
    """Split `n_samples` into batches of bounded memory."""
    batch_size = max(_MIN_BATCH_SIZE, _VALUES_PER_BATCH // n_variables)
    return [min(batch_size, n_samples - start) for start in range(0, n_samples, batch_size)]


def make_no_sample_error(
    network: BeliefNetwork, encoded_evidence: np.ndarray, n_samples: int
) -> NoSampleError:
    """Return the error for evidence to which all `n_samples` samples gave weight zero."""
    return NoSampleError(
        f"None of {n_samples:,} samples agreed with the evidence "
        f"{network.decode(encoded_evidence)}. It is impossible, or too rare for this method."
    )
