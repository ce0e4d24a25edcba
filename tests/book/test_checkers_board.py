"""Plays through the buttons of the JupyterLab board."""

import pytest

from lib import book
from lib.book.checkers import CheckersBoard
from lib.games.checkers import START, Player, Position
from lib.games.checkers.position import parse_path


def board_at(fen, side="Black"):
    return CheckersBoard(Player(depth=1), side, Position(fen), 0)


def click_squares(board, *squares):
    for square in squares:
        board.squares[square].click()
    return board.status.value


@pytest.mark.parametrize("side", ["Black", "White"])
def test_a_whole_game_can_be_won(side):
    board = board_at(START, side)
    expert = Player({"ADV": 2**16}, depth=8)
    for seed in range(200):
        if not (legal := board.position.moves()):
            break
        assert board.position.turn == side
        best = expert.choose(board.position, seed).position
        click_squares(board, *parse_path(next(name for name in legal if legal[name] == best)))
        assert board.position in (best, *best.moves().values())
        shown = {
            square for square, button in board.squares.items() if button.description != str(square)
        }
        assert shown == set(board.position.pieces)
    assert "You win" in click_squares(board, 1)


def test_a_wrong_click_is_explained_and_changes_nothing():
    board = board_at("B:W14,22,32:B1,9")
    assert "First click one of your black pieces" in click_squares(board, 14)
    assert "a capture is compulsory" in click_squares(board, 1, 5)
    assert "next square" in click_squares(board, 1, 9, 18)
    assert board.position == Position("B:W14,22,32:B1,9")
    assert "The program played 32-2" in click_squares(board, 25)


def test_a_king_can_be_clicked_round_to_its_own_square():
    assert "You win" in click_squares(board_at("B:W14,15,22,23:BK10"), 10, 17, 26, 19, 10)


def test_moves_can_be_taken_back_and_the_game_restarted():
    board = board_at(START)
    for undo in (board.take_back, board.new_game):
        click_squares(board, 11, 15)
        assert board.position != Position()
        undo.click()
        assert board.position == Position() and board.take_back.disabled


def test_the_program_can_win():
    assert "The program wins" in click_squares(board_at("B:W18:B9"), 9, 14)


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="side must be"):
        book.checkers_board(Player(), "Red")
    with pytest.raises(ValueError, match="opponent must be"):
        book.checkers_board({})
