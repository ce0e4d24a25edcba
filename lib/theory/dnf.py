"""Short formulas in disjunctive normal form that fit a sample.

A formula has a row for each term. An entry demands that its bit be 0 or 1, or is 2 to ignore it.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import LinearConstraint, milp

from lib.theory import _bits
from lib.theory.no_free_lunch import all_functions

IGNORE = 2
MAX_BITS = 7


def dnf_accepts(terms: ArrayLike, X: ArrayLike) -> np.ndarray:
    """Return whether each row of `X` satisfies some term.

    Parameters
    ----------
    terms : array-like of shape (n_terms, n_bits)
        0 or 1 for a required value, and 2 for an ignored bit.
    X : array-like of shape (n_samples, n_bits)
        0s and 1s.

    Returns
    -------
    ndarray of bool, of shape (n_samples,)
    """
    formula = np.asarray(terms)
    samples = _bits.check_bit_matrix("X", X)
    if formula.shape[1:] != samples.shape[1:] or not np.isin(formula, (0, 1, IGNORE)).all():
        raise ValueError(f"terms must be a table of 0, 1 and 2 with {samples.shape[1]} columns")
    return np.asarray(_compute_coverage(formula, samples).any(axis=0))


def shortest_dnf(X: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Find a consistent formula with the fewest terms, by integer programming, on up to 7 bits.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_bits)
        0s and 1s.
    y : array-like of shape (n_samples,)
        Labels, 0 or 1.

    Returns
    -------
    ndarray of shape (n_terms, n_bits)

    Examples
    --------
    >>> shortest_dnf([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 1]).tolist()
    [[1, 2], [2, 1]]
    """
    terms, coverage = _find_prime_implicants(X, y)
    if not coverage.size:
        return terms[:0]
    ones = np.ones(len(terms))
    cover_all = LinearConstraint(coverage.T, lb=1)
    solution = milp(ones, integrality=ones, constraints=cover_all)
    return terms[solution.x > 0.5]


def greedy_dnf(X: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Find a consistent formula by greedy set cover of the positive samples.

    Ties go to the term with fewest literals. Every term is considered, so the limit is 7 bits.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_bits)
        0s and 1s.
    y : array-like of shape (n_samples,)
        Labels, 0 or 1.

    Returns
    -------
    ndarray of shape (n_terms, n_bits)
    """
    terms, coverage = _find_prime_implicants(X, y)
    chosen = []
    while coverage.size:
        chosen.append(coverage.sum(axis=1).argmax())
        coverage = coverage[:, ~coverage[chosen[-1]]]
    return terms[chosen]


def _compute_coverage(terms: np.ndarray, samples: np.ndarray) -> np.ndarray:
    return np.asarray(((terms[:, None] == samples) | (terms[:, None] == IGNORE)).all(axis=2))


def _find_prime_implicants(X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the minimal terms that exclude every negative, and the positives they cover."""
    samples = _bits.check_bit_matrix("X", X)
    labels = _bits.check_binary_labels("y", y, len(samples))
    n_bits = samples.shape[1]
    if n_bits > MAX_BITS:
        raise ValueError(f"{n_bits} bits make 3**{n_bits} terms; the limit is {MAX_BITS} bits")
    positives, negatives = (np.unique(samples[side], axis=0) for side in (labels, ~labels))
    terms = all_functions(n_bits, 3)
    is_consistent = _compute_coverage(terms, negatives).sum(axis=1) == 0
    # Row i spells i in base 3, so this finds the row of each term with one literal dropped.
    dropped = np.arange(len(terms))[:, None] + (IGNORE - terms) * 3 ** np.arange(n_bits)[::-1]
    primes = terms[is_consistent & ~(is_consistent[dropped] & (terms != IGNORE)).any(axis=1)]
    primes = primes[np.argsort((primes != IGNORE).sum(axis=1), kind="stable")]
    coverage = _compute_coverage(primes, positives)
    if not coverage.any(axis=0).all():
        raise ValueError("y gives the same sample both labels, so no formula fits")
    return primes, coverage
