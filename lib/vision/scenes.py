"""Random crops, and cluttered scenes made from them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from lib._random import Seed, generator
from lib._validation.parameters import check_integer
from lib.vision._images import check_float32_array


def clutter(
    images: ArrayLike,
    size: int,
    *,
    n_distractors: int = 4,
    distractor_size: int = 8,
    random_state: Seed = None,
) -> np.ndarray:
    """Paste each image at a random position on an empty canvas, and add distractor patches.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width)
        Bright objects on a background of zero. Overlapping pixels take the maximum.
    size : int
        The side of the canvas.
    n_distractors : int, default=4
        The number of distractors on each canvas. Each is a random crop of a random image.
    distractor_size : int, default=8
        The side of a distractor.
    random_state : int, Generator or None, default=None
        Seeds the crops and the positions.

    Returns
    -------
    ndarray of float32, of shape (n_images, size, size)

    Examples
    --------
    >>> clutter(np.ones((2, 3, 3)), 5, n_distractors=0).sum(axis=(1, 2))
    array([9., 9.], dtype=float32)
    """
    pixels = check_float32_array("images", images, 3)
    rng = generator(random_state)
    check_integer("size", size, max(pixels.shape[1:]))
    n_distractors = check_integer("n_distractors", n_distractors, 0)
    if check_integer("distractor_size", distractor_size) > min(pixels.shape[1:]) and n_distractors:
        raise ValueError(
            f"distractor_size={distractor_size} exceeds the images' shape {pixels.shape[1:]}"
        )
    canvases = np.zeros((len(pixels), size, size), np.float32)
    _paste_patches(pixels, canvases, rng)
    for _ in range(n_distractors):
        distractors = rng.permutation(random_crops(pixels, distractor_size, rng))
        _paste_patches(distractors, canvases, rng)
    return canvases


def random_crops(images: ArrayLike, size: int, random_state: Seed = None) -> np.ndarray:
    """Crop one square from each image, at a uniformly random position.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width)
        The input images.
    size : int
        The side of each crop.
    random_state : int, Generator or None, default=None
        Seeds the positions.

    Returns
    -------
    ndarray of shape (n_images, size, size)

    Examples
    --------
    >>> random_crops(np.zeros((5, 28, 28)), 24).shape
    (5, 24, 24)
    """
    pixels = np.asarray(images)
    if pixels.ndim != 3 or min(pixels.shape[1:]) < check_integer("size", size):
        raise ValueError(
            f"images must have shape (n_images, height, width), at least {size} on each side, "
            f"not {pixels.shape}"
        )
    windows = sliding_window_view(pixels, (size, size), axis=(1, 2))
    return windows[_draw_window_indices(windows, generator(random_state))]


def _draw_window_indices(windows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Return an index that selects one random window of each image."""
    n_images, n_rows, n_columns = windows.shape[:3]
    rows = rng.integers(n_rows, size=(n_images,))
    columns = rng.integers(n_columns, size=(n_images,))
    return np.arange(n_images), rows, columns


def _paste_patches(patches: np.ndarray, canvases: np.ndarray, rng: np.random.Generator) -> None:
    """Paste one patch on each canvas, in place and at a random position."""
    windows = sliding_window_view(canvases, patches.shape[1:], axis=(1, 2), writeable=True)
    index = _draw_window_indices(windows, rng)
    windows[index] = np.maximum(windows[index], patches)
