"""Linear separability, and Cover's count of the separable dichotomies of a point set."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog
from sklearn.utils import check_X_y

from lib._validation.parameters import check_integer

# linprog's status codes
_SOLVED = 0
_INFEASIBLE = 2


def cover_count(n_points: int, n_dimensions: int) -> int:
    """Count the labelings of a point set that a hyperplane through the origin separates.

    The points are in general position: any `n_dimensions` or fewer of them are linearly
    independent. For hyperplanes with an intercept, add one dimension.

    Parameters
    ----------
    n_points : int
        The number of points.
    n_dimensions : int
        The dimension of the space.

    Returns
    -------
    int
        The number of separable labelings, out of ``2 ** n_points``.

    References
    ----------
    Cover (1965). Geometrical and statistical properties of systems of linear inequalities with
    applications in pattern recognition. IEEE Transactions on Electronic Computers EC-14, 326-334.

    Examples
    --------
    >>> cover_count(4, 3)  # a square's corners, by lines: all but XOR and its opposite
    14
    """
    n_points = check_integer("n_points", n_points)
    n_dimensions = check_integer("n_dimensions", n_dimensions)
    return 2 * sum(math.comb(n_points - 1, k) for k in range(min(n_points, n_dimensions)))


def is_separable(X: ArrayLike, signs: ArrayLike) -> bool:
    """Test whether a hyperplane through the origin separates two classes.

    For an intercept, include a column of ones. The linear program works in floating point, so
    classes with a tiny margin may be reported as inseparable.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The samples.
    signs : array-like of shape (n_samples,)
        The labels, -1 or +1.

    Returns
    -------
    bool
        Whether some `w` gives every row of ``X @ w`` its sign.

    Examples
    --------
    >>> is_separable([[1, 0, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1]], [-1, 1, 1, -1])
    False
    """
    points, labels = check_X_y(X, signs, dtype=np.float64)
    if not np.isin(labels, (-1, 1)).all():
        raise ValueError(f"signs must hold only -1 and +1, not {np.unique(labels)}")
    signed = labels[:, None] * points
    for axis in (0, 1):  # scale cannot change the answer, but the solver drops tiny entries
        scale = np.abs(signed).max(axis=axis, keepdims=True)
        signed /= np.where(scale > 0, scale, 1)
    n_samples, n_features = signed.shape
    # Feasibility of signed @ w >= 1, with no objective.
    result = linprog(np.zeros(n_features), -signed, -np.ones(n_samples), bounds=(None, None))
    if result.status not in (_SOLVED, _INFEASIBLE):
        raise ArithmeticError(f"the linear program failed: {result.message}")
    return bool(result.status == _SOLVED)
