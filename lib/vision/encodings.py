"""Bag-of-visual-words and Fisher vector encodings of sets of local descriptors."""

import numpy as np
from numpy.typing import ArrayLike

from lib._numerics.conditioning import choose_offset
from lib.vision._images import check_float32_array

_MAX_MAGNITUDE = 1e15  # squares must fit in single precision
_MIN_LOG_PROBABILITY = -40  # avoids subnormal numbers, which are slow


def bag_of_words(descriptors: ArrayLike, words: ArrayLike) -> np.ndarray:
    """Compute the fraction of each image's descriptors that are nearest to each visual word.

    Parameters
    ----------
    descriptors : array-like of shape (n_images, n_descriptors, n_features)
        The local descriptors of each image.
    words : array-like of shape (n_words, n_features)
        The codebook, such as the cluster centers of k-means.

    Returns
    -------
    ndarray of shape (n_images, n_words)

    Examples
    --------
    >>> bag_of_words([[[0], [1], [2], [9]]], words=[[0], [10]])
    array([[0.75, 0.25]], dtype=float32)
    """
    X, codebook = _center_descriptors(descriptors, "words", words)
    n_images, n_descriptors, n_features = X.shape
    # The nearest word c to x maximizes x.c - |c|^2 / 2.
    scores = X.reshape(-1, n_features) @ codebook.T
    scores -= (codebook**2).sum(axis=1) / 2
    bins = scores.argmax(axis=1) + len(codebook) * np.repeat(np.arange(n_images), n_descriptors)
    counts = np.bincount(bins, minlength=n_images * len(codebook))
    return np.divide(counts.reshape(n_images, -1), n_descriptors, dtype=np.float32)


def fisher_vectors(
    descriptors: ArrayLike, weights: ArrayLike, means: ArrayLike, variances: ArrayLike
) -> np.ndarray:
    """Compute each image's improved Fisher vector under a diagonal Gaussian mixture.

    Its entries are the gradients of the mean log-likelihood with respect to each mean and each
    standard deviation, divided by the square root of their Fisher information. Each is replaced
    by its signed square root, and the vector is scaled to unit length.

    Parameters
    ----------
    descriptors : array-like of shape (n_images, n_descriptors, n_features)
        The local descriptors of each image.
    weights : array-like of shape (n_components,)
        The mixture weights.
    means, variances : array-like of shape (n_components, n_features)
        As fitted by scikit-learn's ``GaussianMixture(covariance_type="diag")``.

    Returns
    -------
    ndarray of shape (n_images, 2 * n_components * n_features)
        For each component, the entries for its means and then those for its standard deviations.

    References
    ----------
    Perronnin, Sánchez and Mensink (2010). Improving the Fisher kernel for large-scale image
    classification. European Conference on Computer Vision.

    Examples
    --------
    >>> fisher_vectors([[[1.0], [1.0]]], weights=[1], means=[[0]], variances=[[1]])
    array([[1., 0.]], dtype=float32)
    """
    X, mean = _center_descriptors(descriptors, "means", means)
    weight = check_float32_array("weights", weights, 1)
    variance = check_float32_array("variances", variances, 2)
    if variance.shape != mean.shape or len(weight) != len(mean):
        raise ValueError(
            f"weights {weight.shape} and variances {variance.shape} do not match means {mean.shape}"
        )
    if (minimum := min(weight.min(), variance.min())) <= 0:
        raise ValueError(f"weights and variances must be positive, but include {minimum:g}")
    if max(np.abs(X).max(), np.abs(mean).max(), 1) > _MAX_MAGNITUDE * variance.min() ** 0.5:
        raise ValueError(
            f"variances has {variance.min():g}, too small beside descriptors for single precision"
        )

    # The sufficient statistics of each component, in each image.
    powers = np.concatenate([X, X**2], axis=2)
    responsibilities = _compute_responsibilities(powers, weight, mean, variance)
    counts = responsibilities.sum(axis=2, keepdims=True)
    sums, squared_sums = np.split(responsibilities @ powers, 2, axis=2)

    grad_mean = sums - counts * mean
    grad_std = (squared_sums - mean * (sums + grad_mean)) / variance - counts
    gradients = np.concatenate([grad_mean / np.sqrt(variance), grad_std / 2**0.5], axis=2)
    gradients = (gradients / np.sqrt(weight)[:, None]).reshape(len(X), -1)
    # L1 normalization before the square root is L2 normalization after it.
    magnitudes = np.abs(gradients)
    magnitudes /= np.maximum(magnitudes.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
    return np.copysign(np.sqrt(magnitudes), gradients)


def _compute_responsibilities(
    powers: np.ndarray, weight: np.ndarray, mean: np.ndarray, variance: np.ndarray
) -> np.ndarray:
    """Return the components' posteriors, of shape (n_images, n_components, n_descriptors)."""
    logits = np.hstack([mean / variance, -0.5 / variance]) @ powers.transpose(0, 2, 1)
    logits += (np.log(weight) - (mean**2 / variance + np.log(variance)).sum(axis=1) / 2)[:, None]
    logits -= logits.max(axis=1, keepdims=True)
    np.maximum(logits, _MIN_LOG_PROBABILITY, out=logits)
    unnormalized = np.exp(logits, out=logits)
    return unnormalized / unnormalized.sum(axis=1, keepdims=True)


def _center_descriptors(
    descriptors: ArrayLike, name: str, centers: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """Validate both arrays and subtract the mean of `centers`, so that squares keep precision."""
    X = check_float32_array("descriptors", descriptors, 3)
    codebook = check_float32_array(name, centers, 2)
    if X.shape[2] != codebook.shape[1]:
        raise ValueError(
            f"descriptors have {X.shape[2]} features, but {name} have {codebook.shape[1]}"
        )
    if max(X.max(), -X.min(), np.abs(codebook).max()) > _MAX_MAGNITUDE:
        raise ValueError(
            f"descriptors or {name} have values beyond ±{_MAX_MAGNITUDE:g}, "
            f"too large to square in single precision"
        )
    exact_centers = np.asarray(centers, np.float64)
    offset = choose_offset(exact_centers.min(axis=0), exact_centers.max(axis=0))
    if offset.any():
        # The cast to single precision has lost digits, so repeat it nearer the origin.
        X = (np.asarray(descriptors, np.float64) - offset).astype(np.float32, order="C")
        codebook = (exact_centers - offset).astype(np.float32, order="C")
    mean = codebook.mean(axis=0)
    return X - mean, codebook - mean
