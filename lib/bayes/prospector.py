"""PROSPECTOR's subjective Bayesian updating, by likelihood ratios."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from lib.bayes._checks import check_interval, check_prior


def prospector_update(
    prior: float,
    sufficiency: ArrayLike,
    necessity: ArrayLike,
    evidence: ArrayLike,
    evidence_prior: ArrayLike | None = None,
) -> np.ndarray:
    """Compute the probability of a hypothesis after its rules, which lie along the last axis.

    Each rule's own posterior is interpolated piecewise linearly through its values for evidence
    that is false, at its prior, and true. The rules' updates to the odds are multiplied.

    Parameters
    ----------
    prior : float
        The hypothesis's probability before any evidence.
    sufficiency, necessity : array-like of shape (..., n_rules)
        The likelihood ratios of each rule's evidence being true, and being false.
    evidence : array-like of shape (..., n_rules)
        The current probability of each rule's evidence: 1 if observed true, 0 if observed false.
    evidence_prior : array-like of shape (..., n_rules), optional
        The probability at which the evidence has no effect. It need not be consistent with the
        other numbers. If omitted the interpolation is linear, as probability theory requires.

    Returns
    -------
    ndarray of shape (...)
        The posterior probability. The arguments are broadcast against each other.

    References
    ----------
    Duda, Hart and Nilsson (1976). Subjective Bayesian methods for rule-based inference systems.
    AFIPS.

    Examples
    --------
    >>> float(prospector_update(0.2, [8, 2], [0.5, 0.25], evidence=[1, 0]).round(3))
    0.333
    """
    prior_log_odds = logit(check_prior("prior", prior))
    if prior_log_odds.ndim:
        raise ValueError(f"prior must be one number, not {prior!r}")
    evidence = np.atleast_1d(check_interval("evidence", evidence, 0, 1))
    arguments = (sufficiency, necessity, evidence, evidence_prior)
    shapes = [np.asarray(argument).shape for argument in arguments]
    try:
        np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(
            "sufficiency, necessity, evidence and evidence_prior must agree on the number of "
            f"rules, but their shapes are {', '.join(map(str, shapes))}"
        ) from None
    sufficiency = check_interval("sufficiency", sufficiency, 0, np.inf)
    necessity = check_interval("necessity", necessity, 0, np.inf)

    with np.errstate(divide="ignore"):
        log_odds_if_true = prior_log_odds + np.log(sufficiency)
        log_odds_if_false = prior_log_odds + np.log(necessity)
    if evidence_prior is None:
        log_odds = _interpolate_probabilities(log_odds_if_false, log_odds_if_true, evidence)
    else:
        evidence_prior = check_prior("evidence_prior", evidence_prior)
        is_above_prior = evidence > evidence_prior
        fraction = np.where(
            is_above_prior,
            (evidence - evidence_prior) / (1 - evidence_prior),
            1 - evidence / evidence_prior,
        )
        endpoint = np.where(is_above_prior, log_odds_if_true, log_odds_if_false)
        log_odds = _interpolate_probabilities(prior_log_odds, endpoint, fraction)
    with np.errstate(invalid="ignore"):
        posterior = expit(prior_log_odds + (log_odds - prior_log_odds).sum(axis=-1))
    if np.isnan(posterior).any():  # from adding infinities of both signs
        raise ValueError("One rule proves the hypothesis and another refutes it")
    return posterior


def _interpolate_probabilities(
    start: np.ndarray, end: np.ndarray, fraction: np.ndarray
) -> np.ndarray:
    """Interpolate linearly between two probabilities. They and the result are log odds."""
    probability = (1 - fraction) * expit(start) + fraction * expit(end)
    # Computed separately, since 1 - probability loses precision near 1.
    complement = (1 - fraction) * expit(-start) + fraction * expit(-end)
    with np.errstate(divide="ignore"):
        return np.log(probability) - np.log(complement)
