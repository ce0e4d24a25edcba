"""Hashes of training rows that depend only on ranks, so that a bootstrap ignores units."""

import numpy as np

from lib._jit import jit
from lib._random import GOLDEN_GAMMA, mix_bits
from lib.trees._binning import BinnedMatrix
from lib.trees._columns import get_stored_column, read_code, separate_code_widths


def hash_ranks(data: BinnedMatrix, weights: np.ndarray) -> np.ndarray:
    """Return a hash of each row that no increasing transformation of a column changes.

    It depends on the ranks among the rows of positive weight, and is valid for those rows only.
    """
    hashes = np.zeros(len(weights), np.uint64)
    is_active = weights > 0
    capacity = max(data.n_bins.max(), np.diff(data.value_offsets).max()) + 1
    _add_hash_terms(
        separate_code_widths(data),
        is_active,
        int(is_active.sum()),
        np.zeros(capacity, np.int64),
        np.empty(capacity, np.uint64),
        hashes,
    )
    return hashes


@jit
def _add_hash_terms(
    data: BinnedMatrix,
    is_active: np.ndarray,
    active_count: int,
    counts: np.ndarray,
    terms: np.ndarray,
    hashes: np.ndarray,
) -> None:
    """Add each column's terms to `hashes`. `counts` and `terms` have an item for each code.

    The implicit zeros of a sparse column are never visited: their term is added to every row at
    the end, and subtracted from the stored rows.
    """
    is_sparse = len(data.row_indices) > 0
    common_term = np.uint64(0)
    for feature in range(len(data.n_bins)):
        has_ranks = data.value_offsets[feature + 1] > data.value_offsets[feature]
        column = get_stored_column(data, feature, has_ranks)
        rows = data.row_indices[data.column_offsets[feature] :]
        length = data.column_offsets[feature + 1] - data.column_offsets[feature]
        stored_count = length - 1 if is_sparse else length
        zero_code = read_code(column, length - 1)
        implicit_count = active_count
        for i in range(stored_count):
            increment = int(is_active[np.int64(rows[i]) if is_sparse else i])
            counts[read_code(column, i)] += increment
            implicit_count -= increment
        counts[zero_code] += implicit_count

        # The lowest rank's term is zero, so a constant column changes no hash.
        rank = np.uint64(0)
        multiplier = mix_bits(np.uint64(feature) + GOLDEN_GAMMA) | np.uint64(1)
        for code in range(column.n_codes + 1):
            terms[code] = mix_bits(rank * multiplier)
            rank += np.uint64(counts[code] > 0)
            counts[code] = 0
        implicit_term = terms[zero_code] if is_sparse else np.uint64(0)
        for i in range(stored_count):
            row = np.int64(rows[i]) if is_sparse else i
            hashes[row] += terms[read_code(column, i)] - implicit_term
        common_term += implicit_term
    for row in range(len(hashes)):
        hashes[row] += common_term
