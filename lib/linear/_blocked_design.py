"""A dense design matrix, centered and split into blocks of rows that fit the processor's cache."""

import math

import numpy as np
from numpy.typing import DTypeLike
from sklearn.utils import gen_even_slices

from lib._numerics.scaling import find_constant_columns
from lib.linear._base import check_no_overflow
from lib.parallel import Map

_BLOCK_SIZE = 2**20  # values in a block, with each score counted as _VALUES_PER_SCORE
_VALUES_PER_SCORE = 8
_ORIGIN_SAMPLE_SIZE = 32
# A column's sum of squares must be in this range for float32 products to be safe.
_MIN_SUM_OF_SQUARES = 1e-20
_MAX_SUM_OF_SQUARES = 1e30


class BlockedDesign:
    """The matrix ``X - origin``, with a last column of ones if `is_centered` and else of zeros.

    The blocks depend on the shape alone, so the number of threads cannot change a result.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_features + 1)
        In `dtype`, or in float64 if a column is out of float32's range.
    origin : ndarray of shape (n_features,)
        The median of a few rows. Unlike the mean, no outlier can move it far from the other values.
    leverage : ndarray of shape (n_samples,)
        Each row's squared norm after standardizing the columns. It is large for the few rows that
        hold a rare category or an outlier, which a subsample must not miss.
    """

    def __init__(
        self,
        X: np.ndarray,
        sample_weight: np.ndarray,
        n_outputs: int,
        is_centered: bool,
        dtype: DTypeLike,
        parallel_map: Map,
    ) -> None:
        n_samples, n_features = X.shape
        size = n_samples * (n_features + _VALUES_PER_SCORE * n_outputs)
        n_blocks = 1 if size < _BLOCK_SIZE else 2 * math.ceil(size / _BLOCK_SIZE / 2)
        self.blocks = list(gen_even_slices(n_samples, n_blocks))
        self.parallel_map = parallel_map
        self.origin = np.zeros(n_features)
        if not sample_weight.all():  # a row of weight zero must not affect the origin or the scales
            is_weighted = sample_weight > 0
            X = np.where(is_weighted[:, None], X, X[is_weighted.argmax()])
        if is_centered:
            rows = np.sort(X[:: 1 + n_samples // _ORIGIN_SAMPLE_SIZE], axis=0)
            self.origin[:] = rows[len(rows) // 2]

        sums_of_squares = self._copy_values(X, is_centered, dtype)
        # Only columns that barely leave the origin can be constant up to rounding.
        is_constant = np.sqrt(sums_of_squares / n_samples) <= 1e-6 * np.abs(self.origin)
        is_constant |= sums_of_squares <= _MIN_SUM_OF_SQUARES
        is_constant[is_constant] = find_constant_columns(X[:, is_constant])
        varying = sums_of_squares[~is_constant]
        if not ((varying > _MIN_SUM_OF_SQUARES) & (varying < _MAX_SUM_OF_SQUARES)).all():
            check_no_overflow(self._copy_values(X, is_centered, np.float64))
        if is_centered:
            self.values[:, np.flatnonzero(is_constant)] = 0

    def _copy_values(self, X: np.ndarray, is_centered: bool, dtype: DTypeLike) -> np.ndarray:
        """Set `values` and `leverage` in one pass, and return each feature's sum of squares."""
        self.values: np.ndarray = np.empty((len(X), X.shape[1] + 1), dtype)
        self.leverage: np.ndarray = np.empty(len(X), dtype)

        def copy_block(rows: slice) -> np.ndarray:
            block = self.values[rows]
            with np.errstate(over="ignore", invalid="ignore"):
                np.subtract(X[rows], self.origin, out=block[:, :-1], casting="same_kind")
                block[:, -1] = is_centered
                squares = np.square(block)
                sums = np.ones(len(block), dtype) @ squares
                inverse_variances = len(block) / np.maximum(sums, _MIN_SUM_OF_SQUARES)
                self.leverage[rows] = 1 + squares @ inverse_variances
            return sums[:-1]

        return sum(self.parallel_map(copy_block, self.blocks), np.zeros(X.shape[1]))
