"""The chess endgame of white king and rook against black king and knight, with Black to move.

A position is a row of four squares, in the order of `PIECES`. Square ``8 * rank + file`` counts
from a1 = 0 to h8 = 63. Every function is vectorized over positions.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lib.games._bitboards import (
    ALL_SQUARES,
    BETWEEN,
    CAPTURED,
    KING_ATTACKS,
    KNIGHT_ATTACKS,
    NO_SQUARES,
    ROOK_RAYS,
    SQUARE,
    compute_rook_attacks,
    has_square,
    iterate_squares,
)

PIECES = ("white king", "rook", "black king", "knight")


class _PositionBatch(NamedTuple):
    """Each piece's square in many positions. Moves are target bitboards, keyed by field name."""

    white_king: np.ndarray
    rook: np.ndarray
    black_king: np.ndarray
    knight: np.ndarray

    def select_rows(self, rows: np.ndarray) -> "_PositionBatch":
        return _PositionBatch(*(squares[rows] for squares in self))

    def apply_move(self, piece: str, targets: np.ndarray) -> "_PositionBatch":
        """Return the positions after `piece` moves to `targets`, capturing whatever is there."""
        after_captures = (np.where(squares == targets, CAPTURED, squares) for squares in self)
        return _PositionBatch(*after_captures)._replace(**{piece: targets})

    def is_legal(self) -> np.ndarray:
        """Return whether the four squares are distinct and White is not in check."""
        white_pieces = SQUARE[self.white_king] | SQUARE[self.rook]
        is_distinct = (self.white_king != self.rook) & (self.black_king != self.knight)
        is_distinct &= ~has_square(white_pieces, self.black_king)
        is_distinct &= ~has_square(white_pieces, self.knight)
        black_attacks = KING_ATTACKS[self.black_king] | KNIGHT_ATTACKS[self.knight]
        return is_distinct & ~has_square(black_attacks, self.white_king)

    def find_rook_attacks(self) -> np.ndarray:
        """Return the rook's attacks through the black king, which cannot retreat along the ray."""
        return compute_rook_attacks(self.rook, self.white_king, self.knight)

    def generate_black_moves(self) -> dict[str, np.ndarray]:
        """Return Black's legal moves."""
        forbidden = SQUARE[self.knight] | KING_ATTACKS[self.white_king] | self.find_rook_attacks()
        # In a check or a pin, the knight may only interpose or capture the rook.
        is_exposed = has_square(compute_rook_attacks(self.rook, self.white_king), self.black_king)
        evasions = BETWEEN[self.rook, self.black_king] | SQUARE[self.rook]
        allowed = np.where(is_exposed, evasions, ALL_SQUARES)
        return {
            "knight": KNIGHT_ATTACKS[self.knight] & ~SQUARE[self.black_king] & allowed,
            "black_king": KING_ATTACKS[self.black_king] & ~forbidden,
        }

    def generate_white_threats(self) -> dict[str, np.ndarray]:
        """Return White's legal moves, less some that neither capture nor give check."""
        captures = SQUARE[self.knight]
        forbidden = SQUARE[self.rook] | KING_ATTACKS[self.black_king] | KNIGHT_ATTACKS[self.knight]
        king_moves = KING_ATTACKS[self.white_king] & ~forbidden
        rook_moves = compute_rook_attacks(self.rook, self.white_king, self.black_king, self.knight)
        rook_moves &= ~SQUARE[self.white_king]
        can_discover_check = has_square(BETWEEN[self.rook, self.black_king], self.white_king)
        is_in_check = has_square(KNIGHT_ATTACKS[self.knight], self.white_king)
        rook_checks = np.where(is_in_check, NO_SQUARES, ROOK_RAYS[self.black_king])
        return {
            "white_king": king_moves & np.where(can_discover_check, ALL_SQUARES, captures),
            "rook": rook_moves & (captures | rook_checks),
        }


def all_positions() -> np.ndarray:
    """Enumerate the legal positions, up to rotation and reflection of the board.

    Returns
    -------
    ndarray of shape (n_positions, 4)
        The squares of `PIECES`. The white king is always in the triangle a1-d1-d4.
    """
    squares = np.arange(64, dtype=np.int8)
    rank, file = np.divmod(squares, 8)
    triangle = squares[(rank <= file) & (file < 4)]
    grid = np.meshgrid(triangle, squares, squares, squares, indexing="ij")
    batch = _PositionBatch(*(axis.ravel() for axis in grid))
    # The first piece that is off the long diagonal must be below it. Each piece's weight exceeds
    # the sum of the later ones', so that piece decides the sign.
    diagonal_side = np.sign(file - rank)
    weighted_sides = sum(
        weight * diagonal_side[piece] for weight, piece in zip((8, 4, 2, 1), batch, strict=True)
    )
    is_canonical = weighted_sides >= 0
    return np.column_stack(batch.select_rows(is_canonical & batch.is_legal()))


def lost_in_two_ply(positions: ArrayLike) -> np.ndarray:
    """Label the positions that Black loses within two plies.

    Black loses if it is mated, or if after any move it can be mated or lose the knight without
    compensation: the capture gives no stalemate, and Black cannot take the rook in return.

    Parameters
    ----------
    positions : array-like of shape (n_positions, 4)
        The squares of `PIECES` in legal positions.

    Returns
    -------
    ndarray of bool, of shape (n_positions,)
        Whether each position is lost.

    Examples
    --------
    >>> skewer = [0, 4, 36, 60]  # Ka1 and Re1 against Ke5 and Ne8
    >>> lost_in_two_ply([skewer, [0, 3, 36, 60]]).tolist()
    [True, False]
    """
    batch = _check_positions(positions)
    moves = batch.generate_black_moves()
    is_in_check = has_square(batch.find_rook_attacks(), batch.black_king)
    can_move = (moves["knight"] | moves["black_king"]) != 0
    # Everything but a stalemate counts as lost until a move is found that avoids the loss.
    is_lost = is_in_check | can_move
    for piece, bitboards in moves.items():
        for rows, targets in iterate_squares(bitboards, is_lost):
            is_lost[rows] = _has_winning_move(batch.select_rows(rows).apply_move(piece, targets))
    return is_lost


def _has_winning_move(batch: _PositionBatch) -> np.ndarray:
    """Return whether White, to move, can mate or win the knight."""
    is_undecided = np.ones(len(batch.white_king), bool)
    for piece, bitboards in batch.generate_white_threats().items():
        for rows, targets in iterate_squares(bitboards, is_undecided):
            is_undecided[rows] = ~_is_lost(batch.select_rows(rows).apply_move(piece, targets))
    return ~is_undecided


def _is_lost(batch: _PositionBatch) -> np.ndarray:
    """Return whether Black, to move, is mated or has lost the knight without compensation."""
    moves = batch.generate_black_moves()
    can_move = (moves["knight"] | moves["black_king"]) != 0
    is_in_check = has_square(batch.find_rook_attacks(), batch.black_king)
    is_rook_safe = (batch.rook != CAPTURED) & ~has_square(moves["black_king"], batch.rook)
    has_lost_knight = (batch.knight == CAPTURED) & is_rook_safe
    return np.where(can_move, has_lost_knight, is_in_check)


def coordinates(positions: ArrayLike) -> pd.DataFrame:
    """Compute the raw features of each position: every piece's file and rank.

    Parameters
    ----------
    positions : array-like of shape (n_positions, 4)
        The squares of `PIECES` in legal positions.

    Returns
    -------
    DataFrame of shape (n_positions, 8)
        Integers from 0 to 7, in columns such as ``"rook file"``.
    """
    columns = {}
    for name, squares in zip(PIECES, _check_positions(positions), strict=True):
        columns[f"{name} file"] = squares % 8
        columns[f"{name} rank"] = squares // 8
    return pd.DataFrame(columns)


def relations(positions: ArrayLike) -> pd.DataFrame:
    """Compute binary features of the kind that a chess player uses, such as pins and checks.

    No feature searches White's replies.

    Parameters
    ----------
    positions : array-like of shape (n_positions, 4)
        The squares of `PIECES` in legal positions.

    Returns
    -------
    DataFrame of shape (n_positions, 18)
        Booleans, in columns such as ``"knight pinned"``.
    """
    batch = _check_positions(positions)
    white_king, rook, black_king, knight = batch
    moves = batch.generate_black_moves()
    king_moves = moves["black_king"]
    knight_moves = moves["knight"]

    rook_attacks = batch.find_rook_attacks()
    x_ray_attacks = compute_rook_attacks(rook, white_king)  # through both black pieces
    white_king_attacks = KING_ATTACKS[white_king]
    black_king_attacks = KING_ATTACKS[black_king]
    is_in_check = has_square(rook_attacks, black_king)

    black_rank, black_file = np.divmod(black_king, 8)
    is_on_edge_rank = (black_rank == 0) | (black_rank == 7)
    is_on_edge_file = (black_file == 0) | (black_file == 7)
    rank_distance = abs(white_king // 8 - black_rank)
    file_distance = abs(white_king % 8 - black_file)
    are_two_apart = np.maximum(rank_distance, file_distance) == 2
    are_aligned = np.minimum(rank_distance, file_distance) == 0

    moves_beside_king = knight_moves & black_king_attacks
    features = {
        "in check": is_in_check,
        "knight pinned": ~is_in_check & has_square(x_ray_attacks, black_king),
        "rook can be taken": has_square(king_moves | knight_moves, rook),
        "rook bears on knight": has_square(rook_attacks, knight),
        "white king beside knight": has_square(white_king_attacks, knight),
        "white king beside rook": has_square(white_king_attacks, rook),
        "king can move": king_moves != 0,
        "king can step to knight": (king_moves & KING_ATTACKS[knight]) != 0,
        "king beside knight": has_square(black_king_attacks, knight),
        "king on edge": is_on_edge_rank | is_on_edge_file,
        "king in corner": is_on_edge_rank & is_on_edge_file,
        "kings two apart": are_two_apart,
        "kings face to face": are_two_apart & are_aligned,
        "knight can move": knight_moves != 0,
        "knight can check": (knight_moves & KNIGHT_ATTACKS[white_king]) != 0,
        "knight has safe square": (knight_moves & ~(white_king_attacks | x_ray_attacks)) != 0,
        "knight can join king": moves_beside_king != 0,
        "knight can shelter by king": (moves_beside_king & ~white_king_attacks) != 0,
    }
    return pd.DataFrame(features)


def _check_positions(positions: ArrayLike) -> _PositionBatch:
    """Return `positions` as a batch, if every row is a legal position."""
    squares = np.asarray(positions)
    if squares.ndim != 2 or squares.shape[1] != len(PIECES):
        raise ValueError(f"positions must have shape (n_positions, 4), not {squares.shape}")
    if squares.dtype.kind not in "iu" or ((squares < 0) | (squares > 63)).any():
        raise ValueError("positions must hold integers from 0 to 63")
    batch = _PositionBatch(*np.ascontiguousarray(squares.T, np.int8))
    is_legal = batch.is_legal()
    if not is_legal.all():
        raise ValueError(
            f"position {is_legal.argmin()} is illegal: two pieces share a square, "
            "or White is in check"
        )
    return batch
