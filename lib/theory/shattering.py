"""The Vapnik-Chervonenkis dimension of a finite class, by search."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from lib.theory import _bits

MAX_POINTS = 16


def largest_shattered_set(rules: ArrayLike) -> tuple[int, ...]:
    """Find a largest set of points that the rules shatter. Its size is the VC dimension.

    Parameters
    ----------
    rules : array-like of shape (n_rules, n_points)
        Each rule's labels, 0 or 1, for at most 16 points.

    Returns
    -------
    tuple of int
        The indices of the points.

    Examples
    --------
    >>> largest_shattered_set([[0, 0, 0], [0, 0, 1], [1, 0, 0], [1, 0, 1]])
    (0, 2)
    """
    table = _bits.check_bit_matrix("rules", rules)
    n_rules, n_points = table.shape
    if not n_rules:
        raise ValueError("rules is empty")
    if n_points > MAX_POINTS:
        raise ValueError(f"rules labels {n_points} points; the limit is {MAX_POINTS}")
    codes = np.unique(table @ 2 ** np.arange(n_points))

    def is_shattered(points: tuple[int, ...]) -> bool:
        labelings = np.bincount(codes & sum(2**point for point in points))
        return bool(np.count_nonzero(labelings) == 2 ** len(points))

    # Every subset of a shattered set is shattered, so the first size to fail ends the search.
    largest: tuple[int, ...] = ()
    while 2 ** (len(largest) + 1) <= len(codes):
        candidates = itertools.combinations(range(n_points), len(largest) + 1)
        if (shattered := next(filter(is_shattered, candidates), None)) is None:
            break
        largest = shattered
    return largest
