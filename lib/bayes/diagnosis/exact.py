"""Exact inference in a noisy-OR network, by two sums over the subsets of the positive findings."""

import math
from collections.abc import Iterable

import numpy as np

from lib._jit import jit
from lib._validation.parameters import check_number
from lib.bayes.diagnosis.noisy_or import Diagnosis, NoisyOrNetwork, ReducedQuery, reduce_query
from lib.bayes.junction_tree import TooLargeError

MAX_POSITIVE_FINDINGS = 24
# Table entries to update between returns to Python, where an interrupt is noticed.
_ENTRIES_PER_CALL = 2**24


class PrecisionError(ArithmeticError):
    """Rounding error or underflow leaves the result with too few correct digits."""


def quickscore(
    network: NoisyOrNetwork,
    positive: Iterable[int],
    negative: Iterable[int] = (),
    *,
    tolerance: float | None = 1e-6,
) -> Diagnosis:
    """Compute each disease's posterior by inclusion-exclusion over the positive findings.

    The terms of the alternating sum cancel, so prefer `exact_diagnosis`.

    Parameters
    ----------
    network : NoisyOrNetwork
        The network.
    positive, negative : iterable of int
        The findings observed present, at most 24, and those observed absent.
    tolerance : float or None
        The largest acceptable rounding error in a probability. None accepts any result.

    Returns
    -------
    Diagnosis
        The posteriors, and the findings' log probability.

    Raises
    ------
    PrecisionError
        If the estimated rounding error exceeds `tolerance`.

    References
    ----------
    Heckerman (1989). A tractable inference algorithm for diagnosing multiple diseases. Uncertainty
    in Artificial Intelligence.
    """
    if tolerance is not None:
        check_number("tolerance", tolerance, 0)
    query = _reduce_tractable_query(network, positive, negative)
    joint = np.zeros(len(query.priors))
    total, absolute_total = _sum_inclusion_exclusion(
        query.priors, 1 - query.strengths, 1 - query.leaks, joint
    )
    # A term has a factor for each candidate, and their rounding errors add like a random walk.
    rounding_error = np.finfo(float).eps * absolute_total * math.sqrt(1 + len(joint))
    if tolerance is not None and not rounding_error < tolerance * total:
        raise PrecisionError(
            f"Quickscore's terms total {absolute_total:.1e} in size and cancel to {total:.1e}, "
            "which leaves too few digits. Use exact_diagnosis."
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        return query.expand_diagnosis(joint / total, np.log(total))


def exact_diagnosis(
    network: NoisyOrNetwork, positive: Iterable[int], negative: Iterable[int] = ()
) -> Diagnosis:
    """Compute each disease's posterior by dynamic programming over subsets of the findings.

    A table holds the probability of each subset of the positive findings being the ones caused so
    far, and the diseases update it in turn. Nothing is subtracted, so there is no cancellation.

    Parameters
    ----------
    network : NoisyOrNetwork
        The network.
    positive, negative : iterable of int
        The findings observed present, at most 24, and any number observed absent.

    Returns
    -------
    Diagnosis
        The posteriors, and the findings' log probability.

    Notes
    -----
    Time and memory double with each positive finding. At 24 a table takes 134 MB. A sparse network
    of QMR-DT's size holds about five at once (0.7 GB). If every disease can cause every finding, it
    is three and one more for each doubling of the diseases (1.7 GB for 534), and takes many
    minutes.

    Examples
    --------
    >>> network = NoisyOrNetwork([0.1, 0.01], [[0.5, 0.8], [0.0, 0.9]], [0.0, 0.001])
    >>> exact_diagnosis(network, positive=[0]).posterior.round(2).tolist()
    [0.87, 0.14]
    >>> exact_diagnosis(network, positive=[0, 1]).posterior.round(2).tolist()
    [0.12, 0.99]
    """
    query = _reduce_tractable_query(network, positive, negative)
    # The table has a binary axis for each finding. At first, only the leaks have caused any.
    table = np.ones(())
    for leak in query.leaks:
        table = np.multiply.outer(table, [1 - leak, leak])
    joint = np.zeros((len(query.priors), 2))
    if len(joint):
        # Diseases with similar findings go together, so that each half needs few of the axes.
        order = np.lexsort(query.strengths > 0)
        joint[order] = _compute_joints(table, query.priors[order], query.strengths[:, order])
        total = joint[0].sum()
    else:
        total = table.flat[-1]
    if total < np.finfo(float).tiny:
        raise PrecisionError("The positive findings' probability underflows double precision")
    return query.expand_diagnosis(joint[:, 1] / joint.sum(axis=1), math.log(total))


def _reduce_tractable_query(
    network: NoisyOrNetwork, positive: Iterable[int], negative: Iterable[int]
) -> ReducedQuery:
    query = reduce_query(network, positive, negative)
    if len(query.leaks) > MAX_POSITIVE_FINDINGS:
        raise TooLargeError(
            f"There are {len(query.leaks)} positive findings, and the limit for an exact answer is "
            f"{MAX_POSITIVE_FINDINGS}. Use sampled_diagnosis."
        )
    return query


def _compute_joints(table: np.ndarray, priors: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """Return P(all findings, disease absent) and P(all findings, disease present) by disease.

    Each disease needs the table after all the others, which divide and conquer provides.
    """
    # A finding that none of these diseases can cause must have been caused already.
    has_cause: np.ndarray = np.count_nonzero(strengths, axis=1) > 0
    index: list[slice | int] = [slice(None) if is_kept else 1 for is_kept in has_cause]
    table = table[tuple(index)]
    strengths = strengths[has_cause]
    if len(priors) == 1:
        likelihood_if_absent = table.flat[-1]
        likelihood_if_present = _absorb_diseases(table, np.ones(1), strengths).flat[-1]
        prior = priors[0]
        return np.array([[(1 - prior) * likelihood_if_absent, prior * likelihood_if_present]])
    first_half, second_half = np.array_split(np.arange(len(priors)), 2)
    # The updated table is never named, so it is freed as soon as its half is done.
    joints = [
        _compute_joints(
            _absorb_diseases(table, priors[other_half], strengths[:, other_half]),
            priors[half],
            strengths[:, half],
        )
        for half, other_half in ((first_half, second_half), (second_half, first_half))
    ]
    return np.concatenate(joints)


def _absorb_diseases(table: np.ndarray, priors: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """Return a copy of `table` with these diseases summed out."""
    result = table.flatten()
    scratch = np.empty_like(result)
    strengths_by_disease = np.ascontiguousarray(strengths.T)
    batch_size = max(1, _ENTRIES_PER_CALL // result.size)
    for start in range(0, len(priors), batch_size):
        batch = slice(start, start + batch_size)
        _update_subset_table(result, scratch, priors[batch], strengths_by_disease[batch])
    return result.reshape(table.shape)


@jit
def _update_subset_table(
    table: np.ndarray, if_present: np.ndarray, priors: np.ndarray, strengths: np.ndarray
) -> None:
    """Sum each disease out of the flat `table`, in place. `if_present` is scratch space.

    An index is a bit set of findings, with the first finding as the highest bit. An arc moves
    probability between two contiguous runs of entries, so its loop vectorizes.
    """
    for disease in range(len(priors)):
        for i in range(len(table)):
            if_present[i] = table[i]
        for finding in range(strengths.shape[1]):
            strength = strengths[disease, finding]
            stride = len(table) >> (finding + 1)
            if strength > 0:
                for start in range(0, len(table), 2 * stride):
                    uncaused = if_present[start : start + stride]
                    caused = if_present[start + stride : start + 2 * stride]
                    for i in range(stride):
                        caused[i] += strength * uncaused[i]
                        uncaused[i] *= 1 - strength
        for i in range(len(table)):
            table[i] = (1 - priors[disease]) * table[i] + priors[disease] * if_present[i]


@jit(allocates=True)
def _sum_inclusion_exclusion(
    priors: np.ndarray, inhibitions: np.ndarray, leak_inhibitions: np.ndarray, joint: np.ndarray
) -> tuple[float, float]:
    """Add each disease's terms to `joint`, and return the terms' sum and sum of magnitudes.

    An inhibition is the probability that a cause fails to produce a finding. Subsets are visited
    depth first with a stack of partial products, so each costs one pass over the diseases.
    """
    n_findings, n_diseases = inhibitions.shape
    # By depth: each disease's product of inhibitions, the leaks' signed product, the last finding.
    products = np.ones((n_findings + 1, n_diseases))
    coefficients = np.ones(n_findings + 1)
    subset = np.empty(n_findings + 1, np.int64)
    total = 0.0
    absolute_total = 0.0
    depth = 0
    finding = 0
    while True:
        # The signed probability that every finding in the subset is absent.
        product = products[depth]
        term = coefficients[depth]
        for d in range(n_diseases):
            term *= 1 - priors[d] + priors[d] * product[d]
        for d in range(n_diseases):
            joint[d] += term * priors[d] * product[d] / (1 - priors[d] + priors[d] * product[d])
        total += term
        absolute_total += abs(term)

        # Pop until the subset can be extended, and push the next finding.
        while finding == n_findings:
            if depth == 0:
                return total, absolute_total
            depth -= 1
            finding = subset[depth] + 1
        subset[depth] = finding
        coefficients[depth + 1] = -coefficients[depth] * leak_inhibitions[finding]
        for d in range(n_diseases):
            products[depth + 1, d] = products[depth, d] * inhibitions[finding, d]
        depth += 1
        finding += 1
