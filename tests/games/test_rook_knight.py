"""The rook-knight endgame's labels and features, with python-chess as the reference."""

import chess
import numpy as np
import pytest

from lib.games import rook_knight


@pytest.fixture(scope="module")
def positions():
    return rook_knight.all_positions()


def make_board(position):
    board = chess.Board(None)
    board.turn = chess.BLACK
    for square, symbol in zip(position, "KRkn", strict=True):
        board.set_piece_at(int(square), chess.Piece.from_symbol(symbol))
    return board


def generate_successors(board):
    for move in list(board.legal_moves):
        board.push(move)
        yield board.copy(stack=False)
        board.pop()


def is_lost_now(board):
    if board.knights or not board.rooks or board.is_stalemate():
        return board.is_checkmate()
    return not any(board.generate_legal_captures())


def is_lost_in_two_ply(board):
    return not board.is_stalemate() and all(
        any(map(is_lost_now, generate_successors(reply))) for reply in generate_successors(board)
    )


def test_labels_agree_with_a_search_in_python_chess(positions):
    rng = np.random.default_rng(0)
    is_lost = rook_knight.lost_in_two_ply(positions)
    features = rook_knight.relations(positions)
    # Mates and stalemates are rare, so include each combination of features and label.
    strata = 2 * features.to_numpy() @ 2 ** np.arange(features.shape[1]) + is_lost
    order = rng.permutation(len(positions))
    _, first_in_stratum = np.unique(strata[order], return_index=True)
    lost_rows = order[is_lost[order]]
    rows = np.concatenate([order[first_in_stratum], order[:500], lost_rows[:300]])
    assert is_lost[rows].tolist() == [is_lost_in_two_ply(make_board(p)) for p in positions[rows]]


def test_each_legal_position_is_listed_once_up_to_symmetry(positions):
    grid = np.arange(64).reshape(8, 8)
    symmetries = np.array([np.rot90(g, k).ravel() for g in (grid, grid.T) for k in range(4)])
    radix_weights = 64 ** np.arange(4)
    counts = np.bincount(positions @ radix_weights, minlength=64**4)
    for position in np.random.default_rng(1).integers(64, size=(3000, 4)):
        is_legal = len(set(position)) == 4 and make_board(position).is_valid()
        assert counts[np.unique(symmetries[:, position] @ radix_weights)].sum() == is_legal


def test_features_agree_with_python_chess(positions):
    sample = np.random.default_rng(2).choice(positions, 2000)
    features = rook_knight.relations(sample)
    coordinates = rook_knight.coordinates(sample)
    for row, (white_king, rook, black_king, knight) in enumerate(sample.tolist()):
        board = make_board(sample[row])
        moves = list(board.legal_moves)
        knight_moves = [move for move in moves if move.from_square == knight]
        expected = {
            "in check": board.is_check(),
            "knight pinned": board.is_pinned(chess.BLACK, knight),
            "rook can be taken": any(move.to_square == rook for move in moves),
            "king can move": len(moves) > len(knight_moves),
            "knight can move": bool(knight_moves),
            "knight can check": any(map(board.gives_check, knight_moves)),
            "kings two apart": chess.square_distance(white_king, black_king) == 2,
            "king in corner": black_king in chess.SquareSet(chess.BB_CORNERS),
        }
        assert {name: features.at[row, name] for name in expected} == expected
        assert (
            chess.square(coordinates.at[row, "rook file"], coordinates.at[row, "rook rank"]) == rook
        )


@pytest.mark.parametrize(
    ("invalid_positions", "message"),
    [
        ([0, 4, 36, 60], "shape"),
        ([[0, 4, 36, 64]], "0 to 63"),
        ([[0.5, 4, 36, 60]], "must hold integers"),
        ([[0, 4, 36, 60], [0, 4, 36, 36]], "position 1 is illegal"),
        ([[0, 4, 1, 60]], "position 0 is illegal"),
    ],
)
def test_invalid_positions_raise_value_error(invalid_positions, message):
    with pytest.raises(ValueError, match=message):
        rook_knight.lost_in_two_ply(invalid_positions)
