"""Feature binning: each value becomes a small integer code, the index of the bin that holds it."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from lib._jit import jit
from lib._numerics.scaling import is_constant_range
from lib._numerics.simd import mask_integer
from lib.parallel import Map

MAX_CATEGORIES = 255
_VALUES_PER_TASK = 1 << 17
_SEARCH_BLOCK_SIZE = 256


class BinnedMatrix(NamedTuple):
    """A training matrix in column-major order. A missing value's code is its column's `n_bins`.

    A sparse column lists its rows in `row_indices`, and ends with one more entry: the code of zero.

    A column with more than `max_bins` distinct values has merged bins, which hold several values.
    Only such a column has `ranks` and `distinct_values`, with which a split can enter a bin.
    """

    codes: np.ndarray
    column_offsets: np.ndarray  # where each column begins in `codes`, and where the last ends
    row_indices: np.ndarray  # empty unless sparse
    n_bins: np.ndarray
    bin_offsets: np.ndarray  # where each column begins in `bin_min` and `bin_max`
    bin_min: np.ndarray  # the smallest value in each bin
    bin_max: np.ndarray
    is_categorical: np.ndarray
    ranks: np.ndarray  # each value's index among its column's distinct values, laid out as `codes`
    value_offsets: np.ndarray  # where each column begins in `distinct_values`, and the last ends
    distinct_values: np.ndarray


def bin_columns(
    X: Any,
    is_categorical: np.ndarray,
    is_float32: np.ndarray,
    max_bins: int | None,
    run: Map,
    with_ranks: bool = True,
) -> BinnedMatrix:
    """Give each distinct value a bin, unless a numeric column has more than `max_bins` of them.

    A column that is constant up to rounding gets one bin. `is_float32` marks the columns that had
    that precision before they were converted to float64.
    """
    n_samples, n_features = X.shape
    if sparse.issparse(X):
        X = _append_zero_entries(X)
        column_offsets = X.indptr.astype(np.int64)
        row_indices = X.indices.astype(np.uint32)
    else:
        column_offsets = np.arange(n_features + 1) * n_samples
        row_indices = np.empty(0, np.uint32)
    unlimited = n_samples + 1
    numeric_limit = unlimited if max_bins is None else min(max_bins, max(unlimited, 255))
    bin_limits = np.where(is_categorical, unlimited, numeric_limit)
    codes = np.empty(column_offsets[-1], np.uint8 if numeric_limit <= 255 else np.uint32)
    # Pages that are never written cost no memory.
    ranks = np.empty(len(codes) if with_ranks else 0, np.uint32)

    def bin_block(columns: slice) -> tuple[np.ndarray, ...]:
        bounds = column_offsets[columns.start : columns.stop + 1]
        span = slice(bounds[0], bounds[-1])
        offsets = bounds - bounds[0]
        if sparse.issparse(X):
            values = X.data[span]
            column_indices = np.arange(len(bounds) - 1).repeat(np.diff(bounds))
            sorted_values = values[np.lexsort((values, column_indices))]
        else:
            values = np.ascontiguousarray(X[:, columns].T)
            sorted_values = np.sort(values).ravel()
        minima = sorted_values[offsets[:-1]]
        maxima = np.fmax.reduceat(sorted_values, offsets[:-1])
        is_constant = ~is_categorical[columns] & np.where(
            is_float32[columns],
            is_constant_range(minima, maxima, np.float32),
            is_constant_range(minima, maxima),
        )
        return _assign_bins(
            values.ravel(),
            sorted_values,
            offsets,
            n_samples,
            bin_limits[columns],
            is_constant,
            codes[span],
            ranks[span],
        )

    columns_per_task = max(4, _VALUES_PER_TASK * n_features // len(codes))
    blocks = run(bin_block, gen_batches(n_features, columns_per_task))
    n_bins, bin_min, bin_max, value_counts, distinct_values = (
        np.concatenate(parts) for parts in zip(*blocks, strict=True)
    )
    oversized = np.flatnonzero(is_categorical & (n_bins > MAX_CATEGORIES))
    if len(oversized):
        raise ValueError(
            f"column {oversized[0]} has {n_bins[oversized[0]]} categories; "
            f"the limit is {MAX_CATEGORIES}"
        )
    return BinnedMatrix(
        codes=codes.astype(np.uint8 if n_bins.max() <= 255 else np.uint32, copy=False),
        column_offsets=column_offsets,
        row_indices=row_indices,
        n_bins=n_bins,
        bin_offsets=n_bins.cumsum() - n_bins,
        bin_min=bin_min,
        bin_max=bin_max,
        is_categorical=is_categorical,
        ranks=ranks if len(distinct_values) else np.empty(0, np.uint32),
        value_offsets=np.append(0, value_counts.cumsum()),
        distinct_values=distinct_values,
    )


def _append_zero_entries(X: Any) -> Any:
    """Return `X` in CSC form, with a last row that stores each column's implicit value."""
    n_samples, n_features = X.shape
    X = sparse.vstack([X, sparse.csr_array(np.ones((1, n_features)))], format="csc")
    X.sort_indices()
    # A column that stores every row has no implicit zero, so it repeats its first value.
    is_full = np.diff(X.indptr) > n_samples
    X.data[X.indptr[1:] - 1] = np.where(is_full, X.data[X.indptr[:-1]], 0)
    return X


@jit(allocates=True)
def _assign_bins(
    values: np.ndarray,
    sorted_values: np.ndarray,
    offsets: np.ndarray,
    n_samples: int,
    bin_limits: np.ndarray,
    is_constant: np.ndarray,
    codes: np.ndarray,
    ranks: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Fill `codes` and `ranks` for a block of columns, and return their bins' description."""
    n_bins = np.zeros(len(bin_limits), np.int64)
    bin_min = np.empty(len(values) + 1)
    bin_max = np.empty(len(values) + 1)
    bin_offset = 0
    value_counts = np.zeros(len(bin_limits), np.int64)
    distinct_values = np.empty(len(values) + 1)
    value_offset = 0
    for column in range(len(bin_limits)):
        span = slice(offsets[column], offsets[column + 1])
        # The last value of a sparse column stands for all the rows that the column omits.
        repeats = (values[span.stop - 1], n_samples - (span.stop - span.start))
        bin_count = _find_bin_edges(
            sorted_values[span],
            repeats,
            bin_limits[column],
            bin_min[bin_offset:],
            bin_max[bin_offset:],
        )
        if is_constant[column]:
            bin_count = min(bin_count, 1)
            bin_max[bin_offset] = bin_min[bin_offset]
        edges = bin_min[bin_offset : bin_offset + bin_count]
        has_merged_bins = False
        for index in range(bin_offset, bin_offset + bin_count):
            has_merged_bins |= bin_min[index] < bin_max[index]
        if has_merged_bins and len(ranks):
            buffer = distinct_values[value_offset:]
            count = _find_bin_edges(sorted_values[span], repeats, len(values), buffer, buffer)
            distinct = buffer[:count]
            _search_bins(values[span], distinct, ranks[span])
            _convert_ranks(ranks[span], distinct, edges, codes[span])
            value_counts[column] = len(distinct)
            value_offset += len(distinct)
        else:
            _search_bins(values[span], edges, codes[span])
        n_bins[column] = bin_count
        bin_offset += bin_count
    return (
        n_bins,
        bin_min[:bin_offset].copy(),
        bin_max[:bin_offset].copy(),
        value_counts,
        distinct_values[:value_offset].copy(),
    )


@jit(allocates=True, callee=True)
def _convert_ranks(
    ranks: np.ndarray, distinct_values: np.ndarray, bin_min: np.ndarray, codes: np.ndarray
) -> None:
    """Fill `codes` with the bin of each rank."""
    code_of_rank = np.empty(len(distinct_values) + 1, codes.dtype)
    code = 0
    for rank in range(len(distinct_values)):
        if code + 1 < len(bin_min) and distinct_values[rank] >= bin_min[code + 1]:
            code += 1
        code_of_rank[rank] = code
    code_of_rank[len(distinct_values)] = len(bin_min)  # missing values
    for i in range(len(ranks)):
        codes[i] = code_of_rank[ranks[i]]


@jit(callee=True)
def _find_bin_edges(
    sorted_values: np.ndarray,
    repeats: tuple[float, int],
    max_bins: int,
    bin_min: np.ndarray,
    bin_max: np.ndarray,
) -> int:
    """Cut a sorted column into bins, and return their count.

    A value's position is the mean of its quantile among the samples and its quantile among the
    distinct values. The first alone would lump a long, thin tail into one bin.
    `repeats` is a value, and how many more times it occurs than `sorted_values` shows.
    """
    n_observed = len(sorted_values)
    while n_observed and np.isnan(sorted_values[n_observed - 1]):
        n_observed -= 1
    n_distinct = 1
    for i in range(n_observed - 1):
        n_distinct += int(sorted_values[i] != sorted_values[i + 1])
    repeated_value, extra_count = repeats
    if np.isnan(repeated_value):
        extra_count = 0
    bins_per_sample = max_bins / (2 * max(n_observed + extra_count, 1))
    bins_per_value = max_bins / (2 * n_distinct)
    bin_count = 0
    rank = 0
    previous_position = -1
    for i in range(n_observed):
        if i == 0 or sorted_values[i] != sorted_values[i - 1]:
            if n_distinct <= max_bins:
                position = rank
            else:
                n_below = i + extra_count * (sorted_values[i] > repeated_value)
                position = int(n_below * bins_per_sample + rank * bins_per_value)
            if position != previous_position:
                bin_min[bin_count] = sorted_values[i]
                bin_count += 1
            bin_max[bin_count - 1] = sorted_values[i]
            rank += 1
            previous_position = position
    return bin_count


@jit(callee=True)
def _search_bins(values: np.ndarray, bin_min: np.ndarray, codes: np.ndarray) -> None:
    """Fill `codes` by binary search.

    A block of values takes each halving step together and without a branch, so the searches'
    loads overlap and none is mispredicted.
    """
    for start in range(0, len(values), _SEARCH_BLOCK_SIZE):
        block = values[start : start + _SEARCH_BLOCK_SIZE]
        block_codes = codes[start : start + _SEARCH_BLOCK_SIZE]
        for i in range(len(block)):
            block_codes[i] = 0
        size = len(bin_min)
        while size > 1:
            half = size // 2
            pivots = bin_min[half:]
            for i in range(len(block)):
                block_codes[i] += mask_integer(pivots[block_codes[i]] <= block[i], half)
            size -= half
        for i in range(len(block)):
            block_codes[i] = len(bin_min) if np.isnan(block[i]) else block_codes[i]
