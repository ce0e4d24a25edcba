"""Constant-column detection and standardization, accurate at any offset or scale."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

# The range, in machine epsilons of a column's magnitude, that counts as rounding error. A float64
# value may come from a long sum; a float32 value has too few digits to allow as much.
_ROUNDING_FLOAT64 = 64 * np.finfo(np.float64).eps
_ROUNDING_FLOAT32 = 4 * float(np.finfo(np.float32).eps)


def is_constant_range(
    minimum: np.ndarray, maximum: np.ndarray, dtype: DTypeLike = np.float64
) -> np.ndarray:
    """Return whether values of `dtype` from `minimum` to `maximum` differ only by rounding.

    A NaN bound, from a column with no observed value, counts as constant.
    """
    tolerance = _ROUNDING_FLOAT32 if np.dtype(dtype) == np.float32 else _ROUNDING_FLOAT64
    magnitude = np.maximum(np.abs(minimum), np.abs(maximum))
    # Two integers that `dtype` represents exactly are different values, however large.
    max_exact = 2.0**24 if np.dtype(dtype) == np.float32 else 2.0**53
    with np.errstate(over="ignore", invalid="ignore"):
        are_integers = (minimum % 1 == 0) & (maximum % 1 == 0) & (magnitude <= max_exact)
        return ~(maximum - minimum > np.where(are_integers, 0, tolerance * magnitude))


def find_constant_columns(X: np.ndarray) -> np.ndarray:
    """Return a mask of the columns of `X` that are constant up to rounding. NaN is ignored."""
    minimum = np.fmin.reduce(X, axis=0).astype(np.float64)
    maximum = np.fmax.reduce(X, axis=0).astype(np.float64)
    return is_constant_range(minimum, maximum, X.dtype)


class Standardization(NamedTuple):
    """Each column's mean and standard deviation.

    A constant column has an infinite `scale`, so `transform` maps any value in it to zero.
    """

    mean: np.ndarray
    scale: np.ndarray

    def transform(self, X: np.ndarray) -> np.ndarray:
        """Return ``(X - mean) / scale``."""
        standardized = X - self.mean
        standardized /= self.scale
        return standardized


def fit_standardization(X: np.ndarray, sample_weight: np.ndarray | None = None) -> Standardization:
    """Return the standardization of the finite matrix `X`, in float64.

    The moments are taken after mapping each column to [-1, 1], so a large offset loses no digits
    and an extreme scale neither overflows nor underflows. Samples of weight zero are ignored.
    """
    if sample_weight is not None and not sample_weight.all():
        X = X[sample_weight > 0]
        sample_weight = sample_weight[sample_weight > 0]
    minimum = X.min(axis=0).astype(np.float64)
    maximum = X.max(axis=0).astype(np.float64)
    is_constant = is_constant_range(minimum, maximum, X.dtype)
    midpoint = minimum / 2 + maximum / 2
    half_range = np.where(is_constant, 1.0, maximum / 2 - minimum / 2)
    deviations = Standardization(midpoint, half_range).transform(X)
    mean = np.average(deviations, axis=0, weights=sample_weight)
    deviations -= mean
    variance = np.average(np.square(deviations, out=deviations), axis=0, weights=sample_weight)
    scale = np.where(is_constant, np.inf, half_range * np.sqrt(variance))
    return Standardization(midpoint + half_range * mean, scale)
