"""Centering and deskewing of character images by their moments."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from sklearn.utils import check_array

from lib._validation.parameters import check_number


def straighten(images: ArrayLike, *, smoothing: float = 0.0, background: float = 0.0) -> np.ndarray:
    """Center each image on its centroid, deskew it, and blur it.

    The shear is the one that leaves the foreground's row and column coordinates uncorrelated.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width)
        The input images.
    smoothing : float, default=0.0
        The standard deviation of the Gaussian blur, in pixels.
    background : float, default=0.0
        The value of an empty pixel. No pixel may be below it.

    Returns
    -------
    ndarray of shape (n_images, height, width)

    Examples
    --------
    >>> straighten([np.eye(3)])[0].round(6)
    array([[0., 1., 0.],
           [0., 1., 0.],
           [0., 1., 0.]])
    """
    check_number("smoothing", smoothing, 0, closed=True)
    if np.ndim(images) != 3:
        raise ValueError(
            f"images must have shape (n_images, height, width), not {np.shape(images)}"
        )
    foreground = check_array(images, dtype=float, allow_nd=True, input_name="images")
    foreground = foreground - check_number("background", background)
    if foreground.min() < 0:
        raise ValueError(f"images has values below background={background:g}")

    center = (np.array(foreground.shape[1:]) - 1) / 2
    y, x = np.indices(foreground.shape[1:]) - center[:, None, None]
    mass = np.maximum(foreground.sum(axis=(1, 2)), np.finfo(float).tiny)
    mean_y = np.tensordot(foreground, y) / mass
    mean_x = np.tensordot(foreground, x) / mass
    variance_y = np.tensordot(foreground, y**2) / mass - mean_y * mean_y
    covariance = np.tensordot(foreground, y * x) / mass - mean_x * mean_y
    # The slope of the regression of x on y. An image with a single row of foreground has none.
    slants = np.divide(
        covariance, variance_y, out=np.zeros(len(foreground)), where=variance_y > 1e-9
    )
    centroids = np.column_stack([mean_y, mean_x])

    deskewed = np.empty_like(foreground)
    for image, out, slant, centroid in zip(foreground, deskewed, slants, centroids, strict=True):
        shear = np.array([[1, 0], [slant, 1]])
        offset = center + centroid - shear @ center
        ndimage.affine_transform(image, shear, offset, output=out, order=1, mode="grid-constant")
    return ndimage.gaussian_filter(deskewed, smoothing, axes=(1, 2), mode="constant") + background
