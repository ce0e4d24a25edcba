"""Access by row to one column of a binned matrix: its codes or its ranks, dense or sparse.

The width of the codes is tested at run time, so that one compiled grower serves both widths. LLVM
moves the test out of each loop.
"""

from typing import Any, NamedTuple

import numpy as np

from lib._jit import jit
from lib.trees._binning import BinnedMatrix


class Column(NamedTuple):
    """One feature's codes, indexed by row. They are in `narrow`, unless that is empty."""

    narrow: np.ndarray  # uint8
    wide: np.ndarray  # uint32
    n_codes: int  # also the code of a missing value


def separate_code_widths(data: BinnedMatrix) -> BinnedMatrix:
    """Return `data` as these kernels take it: `codes` is a narrow array and a wide one."""
    codes: Any = tuple(
        data.codes if data.codes.dtype == dtype else np.empty(0, dtype)
        for dtype in (np.uint8, np.uint32)
    )
    return data._replace(codes=codes)


@jit(inline=True)
def read_code(column: Column, row: int) -> np.uint32:
    """Return the code of `row`."""
    return np.uint32(column.narrow[row]) if len(column.narrow) else column.wide[row]


@jit(inline=True)
def get_stored_column(data: BinnedMatrix, feature: int, uses_ranks: bool) -> Column:
    """Return a feature's bins, or its ranks, which need merged bins. It may be sparse."""
    span = slice(data.column_offsets[feature], data.column_offsets[feature + 1])
    narrow, wide = data.codes
    if uses_ranks:
        rank_count = data.value_offsets[feature + 1] - data.value_offsets[feature]
        return Column(narrow[:0], data.ranks[span], rank_count)
    return Column(narrow[span], wide[span], data.n_bins[feature])


@jit(inline=True)
def get_column(
    data: BinnedMatrix, feature: int, uses_ranks: bool, rows: np.ndarray, buffer: np.ndarray
) -> Column:
    """Return a dense column that is valid for `rows`. A sparse one is expanded into `buffer`."""
    column = get_stored_column(data, feature, uses_ranks)
    if not len(data.row_indices):
        return column
    span = slice(data.column_offsets[feature], data.column_offsets[feature + 1])
    _expand_sparse_column(column, data.row_indices[span], rows, buffer)
    return Column(column.narrow[:0], buffer, column.n_codes)


@jit(callee=True)
def _expand_sparse_column(
    stored: Column, stored_rows: np.ndarray, rows: np.ndarray, buffer: np.ndarray
) -> None:
    zero_code = read_code(stored, len(stored_rows) - 1)
    for i in range(len(rows)):
        buffer[rows[i]] = zero_code
    for i in range(len(stored_rows)):
        buffer[stored_rows[i]] = read_code(stored, i)
