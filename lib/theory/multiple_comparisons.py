"""The multiple-comparisons effect: the best score among many uninformative rules."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtrc

from lib._validation.parameters import check_integer, check_number


def probability_of_reaching(
    correct: ArrayLike, *, n_samples: int, n_rules: int = 1, accuracy: float = 0.5
) -> np.ndarray:
    """Return the probability that some rule classifies at least `correct` samples correctly.

    Parameters
    ----------
    correct : int or array-like of int
        The score to reach.
    n_samples, n_rules : int
        The number of test samples, and of rules tried.
    accuracy : float
        The probability that a rule is right on a sample, independently of all else.

    Returns
    -------
    ndarray
        With the shape of `correct`.

    Examples
    --------
    >>> print(probability_of_reaching(10, n_samples=10, n_rules=1000).round(2))
    0.62
    """
    n_samples = check_integer("n_samples", n_samples)
    n_rules = check_integer("n_rules", n_rules)
    accuracy = check_number("accuracy", accuracy, 0, 1)
    counts = np.asarray(correct)
    if counts.dtype.kind not in "iu" or (counts < 0).any() or (counts > n_samples).any():
        raise ValueError(f"correct must hold integers from 0 to {n_samples}, not {correct!r}")
    single_rule_probability = bdtrc(counts.astype(int) - 1, n_samples, accuracy)
    # Written as 1 - (1 - p)**n, any p under 1e-16 would round to zero.
    with np.errstate(divide="ignore"):
        return -np.expm1(float(n_rules) * np.log1p(-single_rule_probability))
