"""The Vapnik-Chervonenkis bound on generalization error."""

import numpy as np
from numpy.typing import ArrayLike

from lib._validation.parameters import check_integer, check_number


def vc_confidence(dimension: ArrayLike, n_samples: int, delta: float = 0.05) -> np.ndarray:
    """Return the VC confidence term, which bounds true error minus training error.

    With probability at least ``1 - delta`` over the training set, no hypothesis of the class has a
    true error above its training error plus this.

    Parameters
    ----------
    dimension : float or array-like
        The class's VC dimension.
    n_samples : int
        The number of independent training samples.
    delta : float
        The probability that the bound fails.

    Returns
    -------
    ndarray
        With the shape of `dimension`.

    Examples
    --------
    >>> print(vc_confidence(10, 10_000).round(3))
    0.095
    """
    n_samples = check_integer("n_samples", n_samples)
    delta = check_number("delta", delta, 0, 1)
    if delta == 0:
        raise ValueError("delta must be above 0: no sample gives certainty")
    dimensions = np.asarray(dimension)
    if dimensions.dtype.kind not in "iuf" or not (dimensions >= 1).all():
        raise ValueError(f"dimension must hold numbers of at least 1, not {dimension!r}")
    # Past 2n the formula turns down, though a larger class can only fit more.
    v = np.minimum(dimensions.astype(float), 2 * n_samples)
    return np.sqrt((v * (np.log(2 * n_samples / v) + 1) + np.log(4 / delta)) / n_samples)
