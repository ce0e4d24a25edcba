"""Linear separability, decided by a linear program and confirmed in integer arithmetic."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog

from lib.perceptrons._bits import check_bit_array

MAX_FIGURES = 512
MAX_UNITS = 1024


class Certificate(NamedTuple):
    """Proof that weights exist, or that none do. One field is None; the other holds Python ints.

    With signs ``y`` of +1 for accepted figures and -1 for the rest:

    Attributes
    ----------
    weights : ndarray or None
        One for each unit, such that ``y * (activity @ weights) >= 1``.
    counts : ndarray or None
        One for each figure, none negative nor all zero, with ``(counts * y) @ activity == 0``.

    Examples
    --------
    >>> separate([[1, 0], [1, 1]], [0, 1]).separable
    True
    """

    weights: np.ndarray | None
    counts: np.ndarray | None

    @property
    def separable(self) -> bool:
        """Whether weights exist."""
        return self.weights is not None


def separate(activity: ArrayLike, accepted: ArrayLike) -> Certificate:
    """Find weights that separate the accepted figures from the rest, or prove that none do.

    For a threshold, include a unit that is always 1. The limits are 512 figures and 1,024 units.

    Parameters
    ----------
    activity : array-like of shape (n_figures, n_units)
        Each unit's output, 0 or 1.
    accepted : array-like of shape (n_figures,)
        Whether the weighted sum must be positive, and not negative.

    Returns
    -------
    Certificate

    Examples
    --------
    >>> separate([[1, 0, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1]], [0, 1, 1, 0]).counts.tolist()
    [1, 1, 1, 1]
    """
    active = check_bit_array("activity", activity, 2)
    is_accepted = check_bit_array("accepted", accepted, 1)
    n_figures, n_units = active.shape
    if len(is_accepted) != n_figures:
        raise ValueError(
            f"accepted has {len(is_accepted)} answers, but there are {n_figures} figures"
        )
    if n_figures > MAX_FIGURES or n_units > MAX_UNITS:
        raise ValueError(
            f"activity has {n_figures:,} figures and {n_units:,} units; "
            f"the limits are {MAX_FIGURES} and {MAX_UNITS:,}"
        )
    signed_activity = np.where(is_accepted, 1, -1)[:, None] * active
    constraints = np.vstack([signed_activity.T, np.ones(n_figures)])
    convex_combination = linprog(
        np.zeros(n_figures), A_eq=constraints, b_eq=np.r_[np.zeros(n_units), 1]
    )
    if (
        convex_combination.success
        and (counts := _find_integer_counts(signed_activity, convex_combination.x)) is not None
    ):
        return Certificate(None, counts)
    if (weights := _find_integer_weights(signed_activity)) is not None:
        return Certificate(weights, None)
    raise ArithmeticError("the linear program's answer could not be confirmed in integers")


def _find_integer_weights(signed_activity: np.ndarray) -> np.ndarray | None:
    """Return the weights of least total size, doubled until they survive rounding."""
    n_figures, n_units = signed_activity.shape
    solution = linprog(
        np.ones(2 * n_units), np.hstack([-signed_activity, signed_activity]), -np.ones(n_figures)
    )
    if solution.success:
        real_weights = solution.x[:n_units] - solution.x[n_units:]
        # Rounding moves a sum by at most units / 2, so a margin of `n_units` is always enough.
        for doublings in range(n_units.bit_length() + 1):
            weights = np.array([round(float(w) * 2**doublings) for w in real_weights], object)
            if (signed_activity @ weights >= 1).all():
                return weights
    return None


def _find_integer_counts(
    signed_activity: np.ndarray, coefficients: np.ndarray
) -> np.ndarray | None:
    """Return exact counts for the solver's convex combination, which is at a vertex."""
    support = np.flatnonzero(coefficients > 1e-11)
    counts = np.zeros(len(signed_activity), object)
    counts[support] = _find_null_vector(signed_activity[support].T)
    return counts if (counts >= 0).all() and not (counts @ signed_activity).any() else None


def _find_null_vector(matrix: np.ndarray) -> list[int]:
    """Return an integer null vector of `matrix`, of nullity 1, with a positive last entry."""
    rows = matrix.astype(object)
    last = matrix.shape[1] - 1
    pivots = []
    for column in range(last):
        nonzero_rows = np.flatnonzero(rows[:, column])
        if not nonzero_rows.size:
            continue
        pivot = rows[nonzero_rows[0]].copy()
        pivots.append((column, pivot))
        for row in nonzero_rows:
            reduced = rows[row] * pivot[column] - pivot * rows[row, column]
            rows[row] = reduced // (math.gcd(*reduced) or 1)
    vector = np.array([Fraction(0)] * last + [Fraction(1)])
    for column, pivot in reversed(pivots):
        terms = np.flatnonzero(pivot)
        vector[column] = -(pivot[terms] @ vector[terms]) / pivot[column]
    scale = math.lcm(*(value.denominator for value in vector))
    return [int(value * scale) for value in vector]
