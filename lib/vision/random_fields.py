"""Gibbs sampling, simulated annealing and ICM for a Potts model with eight neighbors a pixel.

The log-probability of a labeling is, up to a constant, the sum of its pixels' log-likelihoods
plus beta for each pair of neighbors with equal labels.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from lib._jit import jit
from lib._random import Seed, draw_uniform, generator
from lib._validation.arrays import broadcast_finite_array, check_finite_array
from lib._validation.parameters import check_integer, check_number

_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))  # (row, column) steps, in the order of beta
_N_GREEDY_SWEEPS = 10  # at zero temperature, after annealing


def sample_field(
    log_likelihoods: ArrayLike, beta: ArrayLike, n_sweeps: int = 100, random_state: Seed = None
) -> np.ndarray:
    """Draw a labeling by Gibbs sampling, from a start at which the pixels are independent.

    Parameters
    ----------
    log_likelihoods : array-like of shape (height, width, n_labels)
        The log-likelihood of each label at each pixel.
    beta : float or array-like of shape (4,)
        The coupling of neighbors. Four values are for horizontal, vertical, down-right and
        down-left pairs.
    n_sweeps : int, default=100
        The number of times that each pixel is resampled.
    random_state : int, Generator or None, default=None
        Seeds the initial labels and the sampler.

    Returns
    -------
    ndarray of int, of shape (height, width)
    """
    temperatures = np.ones(check_integer("n_sweeps", n_sweeps))
    return _run_sweeps(log_likelihoods, beta, temperatures, generator(random_state))


def marginals(
    log_likelihoods: ArrayLike, beta: ArrayLike, n_sweeps: int = 200, random_state: Seed = None
) -> np.ndarray:
    """Estimate the marginal probability of each label at each pixel, by Gibbs sampling.

    Parameters
    ----------
    log_likelihoods : array-like of shape (height, width, n_labels)
        The log-likelihood of each label at each pixel.
    beta : float or array-like of shape (4,)
        The coupling of neighbors. Four values are for horizontal, vertical, down-right and
        down-left pairs.
    n_sweeps : int, default=200
        The number of sweeps. The first fifth are discarded as burn-in.
    random_state : int, Generator or None, default=None
        Seeds the initial labels and the sampler.

    Returns
    -------
    ndarray of shape (height, width, n_labels)
    """
    temperatures = np.ones(check_integer("n_sweeps", n_sweeps))
    n_burn_in = n_sweeps // 5
    counts: np.ndarray = np.zeros(np.shape(log_likelihoods))
    chain = _iterate_sweeps(log_likelihoods, beta, temperatures, generator(random_state))
    for sweep, labels in enumerate(chain):
        if sweep >= n_burn_in:
            counts += labels[..., None] == np.arange(counts.shape[-1])
    return counts / (n_sweeps - n_burn_in)


def anneal(
    log_likelihoods: ArrayLike,
    beta: ArrayLike,
    n_sweeps: int = 300,
    temperature_scale: float = 3.0,
    random_state: Seed = None,
) -> np.ndarray:
    """Approximate the most probable labeling by simulated annealing.

    Parameters
    ----------
    log_likelihoods : array-like of shape (height, width, n_labels)
        The log-likelihood of each label at each pixel.
    beta : float or array-like of shape (4,)
        The coupling of neighbors. Four values are for horizontal, vertical, down-right and
        down-left pairs.
    n_sweeps : int, default=300
        The number of Gibbs sweeps. Ten more follow at zero temperature.
    temperature_scale : float, default=3.0
        The temperature in sweep k is ``temperature_scale / log(1 + k)``.
    random_state : int, Generator or None, default=None
        Seeds the initial labels and the sampler.

    Returns
    -------
    ndarray of int, of shape (height, width)
    """
    sweeps = np.arange(1, check_integer("n_sweeps", n_sweeps) + 1)
    schedule = check_number("temperature_scale", temperature_scale, 0) / np.log1p(sweeps)
    temperatures = np.pad(schedule, (0, _N_GREEDY_SWEEPS))
    return _run_sweeps(log_likelihoods, beta, temperatures, generator(random_state))


def icm(log_likelihoods: ArrayLike, beta: ArrayLike, n_sweeps: int = 10) -> np.ndarray:
    """Run Besag's iterated conditional modes: give each pixel in turn its most probable label.

    Parameters
    ----------
    log_likelihoods : array-like of shape (height, width, n_labels)
        The log-likelihood of each label at each pixel.
    beta : float or array-like of shape (4,)
        The coupling of neighbors. Four values are for horizontal, vertical, down-right and
        down-left pairs.
    n_sweeps : int, default=10
        The number of times that each pixel is updated.

    Returns
    -------
    ndarray of int, of shape (height, width)

    Examples
    --------
    >>> icm([[[0, 2], [1, 0], [0, 2]]], beta=0.75).tolist()
    [[1, 1, 1]]
    """
    temperatures = np.zeros(check_integer("n_sweeps", n_sweeps))
    return _run_sweeps(log_likelihoods, beta, temperatures, None)


def _run_sweeps(
    log_likelihoods: ArrayLike,
    beta: ArrayLike,
    temperatures: Iterable[float],
    rng: np.random.Generator | None,
) -> np.ndarray:
    """Return the labels after the last sweep."""
    return list(_iterate_sweeps(log_likelihoods, beta, temperatures, rng))[-1]


def _iterate_sweeps(
    log_likelihoods: ArrayLike,
    beta: ArrayLike,
    temperatures: Iterable[float],
    rng: np.random.Generator | None,
) -> Iterator[np.ndarray]:
    """Yield a view of the labels after one sweep at each temperature."""
    unary = check_finite_array("log_likelihoods", log_likelihoods, 3)
    couplings = broadcast_finite_array("beta", beta, (len(_DIRECTIONS),))
    n_labels = unary.shape[2]
    rng_state = np.zeros(1, np.uint64)
    initial_scores = unary
    if rng:
        initial_scores = unary + rng.gumbel(size=unary.shape)  # the Gumbel-max trick
        rng_state[0] = rng.integers(2**63)
    padded = np.pad(initial_scores.argmax(axis=2), 1, constant_values=n_labels)
    scores = np.empty(n_labels + 1)
    for temperature in temperatures:
        _run_gibbs_sweep(padded, unary, couplings, temperature, rng_state, scores)
        yield padded[1:-1, 1:-1]


@jit(inline=True)
def sample_softmax(
    scores: np.ndarray, n_labels: int, temperature: float, rng_state: np.ndarray
) -> int:
    """Draw a label with probability proportional to ``exp(score / temperature)``.

    Only the first `n_labels` of `scores` are read, and they are overwritten.
    """
    best = 0
    for k in range(1, n_labels):
        best = k if scores[k] > scores[best] else best
    if temperature == 0:
        return best
    max_score = scores[best]
    total = 0.0
    for k in range(n_labels):
        total += 1.0 if k == best else np.exp((scores[k] - max_score) / temperature)
        scores[k] = total
    # Invert the cumulative sum by counting, which needs no unpredictable branch.
    threshold = total * draw_uniform(rng_state)
    label = 0
    for k in range(n_labels - 1):
        is_below = scores[k] <= threshold
        label += int(is_below)
    return label


@jit
def _run_gibbs_sweep(
    padded: np.ndarray,
    unary: np.ndarray,
    couplings: np.ndarray,
    temperature: float,
    rng_state: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Resample each label of `padded` in place, in raster order.

    The border has the extra label `n_labels`, whose score is never read. So each neighbor adds
    its coupling to one score, with no test for the image's edge or loop over labels.
    """
    height, width, n_labels = unary.shape
    for y in range(1, height + 1):
        for x in range(1, width + 1):
            scores[n_labels] = 0
            for label in range(n_labels):
                scores[label] = unary[y - 1, x - 1, label]
            for direction, (dy, dx) in enumerate(_DIRECTIONS):
                scores[padded[y + dy, x + dx]] += couplings[direction]
                scores[padded[y - dy, x - dx]] += couplings[direction]
            padded[y, x] = sample_softmax(scores, n_labels, temperature, rng_state)
