"""Validation of stacks of images, and their conversion to single precision."""

import numpy as np
from numpy.typing import ArrayLike

from lib._numerics.conditioning import choose_offset, choose_unit
from lib._numerics.scaling import is_constant_range
from lib._validation.arrays import check_shape


def check_float32_array(name: str, values: ArrayLike, ndim: int) -> np.ndarray:
    """Return `values` as finite float32 in `ndim` dimensions. It is copied only if necessary."""
    array = check_shape(name, values, (None,) * ndim, np.float32)
    if not array.size:
        raise ValueError(f"{name} must not be empty, but has shape {array.shape}")
    # check_finite_array would make a float64 copy, of twice the size.
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return array


def check_windows(name: str, values: ArrayLike, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """Return a stack of windows as float32. If `shape` is given, each window must have it."""
    windows = check_float32_array(name, values, 3)
    if shape and windows.shape[1:] != shape:
        raise ValueError(f"{name} must each have the shape {shape}, not {windows.shape[1:]}")
    return windows


def check_images(name: str, values: ArrayLike, *, rescale: bool) -> np.ndarray:
    """Return a float32 copy of a stack of images, for a method that ignores each image's offset.

    An extreme offset is removed before the cast. With `rescale`, so is an extremely small unit.
    """
    original = np.asarray(values)
    images = check_float32_array(name, original, 3).copy()
    if original.dtype.kind not in "iuf":
        original = images
    minimum = original.min(axis=(1, 2), keepdims=True).astype(float)
    maximum = original.max(axis=(1, 2), keepdims=True).astype(float)
    # Rounding error in a constant image must not be magnified into contrast.
    is_rescaled = rescale & ~is_constant_range(minimum, maximum, original.dtype)
    offset = choose_offset(minimum, maximum)
    unit = np.where(is_rescaled, choose_unit(maximum - minimum), 1)
    is_extreme = ((offset != 0) | (unit != 1)).ravel()
    images[is_extreme] = (original[is_extreme] - offset[is_extreme]) / unit[is_extreme]
    return images
