"""Two predicates of figures on a square grid."""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike

from lib.perceptrons._bits import check_bit_array


def is_convex(figure: ArrayLike) -> bool:
    """Return whether no dark point of the grid lies exactly on the segment between two lit ones.

    Parameters
    ----------
    figure : array-like of shape (n_rows, n_columns)
        1 for a lit point, and 0 for a dark one.

    Returns
    -------
    bool
    """
    lit = _find_lit_points(figure)
    for (row, column), (other_row, other_column) in itertools.combinations(lit, 2):
        row_offset = other_row - row
        column_offset = other_column - column
        n_steps = math.gcd(row_offset, column_offset)
        # One step is enough: if that point is lit, its own pair checks the next.
        if (row + row_offset // n_steps, column + column_offset // n_steps) not in lit:
            return False
    return True


def is_connected(figure: ArrayLike) -> bool:
    """Return whether the lit points, joined across edges but not corners, form at most one piece.

    Parameters
    ----------
    figure : array-like of shape (n_rows, n_columns)
        1 for a lit point, and 0 for a dark one.

    Returns
    -------
    bool
    """
    unvisited = _find_lit_points(figure)
    frontier = [unvisited.pop()] if unvisited else []
    while frontier:
        row, column = frontier.pop()
        neighbors = {(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)}
        frontier += neighbors & unvisited
        unvisited -= neighbors
    return not unvisited


def _find_lit_points(figure: ArrayLike) -> set[tuple[int, int]]:
    return {
        (row, column) for row, column in np.argwhere(check_bit_array("figure", figure, 2)).tolist()
    }
