"""Chess bitboards: sets of squares as 64-bit integers, with precomputed attack tables.

Square ``8 * rank + file`` is the bit with that index, so a1 is bit 0. Every table is indexed by
square, and has an empty bitboard at the index `CAPTURED`.
"""

from collections.abc import Iterator

import numpy as np

CAPTURED = 64  # the square of a captured piece, which attacks and blocks nothing
NO_SQUARES = np.uint64(0)
ALL_SQUARES = ~np.uint64(0)

# The offset tables are indexed by [source square, target square].
_RANK, _FILE = np.divmod(np.arange(64), 8)
_RANK_OFFSET = _RANK - _RANK[:, None]
_FILE_OFFSET = _FILE - _FILE[:, None]
_DISTANCE = np.maximum(abs(_RANK_OFFSET), abs(_FILE_OFFSET))
_IS_ROOK_MOVE = (_RANK_OFFSET == 0) ^ (_FILE_OFFSET == 0)
# A distinct code for each of a rook's four directions.
_DIRECTION = np.where(_IS_ROOK_MOVE, 3 * np.sign(_RANK_OFFSET) + np.sign(_FILE_OFFSET), 0)
# Indexed by [source, target, square]: whether the square is on the ray from source through target.
_IS_ON_RAY = _IS_ROOK_MOVE[:, :, None] & (_DIRECTION[:, :, None] == _DIRECTION[:, None, :])


def _pack_bitboards(is_member: np.ndarray) -> np.ndarray:
    """Pack the last axis into a bitboard, and pad the other axes with an entry for `CAPTURED`."""
    packed_bytes = np.packbits(is_member, axis=-1, bitorder="little")
    bitboards = np.ascontiguousarray(packed_bytes).view("<u8")
    return np.pad(bitboards[..., 0], (0, 1))


SQUARE = _pack_bitboards(_DISTANCE == 0)
ROOK_RAYS = _pack_bitboards(_IS_ROOK_MOVE)
KING_ATTACKS = _pack_bitboards(_DISTANCE == 1)
KNIGHT_ATTACKS = _pack_bitboards(abs(_RANK_OFFSET * _FILE_OFFSET) == 2)
# Indexed by [source, target]: the squares of that ray before the target, and those after it.
BETWEEN = _pack_bitboards(_IS_ON_RAY & (_DISTANCE[:, None, :] < _DISTANCE[:, :, None]))
_BEHIND = _pack_bitboards(_IS_ON_RAY & (_DISTANCE[:, None, :] > _DISTANCE[:, :, None]))


def compute_rook_attacks(rook: np.ndarray, *blockers: np.ndarray) -> np.ndarray:
    """Return the squares on a rook's rays, up to and including the first blocker on each."""
    attacks = ROOK_RAYS[rook]
    for blocker in blockers:
        attacks &= ~_BEHIND[rook, blocker]
    return attacks


def has_square(bitboards: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Return whether each bitboard contains the corresponding square."""
    return (bitboards & SQUARE[squares]) != 0


def iterate_squares(
    bitboards: np.ndarray, is_active: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Iterate over the squares of many bitboards at once, from the lowest bit to the highest.

    Parameters
    ----------
    bitboards : ndarray of shape (n_positions,)
        The sets of squares.
    is_active : ndarray of shape (n_positions,)
        Which bitboards to visit. The caller may clear entries between iterations.

    Yields
    ------
    rows : ndarray of shape (n_remaining,)
        The indices of the active bitboards that have a square left.
    squares : ndarray of shape (n_remaining,)
        The next square of each.
    """
    rows = np.arange(len(bitboards))
    while True:
        is_remaining = is_active[rows] & (bitboards != 0)
        if not is_remaining.any():
            return
        rows = rows[is_remaining]
        bitboards = bitboards[is_remaining]
        higher_bits = bitboards & (bitboards - np.uint64(1))
        lowest_bit = bitboards ^ higher_bits
        # frexp writes 2**k as 0.5 * 2**(k + 1).
        _, exponents = np.frexp(lowest_bit.astype(float))
        yield rows, exponents - 1
        bitboards = higher_bits
