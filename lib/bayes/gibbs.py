"""Approximate inference in a belief network by Gibbs sampling."""

import math

import numpy as np
from scipy.special import softmax

from lib._jit import jit
from lib._random import Seed, generator
from lib._validation.parameters import check_integer
from lib.bayes._schedule import flatten_lists
from lib.bayes.network import BeliefNetwork, Evidence, check_network
from lib.bayes.sampling import compute_batch_sizes, draw_weighted_samples, make_no_sample_error

# The search for an initial state tries a small batch first, which usually suffices.
_FIRST_BATCH_SIZE = 100
_MAX_INITIAL_SAMPLES = 100_000


def gibbs_sampling(
    network: BeliefNetwork,
    evidence: Evidence = None,
    n_samples: int = 10_000,
    random_state: Seed = None,
    *,
    burn_in: int = 100,
) -> dict[str, np.ndarray]:
    """Estimate posteriors by resampling each unobserved variable in turn, given all the others.

    The chain starts at a state chosen by likelihood weighting. Zeros in the tables can make it
    reducible, and the answer is then wrong however long it runs.

    Parameters
    ----------
    network : BeliefNetwork
        The network.
    evidence : dict, optional
        The observed values, as ``{"variable": "state"}``.
    n_samples : int
        The number of samples, each of which is one sweep over the variables.
    random_state : int, Generator or None
        The seed.
    burn_in : int
        The number of sweeps to discard first.

    Returns
    -------
    dict of ndarray of shape (n_states,)
        Each variable's posterior: the mean of the conditional distributions it was drawn from.

    Raises
    ------
    NoSampleError
        If no initial state consistent with the evidence is found.

    References
    ----------
    Pearl (1987). Evidential reasoning using stochastic simulation of causal models. Artificial
    Intelligence.
    """
    encoded_evidence = check_network(network).encode(evidence)
    rng = generator(random_state)
    n_samples = check_integer("n_samples", n_samples)
    burn_in = check_integer("burn_in", burn_in, 0)
    is_observed = encoded_evidence >= 0
    unobserved = np.flatnonzero(~is_observed)
    state = _draw_initial_state(network, encoded_evidence, rng)
    entry_indices, blankets, blanket_starts = _index_tables(network, state)
    with np.errstate(divide="ignore"):
        log_tables = np.log(np.concatenate([table.ravel() for table in network.tables.values()]))
    state_offsets = np.cumsum([0, *network.sizes])
    conditional = np.empty(network.sizes.max())

    for n_sweeps in (burn_in, n_samples):
        totals = np.zeros(state_offsets[-1])  # discards those of the burn-in
        for batch_size in compute_batch_sizes(n_sweeps, len(state)):
            _run_sweeps(
                rng.random((batch_size, len(unobserved))),
                unobserved,
                state_offsets,
                blankets,
                blanket_starts,
                log_tables,
                state,
                entry_indices,
                conditional,
                totals,
            )
    observed_states = (state_offsets[:-1] + encoded_evidence)[is_observed]
    totals[observed_states] = n_samples
    marginals = np.split(totals / n_samples, state_offsets[1:-1])
    return dict(zip(network.variables, marginals, strict=True))


def _draw_initial_state(
    network: BeliefNetwork, encoded_evidence: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    n_remaining = _MAX_INITIAL_SAMPLES - _FIRST_BATCH_SIZE
    for batch_size in (_FIRST_BATCH_SIZE, *compute_batch_sizes(n_remaining, len(encoded_evidence))):
        samples, log_weights = draw_weighted_samples(
            network, encoded_evidence, batch_size, rng, clamp_evidence=True
        )
        if log_weights.max() > -math.inf:
            return samples[rng.choice(batch_size, p=softmax(log_weights))].copy()
    raise make_no_sample_error(network, encoded_evidence, _MAX_INITIAL_SAMPLES)


def _index_tables(
    network: BeliefNetwork, state: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return `entry_indices`, `blankets` and `blanket_starts` for `_run_sweeps`."""
    table_offsets = np.cumsum([0, *(table.size for table in network.tables.values())])
    entry_indices = table_offsets[:-1].copy()
    blankets: list[list[int]] = [[] for _ in state]
    for child, (name, table) in enumerate(network.tables.items()):
        family = [*map(network.position, network.parents[name]), child]
        for axis, variable in enumerate(family):
            stride = math.prod(table.shape[axis + 1 :])
            entry_indices[child] += stride * state[variable]
            blankets[variable] += [child, stride]
    return entry_indices, *flatten_lists(blankets)


@jit
def _run_sweeps(
    uniforms: np.ndarray,
    unobserved: np.ndarray,
    state_offsets: np.ndarray,
    blankets: np.ndarray,
    blanket_starts: np.ndarray,
    log_tables: np.ndarray,
    state: np.ndarray,
    entry_indices: np.ndarray,
    conditional: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Run one sweep for each row of `uniforms`, adding each conditional distribution to `totals`.

    All tables lie end to end in `log_tables`, and `entry_indices` points at the entry of each that
    `state` selects. `blankets` lists a (table, stride) pair for each table that a variable is in.
    Changing a variable moves those pointers by a multiple of the stride, so no index is recomputed.
    """
    for sweep in range(len(uniforms)):
        for column, variable in enumerate(unobserved):
            n_states = state_offsets[variable + 1] - state_offsets[variable]
            # The variable's distribution given its Markov blanket, first in log space.
            max_log = -math.inf
            for value in range(n_states):
                conditional[value] = 0
                for pair in range(blanket_starts[variable], blanket_starts[variable + 1], 2):
                    shift = (value - state[variable]) * blankets[pair + 1]
                    conditional[value] += log_tables[entry_indices[blankets[pair]] + shift]
                max_log = max(max_log, conditional[value])
            normalizer = 0.0
            for value in range(n_states):
                conditional[value] = math.exp(conditional[value] - max_log)
                normalizer += conditional[value]

            # Inverse transform sampling, which never selects a state of probability zero.
            remainder = uniforms[sweep, column] * normalizer
            new_value = state[variable]
            for value in range(n_states):
                totals[state_offsets[variable] + value] += conditional[value] / normalizer
                if remainder >= 0 and conditional[value] > 0:
                    new_value = value
                remainder -= conditional[value]
            for pair in range(blanket_starts[variable], blanket_starts[variable + 1], 2):
                entry_indices[blankets[pair]] += (new_value - state[variable]) * blankets[pair + 1]
            state[variable] = new_value
