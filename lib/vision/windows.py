"""Integral images, area-averaged crops and multi-scale sliding windows."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import ndimage

from lib._random import Seed, generator
from lib._validation.arrays import check_finite_array
from lib._validation.parameters import check_integer, check_number
from lib.vision._images import check_images

# The framing of the ORL portraits, in pixels.
_PORTRAIT_SHAPE = (112, 92)
_FACE_ROW = 66
_FACE_COLUMN = 46
_FACE_SIDE_RANGE = (66, 78)
_MAX_JITTER = 3


def integral_image(images: ArrayLike) -> np.ndarray:
    """Compute the summed-area table of each image.

    Parameters
    ----------
    images : array-like of shape (..., height, width)
        The input images.

    Returns
    -------
    ndarray of shape (..., height + 1, width + 1)
        At ``[..., y, x]``, the sum of the pixels above row y and left of column x.
    """
    if np.ndim(images) < 2:
        raise ValueError(f"images must have shape (..., height, width), not {np.shape(images)}")
    sums = np.cumsum(np.cumsum(images, axis=-1), axis=-2)
    return np.pad(sums, [(0, 0)] * (sums.ndim - 2) + [(1, 0), (1, 0)])


def crop(image: ArrayLike, boxes: ArrayLike, size: int = 24) -> np.ndarray:
    """Crop square boxes from an image, and resize each by area averaging.

    Parameters
    ----------
    image : array-like of shape (height, width)
        The input image.
    boxes : array-like of shape (n_boxes, 3)
        Each row is (top, left, side), in pixels. Fractions are allowed.
    size : int, default=24
        The side of each output window.

    Returns
    -------
    ndarray of float32, of shape (n_boxes, size, size)

    Examples
    --------
    >>> crop(np.arange(16).reshape(4, 4), [(0, 0, 4)], size=2).tolist()
    [[[2.5, 4.5], [10.5, 12.5]]]
    """
    image = check_finite_array("image", image, 2)
    boxes = check_finite_array("boxes", boxes, 2)
    if boxes.shape[1] != 3 or boxes[:, 2].min() <= 0:
        raise ValueError("each row of boxes must be (top, left, side), with a positive side")
    bottom_right = boxes[:, :2] + boxes[:, 2:]
    if boxes.min() < 0 or (bottom_right > np.add(image.shape, 1e-6)).any():
        raise ValueError(f"one of boxes lies outside the image, whose shape is {image.shape}")
    top, left, side = boxes.T[:, :, None, None]
    edges = np.linspace(0, 1, check_integer("size", size) + 1)
    corners = np.broadcast_arrays(top + side * edges[:, None], left + side * edges)
    # Bilinear interpolation of the integral image is exact at fractional coordinates.
    sums = ndimage.map_coordinates(integral_image(image), corners, order=1, mode="nearest")
    return (np.diff(np.diff(sums, axis=1), axis=2) * (size / side) ** 2).astype(np.float32)


def scan(
    image: ArrayLike, size: int = 24, stride: int = 2, scale_factor: float = 1.25
) -> tuple[np.ndarray, np.ndarray]:
    """Extract the sliding windows at every level of an image pyramid.

    Parameters
    ----------
    image : array-like of shape (side, side)
        A square image.
    size : int, default=24
        The side of each window.
    stride : int, default=2
        The step between windows, in pixels of their own level.
    scale_factor : float, default=1.25
        The ratio of the sides of successive levels.

    Returns
    -------
    windows : ndarray of shape (n_windows, size, size)
        The windows, finest level first.
    boxes : ndarray of shape (n_windows, 3)
        The (top, left, side) of each in `image`, as for `crop`.
    """
    image = check_finite_array("image", image, 2)
    stride = check_integer("stride", stride)
    scale_factor = check_number("scale_factor", scale_factor, 1)
    side = len(image)
    if image.shape[1] != side or side < check_integer("size", size):
        raise ValueError(f"image must be square and at least {size} a side, not {image.shape}")
    windows = []
    boxes = []
    level_side = side
    while level_side >= size:
        (level,) = crop(image, [(0, 0, side)], level_side)
        views = sliding_window_view(level, (size, size))[::stride, ::stride]
        corners = stride * np.indices(views.shape[:2]).reshape(2, -1).T
        windows.append(views.reshape(-1, size, size))
        level_boxes = np.pad(corners, [(0, 0), (0, 1)], constant_values=size)
        boxes.append(level_boxes * side / level_side)
        level_side = int(level_side / scale_factor)
    return np.concatenate(windows), np.concatenate(boxes)


def standardize(windows: ArrayLike, floor: float = 0.02) -> np.ndarray:
    """Normalize each window to zero mean and a standard deviation of about 1.

    Parameters
    ----------
    windows : array-like of shape (n_windows, height, width)
        The input windows.
    floor : float, default=0.02
        Its square is added to the variance, so a window of lower contrast stays nearly constant.

    Returns
    -------
    ndarray of float32, of shape (n_windows, height, width)
    """
    pixels = check_images("windows", windows, rescale=False)
    pixels -= pixels.mean(axis=(1, 2), keepdims=True)
    variances = np.einsum("nij,nij->n", pixels, pixels) / pixels[0].size
    pixels /= np.sqrt(variances + check_number("floor", floor, 0) ** 2)[:, None, None]
    return pixels


def face_windows(portraits: ArrayLike, n_crops: int = 1, random_state: Seed = None) -> np.ndarray:
    """Crop standardized training windows that span each face from the brow to the chin.

    Parameters
    ----------
    portraits : array-like of shape (..., 112, 92)
        Photographs framed like those of `lib.datasets.load_orl`.
    n_crops : int, default=1
        The number of crops of each portrait. They differ slightly in size and position.
    random_state : int, Generator or None, default=None
        Seeds the sizes and positions.

    Returns
    -------
    ndarray of shape (2 * n_portraits * n_crops, 24, 24)
        The crops, followed by their mirror images.
    """
    shape = np.shape(portraits)
    if shape[-2:] != _PORTRAIT_SHAPE or 0 in shape:
        raise ValueError(f"portraits must have the shape (..., 112, 92), not {shape}")
    n_crops = check_integer("n_crops", n_crops)
    rng = generator(random_state)
    crops = []
    for portrait in np.reshape(portraits, (-1, *_PORTRAIT_SHAPE)):
        side = rng.uniform(*_FACE_SIDE_RANGE, n_crops)
        top = _FACE_ROW + rng.uniform(-_MAX_JITTER, _MAX_JITTER, n_crops) - side / 2
        left = _FACE_COLUMN + rng.uniform(-_MAX_JITTER, _MAX_JITTER, n_crops) - side / 2
        crops.append(crop(portrait, np.column_stack([top, left, side])))
    windows = np.concatenate(crops)
    return standardize(np.concatenate([windows, windows[:, :, ::-1]]))
