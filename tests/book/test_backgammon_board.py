"""The board on which a reader plays the network."""

import pytest

from lib.book import _output, backgammon_board
from lib.book.backgammon_board import Board, play_backgammon
from lib.games.backgammon import Position
from lib.reinforcement.gammon import TDGammon, choose


@pytest.fixture(scope="module")
def network():
    network = TDGammon(10, random_state=0)
    network.train(2000)
    return network


def test_a_game_is_played_to_its_end_and_restarted(network, monkeypatch):
    monkeypatch.setattr(backgammon_board, "draw_backgammon", lambda *_: None)  # for speed
    monkeypatch.setattr(backgammon_board, "encode_webp", lambda _: b"")
    board = Board(network, 0)
    for _ in range(500):
        assert board.position.turn == "white"
        assert list(board.menu.options) == list(board.position.moves(board.dice))
        board.hint.click()
        assert board.menu.value == choose(network, board.position, board.dice)
        board.go.click()
        if board.position.result:
            break
    assert "wins" in board.picture.value
    assert board.go.disabled
    board.restart.click()
    assert not board.go.disabled
    assert board.position.counts[0, 0] == 0


def test_a_typed_move_is_played_or_its_fault_explained(network):
    board = Board(network, 0)
    before = board.position
    picture = board.picture.value
    for typed, message in [("7/4", "no man to move on point 7"), ("<b>", "&lt;b&gt;")]:
        board.entry.value = typed
        board.go.click()
        assert message in board.message.value
        assert board.position == before
    board.entry.value = board.menu.options[-1]
    board.go.click()
    assert "Black rolled" in board.message.value
    assert board.position != before
    assert board.picture.value != picture


def test_the_site_replays_a_whole_game(network, monkeypatch, tmp_path):
    frames = []
    monkeypatch.setenv(_output.FRAMES, str(tmp_path))
    monkeypatch.setattr(
        backgammon_board,
        "explore",
        lambda draw, turn, **_: frames.extend(draw(turn[i]).axes[0].get_title() for i in (0, -1)),
    )
    play_backgammon(network, 0)
    assert "opening" in frames[0]
    assert "wins" in frames[1]


def test_only_a_network_can_be_played():
    with pytest.raises(TypeError, match="must be a backgammon ValueNetwork"):
        Board(Position())
