"""Exact brute-force Euclidean search, on a batch of queries at a time.

The expansion |q|² - 2 q·x + |x|² is one matrix product, but it suffers from cancellation. So it is
only a filter: reduced by a bound on its rounding error, it is a lower bound that rules out nearly
every sample. The distances of the few candidates left are computed directly, in float64.
"""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from lib._jit import jit
from lib._numerics.packed_matmul import PackedMatrix, should_pack
from lib._numerics.simd import LANES, count_trailing_zeros, extract_flags, select_if_less
from lib.neighbors._group_minima import VECTORS_PER_PANEL, compute_group_minima, pack_panels

# (data, indices, indptr, n_features). Dense rows have empty indices; CSR rows have n_features 0.
FlatRows: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray, int]
Neighbors: TypeAlias = tuple[np.ndarray, np.ndarray]

# The size of one matrix product, small enough that it is filtered while in cache.
_BLOCK_SIZE = 512
_GROUPS_PER_BLOCK = 2048
_MAX_PANELS_PER_GROUP = 8
_BUCKETS_PER_NEIGHBOR = 8
_MASK_WIDTH = 64  # the flags that `extract_flags` reads at once
# The range of squared norms that float32 handles safely.
_MAX_SQUARED_NORM = 1e30
_MIN_SQUARED_NORM = 1e-30


class DenseSearch:
    """Filters with float32 products, centered on the data so that an offset loses no precision."""

    def __init__(self, X: np.ndarray) -> None:
        self._X = X
        rows = np.sort(X[:: 1 + len(X) // 32], axis=0)
        self._center = rows[len(rows) // 2]
        augmented = self._augment_samples(X)
        # A product that skips zeros beats the fused one on data such as scanned digits.
        self._skips_zeros = should_pack(augmented[:_BLOCK_SIZE])
        self.batch_size = 512 if self._skips_zeros else 256
        if self._skips_zeros:
            starts = range(0, len(X), _BLOCK_SIZE)
            self._blocks = [PackedMatrix(augmented[i : i + _BLOCK_SIZE]) for i in starts]
        else:
            self._panels = pack_panels(augmented)

    def __reduce__(self) -> tuple[type, tuple[np.ndarray]]:
        # The packed layout depends on the processor's vector width, so it is rebuilt on loading.
        return DenseSearch, (self._X,)

    def query(self, queries: Any, k: int) -> Neighbors:
        """Return the distances and indices of each query's `k` nearest samples, nearest first."""
        queries = to_dense(queries)
        augmented = self._augment_samples(queries)
        squared_norms = augmented[:, -1].astype(float)
        # Each product is then |x|² - 2 q·x.
        augmented *= -2
        augmented[:, -1] = 1
        if self._skips_zeros:
            blocks = self._iterate_products(augmented)
            return _select_nearest(blocks, 1, squared_norms, queries, self._X, k)
        # Scanning the minima costs about n_samples / group_size, and the exact distances about
        # k * group_size * (n_features + 10). This size balances the two.
        n_samples, n_features = self._X.shape
        best_size = math.sqrt(n_samples / (k * (n_features + 10)))
        n_panels = min(math.ceil(best_size / VECTORS_PER_PANEL), _MAX_PANELS_PER_GROUP)
        group_size = n_panels * VECTORS_PER_PANEL
        blocks = self._iterate_minima(augmented, group_size)
        return _select_nearest(blocks, group_size, squared_norms, queries, self._X, k)

    def _augment_samples(self, X: np.ndarray) -> np.ndarray:
        """Return `X` centered in float32, with its reduced squared norms as a last column."""
        augmented = np.empty((len(X), X.shape[1] + 1), np.float32)
        _center_and_append_norms(X, self._center, _compute_norm_factor(X, np.float32), augmented)
        return augmented

    def _iterate_products(self, queries: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the product of `queries` with each block of samples, in one reused buffer."""
        buffer = np.empty(len(queries) * _BLOCK_SIZE, np.float32)
        for samples in self._blocks:
            out = buffer[: len(queries) * samples.shape[0]].reshape(len(queries), -1)
            samples.multiply(queries, out)
            yield out

    def _iterate_minima(self, queries: np.ndarray, group_size: int) -> Iterator[np.ndarray]:
        """Yield the least product of `queries` with each group, for each block of samples."""
        n_panels = _GROUPS_PER_BLOCK // LANES * group_size // VECTORS_PER_PANEL
        for start in range(0, len(self._panels), n_panels):
            yield compute_group_minima(queries, self._panels[start : start + n_panels], group_size)


class SparseSearch:
    """Filters with sparse float64 products."""

    def __init__(self, X: Any) -> None:
        self._X = X
        self._transposed = (-2 * X).T.tocsr()
        self._squared_norms = self._compute_reduced_norms(X)
        self.batch_size = int(np.clip(2**20 // X.shape[0], 1, 256))

    def query(self, queries: Any, k: int) -> Neighbors:
        """Return the distances and indices of each query's `k` nearest samples, nearest first."""
        queries = sparse.csr_array(queries)
        products = (queries @ self._transposed).toarray()
        products += self._squared_norms
        return _select_nearest(
            iter([products]), 1, self._compute_reduced_norms(queries), queries, self._X, k
        )

    @staticmethod
    def _compute_reduced_norms(X: Any) -> np.ndarray:
        return row_norms(X, squared=True) * _compute_norm_factor(X, np.float64)


def _compute_norm_factor(X: Any, dtype: type[np.floating]) -> float:
    """Return a factor on the squared norms that subtracts more than rounding can add."""
    return 1 - 2 * (X.shape[1] + 8) * float(np.finfo(dtype).eps)


def to_dense(X: Any) -> np.ndarray:
    """Return a sparse or dense matrix as an array."""
    return X.toarray() if sparse.issparse(X) else X


def _to_flat_rows(X: Any) -> FlatRows:
    if sparse.issparse(X):
        return X.data, X.indices, X.indptr, 0
    return X.ravel(), np.empty(0, np.int32), np.empty(0, np.int32), X.shape[1]


def _select_nearest(
    blocks: Iterator[np.ndarray],
    group_size: int,
    squared_norms: np.ndarray,
    queries: Any,
    samples: Any,
    k: int,
) -> Neighbors:
    """Return each query's `k` nearest samples, given each group's least product, in blocks."""
    squared_distances = np.full((len(squared_norms), k), np.inf)
    indices = np.zeros((len(squared_norms), k), np.intp)
    query_rows = _to_flat_rows(queries)
    sample_rows = _to_flat_rows(samples)
    offset = 0
    for minima in blocks:
        buckets = np.empty(min(_BUCKETS_PER_NEIGHBOR * k, minima.shape[1]), minima.dtype)
        _update_neighbors(
            minima,
            offset,
            group_size,
            samples.shape[0],
            squared_norms,
            query_rows,
            sample_rows,
            buckets,
            np.zeros(minima.shape[1] + _MASK_WIDTH, np.uint8),
            squared_distances,
            indices,
        )
        offset += minima.shape[1] * group_size
    return np.sqrt(squared_distances), indices


@jit
def _center_and_append_norms(
    X: np.ndarray, center: np.ndarray, norm_factor: float, augmented: np.ndarray
) -> None:
    for row in range(len(X)):
        squared_norm = 0.0
        for column in range(len(center)):
            value = X[row, column] - center[column]
            augmented[row, column] = value
            squared_norm += value * value
        augmented[row, -1] = squared_norm * norm_factor - _MIN_SQUARED_NORM
        if squared_norm > _MAX_SQUARED_NORM:
            # It would overflow, so make it a candidate for every query.
            for column in range(len(center)):
                augmented[row, column] = 0
            augmented[row, -1] = -2 * _MAX_SQUARED_NORM


@jit
def _update_neighbors(
    minima: np.ndarray,
    offset: int,
    group_size: int,
    n_samples: int,
    squared_norms: np.ndarray,
    queries: FlatRows,
    samples: FlatRows,
    buckets: np.ndarray,
    is_candidate: np.ndarray,
    squared_distances: np.ndarray,
    indices: np.ndarray,
) -> None:
    """Update each query's sorted neighbors from one block of groups, which starts at `offset`.

    `minima` has a contiguous row for each query. A minimum plus the query's squared norm is a lower
    bound on the squared distance to that group. A first scan visits about k of the nearest groups,
    so that the second has a tight limit. A bit mask of candidates avoids a branch for each group.
    """
    k = squared_distances.shape[1]
    for query in range(len(minima)):
        row = minima[query]
        nearest = squared_distances[query]
        visited_limit = row.dtype.type(-np.inf)
        for scan in range(0 if offset == 0 else 1, 2):
            if scan == 0:
                limit = _estimate_kth_smallest(row, k, buckets)
            else:
                limit = row.dtype.type(nearest[k - 1] - squared_norms[query])
            for group in range(len(row)):
                is_candidate[group] = row[group] <= limit
            for start in range(0, len(row), _MASK_WIDTH):
                candidate_mask = extract_flags(is_candidate, start)
                while candidate_mask:
                    group = start + count_trailing_zeros(candidate_mask)
                    candidate_mask &= candidate_mask - np.uint64(1)
                    current_limit = row.dtype.type(nearest[k - 1] - squared_norms[query])
                    if not visited_limit < row[group] <= current_limit:
                        continue
                    lane = group % LANES
                    first = offset + (group - lane) * group_size + lane
                    for index in range(first, min(first + group_size * LANES, n_samples), LANES):
                        squared_distance = _compute_squared_distance(queries, query, samples, index)
                        if squared_distance <= nearest[k - 1]:
                            insert_neighbor(nearest, indices[query], squared_distance, index)
            visited_limit = limit


@jit(inline=True)
def _estimate_kth_smallest(values: np.ndarray, k: int, buckets: np.ndarray) -> Any:
    """Return the k-th smallest of the minima of a few buckets, a close upper bound on it."""
    n_buckets = len(buckets)
    for i in range(n_buckets):
        buckets[i] = values[i]
    for start in range(n_buckets, len(values) - n_buckets + 1, n_buckets):
        chunk = values[start:]
        for i in range(n_buckets):
            buckets[i] = select_if_less(chunk[i], buckets[i], chunk[i], buckets[i])
    # Counting vectorizes and has no branch to mispredict, so it beats a partial sort.
    bound = values.dtype.type(np.inf)
    for i in range(n_buckets):
        if buckets[i] < bound:
            rank = 0
            for j in range(n_buckets):
                rank += buckets[j] <= buckets[i]
            if rank >= k:
                bound = buckets[i]
    return bound


@jit(inline=True)
def insert_neighbor(
    squared_distances: np.ndarray, indices: np.ndarray, squared_distance: float, index: int
) -> None:
    """Insert a sample into a list sorted by distance and then index, and drop the last entry."""
    position = len(squared_distances)
    while position and (
        squared_distances[position - 1] > squared_distance
        or (squared_distances[position - 1] == squared_distance and indices[position - 1] > index)
    ):
        position -= 1
        if position + 1 < len(indices):
            squared_distances[position + 1] = squared_distances[position]
            indices[position + 1] = indices[position]
        squared_distances[position] = squared_distance
        indices[position] = index


@jit(inline=True)
def _compute_squared_distance(
    rows: FlatRows, row: int, other_rows: FlatRows, other_row: int
) -> float:
    a, a_columns, a_starts, n_features = rows
    b, b_columns, b_starts, _ = other_rows
    total = 0.0
    if n_features:
        u = a[row * n_features :]
        v = b[other_row * n_features :]
        for column in range(n_features):
            total += (u[column] - v[column]) ** 2
        return total
    # Merge the two rows' sorted column indices.
    i = a_starts[row]
    i_end = a_starts[row + 1]
    j = b_starts[other_row]
    j_end = b_starts[other_row + 1]
    while i < i_end or j < j_end:
        in_a = j == j_end or (i < i_end and a_columns[i] <= b_columns[j])
        in_b = i == i_end or (j < j_end and b_columns[j] <= a_columns[i])
        total += ((a[i] if in_a else 0.0) - (b[j] if in_b else 0.0)) ** 2
        i += int(in_a)  # branch-free
        j += int(in_b)
    return total
