"""The arithmetic of certainty factors. Every function broadcasts over arrays."""

import numpy as np
from numpy.typing import ArrayLike

from lib._validation.parameters import check_integer, check_option
from lib.bayes._checks import check_interval, check_prior

COMBINING_RULES = ("mycin", "emycin")


def certainty_factor(prior: ArrayLike, posterior: ArrayLike) -> np.ndarray:
    """Compute the fraction of the distance from `prior` to 1, or to 0, that `posterior` covers.

    Parameters
    ----------
    prior : array-like
        The probability before the evidence, in (0, 1).
    posterior : array-like
        The probability after it, in [0, 1].

    Returns
    -------
    ndarray
        Certainty factors in [-1, 1], in the arguments' broadcast shape.

    References
    ----------
    Shortliffe and Buchanan (1975). A model of inexact reasoning in medicine. Mathematical
    Biosciences.

    Examples
    --------
    >>> certainty_factor(0.2, [0.6, 0.2, 0.05]).round(2).tolist()
    [0.5, 0.0, -0.75]
    """
    prior = check_prior("prior", prior)
    posterior = check_interval("posterior", posterior, 0, 1)
    return (posterior - prior) / np.where(posterior > prior, 1 - prior, prior)


def apply_factor(prior: ArrayLike, factor: ArrayLike) -> np.ndarray:
    """Compute the posterior that a certainty factor implies: the inverse of `certainty_factor`.

    Parameters
    ----------
    prior : array-like
        The probability before the evidence, in [0, 1].
    factor : array-like
        The certainty factor, in [-1, 1].

    Returns
    -------
    ndarray
        Posterior probabilities, in the arguments' broadcast shape.
    """
    prior = check_interval("prior", prior, 0, 1)
    factor = check_interval("factor", factor, -1, 1)
    return prior + factor * np.where(factor > 0, 1 - prior, prior)


def belief_and_disbelief(factors: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Accumulate MYCIN's measures of belief and disbelief over the last axis.

    Each grows from 0 as ``x + y * (1 - x)``. A factor of 1 sets the disbelief to 0, and a factor
    of -1 the belief.

    Parameters
    ----------
    factors : array-like of shape (..., n_rules)
        Certainty factors in [-1, 1].

    Returns
    -------
    belief : ndarray of shape (...)
        The combination of the positive factors.
    disbelief : ndarray of shape (...)
        The combination of the negative factors' magnitudes.
    """
    log1m_belief, log1m_disbelief = _compute_log_complements(factors)
    belief = abs(np.expm1(log1m_belief))
    disbelief = abs(np.expm1(log1m_disbelief))
    is_not_refuted = np.isfinite(log1m_disbelief)
    is_not_proved = np.isfinite(log1m_belief)
    return belief * is_not_refuted.astype(float), disbelief * is_not_proved.astype(float)


def combine_factors(factors: ArrayLike, combining: str = "emycin") -> np.ndarray:
    """Combine the certainty factors along the last axis. Their order does not matter.

    Parameters
    ----------
    factors : array-like of shape (..., n_rules)
        Each in [-1, 1]. Both 1 and -1 together are a contradiction, and raise `ValueError`.
    combining : {"emycin", "mycin"}
        "mycin" is belief minus disbelief, as in 1975. "emycin", the later rule, divides that by
        one minus the smaller of the two.

    Returns
    -------
    ndarray of shape (...)
        The net certainty factor.

    Examples
    --------
    >>> [float(combine_factors([0.8, -0.5], rule).round(2)) for rule in ("mycin", "emycin")]
    [0.3, 0.6]
    """
    if check_option("combining", combining, COMBINING_RULES) == "mycin":
        belief, disbelief = belief_and_disbelief(factors)
        return belief - disbelief
    # Work in log space, since both measures soon round to 1.
    log1m_belief, log1m_disbelief = _compute_log_complements(factors)
    log_ratio = log1m_disbelief - log1m_belief
    return np.sign(log_ratio) * -np.expm1(-abs(log_ratio))


def factor_from_ratio(ratio: ArrayLike) -> np.ndarray:
    """Convert a likelihood ratio L to a certainty factor: ``(L - 1) / L`` above 1, ``L - 1`` below.

    Parameters
    ----------
    ratio : array-like
        Likelihood ratios, from 0 to infinity.

    Returns
    -------
    ndarray
        Certainty factors, in the shape of `ratio`.

    References
    ----------
    Heckerman (1986). Probabilistic interpretations for MYCIN's certainty factors. Uncertainty in
    Artificial Intelligence.

    Examples
    --------
    >>> factor_from_ratio([0, 0.5, 1, 5, np.inf]).tolist()
    [-1.0, -0.5, 0.0, 0.8, 1.0]
    """
    ratio = check_interval("ratio", ratio, 0, np.inf)
    return np.minimum(ratio, 1) - 1 / np.maximum(ratio, 1)


def ratio_from_factor(factor: ArrayLike) -> np.ndarray:
    """Convert a certainty factor to a likelihood ratio: the inverse of `factor_from_ratio`.

    Parameters
    ----------
    factor : array-like
        Certainty factors in [-1, 1].

    Returns
    -------
    ndarray
        Likelihood ratios, in the shape of `factor`. A factor of 1 gives infinity.
    """
    factor = check_interval("factor", factor, -1, 1)
    with np.errstate(divide="ignore"):
        return (1 + np.minimum(factor, 0)) / (1 - np.maximum(factor, 0))


def coarsen_factors(factors: ArrayLike, levels: int) -> np.ndarray:
    """Quantize each factor's magnitude to the midpoint of one of equal-width bins on (0, 1).

    Signs are kept, and so are the categorical factors 1 and -1.

    Parameters
    ----------
    factors : array-like
        Certainty factors in [-1, 1].
    levels : int
        The number of bins.

    Returns
    -------
    ndarray
        The quantized factors, in the shape of `factors`.

    Examples
    --------
    >>> coarsen_factors([0.1, -0.6, 0, 1], levels=2).tolist()
    [0.25, -0.75, 0.0, 1.0]
    """
    factors = check_interval("factors", factors, -1, 1)
    levels = check_integer("levels", levels)
    midpoints = (np.floor(abs(factors) * levels) + 0.5) / levels
    return np.sign(factors) * np.minimum(midpoints, 1)


def _compute_log_complements(factors: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return log(1 - belief) and log(1 - disbelief)."""
    factors = np.atleast_1d(check_interval("factors", factors, -1, 1))
    with np.errstate(divide="ignore"):
        log_complements = np.log1p(-abs(factors))
    log1m_belief = log_complements.sum(-1, where=factors > 0)
    log1m_disbelief = log_complements.sum(-1, where=factors < 0)
    if (np.maximum(log1m_belief, log1m_disbelief) == -np.inf).any():
        raise ValueError("factors holds both 1 and -1, which contradict each other")
    return log1m_belief, log1m_disbelief
