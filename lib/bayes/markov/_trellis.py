"""The forward-backward and Viterbi recursions of a hidden Markov model.

The sequences are stacked end to end, and sequence s has the rows ``offsets[s]:offsets[s + 1]``.
The transition matrix is transposed, so that a sum over predecessors reads contiguous memory.

`run_forward_log` keeps logarithms, so a state whose probability underflows can still dominate
later, as happens when transitions are forbidden. It sums in linear space wherever that cannot
underflow, which takes one exponential for each state and frame instead of one for each pair of
states. If every transition is possible no state underflows, and `run_forward_scaled` needs no
logarithms. In every kernel, t is a frame, j a state at that frame and i its predecessor.
"""

import math
from typing import NamedTuple

import numpy as np

from lib._jit import jit

_UNDERFLOW_THRESHOLD = 1e-200
#: With every transition probability above this, `predicted` stays above the underflow threshold.
MIN_SCALED_TRANSITION = 1e-90
# The scaled recursion normalizes a frame only when its sum leaves this interval.
_MIN_SCALE = 1e-10
_MAX_SCALE = 1e10
_MIN_LOG_ALPHA = -600  # below this, alpha is flushed to zero
_MAX_LOG_DIFFERENCE = 40  # beyond this, the smaller term of a sum is lost in rounding


class MarkovChain(NamedTuple):
    """A model's initial and transition probabilities, in the forms that the kernels read."""

    log_start: np.ndarray
    incoming: np.ndarray  # incoming[j, i] is the probability of a transition from i to j
    log_incoming: np.ndarray


class Trellis(NamedTuple):
    """The forward variables, which the backward pass reads. Each is (n_frames, n_states)."""

    log_alpha: np.ndarray  # minus the frame's maximum; read only where `predicted` underflows
    alpha: np.ndarray  # with a separate scale for each frame
    predicted: np.ndarray  # the previous frame's alpha times the transition matrix


@jit(callee=True)
def _compute_log_predicted(log_alpha: np.ndarray, log_incoming: np.ndarray) -> float:
    """Return the log-sum-exp of ``log_alpha + log_incoming``."""
    total = -math.inf
    for i in range(len(log_alpha)):
        term = log_alpha[i] + log_incoming[i]
        if term > -math.inf:
            larger = max(total, term)
            difference = abs(total - term)
            if difference < _MAX_LOG_DIFFERENCE:
                total = larger + math.log1p(math.exp(-difference))
            else:
                total = larger
    return total


@jit
def run_forward_log(
    chain: MarkovChain, offsets: np.ndarray, trellis: Trellis, log_likelihoods: np.ndarray
) -> None:
    """Fill `trellis` and `log_likelihoods`. On entry, `log_alpha` holds the log densities."""
    log_alpha, alpha, predicted = trellis
    n_states = len(chain.incoming)
    for sequence in range(len(log_likelihoods)):
        log_likelihoods[sequence] = 0
        for t in range(offsets[sequence], offsets[sequence + 1]):
            maximum = -math.inf
            for j in range(n_states):
                if t == offsets[sequence]:
                    log_alpha[t, j] += chain.log_start[j]
                else:
                    total = 0.0
                    for i in range(n_states):
                        total += alpha[t - 1, i] * chain.incoming[j, i]
                    predicted[t, j] = total
                    if total > _UNDERFLOW_THRESHOLD:
                        log_alpha[t, j] += math.log(total)
                    else:
                        log_alpha[t, j] += _compute_log_predicted(
                            log_alpha[t - 1], chain.log_incoming[j]
                        )
                maximum = max(maximum, log_alpha[t, j])
            if maximum == -math.inf:  # an impossible sequence: keep its other frames free of NaN
                log_likelihoods[sequence] = maximum
                maximum = 0.0
            for j in range(n_states):
                log_alpha[t, j] -= maximum
                alpha[t, j] = math.exp(log_alpha[t, j]) if log_alpha[t, j] > _MIN_LOG_ALPHA else 0.0
            log_likelihoods[sequence] += maximum
        total = 0.0
        for j in range(n_states):
            total += alpha[offsets[sequence + 1] - 1, j]
        log_likelihoods[sequence] += math.log(total)


@jit
def subtract_frame_maxima(
    chain: MarkovChain, offsets: np.ndarray, log_densities: np.ndarray, log_likelihoods: np.ndarray
) -> None:
    """Add `log_start` to the first frames, then move each frame's maximum to `log_likelihoods`."""
    for sequence in range(len(log_likelihoods)):
        for j in range(len(chain.incoming)):
            log_densities[offsets[sequence], j] += chain.log_start[j]
        total = 0.0
        for t in range(offsets[sequence], offsets[sequence + 1]):
            maximum = -math.inf
            for j in range(len(chain.incoming)):
                maximum = max(maximum, log_densities[t, j])
            total += maximum
            if maximum > -math.inf:
                for j in range(len(chain.incoming)):
                    log_densities[t, j] -= maximum
        log_likelihoods[sequence] = total


@jit
def run_forward_scaled(
    chain: MarkovChain, offsets: np.ndarray, trellis: Trellis, log_likelihoods: np.ndarray
) -> None:
    """Fill `trellis` and add to `log_likelihoods`, after `subtract_frame_maxima`.

    On entry, `alpha` holds the exponentials of the shifted log densities.
    """
    _, alpha, predicted = trellis
    n_states = len(chain.incoming)
    for sequence in range(len(log_likelihoods)):
        if log_likelihoods[sequence] == -math.inf:
            continue
        scale = 0.0
        for j in range(n_states):
            scale += alpha[offsets[sequence], j]
        for t in range(offsets[sequence] + 1, offsets[sequence + 1]):
            if not _MIN_SCALE < scale < _MAX_SCALE:
                log_likelihoods[sequence] += math.log(scale)
                for j in range(n_states):
                    alpha[t - 1, j] /= scale
            scale = 0.0
            for j in range(n_states):
                total = 0.0
                for i in range(n_states):
                    total += alpha[t - 1, i] * chain.incoming[j, i]
                predicted[t, j] = total
                alpha[t, j] *= total
                scale += alpha[t, j]
        log_likelihoods[sequence] += math.log(scale)


@jit
def run_backward(
    chain: MarkovChain,
    offsets: np.ndarray,
    trellis: Trellis,
    gamma: np.ndarray,
    incoming_counts: np.ndarray,
) -> None:
    """Accumulate each frame's state posterior and the expected transition counts, from zeros.

    A state's posterior is divided among its predecessors in proportion to their terms in
    `predicted`, so neither the backward variables nor the densities are needed.
    """
    log_alpha, alpha, predicted = trellis
    n_states = len(chain.incoming)
    for sequence in range(len(offsets) - 1):
        last = offsets[sequence + 1] - 1
        total = 0.0
        for j in range(n_states):
            total += alpha[last, j]
        for j in range(n_states):
            gamma[last, j] = alpha[last, j] / total
        for t in range(last, offsets[sequence], -1):
            for j in range(n_states):
                if gamma[t, j] < _UNDERFLOW_THRESHOLD:
                    continue
                # xi is the posterior probability of the transition from i to j at this frame.
                if predicted[t, j] > _UNDERFLOW_THRESHOLD:
                    ratio = gamma[t, j] / predicted[t, j]
                    for i in range(n_states):
                        xi = alpha[t - 1, i] * chain.incoming[j, i] * ratio
                        gamma[t - 1, i] += xi
                        incoming_counts[j, i] += xi
                else:
                    log_predicted = _compute_log_predicted(log_alpha[t - 1], chain.log_incoming[j])
                    for i in range(n_states):
                        log_term = log_alpha[t - 1, i] + chain.log_incoming[j, i]
                        xi = gamma[t, j] * math.exp(log_term - log_predicted)
                        gamma[t - 1, i] += xi
                        incoming_counts[j, i] += xi


@jit
def run_viterbi(
    chain: MarkovChain,
    offsets: np.ndarray,
    scores: np.ndarray,
    backpointers: np.ndarray,
    path: np.ndarray,
) -> None:
    """Fill `path` with the most probable states. On entry, `scores` holds the log densities."""
    n_states = len(chain.incoming)
    for sequence in range(len(offsets) - 1):
        first = offsets[sequence]
        last = offsets[sequence + 1] - 1
        for j in range(n_states):
            scores[first, j] += chain.log_start[j]
        for t in range(first + 1, last + 1):
            for j in range(n_states):
                best_score = -math.inf
                best_predecessor = 0
                for i in range(n_states):
                    score = scores[t - 1, i] + chain.log_incoming[j, i]
                    if score > best_score:
                        best_score = score
                        best_predecessor = i
                scores[t, j] += best_score
                backpointers[t, j] = best_predecessor
        # Backtrack from the best final state.
        path[last] = 0
        for j in range(n_states):
            if scores[last, j] > scores[last, path[last]]:
                path[last] = j
        for t in range(last, first, -1):
            path[t - 1] = backpointers[t, path[t]]
