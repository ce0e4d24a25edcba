"""Nearest-neighbor classification of images by tangent distance."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, gen_batches
from sklearn.utils.validation import check_is_fitted

from lib import parallel
from lib._validation.classes import check_classes
from lib._validation.estimators import encode_labels, reset_on_fit, validate_data
from lib._validation.parameters import check_integer, check_number
from lib.neighbors.nearest import KNeighborsClassifier

TANGENTS = ("translate_x", "translate_y", "rotate", "scale", "squeeze", "shear", "thicken")
_CENTRAL_DIFFERENCE = (-0.5, 0, 0.5)
_RIDGE = 1e-4  # keeps the distance defined where two planes share a direction
_MAX_INTENSITY = 1e15  # float32 must hold the squared norm of an image


def tangent_vectors(images: ArrayLike) -> np.ndarray:
    """Compute the derivative of each image with respect to seven transformations.

    They are horizontal and vertical translation, rotation, scaling, squeezing, shearing and line
    thickening. Image gradients are central differences, so blur sharp images first.

    Parameters
    ----------
    images : array-like of shape (n_images, height, width)
        Grayscale images.

    Returns
    -------
    ndarray of shape (n_images, 7, height, width)
        The tangent vectors, in the order above.

    Examples
    --------
    >>> tangent_vectors([[[0, 2, 4]]])[0, 0]
    array([[1., 2., 1.]])
    """
    if np.ndim(images) != 3 or 0 in np.shape(images):
        raise ValueError(f"images must have shape (images, rows, columns), not {np.shape(images)}")
    pixels = check_array(images, dtype=float, allow_nd=True, input_name="images")
    dy = ndimage.correlate1d(pixels, _CENTRAL_DIFFERENCE, axis=1, mode="nearest")
    dx = ndimage.correlate1d(pixels, _CENTRAL_DIFFERENCE, axis=2, mode="nearest")
    # Pixel coordinates, relative to the center of the image.
    y, x = np.indices(pixels.shape[1:]) - (np.reshape(pixels.shape[1:], (2, 1, 1)) - 1) / 2
    rotate = y * dx - x * dy
    scale = x * dx + y * dy
    squeeze = x * dx - y * dy
    shear = y * dx + x * dy
    thicken = dx**2 + dy**2
    return np.stack([dx, dy, rotate, scale, squeeze, shear, thicken], axis=1)


class TangentDistanceClassifier(ClassifierMixin, BaseEstimator):
    """Classification by a vote among the images whose tangent planes are nearest the query's.

    Only the `n_candidates` images nearest in Euclidean distance are compared. A tied vote goes
    to the class of the nearest neighbor. Each training image takes 32 bytes a pixel.

    Parameters
    ----------
    n_neighbors : int
        The number of images that vote.
    image_shape : (rows, columns), optional
        By default a square, or a single row if the number of features is not a square.
    smoothing : float
        The standard deviation, in pixels, of the Gaussian blur given to every image.
    n_candidates : int
        The number of images that pass the Euclidean prefilter.
    n_jobs : int, optional
        Threads; -1 is one for each core.

    Attributes
    ----------
    multiply_adds_ : int
        The cost of one query in products of image-sized vectors, counted pixel by pixel: one for
        each training image, and 64 for each candidate.

    References
    ----------
    LeCun, Bottou, Bengio and Haffner (1998). Gradient-based learning applied to document
    recognition. Proceedings of the IEEE 86, section III-C.10.

    Examples
    --------
    >>> bar = np.outer(np.ones(9), np.arange(9) == 4)
    >>> model = TangentDistanceClassifier().fit([bar.ravel(), bar.T.ravel()], ["|", "-"])
    >>> model.predict([np.roll(bar, 1).ravel()]).tolist()
    ['|']
    """

    def __init__(
        self,
        n_neighbors: int = 1,
        *,
        image_shape: tuple[int, int] | None = None,
        smoothing: float = 0.75,
        n_candidates: int = 100,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.image_shape = image_shape
        self.smoothing = smoothing
        self.n_candidates = n_candidates
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # with few pixels, every plane meets every other
        return tags

    @reset_on_fit
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Store the training images and their tangent planes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_pixels)
            Flattened images.
        y : array-like of shape (n_samples,)
            The class labels.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_integer("n_neighbors", self.n_neighbors)
        check_integer("n_candidates", self.n_candidates, self.n_neighbors)
        check_number("smoothing", self.smoothing, 0, closed=True)
        pixels, targets = validate_data(self, X, y, dtype=np.float64)
        classes, self._labels = encode_labels(targets)
        if self.n_neighbors > len(pixels):
            raise ValueError(f"n_neighbors is {self.n_neighbors}, but n_samples={len(pixels)}")
        self._shape = _resolve_image_shape(self.image_shape, pixels.shape[1])
        # The intensity nearest zero: single precision would lose digits to a larger offset.
        self._origin = float(np.clip(0, pixels.min(), pixels.max()))
        self._n_classes = len(classes)
        self._planes = np.empty((len(pixels), len(TANGENTS) + 1, pixels.shape[1]), np.float32)
        for rows in gen_batches(len(pixels), 256):
            self._planes[rows] = self._compute_tangent_planes(pixels[rows])
        self._prefilter = KNeighborsClassifier(min(self.n_candidates, len(pixels)), n_jobs=None)
        self._prefilter.fit(self._planes[:, 0], self._labels)
        n_dot_products = len(pixels) + self._prefilter.n_neighbors * self._planes.shape[1] ** 2
        self.classes_ = classes
        self.multiply_adds_ = n_dot_products * pixels.shape[1]
        return self

    def kneighbors(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Find each image's nearest training images by tangent distance, nearest first.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_pixels)
            Flattened images.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            The tangent distances.
        indices : ndarray of shape (n_queries, n_neighbors)
            The neighbors' indices in the training set.
        """
        check_is_fitted(self, "classes_")
        pixels = validate_data(self, X, reset=False, dtype=np.float64)
        with parallel.threads(self.n_jobs) as parallel_map:
            results = parallel_map(
                lambda rows: self._query_neighbors(pixels[rows]), gen_batches(len(pixels), 256)
            )
        distances, indices = map(np.concatenate, zip(*results, strict=True))
        return distances, indices

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the majority class of each image's neighbors.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_pixels)
            Flattened images.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted labels.
        """
        indices = self.kneighbors(X)[1]
        neighbor_labels = self._labels[indices]
        votes = (neighbor_labels[:, :, None] == neighbor_labels[:, None]).sum(axis=2)
        winners = neighbor_labels[np.arange(len(neighbor_labels)), votes.argmax(axis=1)]
        return check_classes(self.classes_, self._n_classes)[winners]

    def _compute_tangent_planes(self, pixels: np.ndarray) -> np.ndarray:
        """Return each blurred image, then a zero-padded orthonormal basis of its tangents."""
        if np.abs(pixels).max() > _MAX_INTENSITY:
            raise ValueError(f"X has values beyond ±{_MAX_INTENSITY:g}; scale it to about ±1")
        images = (pixels - self._origin).reshape(-1, *self._shape)
        images = ndimage.gaussian_filter(images, self.smoothing, axes=(1, 2), mode="nearest")
        tangents = tangent_vectors(images).reshape(len(images), len(TANGENTS), -1)
        norms = np.linalg.norm(tangents, axis=2, keepdims=True)
        tangents /= np.where(norms > 0, norms, 1)
        # Orthonormalize by whitening. A degenerate direction becomes a zero vector.
        eigenvalues, eigenvectors = np.linalg.eigh(tangents @ tangents.swapaxes(1, 2))
        eigenvectors /= np.sqrt(np.where(eigenvalues > 1e-10, eigenvalues, np.inf))[:, None]
        parts = [images.reshape(len(images), 1, -1), eigenvectors.swapaxes(1, 2) @ tangents]
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def _query_neighbors(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        queries = self._compute_tangent_planes(pixels)
        candidates = self._prefilter.kneighbors(queries[:, 0], return_distance=False)
        squared_distances = np.array(
            [
                _compute_squared_distances(query, self._planes[indices])
                for query, indices in zip(queries, candidates, strict=True)
            ]
        )
        order = np.argsort(squared_distances, axis=1, kind="stable")[:, : self.n_neighbors]
        distances = np.sqrt(np.maximum(np.take_along_axis(squared_distances, order, axis=1), 0))
        return distances, np.take_along_axis(candidates, order, axis=1)


def _compute_squared_distances(query: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the squared distance from one plane to each of `others`, which are overwritten.

    The query's directions are projected out first, which leaves seven equations, not fourteen.
    """
    others[:, 0] -= query[0]
    dot_products = np.einsum("ijk,ik->ij", others, others[:, 0])
    projections = (others.reshape(-1, query.shape[1]) @ query[1:].T).reshape(
        *dot_products.shape, -1
    )
    projected_products = (projections @ projections.swapaxes(1, 2)).astype(float)
    residual_products = dot_products - projected_products[:, 0]
    system = (1 + _RIDGE) * np.eye(len(TANGENTS)) - projected_products[:, 1:, 1:]
    coefficients = np.linalg.solve(system, residual_products[:, 1:, None])[:, :, 0]
    return residual_products[:, 0] - (coefficients * residual_products[:, 1:]).sum(axis=1)


def _resolve_image_shape(shape: tuple[int, int] | None, n_features: int) -> tuple[int, ...]:
    if shape is None:
        side = math.isqrt(n_features)
        return (side, side) if side * side == n_features else (1, n_features)
    if np.shape(shape) != (2,):
        raise ValueError(f"image_shape must be (rows, columns), not {shape!r}")
    sides = tuple(check_integer("each side of image_shape", side) for side in shape)
    if math.prod(sides) != n_features:
        raise ValueError(f"image_shape is {shape}, but X has {n_features} features")
    return sides
