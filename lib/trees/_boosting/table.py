"""The binned training matrix, in the layouts that the boosting grower reads."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from lib._jit import jit
from lib.parallel import Map
from lib.trees._binning import bin_columns
from lib.trees._inputs import TrainingSet

BLOCK_WIDTH = 4  # features whose histograms are built together; they fill half of an L1 cache


class BinnedTable(NamedTuple):
    """A histogram has a *slot* for each bin of each feature, and one more for its missing values.

    For a sparse matrix, `codes` and `values` hold just the column that `load_column` wrote last.
    """

    codes: np.ndarray  # (n_features, n_samples), for partitioning by one feature
    values: np.ndarray  # (n_samples, n_features), for cuts inside a bin
    block_codes: np.ndarray  # (n_blocks, n_samples * BLOCK_WIDTH), for histograms
    slot_offsets: np.ndarray  # where each feature begins, padded to whole blocks
    slot_min: np.ndarray  # the smallest value in each bin
    slot_max: np.ndarray
    is_categorical: np.ndarray


class SparseEntries(NamedTuple):
    """The stored entries of a sparse matrix by column, and those of some features by row."""

    feature_start: int
    feature_stop: int
    row_offsets: np.ndarray
    row_slots: np.ndarray
    zero_slots: np.ndarray  # for each feature
    column_offsets: np.ndarray
    column_rows: np.ndarray
    column_codes: np.ndarray
    column_values: np.ndarray
    loaded_values: np.ndarray  # the table's `values`, but writable


class TablePart(NamedTuple):
    """What one worker reads. It builds the histograms of `features`."""

    table: BinnedTable
    entries: SparseEntries | None
    features: range


def build_table(
    data: TrainingSet, max_bins: int | None, n_workers: int, run: Map
) -> list[TablePart]:
    """Return the binned `data` for each worker."""
    X = data.X
    n_samples, n_features = X.shape
    binned = bin_columns(X, data.is_categorical, data.is_float32, max_bins, run, with_ranks=False)
    n_blocks = -(-n_features // BLOCK_WIDTH)
    n_padding = n_blocks * BLOCK_WIDTH - n_features
    bin_ends = binned.bin_offsets + binned.n_bins
    table = BinnedTable(
        codes=binned.codes,
        values=X,
        block_codes=np.zeros((0, 0), binned.codes.dtype),
        slot_offsets=np.cumsum([0, *(binned.n_bins + 1).tolist(), *[1] * n_padding]),
        slot_min=np.insert(binned.bin_min, bin_ends, np.nan),
        slot_max=np.insert(binned.bin_max, bin_ends, np.nan),
        is_categorical=data.is_categorical,
    )
    bounds = (np.arange(n_workers + 1) * n_blocks // n_workers * BLOCK_WIDTH).clip(max=n_features)
    feature_ranges = [range(*pair) for pair in itertools.pairwise(bounds.tolist())]
    if sparse.issparse(X):
        return _split_sparse_table(table, X.tocsc(), feature_ranges)

    codes = binned.codes.reshape(n_features, n_samples)
    blocks = np.zeros((n_blocks, n_samples, BLOCK_WIDTH), codes.dtype)
    for lane in range(BLOCK_WIDTH):
        lane_codes = codes[lane::BLOCK_WIDTH]
        blocks[: len(lane_codes), :, lane] = lane_codes
    block_codes = blocks.reshape(n_blocks, -1)
    table = table._replace(codes=codes, values=_view_read_only(X), block_codes=block_codes)
    return [TablePart(table, None, features) for features in feature_ranges]


def _split_sparse_table(table: BinnedTable, X: Any, feature_ranges: list[range]) -> list[TablePart]:
    """Return the parts for a CSC matrix. The `codes` of `table` are those of `bin_columns`."""
    n_samples, n_features = X.shape
    zero_positions = X.indptr[1:] + np.arange(n_features)  # each column ends with the code of zero
    column_codes = np.delete(table.codes, zero_positions)
    column_rows = X.indices.astype(np.uint32)
    first_slots = table.slot_offsets[:n_features]
    slots = first_slots.repeat(np.diff(X.indptr)) + column_codes
    slot_matrix = sparse.csc_array((slots, X.indices, X.indptr), X.shape)
    parts = []
    for features in feature_ranges:
        rows = slot_matrix[:, features.start : features.stop].tocsr()
        values = np.zeros((n_samples, 1))
        entries = SparseEntries(
            feature_start=features.start,
            feature_stop=features.stop,
            row_offsets=rows.indptr.astype(np.int64),
            row_slots=rows.data,
            zero_slots=first_slots + table.codes[zero_positions],
            column_offsets=X.indptr.astype(np.int64),
            column_rows=column_rows,
            column_codes=column_codes,
            column_values=X.data,
            loaded_values=values,
        )
        codes = np.zeros((1, n_samples), column_codes.dtype)
        own_table = table._replace(codes=codes, values=_view_read_only(values))
        parts.append(TablePart(own_table, entries, features))
    return parts


def _view_read_only(values: np.ndarray) -> np.ndarray:
    """Return a read-only view, so that the grower is compiled once whether or not `X` is one."""
    view = values.view()
    view.flags.writeable = False
    return view


@jit(callee=True)
def load_column(table: BinnedTable, entries: SparseEntries, feature: int, rows: np.ndarray) -> None:
    """Write a sparse feature to the table's only column, which is then valid for `rows`."""
    zero_code = entries.zero_slots[feature] - table.slot_offsets[feature]
    for row in rows:
        table.codes[0, row] = zero_code
        entries.loaded_values[row, 0] = 0.0
    for i in range(entries.column_offsets[feature], entries.column_offsets[feature + 1]):
        table.codes[0, entries.column_rows[i]] = entries.column_codes[i]
        entries.loaded_values[entries.column_rows[i], 0] = entries.column_values[i]
