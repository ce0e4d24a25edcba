"""Data augmentation by random affine transformations."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from lib._jit import jit
from lib._random import Seed, generator
from lib._validation.parameters import check_integer, check_number

_PADDING = 3  # one pixel before each axis, and two after it for the interpolation's far corner


def random_distortions(
    n_samples: int,
    *,
    shift: float = 0.0,
    scale: float = 0.0,
    squeeze: float = 0.0,
    shear: float = 0.0,
    random_state: Seed = None,
) -> np.ndarray:
    """Draw random affine maps for `distort`.

    Each of the four kinds of distortion is drawn uniformly between minus and plus its limit.

    Parameters
    ----------
    n_samples : int
        The number of maps.
    shift : float, default=0.0
        The maximum translation in pixels, drawn separately for each axis.
    scale : float, default=0.0
        The maximum logarithm of the change in size.
    squeeze : float, default=0.0
        The maximum logarithm of a stretch in height, with an equal compression in width.
    shear : float, default=0.0
        The maximum horizontal displacement per pixel of height.
    random_state : int, Generator or None, default=None
        Seeds the draws.

    Returns
    -------
    ndarray of shape (n_samples, 2, 3)

    References
    ----------
    LeCun, Bottou, Bengio and Haffner (1998). Gradient-based learning applied to document
    recognition. Proceedings of the IEEE.
    """
    shift = check_number("shift", shift, 0, closed=True)
    scale = check_number("scale", scale, 0, closed=True)
    squeeze = check_number("squeeze", squeeze, 0, closed=True)
    shear = check_number("shear", shear, 0, closed=True)
    draws = generator(random_state).uniform(-1, 1, (check_integer("n_samples", n_samples), 5))
    amounts = draws * [shift, shift, scale, squeeze, shear]
    y_shift, x_shift, log_scale, log_squeeze, slant = amounts.T
    y_scale = np.exp(log_scale + log_squeeze)
    x_scale = np.exp(log_scale - log_squeeze)
    entries = [y_scale, np.zeros(n_samples), y_shift, slant * x_scale, x_scale, x_shift]
    return np.column_stack(entries).reshape(n_samples, 2, 3)


def distort(images: ArrayLike, maps: ArrayLike, *, background: float = 0.0) -> np.ndarray:
    """Warp each image by its own affine map, with bilinear interpolation.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width)
        The input images.
    maps : array-like of shape (n_images, 2, 3)
        The output pixel at (row, column), measured from the center, is read from the input at
        ``map @ (row, column, 1)``.
    background : float, default=0.0
        The value outside the image.

    Returns
    -------
    ndarray of float32, of shape (n_images, height, width)

    Examples
    --------
    >>> distort([[[0, 4, 0]]], [[[1, 0, 0], [0, 1, 0.25]]])
    array([[[1., 3., 0.]]], dtype=float32)
    """
    if np.ndim(images) != 3 or 0 in np.shape(images):
        raise ValueError(
            f"images must have shape (n_images, height, width), not {np.shape(images)}"
        )
    pixels = check_array(images, dtype=np.float32, order="C", allow_nd=True, input_name="images")
    if np.shape(maps) != (len(pixels), 2, 3):
        raise ValueError(f"maps must have shape {(len(pixels), 2, 3)}, not {np.shape(maps)}")
    matrices = check_array(maps, dtype=float, order="C", allow_nd=True, input_name="maps")
    background = check_number("background", background)
    padded = np.full(np.add(pixels.shape[1:], _PADDING), background, np.float32)
    out = np.empty_like(pixels)
    _warp_images(pixels, matrices, padded, out)
    return out


@jit
def _warp_images(images: np.ndarray, maps: np.ndarray, padded: np.ndarray, out: np.ndarray) -> None:
    """Write the warped images to `out`.

    Each image is copied into `padded`, whose border holds the background. Coordinates are clipped
    to that border, so the inner loop has no branch for points outside the image. Indices are
    unsigned, which removes Numba's test for negative ones.
    """
    n_images, height, width = images.shape
    y_center = (height - 1) / 2
    x_center = (width - 1) / 2
    flat = padded.reshape(-1)
    row_stride = np.uint64(width + _PADDING)
    one = np.uint64(1)
    for n in range(n_images):
        for i in range(height):
            for j in range(width):
                padded[i + 1, j + 1] = images[n, i, j]
        matrix = maps[n]
        y_step = matrix[0, 1]
        x_step = matrix[1, 1]
        for i in range(height):
            y_start = (
                matrix[0, 0] * (i - y_center) - y_step * x_center + matrix[0, 2] + y_center + 1
            )
            x_start = (
                matrix[1, 0] * (i - y_center) - x_step * x_center + matrix[1, 2] + x_center + 1
            )
            for j in range(width):
                y = _clip_coordinate(y_start + j * y_step, height + 1.0)
                x = _clip_coordinate(x_start + j * x_step, width + 1.0)
                top = int(y)
                left = int(x)
                index = np.uint64(top) * row_stride + np.uint64(left)
                upper = flat[index] + (x - left) * (flat[index + one] - flat[index])
                index += row_stride
                lower = flat[index] + (x - left) * (flat[index + one] - flat[index])
                out[n, i, j] = upper + (y - top) * (lower - upper)


@jit(inline=True)
def _clip_coordinate(value: float, limit: float) -> float:
    """Clip `value` to [0, limit]. The NaN from an overflowing map becomes 0."""
    value = value if value > 0 else 0.0
    return value if value < limit else limit
