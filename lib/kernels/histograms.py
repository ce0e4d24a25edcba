"""The chi-squared distance between histograms."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from lib._jit import jit

_BATCH_SIZE = 256
_MAX_COUNT = 1e15  # squares must stay within single precision


def chi_squared_distances(A: ArrayLike, B: ArrayLike) -> np.ndarray:
    """Compute ``sum((a - b)² / (a + b))`` for each row a of `A` and b of `B`.

    A bin that is empty in both adds nothing. ``exp(-distances / width)`` is a kernel, for
    ``SVC(kernel="precomputed")``.

    Parameters
    ----------
    A : array-like of shape (n_samples_A, n_bins)
        Histograms of non-negative counts.
    B : array-like of shape (n_samples_B, n_bins)
        Histograms over the same bins.

    Returns
    -------
    ndarray of shape (n_samples_A, n_samples_B)
        The distances, in float32.

    Examples
    --------
    >>> chi_squared_distances([[1, 0, 0]], [[1, 0, 0], [0, 1, 0], [3, 0, 0]])
    array([[0., 2., 1.]], dtype=float32)
    """
    left = _check_histograms("A", A)
    right = _check_histograms("B", B)
    if left.shape[1] != right.shape[1]:
        raise ValueError(f"A has {left.shape[1]} bins, but B has {right.shape[1]}")
    out = np.zeros((len(left), len(right)), np.float32)
    right_transposed = np.ascontiguousarray(right.T)
    for start in range(0, len(left), _BATCH_SIZE):
        rows = slice(start, start + _BATCH_SIZE)
        _accumulate_cross_terms(left[rows], right_transposed, out[rows])
    out *= -4
    out += left.sum(axis=1)[:, None]
    out += right.sum(axis=1)
    return np.maximum(out, 0, out=out)


def _check_histograms(name: str, values: ArrayLike) -> np.ndarray:
    array = check_array(values, dtype=np.float32, order="C", force_writeable=True, input_name=name)
    if array.min() < 0 or array.max() > _MAX_COUNT:
        raise ValueError(f"{name} must hold counts between 0 and {_MAX_COUNT:g}")
    return array


@jit
def _accumulate_cross_terms(
    left: np.ndarray, right_transposed: np.ndarray, out: np.ndarray
) -> None:
    """Add ``sum(a * b / (a + b))`` to `out`, for each pair of histograms.

    Since (a - b)² / (a + b) = a + b - 4ab / (a + b), the empty bins of `left` can be skipped.
    `right_transposed` has a row for each bin, so the inner loop is contiguous and vectorizes.
    """
    for i in range(len(left)):
        row = out[i]
        for k in range(len(right_transposed)):
            a = left[i, k]
            b = right_transposed[k]
            if a > 0:
                for j in range(len(row)):
                    row[j] += a * b[j] / (a + b[j])
