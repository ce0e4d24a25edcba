"""One-hot encoding of class labels."""

import numpy as np
from numpy.typing import ArrayLike

from lib._validation.parameters import check_integer


def one_hot(labels: ArrayLike, n_classes: int, off: float = 0.0, on: float = 1.0) -> np.ndarray:
    """Encode class indices as targets with one column for each class.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        Integers from 0 to ``n_classes - 1``.
    n_classes : int
        The number of columns.
    off : float, default=0.0
        The value in every column but the label's.
    on : float, default=1.0
        The value in the label's column.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        The targets, in float32.

    Examples
    --------
    >>> one_hot([2, 0], 3, off=-1)
    array([[-1., -1.,  1.],
           [ 1., -1., -1.]], dtype=float32)
    """
    labels = np.asarray(labels)
    classes = np.arange(check_integer("n_classes", n_classes))
    if labels.ndim != 1 or not np.isin(labels, classes).all():
        raise ValueError(f"labels must be a vector of integers from 0 to {n_classes - 1}")
    return np.where(labels[:, None] == classes, np.float32(on), np.float32(off))
