"""Checks on tables of bits and their labels."""

import numpy as np
from numpy.typing import ArrayLike

from lib._validation.arrays import check_binary


def check_bit_matrix(name: str, values: ArrayLike) -> np.ndarray:
    """Return `values` as a Boolean matrix with at least one column."""
    array = np.asarray(values)
    if array.ndim != 2 or not array.shape[1]:
        raise ValueError(f"{name} must be a table with columns, but has shape {array.shape}")
    return check_binary(name, array)


def check_binary_labels(name: str, values: ArrayLike, n_samples: int) -> np.ndarray:
    """Return `values` as one Boolean for each sample."""
    array = np.asarray(values)
    if array.shape != (n_samples,):
        raise ValueError(f"{name} has shape {array.shape}, but there are {n_samples} samples")
    return check_binary(name, array)
