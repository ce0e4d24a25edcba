"""A single-precision matrix product that skips the zeros of its left factor.

Four pixels in five of a scanned character are zero. That is too dense for a general sparse
product, but a packed panel of the right factor fits in cache, and each nonzero on the left then
costs one pass over one row of the panel, with the accumulators held in registers.
"""

import numpy as np

from lib._jit import jit
from lib._numerics.simd import (
    LANES,
    allocate_aligned,
    broadcast_constant,
    broadcast_element,
    load_vector,
    store_vector,
)

_PANEL_WIDTH = 8 * LANES
_MAX_DENSITY = 0.3
_FEATURE_COUNTS = range(64, 2049)  # fewer leave nothing to save, and more overflow the cache


def should_pack(left: object) -> bool:
    """Return whether products with `left` are faster through `PackedMatrix` than through BLAS."""
    return bool(
        isinstance(left, np.ndarray)
        and left.dtype == np.float32
        and left.shape[1] in _FEATURE_COUNTS
        and np.count_nonzero(left) < _MAX_DENSITY * left.size
    )


class PackedMatrix:
    """The `rows` of a right factor, as transposed panels of shape (n_features, panel width)."""

    def __init__(self, rows: np.ndarray) -> None:
        self.shape = rows.shape
        n_rows, n_features = rows.shape
        starts = range(0, n_rows, _PANEL_WIDTH)
        buffer = allocate_aligned(len(starts) * n_features * _PANEL_WIDTH)
        self._panels = buffer.reshape(len(starts), -1)
        for panel, start in zip(self._panels, starts, strict=True):
            block = rows[start : start + _PANEL_WIDTH]
            panel.reshape(n_features, _PANEL_WIDTH)[:, : len(block)] = block.T

    def multiply(self, left: np.ndarray, out: np.ndarray) -> None:
        """Compute ``out[:] = left @ rows.T``."""
        _multiply_panels(left, self._panels, out)


@jit(allocates=True)
def _multiply_panels(left: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None:
    # Compress `left` to CSR form without a branch: the next entry overwrites a zero.
    values = np.empty(left.size + 1, np.float32)
    panel_offsets = np.empty(left.size + 1, np.int32)
    indptr = np.zeros(len(left) + 1, np.int64)
    nonzero_count = 0
    for i in range(len(left)):
        for j in range(left.shape[1]):
            values[nonzero_count] = left[i, j]
            panel_offsets[nonzero_count] = j * _PANEL_WIDTH
            nonzero_count += int(left[i, j] != 0)
        indptr[i + 1] = nonzero_count

    sums = np.empty(_PANEL_WIDTH, np.float32)
    for panel_index in range(len(panels)):
        panel = panels[panel_index]
        first_column = panel_index * _PANEL_WIDTH
        width = min(_PANEL_WIDTH, out.shape[1] - first_column)
        for i in range(len(left)):
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = sum6 = sum7 = broadcast_constant(0)
            for k in range(indptr[i], indptr[i + 1]):
                value = broadcast_element(values, k)
                offset = np.int64(panel_offsets[np.uint64(k)])
                sum0 = sum0 + value * load_vector(panel, offset)
                sum1 = sum1 + value * load_vector(panel, offset + LANES)
                sum2 = sum2 + value * load_vector(panel, offset + 2 * LANES)
                sum3 = sum3 + value * load_vector(panel, offset + 3 * LANES)
                sum4 = sum4 + value * load_vector(panel, offset + 4 * LANES)
                sum5 = sum5 + value * load_vector(panel, offset + 5 * LANES)
                sum6 = sum6 + value * load_vector(panel, offset + 6 * LANES)
                sum7 = sum7 + value * load_vector(panel, offset + 7 * LANES)
            store_vector(sums, 0, sum0)
            store_vector(sums, LANES, sum1)
            store_vector(sums, 2 * LANES, sum2)
            store_vector(sums, 3 * LANES, sum3)
            store_vector(sums, 4 * LANES, sum4)
            store_vector(sums, 5 * LANES, sum5)
            store_vector(sums, 6 * LANES, sum6)
            store_vector(sums, 7 * LANES, sum7)
            for j in range(width):
                out[i, np.uint64(first_column + j)] = sums[j]
