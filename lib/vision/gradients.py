"""Histograms of oriented gradients on a dense grid."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from lib._jit import jit
from lib._validation.parameters import check_integer
from lib.vision._images import check_images

_EPSILON = 1e-6  # keeps the descriptor of a constant block at zero
_MAX_MAGNITUDE = 1e15  # squares must fit in single precision


def gradient_histograms(
    images: ArrayLike, *, cell: int = 4, block: int = 3, n_orientations: int = 8
) -> np.ndarray:
    """Describe each block of cells by its histograms of gradient orientations.

    Each pixel's gradient magnitude is divided between the two nearest orientation bins. A block's
    histograms are normalized to sum to one, and their square roots are taken. This resembles SIFT
    at a single scale on a grid, without rotation invariance.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width)
        Pixels on the border, and those beyond the last whole cell, are not counted.
    cell : int, default=4
        The side of a cell in pixels, which is also the stride between blocks.
    block : int, default=3
        The side of a block in cells.
    n_orientations : int, default=8
        The number of bins in the full circle. The first is for brightness that increases to the
        right, and the following ones turn downward.

    Returns
    -------
    ndarray of shape (n_images, n_blocks, block * block * n_orientations)

    Examples
    --------
    >>> ramp = np.tile(np.arange(4), (1, 4, 1))
    >>> gradient_histograms(ramp, block=1, n_orientations=4).round(3)
    array([[[1., 0., 0., 0.]]], dtype=float32)
    """
    pixels = check_images("images", images, rescale=True)
    side = check_integer("cell", cell) * check_integer("block", block)
    check_integer("n_orientations", n_orientations, 2)
    n_images, height, width = pixels.shape
    if min(height, width) < side:
        raise ValueError(f"cell * block = {side} pixels does not fit images of {height} by {width}")
    if np.abs(pixels).max() > _MAX_MAGNITUDE:
        raise ValueError(
            f"images has values beyond ±{_MAX_MAGNITUDE:g}, too large to square in single precision"
        )
    gradient_y = pixels[:, 2:, 1:-1] - pixels[:, :-2, 1:-1]
    gradient_x = pixels[:, 1:-1, 2:] - pixels[:, 1:-1, :-2]
    histograms = np.zeros((n_images, height // cell, width // cell, n_orientations), np.float32)
    cell_indices = np.arange(1, max(height, width)) // cell  # the gradients start at pixel 1
    _accumulate_histograms(gradient_y, gradient_x, cell_indices, histograms)
    # L2 normalization of the square roots is L1 normalization of the histograms.
    windows = sliding_window_view(np.sqrt(histograms), (block, block), axis=(1, 2))
    blocks = np.moveaxis(windows, 3, -1).reshape(n_images, -1, block * block * n_orientations)
    return blocks / np.sqrt(np.einsum("ijk,ijk->ij", blocks, blocks) + _EPSILON)[..., None]


@jit
def _accumulate_histograms(
    gradient_y: np.ndarray, gradient_x: np.ndarray, cell_indices: np.ndarray, histograms: np.ndarray
) -> None:
    """Add each gradient to its cell's histogram.

    `cell_indices` replaces a division for each pixel, and zero gradients skip the arctangent.
    """
    n_images, n_rows, n_columns, n_orientations = histograms.shape
    for n in range(n_images):
        for i in range(gradient_y.shape[1]):
            for j in range(gradient_y.shape[2]):
                y = gradient_y[n, i, j]
                x = gradient_x[n, i, j]
                if (y != 0 or x != 0) and cell_indices[i] < n_rows and cell_indices[j] < n_columns:
                    # The angle in units of bins, plus a full turn to make it positive.
                    angle = (np.arctan2(y, x) / (2 * np.pi) + 1) * n_orientations
                    magnitude = np.sqrt(x * x + y * y)
                    lower_bin = int(angle)
                    histogram = histograms[n, cell_indices[i], cell_indices[j]]
                    fraction = angle - lower_bin
                    histogram[lower_bin % n_orientations] += magnitude * (1 - fraction)
                    histogram[(lower_bin + 1) % n_orientations] += magnitude * fraction
