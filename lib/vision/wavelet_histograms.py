"""Object detection by naive Bayes on histograms of quantized Haar wavelet coefficients."""

import numpy as np
from numpy.typing import ArrayLike

from lib.vision._images import check_windows

_N_SCALES = 2
_N_PATTERNS = 3**4  # three levels for each coefficient in a 2 x 2 block
_QUANTIZATION_THRESHOLD = 0.5


class WaveletHistograms:
    """A likelihood-ratio detector built from histograms of local wavelet patterns.

    Call it on windows of shape (n_windows, size, size) for their log-likelihood ratios.

    Parameters
    ----------
    positives : array-like of shape (n_positives, size, size)
        Standardized windows that show the object. `size` must be a multiple of 8.
    negatives : array-like of shape (n_negatives, size, size)
        Standardized windows that do not.

    Attributes
    ----------
    log_likelihood_ratios : ndarray of shape (n_positions, 81)
        The log-likelihood ratio of each pattern, at each position in each subband.

    References
    ----------
    Schneiderman and Kanade (2000).

    Examples
    --------
    >>> positives, negatives = np.random.default_rng(0).normal(size=(2, 50, 8, 8))
    >>> positives[:, 1:3] += 4
    >>> detector = WaveletHistograms(positives[1:], negatives[1:])
    >>> detector([positives[0], negatives[0]]) > 0
    array([ True, False])
    """

    def __init__(self, positives: ArrayLike, negatives: ArrayLike) -> None:
        self._window_shape = check_windows("positives", positives).shape[1:]
        if self._window_shape[0] % 8 or self._window_shape[1] % 8:
            raise ValueError(
                f"the sides of positives must be multiples of 8, not {self._window_shape}"
            )
        positive_likelihoods = _estimate_likelihoods(self._encode_patterns("positives", positives))
        negative_likelihoods = _estimate_likelihoods(self._encode_patterns("negatives", negatives))
        self.log_likelihood_ratios = np.log(positive_likelihoods / negative_likelihoods).astype(
            np.float32
        )

    def __call__(self, windows: ArrayLike) -> np.ndarray:
        """Compute the log-likelihood ratio of each window.

        Parameters
        ----------
        windows : array-like of shape (n_windows, size, size)
            Standardized windows.

        Returns
        -------
        ndarray of shape (n_windows,)
        """
        positions = np.arange(len(self.log_likelihood_ratios))
        patterns = self._encode_patterns("windows", windows)
        return self.log_likelihood_ratios[positions, patterns].sum(axis=1)

    def _encode_patterns(self, name: str, windows: ArrayLike) -> np.ndarray:
        """Return a base-3 code for each 2 x 2 block of coefficients: (n_windows, n_positions)."""
        approximation = check_windows(name, windows, self._window_shape)
        patterns = []
        for _ in range(_N_SCALES):
            a, b, c, d = _split_blocks(approximation)
            for subband in (a + b - c - d, a - b + c - d):
                levels = (subband > _QUANTIZATION_THRESHOLD).astype(np.uint8)
                levels += (subband > -_QUANTIZATION_THRESHOLD).astype(np.uint8)
                codes = sum(3**k * digits for k, digits in enumerate(_split_blocks(levels)))
                patterns.append(np.reshape(codes, (len(approximation), -1)))
            approximation = (a + b + c + d) / 4
        return np.hstack(patterns)


def _estimate_likelihoods(patterns: np.ndarray) -> np.ndarray:
    """Return the probability of each pattern at each position, with add-one smoothing."""
    counts = np.array([np.bincount(codes, minlength=_N_PATTERNS) for codes in patterns.T])
    return (counts + 1) / (len(patterns) + _N_PATTERNS)


def _split_blocks(images: np.ndarray) -> list[np.ndarray]:
    """Return the top-left, top-right, bottom-left and bottom-right pixels of the 2 x 2 blocks."""
    return [images[:, row::2, column::2] for row in (0, 1) for column in (0, 1)]
