"""Approximate inference in a noisy-OR network by likelihood weighting with an adaptive proposal."""

import math
from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from lib._jit import jit
from lib._random import Seed, draw_seeds, draw_uniform
from lib._validation.parameters import check_flag, check_integer
from lib.bayes.diagnosis.noisy_or import Diagnosis, NoisyOrNetwork, reduce_query
from lib.bayes.sampling import NoSampleError

_BATCH_SIZE = 500
# A sample scores each disease in two ways: by its drawn state, and by its probability given its
# Markov blanket. These index the first axis of `scores` and `means`.
_DRAWN = 0
_BLANKET = 1


def sampled_diagnosis(
    network: NoisyOrNetwork,
    positive: Iterable[int],
    negative: Iterable[int] = (),
    n_samples: int = 100_000,
    random_state: Seed = None,
    *,
    self_importance: bool = True,
    markov_blanket: bool = True,
) -> Diagnosis:
    """Estimate each disease's posterior, at a cost proportional to the findings' arcs.

    There is no error bound: a run can miss the best explanation altogether, so compare several.

    Parameters
    ----------
    network : NoisyOrNetwork
        The network.
    positive, negative : iterable of int
        The findings observed present, and those observed absent.
    n_samples : int
        The number of samples.
    random_state : int, Generator or None
        The seed.
    self_importance : bool
        After every 500 samples, move the proposal distribution toward the current estimate.
        Otherwise diseases are drawn from their posteriors given the negative findings.
    markov_blanket : bool
        Score each disease by its probability given the rest of the sample, not by 0 or 1.

    Returns
    -------
    Diagnosis
        The estimated posteriors, and the findings' estimated log probability.

    Raises
    ------
    NoSampleError
        If every sample has weight zero.

    References
    ----------
    Shwe and Cooper (1991). An empirical analysis of likelihood-weighting simulation on a large,
    multiply-connected belief network. Knowledge Systems Laboratory, Stanford University.
    """
    query = reduce_query(network, positive, negative)
    check_integer("n_samples", n_samples)
    check_flag("self_importance", self_importance)
    markov_blanket = check_flag("markov_blanket", markov_blanket)
    rng_state = np.array(draw_seeds(random_state, 1), np.uint64)
    arcs = sparse.csc_array(query.strengths)
    arc_starts = arcs.indptr.astype(np.int64)
    arc_findings = arcs.indices.astype(np.int64)

    proposal = query.priors
    means = np.zeros((2, len(query.priors)))
    log_total_weight = -math.inf
    for n_batches, start in enumerate(range(0, n_samples, _BATCH_SIZE), 1):
        scores = np.zeros((2, min(_BATCH_SIZE, n_samples - start), len(proposal)))
        log_weights = _draw_weighted_batch(
            query.priors,
            proposal,
            arc_starts,
            arc_findings,
            arcs.data,
            query.leaks,
            markov_blanket,
            rng_state,
            scores,
        )
        if np.isfinite(log_weights).any():
            # Update the running weighted means, with the weights normalized over all batches.
            previous_log_total = log_total_weight
            log_total_weight = np.logaddexp(log_total_weight, logsumexp(log_weights))
            weights = np.exp(log_weights - log_total_weight)
            means = math.exp(previous_log_total - log_total_weight) * means + weights @ scores
        if self_importance:
            # Not from the blanket scores, which early on are near 1 for every cause of a finding.
            proposal = (query.priors + n_batches * means[_DRAWN]) / (1 + n_batches)
    if log_total_weight == -math.inf:
        raise NoSampleError(f"None of the {n_samples:,} samples could cause every positive finding")
    posterior = np.minimum(means[_BLANKET if markov_blanket else _DRAWN], 1)
    return query.expand_diagnosis(posterior, log_total_weight - math.log(n_samples))


@jit(allocates=True)
def _draw_weighted_batch(
    priors: np.ndarray,
    proposal: np.ndarray,
    arc_starts: np.ndarray,
    arc_findings: np.ndarray,
    strengths: np.ndarray,
    leaks: np.ndarray,
    markov_blanket: bool,
    rng_state: np.ndarray,
    scores: np.ndarray,
) -> np.ndarray:
    """Fill `scores`, of shape (2, n_samples, n_diseases), and return the log importance weights.

    The arcs are stored by disease, in CSC format. Each weight starts from that of the sample with
    no disease, so it reads only the arcs of the few diseases that are drawn.
    """
    log_weights = np.empty(scores.shape[1])
    absence = np.empty(len(leaks))  # each finding's probability of being absent, given the sample
    base_log_weight = 0.0
    for d in range(len(priors)):
        base_log_weight += math.log((1 - priors[d]) / (1 - proposal[d]))
    for sample in range(len(log_weights)):
        is_present = scores[_DRAWN, sample]
        log_weight = base_log_weight
        for finding in range(len(leaks)):
            absence[finding] = 1 - leaks[finding]
        for d in range(len(priors)):
            is_present[d] = draw_uniform(rng_state) < proposal[d]
            if is_present[d]:
                log_weight += math.log(
                    priors[d] / proposal[d] * (1 - proposal[d]) / (1 - priors[d])
                )
                for arc in range(arc_starts[d], arc_starts[d + 1]):
                    absence[arc_findings[arc]] *= 1 - strengths[arc]
        for finding in range(len(leaks)):
            log_weight += math.log1p(-absence[finding])
        log_weights[sample] = log_weight

        for d in range(len(priors) if markov_blanket else 0):
            # The prior of absence, times each finding's likelihood ratio for absence.
            absent_weight = 1 - priors[d]
            for arc in range(arc_starts[d], arc_starts[d + 1]):
                absence_without = absence[arc_findings[arc]]  # with this disease absent
                if is_present[d]:
                    absence_without = min(1.0, absence_without / (1 - strengths[arc]))
                absent_weight *= (1 - absence_without) / (
                    1 - absence_without + absence_without * strengths[arc]
                )
            scores[_BLANKET, sample, d] = priors[d] / (priors[d] + absent_weight)
    return log_weights
