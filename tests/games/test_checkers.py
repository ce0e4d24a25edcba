"""Checkers rules against published counts and OpenSpiel, and the search against minimax."""

import numpy as np
import pytest

from lib.games.checkers import START, TERMS, Player, Position, match, openings, perft, play
from lib.games.checkers.position import parse_path
from tests.games.checkers_positions import compute_minimax, generate_random_positions

CIRCULAR_JUMP = "B:W14,15,22,23:BK10"


def test_perft_matches_the_published_counts():
    published = [1, 7, 49, 302, 1469, 7361, 36768, 179740, 845931, 3963680, 18391564, 85242128]
    assert [perft(START, depth) for depth in range(12)] == published


def test_random_games_agree_with_openspiel():
    pytest.importorskip("pyspiel")
    from tests.games import spiel_checkers

    rng = np.random.default_rng(0)
    n_multiple_jumps = 0
    n_king_moves = 0
    for _ in range(150):
        position = Position()
        spiel_state = spiel_checkers.GAME.new_initial_state()
        while not spiel_state.is_terminal():
            successors = {
                tuple(parse_path(move)): child for move, child in position.moves().items()
            }
            expected = dict(spiel_checkers.generate_complete_moves(spiel_state))
            assert successors.keys() == expected.keys(), position
            path = list(successors)[rng.integers(len(successors))]
            if len(path) > 2:
                n_multiple_jumps += 1
            if position.pieces[path[0]].isupper():
                n_king_moves += 1
            position = successors[path]
            spiel_state = expected[path]
        if any(spiel_state.returns()):
            assert not position.moves()
    assert n_multiple_jumps > 100
    assert n_king_moves > 100


def test_perft_matches_recursion_over_moves_and_fen_round_trips():
    def count_leaves(position, depth):
        if depth == 0:
            return 1
        return sum(count_leaves(child, depth - 1) for child in position.moves().values())

    for position in generate_random_positions(60):
        assert Position(position.fen) == position
        assert perft(position.fen, 3) == count_leaves(position, 3)


def test_king_can_jump_back_to_its_source_square_by_either_route():
    assert list(Position(CIRCULAR_JUMP).moves()) == ["10x17x26x19x10", "10x19x26x17x10"]
    assert Position(CIRCULAR_JUMP).play("10x10") == Position("W:W:BK10")


def test_crowning_ends_a_move():
    assert Position("B:W26,27:B22").moves() == {"22x31": Position("W:W27:BK31")}


@pytest.mark.parametrize(
    "fen", ["B:B1-12:W21-32", ' [FEN "B:W21-32:B1-12."]\r\n', "b: w21-31, 32 :b1-12"]
)
def test_fen_variants_parse_to_the_start_position(fen):
    assert Position(fen) == Position()


@pytest.mark.parametrize(
    ("fen", "message"),
    [
        (None, "a position must be a string"),
        ("", "three fields"),
        ("X:W21:B1", "side to move"),
        ("B:W21:W22", "the other with B"),
        ("B:W33:B1", "no square 33"),
        ("B:W21:B0", "no square 0"),
        ("B:W21,,22:B1", "'' is not a square"),
        ("B:WQ21:B1", "'Q21' is not a square"),
        ("B:W21:B21", "21 is listed twice"),
        ("B:W2:B1", "White man on 2 would be a king"),
        ("B:W32:B1-13", "Black has 13 pieces"),
        ("B:W32-21:B1", "runs backward"),
    ],
)
def test_malformed_fen_error_names_the_cause(fen, message):
    with pytest.raises(ValueError, match=message):
        perft(fen, 2)


@pytest.mark.parametrize(
    ("fen", "move", "message"),
    [
        (START, "e2e4", "written like"),
        (START, "11-40", "no square 40"),
        (START, "22-18", "Black has no piece on 22"),
        (START, "1-5", "5 is occupied"),
        (START, "11-19", "one square along a diagonal.*may play 9-13"),
        ("W:W18:B1", "18-22", "only a king"),
        ("B:W14:B1,9", "1-5", "compulsory.*9x18"),
        ("B:W14,22:B9", "9x18", "go on jumping"),
        ("B:W6,7,14,15:B2", "2x18", "ambiguous"),
        ("B:W14:B", "1-5", "Black has lost"),
    ],
)
def test_illegal_move_error_names_the_rule(fen, move, message):
    with pytest.raises(ValueError, match=message):
        Position(fen).play(move)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_alpha_beta_returns_the_minimax_score_and_an_optimal_move(depth):
    rng = np.random.default_rng(depth)
    weights = dict(zip(TERMS, rng.integers(-(2**17), 2**17, len(TERMS)).tolist(), strict=True))
    pruned_player = Player(weights, depth)
    full_player = Player(weights, depth, prune=False)
    n_pruned = 0
    for position in generate_random_positions(40, depth):
        pruned = pruned_player.choose(position)
        full = full_player.choose(position)
        assert pruned.score == full.score == compute_minimax(position, depth, full_player.score)
        assert pruned.score == -compute_minimax(pruned.position, depth, full_player.score, ply=1)
        n_pruned += full.visited - pruned.visited
    assert n_pruned > 0


def test_game_is_legal_and_determined_by_its_seed():
    games = [play(Player(), Player(depth=2), random_state=seed) for seed in (0, 0, 1)]
    assert games[0].moves == games[1].moves != games[2].moves
    position = Position()
    for move in games[0].moves:
        position = position.play(move)
    assert position == games[0].positions[-1]


@pytest.mark.parametrize(
    ("fen", "result"),
    [
        ("B:W14:B9", 1),
        ("B:W32:B28", 0),
        ("B:WK32:BK1", 0.5),
        ("B:WK32:B1", 0),
        ("W:WK32:B1", 1),
    ],
)
@pytest.mark.parametrize("max_plies", [1, 2])
def test_result_is_for_the_side_that_moved_first(fen, result, max_plies):
    assert play(Player(), Player(), fen, max_plies=max_plies).result == result


def test_deeper_search_wins_a_match():
    assert match(Player(depth=5), Player(depth=1), openings(2)).mean() > 0.85


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: perft(START, -1), "depth"),
        (lambda: perft(START, 31), "at most 30"),
        (lambda: openings(9), "at most 8"),
        (lambda: Player({"CENTRE": 1}), "no term named"),
        (lambda: Player({"CENT": 0.5}), "weight of CENT"),
        (lambda: Player({"CENT": 2**40}), "at most"),
        (lambda: Player().choose("B:W14:B"), "game is over"),
        (lambda: play(Player(), None), "Player"),
        (lambda: match(Player(), Player(), START), "list of positions"),
    ],
)
def test_invalid_arguments_raise_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
