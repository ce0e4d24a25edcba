"""A pinhole camera over a ground plane, which renders roads and warps views of them."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from sklearn.utils import check_array

from lib._validation.parameters import check_integer, check_number


class RoadCamera:
    """A pinhole camera that looks along level ground.

    Lengths are in meters, and lateral positions are positive to the right.

    Parameters
    ----------
    rows, columns : int, default=30 and 32
        The shape of the image.
    nearest, farthest : float, default=4.0 and 20.0
        The distances seen by the bottom row and the top row.
    spread : float, default=0.8
        The tangent of half the horizontal field of view.

    Attributes
    ----------
    shape : tuple of int
        The shape of the image.
    ahead : ndarray of shape (rows,)
        The distance seen by each row. By perspective, its inverse is evenly spaced.
    across : ndarray of shape (rows, columns)
        The lateral position seen by each pixel.

    Examples
    --------
    >>> camera = RoadCamera(rows=2, columns=6, nearest=2, farthest=6, spread=1)
    >>> camera.render_road(np.zeros((1, 2)), width=4).round(2)
    array([[[0., 0., 1., 1., 0., 0.],
            [1., 1., 1., 1., 1., 1.]]])
    """

    def __init__(
        self,
        rows: int = 30,
        columns: int = 32,
        nearest: float = 4.0,
        farthest: float = 20.0,
        spread: float = 0.8,
    ) -> None:
        self.shape = check_integer("rows", rows, 2), check_integer("columns", columns, 2)
        check_number("farthest", farthest, check_number("nearest", nearest, 0))
        self._pixel_width_per_meter = 2 * check_number("spread", spread, 0) / columns
        self.ahead = 1 / np.linspace(1 / farthest, 1 / nearest, rows)
        self.across = np.outer(
            self.ahead, (np.arange(columns) - (columns - 1) / 2) * self._pixel_width_per_meter
        )

    def render_road(self, centers: ArrayLike, width: ArrayLike) -> np.ndarray:
        """Render roads, as the fraction of each pixel that they cover.

        Parameters
        ----------
        centers : array-like of shape (n_roads, rows)
            The lateral position of each road's center line at each distance in `ahead`.
        width : float or array-like of shape (n_roads,)
            The width of each road.

        Returns
        -------
        ndarray of shape (n_roads, rows, columns)
        """
        road_centers = check_array(centers, input_name="centers")
        if road_centers.shape[1] != self.shape[0]:
            raise ValueError(f"centers needs {self.shape[0]} columns, not {road_centers.shape[1]}")
        half_width = _reshape_per_image("width", width, len(road_centers)) / 2
        if half_width.min() <= 0:
            raise ValueError(f"width must be positive, not {2 * half_width.min():g}")
        pixel_width = self._pixel_width_per_meter * self.ahead[:, None]
        offset = self.across - road_centers[:, :, None]
        # The length of the intersection of each pixel with the road.
        overlap = np.minimum(offset + pixel_width / 2, half_width) - np.maximum(
            offset - pixel_width / 2, -half_width
        )
        return np.maximum(overlap, 0) / pixel_width

    def move(self, image: ArrayLike, shift: ArrayLike, turn: ArrayLike) -> np.ndarray:
        """Warp an image to the views from shifted and rotated cameras.

        Ground that lies outside `image` takes the value of the nearest edge pixel.

        Parameters
        ----------
        image : array-like of shape (rows, columns)
            The view from the original position.
        shift : float or array-like of shape (n_views,)
            The displacement to the right, in meters.
        turn : float or array-like of shape (n_views,)
            The rotation to the right, in radians.

        Returns
        -------
        ndarray of shape (n_views, rows, columns)
        """
        pixels = check_array(image, dtype=float, input_name="image")
        if pixels.shape != self.shape:
            raise ValueError(f"image has shape {pixels.shape}, but the camera's is {self.shape}")
        n_views = max(np.size(shift), np.size(turn))
        shifts, turns = np.broadcast_arrays(
            _reshape_per_image("shift", shift, n_views), _reshape_per_image("turn", turn, n_views)
        )
        # Find each new pixel's point on the ground, in the original camera's coordinates.
        ahead = self.ahead[:, None] * np.cos(turns) - self.across * np.sin(turns)
        if ahead.min() <= 0:
            raise ValueError(f"turn={turn!r} puts part of the view behind the camera")
        across = shifts + self.ahead[:, None] * np.sin(turns) + self.across * np.cos(turns)
        # Project those points into the original image.
        rows = np.interp(1 / ahead, 1 / self.ahead, np.arange(self.shape[0]))
        columns = across / (ahead * self._pixel_width_per_meter) + (self.shape[1] - 1) / 2
        return ndimage.map_coordinates(pixels, [rows, columns], order=1, mode="nearest")


def _reshape_per_image(name: str, values: ArrayLike, n_images: int) -> np.ndarray:
    """Return `values` with shape (1 or count, 1, 1), to broadcast over images."""
    column = check_array(np.reshape(values, (-1, 1)), dtype=float, input_name=name)
    if len(column) not in (1, n_images):
        raise ValueError(f"{name} must be one number or {n_images}, not {len(column)}")
    return column[:, :, None]
