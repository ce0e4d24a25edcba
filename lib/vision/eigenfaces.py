"""Eigenfaces: principal component analysis through the Gram matrix of the images."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lib._numerics.blas import limit_blas_threads
from lib._numerics.scaling import find_constant_columns
from lib._validation.arrays import check_finite_array
from lib._validation.estimators import reset_on_fit, validate_data
from lib._validation.parameters import check_integer

# Both are relative to the largest eigenvalue.
_MIN_EIGENVALUE = 1e-10
_MIN_NOISE_VARIANCE = 1e-12


class Eigenfaces(TransformerMixin, BaseEstimator):
    """Principal component analysis of images, computed from their Gram matrix.

    The cost is cubic in the number of images, and only linear in the number of pixels.

    Parameters
    ----------
    n_components : int, optional
        The maximum number of components. Directions of zero variance are always dropped.

    Attributes
    ----------
    mean_ : ndarray of shape (n_pixels,)
        The mean image.
    components_ : ndarray of shape (n_components, n_pixels)
        The eigenfaces, each of unit length.
    explained_variance_ : ndarray of shape (n_components,)
        The variance along each eigenface.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        The same, as a fraction of the total variance.
    noise_variance_ : float
        The mean variance along the discarded directions.

    Examples
    --------
    >>> model = Eigenfaces().fit([[0, 0, 5], [1, 1, 5], [2, 2, 5]])
    >>> len(model.components_), model.residuals([[7, 7, 5], [1, 1, 8]]).round(6).tolist()
    (1, [0.0, 9.0])
    """

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    @reset_on_fit
    @limit_blas_threads()
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Compute the mean image and the eigenfaces.

        Parameters
        ----------
        X : array-like of shape (n_images, n_pixels)
            The flattened images.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        images = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        if self.n_components is not None:
            check_integer("n_components", self.n_components)
        if (is_constant := find_constant_columns(images)).all():
            raise ValueError("the images in X are all the same")
        mean = images.mean(axis=0)
        centered = images - mean
        centered[:, is_constant] = 0  # their rounding error can exceed other pixels' variation
        eigenvalues, eigenvectors = np.linalg.eigh(centered @ centered.T)
        eigenvalues = eigenvalues[::-1]
        eigenvectors = eigenvectors[:, ::-1]
        retained = np.flatnonzero(eigenvalues > _MIN_EIGENVALUE * eigenvalues[0])[
            : self.n_components
        ]
        variances = np.maximum(eigenvalues, 0) / (len(images) - 1)
        self.mean_ = mean
        # Each eigenvector of the Gram matrix weights the images into one eigenface.
        self.components_ = (eigenvectors[:, retained] / eigenvalues[retained] ** 0.5).T @ centered
        self.explained_variance_ = variances[retained]
        self.explained_variance_ratio_ = variances[retained] / variances.sum()
        residual_variance = variances[len(retained) :].sum() / max(len(mean) - len(retained), 1)
        self.noise_variance_ = max(residual_variance, _MIN_NOISE_VARIANCE * variances[0])
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Project images onto the eigenfaces.

        Parameters
        ----------
        X : array-like of shape (n_images, n_pixels)
            The flattened images.

        Returns
        -------
        ndarray of shape (n_images, n_components)
        """
        return self._center_images(X) @ self.components_.T

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Reconstruct images from their coordinates.

        Parameters
        ----------
        X : array-like of shape (n_images, n_components)
            The coordinates along the eigenfaces.

        Returns
        -------
        ndarray of shape (n_images, n_pixels)
        """
        check_is_fitted(self)
        coordinates = check_finite_array("X", X, 2)
        if (n_coordinates := coordinates.shape[1]) != len(self.components_):
            raise ValueError(
                f"X has {n_coordinates} coordinates, for {len(self.components_)} eigenfaces"
            )
        return self.mean_ + coordinates @ self.components_

    def residuals(self, X: ArrayLike) -> np.ndarray:
        """Compute each image's squared distance from the span of the eigenfaces.

        Parameters
        ----------
        X : array-like of shape (n_images, n_pixels)
            The flattened images.

        Returns
        -------
        ndarray of shape (n_images,)
        """
        centered = self._center_images(X)
        coordinates = centered @ self.components_.T
        return np.maximum(np.vecdot(centered, centered) - np.vecdot(coordinates, coordinates), 0)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Compute each image's log-density under probabilistic PCA.

        The Gaussian has variance `noise_variance_` in every discarded direction.

        Parameters
        ----------
        X : array-like of shape (n_images, n_pixels)
            The flattened images.

        Returns
        -------
        ndarray of shape (n_images,)
        """
        squared_mahalanobis = (self.transform(X) ** 2 / self.explained_variance_).sum(axis=1)
        noise_variances = np.full(len(self.mean_) - len(self.components_), self.noise_variance_)
        log_normalizer = np.log(
            2 * np.pi * np.concatenate([self.explained_variance_, noise_variances])
        ).sum()
        return (
            -(squared_mahalanobis + self.residuals(X) / self.noise_variance_ + log_normalizer) / 2
        )

    def _center_images(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False) - self.mean_
