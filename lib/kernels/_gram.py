"""The Gram matrix of a training set: stored in full, or computed on demand and cached."""

import functools
import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from lib._numerics.packed_matmul import PackedMatrix, should_pack
from lib.kernels._smo import MAX_SMO_SIZE, subtract_rows
from lib.kernels.functions import Kernel, Matrix
from lib.parallel import Map

_STRIPE_COLUMNS = 2048
_TILE_ROWS = 256


class FullGram:
    """A Gram matrix stored in full. `rounding_error` estimates the error in each row."""

    def __init__(self, matrix: np.ndarray, rounding_error: np.ndarray) -> None:
        self._matrix = matrix
        self.rounding_error = rounding_error
        self.is_small = len(matrix) <= MAX_SMO_SIZE
        self.capacity = len(matrix)

    def get_submatrix(self, indices: np.ndarray) -> np.ndarray:
        """Return the kernel values among `indices`, which are all samples if `is_small`."""
        return self._matrix if self.is_small else self._matrix[np.ix_(indices, indices)]

    def update_gradients(
        self, gradients: np.ndarray, deltas: np.ndarray, indices: np.ndarray, parallel_map: Map
    ) -> None:
        """Compute ``gradients -= deltas @ K[indices]``."""
        subtract_rows(gradients, 0, deltas, self._matrix, indices)


class CachedGram:
    """A Gram matrix whose rows are computed in blocks and stored in a bounded FIFO cache.

    The columns are split into stripes, which threads fill and read independently. The split
    depends on the data alone, so the number of threads cannot change a result.
    """

    is_small = False

    def __init__(
        self, kernel: Kernel, left: Matrix, X: Matrix, capacity: int, rounding_error: np.ndarray
    ) -> None:
        self._kernel = kernel
        self._left = left
        self._X = X  # its rows are augmented when needed, which saves a copy of the table
        self.rounding_error = rounding_error
        n_samples = left.shape[0]
        n_stripes = 2 * math.ceil(n_samples / (2 * _STRIPE_COLUMNS))  # always even
        boundaries = np.linspace(0, n_samples, n_stripes + 1).astype(int)
        self.capacity = capacity
        self._is_packed = should_pack(left)
        convert_layout = PackedMatrix if self._is_packed else _to_column_major
        self._stripes = [
            (
                start,
                convert_layout(kernel._augment_right(X[start:stop], left.dtype)),
                np.empty((capacity, stop - start), left.dtype),
            )
            for start, stop in zip(boundaries[:-1].tolist(), boundaries[1:].tolist(), strict=True)
        ]
        # An empty slot holds the index n_samples, whose extra entry here absorbs its eviction.
        self._slot_of_sample = np.full(n_samples + 1, -1)
        self._sample_in_slot = np.full(capacity, n_samples)
        self._next_slot = 0

    def get_submatrix(self, indices: np.ndarray) -> np.ndarray:
        """Return the kernel values among `indices`."""
        right = self._kernel._augment_right(self._X[indices], self._left.dtype)
        return self._kernel._evaluate_augmented(
            self._left[indices], PackedMatrix(right) if self._is_packed else right
        )

    def update_gradients(
        self, gradients: np.ndarray, deltas: np.ndarray, indices: np.ndarray, parallel_map: Map
    ) -> None:
        """Compute ``gradients -= deltas @ K[indices]``."""
        slots = self._slot_of_sample[indices]
        # Each step is (rows to compute or None, slots, their deltas). Hits go before evictions.
        is_cached = slots >= 0
        steps = [(None, slots[is_cached], deltas.compress(is_cached, axis=1))]
        misses = np.flatnonzero(~is_cached)
        while len(misses):
            tile_size = min(_TILE_ROWS, len(self._sample_in_slot) - self._next_slot)
            tile = misses[:tile_size]
            misses = misses[tile_size:]
            steps.append(
                (
                    self._left[indices[tile]],
                    self._allocate_slots(indices[tile]),
                    deltas.take(tile, axis=1),
                )
            )
        parallel_map(functools.partial(self._update_stripe, gradients, steps), self._stripes)

    def _allocate_slots(self, indices: np.ndarray) -> np.ndarray:
        """Evict the oldest rows, and return their consecutive slots for `indices`."""
        slots = self._next_slot + np.arange(len(indices))
        self._slot_of_sample[self._sample_in_slot[slots]] = -1
        self._slot_of_sample[indices] = slots
        self._sample_in_slot[slots] = indices
        self._next_slot = (self._next_slot + len(indices)) % len(self._sample_in_slot)
        return slots

    def _update_stripe(
        self, gradients: np.ndarray, steps: list, stripe: tuple[int, Matrix, np.ndarray]
    ) -> None:
        start, right, cache = stripe
        for left, slots, deltas in steps:
            if left is not None:
                self._kernel._evaluate_augmented(left, right, out=cache[slots[0] : slots[-1] + 1])
            subtract_rows(gradients, start, deltas, cache, slots)


Gram = FullGram | CachedGram


def iterate_gram_matrices(
    kernel: Kernel, X: Matrix, cache_bytes: float, parallel_map: Map
) -> Iterator[Gram]:
    """Yield the Gram matrix in float32, then in float64 in case that is too imprecise."""
    n_samples = X.shape[0]
    gain = kernel._estimate_rounding_gain(X)
    for float_info in (np.finfo(np.float32), np.finfo(np.float64)):
        max_gain = 0.1 / float_info.eps if kernel.name == "rbf" else float_info.max**0.5
        # Skip a precision in which the kernel would overflow, underflow or lose all its digits.
        if gain.any() and not float_info.tiny**0.5 < gain.max() < max_gain:
            continue
        left = kernel._augment_left(X, float_info.dtype)
        capacity = int(np.clip(cache_bytes / (n_samples * float_info.dtype.itemsize), 1, n_samples))
        if capacity == n_samples <= MAX_SMO_SIZE:
            right = kernel._augment_right(X, float_info.dtype)
            yield FullGram(
                _compute_full_matrix(kernel, left, right, parallel_map), gain * float_info.eps
            )
        else:
            yield CachedGram(kernel, left, X, capacity, gain * float_info.eps)


def _compute_full_matrix(
    kernel: Kernel, left: Matrix, right: Matrix, parallel_map: Map
) -> np.ndarray:
    matrix = np.empty((left.shape[0], left.shape[0]), left.dtype)
    tiles = gen_batches(len(matrix), _TILE_ROWS)
    parallel_map(
        lambda tile: kernel._evaluate_augmented(left[tile], right, out=matrix[tile]), tiles
    )
    return matrix


def _to_column_major(rows: Matrix) -> Matrix:
    """Return `rows` in the layout in which `rows.T` multiplies fastest."""
    return rows.tocsc() if sparse.issparse(rows) else np.asfortranarray(rows)
