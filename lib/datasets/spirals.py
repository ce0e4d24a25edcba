"""The two-spirals benchmark."""

import numpy as np

from lib._validation.parameters import check_integer


def make_spirals(density: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Generate two interlocked spirals of three turns, as in Fahlman's program.

    Parameters
    ----------
    density : int
        1 gives 194 points, 2 adds one midway between each adjacent pair, and so on.

    Returns
    -------
    X : ndarray of shape (n_samples, 2)
        The features.
    y : ndarray of shape (n_samples,)
        Class labels.

    Examples
    --------
    >>> X, y = make_spirals()
    >>> X.shape, X[0].tolist(), int(y.sum())
    ((194, 2), [0.0, 6.5], 97)
    """
    position = np.linspace(0, 96, 96 * check_integer("density", density) + 1)
    angle = position * np.pi / 16
    radius = 6.5 * (104 - position) / 104
    arm = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])
    return np.vstack([arm, -arm]), np.repeat([1, 0], len(arm))
