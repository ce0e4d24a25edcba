"""Backgammon rules, input encoding and pubeval, with gnubg-nn as the reference."""

import itertools
from collections import Counter

import numpy as np
import pytest

from lib.games.backgammon import Position, pubeval_score, rolls

BAR = 25
ROLLS = list(itertools.combinations_with_replacement(range(1, 7), 2))


def make_random_position(rng):
    """Return a position in which men are often all at home, on the bar, or behind primes."""
    rows = np.zeros((2, 26), int)
    for side in rng.permutation(2):
        available = [p for p in range(1, 26) if p == BAR or not rows[1 - side, BAR - p]]
        candidates = [p for p in available if p <= rng.choice([6, 6, 8, 24, BAR])] or [BAR]
        home_points = [p for p in candidates if p <= 6]
        if rng.random() < 0.3 and home_points:
            candidates = home_points
        locations = rng.choice(candidates, rng.integers(1, 12))
        n_men = rng.choice([1, 2, 5, 15, 15, 15])
        np.add.at(rows[side], rng.choice(locations, n_men), 1)
    white, black = ({"bar" if p == BAR else p: n for p, n in enumerate(row) if n} for row in rows)
    return Position(white, black, rng.choice(["white", "black"]).item())


def play_random_game(rng):
    position = Position()
    while not position.result:
        yield position
        successors = list(position.moves(rng.integers(1, 7, 2)).values())
        position = successors[rng.integers(len(successors))]


@pytest.fixture(scope="module")
def positions():
    rng = np.random.default_rng(0)
    random_positions = [make_random_position(rng) for _ in range(300)]
    return [*random_positions, *play_random_game(rng), *play_random_game(rng)]


def convert_to_gnubg(position, mover):
    """Return a gnubg board, which lists the mover second and omits men borne off."""
    rows = position.counts[:, 1:].tolist()
    return rows[::-1] if mover == "white" else rows


def test_legal_moves_match_gnubg(positions):
    gnubg_nn = pytest.importorskip("gnubg_nn")
    for position, dice in itertools.product(positions, ROLLS):
        keys = [
            gnubg_nn.key_of_board(convert_to_gnubg(successor, position.turn))
            for move, successor in position.moves(dice).items()
            if move != "pass"
        ]
        expected = gnubg_nn.moves(convert_to_gnubg(position, position.turn), *dice)
        assert sorted(keys) == sorted(expected), (position, dice)


def test_move_notation_round_trips(positions):
    for position, dice in zip(positions, itertools.cycle(ROLLS)):
        for move, successor in list(position.moves(dice).items())[::7]:
            assert position.play(move, dice) == successor


def test_pubeval_score_matches_gnubg(positions):
    gnubg_nn = pytest.importorskip("gnubg_nn")
    for position in positions:
        expected = gnubg_nn.pub_eval_score(convert_to_gnubg(position, position.turn))
        assert pubeval_score(position) == pytest.approx(expected, abs=1e-3), position


def test_raw_inputs_follow_the_documented_layout():
    x = Position({"bar": 1, 6: 5, 1: 2}, {2: 1}, "black").inputs()
    white_inputs = {0: 1, 1: 1, 20: 1, 21: 1, 22: 1, 23: 1, 96: 0.5, 97: 7 / 15}
    expected = white_inputs | {98 + 4: 1, 98 + 97: 14 / 15, 197: 1}
    assert {i: x[i] for i in np.flatnonzero(x)} == pytest.approx(expected)
    assert x.shape == (198,)


def test_shots_feature_counts_the_rolls_that_hit():
    for distance, blocks in itertools.product(range(1, 16), ({}, {4: 2, 5: 2, 7: 2})):
        if 1 + distance not in blocks:
            position = Position({24: 1, 8: 14}, blocks | {1 + distance: 1})
            n_shots = sum(
                1 if die1 == die2 else 2
                for die1, die2 in ROLLS
                if any("*" in move for move in position.moves((die1, die2)))
            )
            assert position.inputs(extra_features=True)[199] == pytest.approx(n_shots / 36)


def test_extra_features_of_a_prime_and_of_a_race():
    prime = Position({24: 2}, dict.fromkeys(range(2, 8), 2)).inputs(extra_features=True)[198:]
    assert prime[[0, 2, 3, 8]] == pytest.approx([48 / 167, 0, 5 / 6, 1])
    race = Position({6: 1}, {3: 2}).inputs(extra_features=True)[198:]
    assert race == pytest.approx([6 / 167, 0, 1, 0, 6 / 167, 0, 1, 0, 0])


def test_gammon_counts_double():
    assert Position({1: 1}, {6: 15}).play("1/off", (2, 1)).result == 2
    assert Position({6: 14}, {1: 1}, "black").play("1/off", (2, 1)).result == -1
    assert Position().result == 0


def test_dice_are_uniform_and_no_opening_roll_is_a_double():
    counts = Counter(itertools.islice(rolls(0), 36_000))
    assert len(counts) == 36
    assert all(880 < count < 1120 for count in counts.values())
    assert all(len(set(next(rolls(seed)))) == 2 for seed in range(200))


def test_equivalent_notations_give_the_same_position():
    notations = ["24/13", "24/18/13", "18/13, 24/18"]
    assert len({Position().play(move, (6, 5)) for move in notations}) == 1
    assert Position().play("13/9(2) 24/20(2)", (4, 4)).men("white")[20] == 2


@pytest.mark.parametrize(
    ("position", "move", "dice", "message"),
    [
        (Position(), "24/19 13/10", (5, 3), "point 19 is blocked by 5"),
        (Position(), "7/4 6/5", (3, 1), "no man to move on point 7"),
        (Position(), "8/11 6/5", (3, 1), "from higher points to lower"),
        (Position(), "6/off 6/5", (6, 1), "until all are on the points 1 to 6"),
        (Position(), "8/4 6/5", (3, 1), "no die is left that plays 8/4"),
        (Position(), "8/5", (3, 1), "as many dice as possible"),
        (Position(), "pass", (3, 1), "as many dice as possible"),
        (Position({24: 1}, {12: 2}), "24/19", (6, 5), "the higher"),
        (Position({"bar": 1, 8: 2}), "8/5 8/7", (3, 1), "bar must enter first"),
        (Position({5: 3, 2: 1}, {1: 1}), "2/off 5/4", (6, 1), "no man stands higher"),
        (Position(), "8-5", (3, 1), "cannot read '8-5'"),
        (Position(), "26/23", (3, 1), "cannot read"),
        (Position(), None, (3, 1), "must be a string"),
        (Position(), "8/1", (7, 1), "two numbers from 1 to 6"),
        (Position(), "8/5", 3, "two numbers from 1 to 6"),
        (Position({}, {1: 1}), "pass", (3, 1), "the game is over"),
    ],
)
def test_illegal_move_error_names_the_rule(position, move, dice, message):
    with pytest.raises(ValueError, match=message):
        position.play(move, dice)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"white": {6: 300}}, "white has 300 men"),
        ({"black": {25: 1}}, "black has men on 25"),
        ({"white": {6: -1}}, "white's number of men on 6"),
        ({"white": {6: 1.5}}, "must be an integer"),
        ({"white": [6, 6]}, "must map points"),
        ({"white": {19: 1}}, "both sides have men on white's 19, black's 6"),
        ({"white": {}, "black": {}}, "neither side"),
        ({"turn": "red"}, "turn must be one of"),
    ],
)
def test_invalid_position_error_names_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        Position(**arguments)
