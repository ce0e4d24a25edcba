"""Validation of binary arrays."""

import numpy as np
from numpy.typing import ArrayLike

from lib._validation.arrays import check_binary


def check_bit_array(name: str, values: ArrayLike, ndim: int) -> np.ndarray:
    """Return `values` as Booleans, if they are a non-empty binary array with `ndim` axes."""
    array = np.asarray(values)
    if array.ndim != ndim or not array.size:
        raise ValueError(f"{name} must be a non-empty {ndim}-D array, not of shape {array.shape}")
    return check_binary(name, array)
