"""Tesauro's pubeval: the linear evaluation function that he published as a benchmark opponent."""

import functools

import numpy as np

from lib import datasets
from lib._jit import jit
from lib.games.backgammon.position import Position, check_position
from lib.games.backgammon.rules import (
    APPLY,
    BAR,
    N_LOCATIONS,
    N_MEN,
    OFF,
    UNDO,
    apply_play,
    has_contact,
)

# The published weights are five for each of the 24 points, and then these two.
_OPPONENT_BAR_WEIGHT = 120
_BORNE_OFF_WEIGHT = 121

# The second axis of `load_score_tables`.
_MOVER = 0
_OPPONENT = 1


def pubeval_score(position: Position) -> float:
    """Evaluate a position with pubeval.

    It has one set of weights for races and one for contact. This function selects by the position
    given; in choosing a move, pubeval selects by the position before it.

    Parameters
    ----------
    position : Position
        The position after a move.

    Returns
    -------
    float
        The score for the side that has just moved.

    Examples
    --------
    >>> moves = Position().moves((3, 1))
    >>> max(moves, key=lambda move: pubeval_score(moves[move]))
    '8/5 6/5'
    """
    board = check_position(position)._board
    table = load_score_tables()[int(has_contact(board))]
    return float(_score_board(table, board, 1 - position._side))


@functools.cache
def load_score_tables() -> np.ndarray:
    """Load pubeval's weights as lookup tables, so that scoring needs no input encoding.

    Returns
    -------
    ndarray of shape (2, 2, 26, 16)
        The score of n men at a location, indexed by race or contact, mover or opponent, location
        and n.
    """
    weights = np.loadtxt(datasets.read("games/pubeval.csv"), delimiter=",", skiprows=1)[:, 1:].T
    # The points run from the mover's 24 down to its 1. Each one's first weight is for a blot of
    # the opponent's, and the other four are for `mover_inputs`.
    point_weights = weights[:, :_OPPONENT_BAR_WEIGHT].reshape(2, 24, 5)
    n = np.arange(N_MEN + 1)
    mover_inputs = np.array([n == 1, n >= 2, n == 3, np.maximum(n - 3, 0) / 2])

    tables = np.zeros((2, 2, N_LOCATIONS, N_MEN + 1))
    tables[:, _MOVER, 1:BAR] = point_weights[:, ::-1, 1:] @ mover_inputs
    tables[:, _MOVER, OFF] = weights[:, [_BORNE_OFF_WEIGHT]] * n / N_MEN
    tables[:, _OPPONENT, 1:BAR, 1] = point_weights[:, :, 0]
    tables[:, _OPPONENT, BAR] = weights[:, [_OPPONENT_BAR_WEIGHT]] * n / 2
    return tables


@jit(inline=True)
def _score_board(table: np.ndarray, board: np.ndarray, side: int) -> float:
    score = 0.0
    for location in range(N_LOCATIONS):
        mover_score = table[_MOVER, location, board[side, location]]
        opponent_score = table[_OPPONENT, location, board[1 - side, location]]
        score += mover_score + opponent_score
    return score


@jit(callee=True)
def select_pubeval_play(
    tables: np.ndarray, board: np.ndarray, side: int, plays: np.ndarray, n_plays: int
) -> int:
    """Return the index of the play that pubeval scores highest."""
    table = tables[int(has_contact(board))]
    best_index = 0
    best_score = -np.inf
    for index in range(n_plays):
        apply_play(board, side, plays[index], APPLY)
        score = _score_board(table, board, side)
        apply_play(board, side, plays[index], UNDO)
        if score > best_score:
            best_index = index
            best_score = score
    return best_index
