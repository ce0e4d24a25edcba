"""The sets of functions on which no method of search beats another."""

import numpy as np

from lib.theory.no_free_lunch import MAX_POINTS, all_functions


def closed_sets(n_points: int, n_values: int = 2) -> np.ndarray:
    """List every non-empty set of functions that is closed under permutation of the points.

    Every set is tried, so more than 20 functions are refused.

    Parameters
    ----------
    n_points : int
        The size of the domain.
    n_values : int
        The size of the range.

    Returns
    -------
    ndarray of bool, of shape (n_sets, n_functions)
        Each row marks a set's members among ``all_functions(n_points, n_values)``.

    References
    ----------
    Igel and Toussaint, "On classes of functions for which no free lunch results hold", 2003.

    Examples
    --------
    >>> len(closed_sets(2))
    7
    """
    functions = all_functions(n_points, n_values)
    if len(functions) > MAX_POINTS:
        raise ValueError(
            f"{len(functions):,} functions make 2**{len(functions)} sets; "
            f"the limit is {MAX_POINTS} functions"
        )
    sets = all_functions(len(functions))[1:].astype(bool)
    numbers = np.arange(len(functions)).reshape((n_values,) * n_points)
    for point in range(n_points - 1):  # swaps of neighbors generate every permutation
        swapped = numbers.swapaxes(point, point + 1).ravel()
        sets = sets[(sets == sets[:, swapped]).all(axis=1)]
    return sets
