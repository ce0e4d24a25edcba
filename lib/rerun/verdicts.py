"""The rules that turn measurements into a verdict. Values arrive in the claim's own unit."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from lib.rerun.claims import Claim

MIN_MEASUREMENTS = 10
DETERMINISTIC_BAND = 0.10
MAX_ERROR_RATIO = 1.5
_ROUNDING_TOLERANCE = 1e-9


class Judgement(NamedTuple):
    """A verdict, the value behind it, and the half-width of the band or interval that decided."""

    verdict: str
    measured: float
    band: float


def judge_exact(claim: Claim, value: float) -> Judgement:
    """Return "reproduced" if `value` rounds to the printed digits."""
    is_within_rounding = abs(value - claim.value) <= claim.rounding * (1 + _ROUNDING_TOLERANCE)
    return Judgement("reproduced" if is_within_rounding else "differs", value, claim.rounding)


def judge_estimate(claim: Claim, values: np.ndarray) -> Judgement:
    """Return "reproduced" if the mean is within the band, and is itself precise enough to tell."""
    mean = float(values.mean())
    n_values = len(values)
    if claim.deterministic:
        band = DETERMINISTIC_BAND * abs(claim.value)
        is_precise = True
    elif n_values < 2:
        raise ValueError("an estimate needs a value for each seed or test sample, not their mean")
    else:
        std = float(values.std(ddof=1))
        measured_error = std / math.sqrt(n_values)
        published_error = _compute_published_error(claim, std)
        error_ratio = math.sqrt((claim.test_cases or 0) / n_values)
        if error_ratio > MAX_ERROR_RATIO and np.isin(values, (0, claim.scale)).all():
            measured_error = max(
                measured_error, published_error * error_ratio
            )  # a few samples may all be correct
        combined_error = math.hypot(measured_error, published_error)
        # Welch's degrees of freedom: a published error that is not built on our variance is known.
        degrees_of_freedom = (
            n_values - 1
            if claim.runs or not measured_error
            else (n_values - 1) * (combined_error / measured_error) ** 4
        )
        band = _compute_t_quantile(degrees_of_freedom) * combined_error + claim.rounding
        # A variance from a few runs gives so wide a band that anything would fall inside it.
        has_enough_values = n_values >= MIN_MEASUREMENTS or 1 < (claim.runs or 0) <= n_values
        # Our variance stands in for the paper's, so a few outliers could inflate the band.
        is_band_inflated = bool(claim.runs) and band > abs(claim.value) > 0
        is_precise = (
            has_enough_values
            and measured_error <= MAX_ERROR_RATIO * published_error
            and not is_band_inflated
        )
    if abs(mean - claim.value) > band:
        return Judgement("differs", mean, band)
    return Judgement("reproduced" if is_precise else "inconclusive", mean, band)


def judge_finding(lower: np.ndarray, higher: np.ndarray) -> Judgement:
    """Return "holds" if the paired 95% interval of ``higher - lower`` lies above zero."""
    differences = higher - lower
    if len(differences) < MIN_MEASUREMENTS:
        raise ValueError(
            f"a finding needs {MIN_MEASUREMENTS} or more pairs, not {len(differences)}"
        )
    mean = float(differences.mean())
    band = (
        _compute_t_quantile(len(differences) - 1)
        * float(differences.std(ddof=1))
        / math.sqrt(len(differences))
    )
    rounding = _ROUNDING_TOLERANCE * float(np.abs(higher).mean())
    return _judge_ordering(mean if abs(mean) > rounding else 0.0, band)


def judge_against_quoted(
    errors: np.ndarray, rate: float, test_cases: int, scale: float
) -> Judgement:
    """Judge a finding against a quoted rate: unpaired, and with the rate's own binomial error."""
    measured_variance = float(errors.var(ddof=1)) / len(errors)
    band = _compute_t_quantile(len(errors) - 1) * math.sqrt(
        measured_variance + rate * (scale - rate) / test_cases
    )
    return _judge_ordering(rate - float(errors.mean()), band)


def _judge_ordering(difference: float, band: float) -> Judgement:
    if abs(difference) <= band:
        return Judgement("inconclusive", difference, band)
    return Judgement("holds" if difference > 0 else "differs", difference, band)


def judge_theorem(lower: np.ndarray, higher: np.ndarray) -> Judgement:
    """Return "holds" if ``lower <= higher`` in every instance, but for floating-point rounding."""
    tolerance = _ROUNDING_TOLERANCE * np.maximum(np.abs(lower), np.abs(higher))
    holds = (lower <= higher + tolerance).all()
    return Judgement("holds" if holds else "differs", float((higher - lower).min()), 0.0)


def breaks_expectation(claim: Claim, judgement: Judgement) -> bool:
    """Return whether a strict build should fail. The test is looser than the verdict's."""
    if claim.kind == "exact":
        return judgement.verdict != claim.expected
    if claim.kind == "finding":
        return {judgement.verdict, claim.expected} == {"holds", "differs"}
    return (
        claim.expected != "differs" and abs(judgement.measured - claim.value) > 2 * judgement.band
    )


def _compute_published_error(claim: Claim, measured_std: float) -> float:
    if claim.test_cases:
        rate = claim.value / claim.scale
        return claim.scale * math.sqrt(rate * (1 - rate) / claim.test_cases)
    if claim.runs:
        return measured_std / math.sqrt(claim.runs)
    return claim.standard_error or 0.0


def _compute_t_quantile(degrees_of_freedom: float) -> float:
    return float(stdtrit(degrees_of_freedom, 0.975))
