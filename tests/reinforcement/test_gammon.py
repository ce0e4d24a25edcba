"""The backgammon learners, with NumPy and gnubg-nn as references."""

import itertools

import numpy as np
import pytest
from scipy.special import expit

from lib._random import draw_seeds
from lib.games.backgammon import Position, rolls
from lib.reinforcement.gammon import ComparisonNetwork, ExpertMoves, TDGammon, TwoPly, choose, match

PAYOFF = np.array([1, 2, -1, -2])
SIGN = {"white": 1, "black": -1}
GNUBG_LOCATIONS = {24: "bar"} | {index: index + 1 for index in range(24)}


def compute_outputs(weights, x):
    activations = expit(x @ weights[0] + weights[1])
    return activations if len(weights) == 2 else expit(activations @ weights[2] + weights[3])


def compute_gradients(weights, x):
    """Return the outputs' gradients by each array of weights, with outputs on the last axis."""
    y = compute_outputs(weights, x)
    grad_logits = np.diag(y * (1 - y))
    if len(weights) == 2:
        return [x[:, None, None] * grad_logits, grad_logits]
    hidden = expit(x @ weights[0] + weights[1])
    grad_hidden = (hidden * (1 - hidden))[:, None] * weights[2] @ grad_logits
    return [
        x[:, None, None] * grad_hidden,
        grad_hidden,
        hidden[:, None, None] * grad_logits,
        grad_logits,
    ]


def make_opening_position(seed):
    white_die, black_die = next(rolls(seed))
    return Position(turn="white" if white_die > black_die else "black")


def play_game(players, seed):
    """Yield each position of a game with its roll, the final position included."""
    position = make_opening_position(seed)
    for dice in rolls(seed):
        yield position, dice
        if position.result:
            return
        position = position.play(choose(players[position.turn], position, dice), dice)


def train_reference_game(weights, extra_features, seed, learning_rate, trace_decay):
    """Update `weights` in place by TD(lambda) over one game, and return its number of turns."""

    def predict(position):
        return compute_outputs(weights, position.inputs(extra_features))

    position = make_opening_position(seed)
    traces = [0] * len(weights)
    for n_turns, dice in enumerate(rolls(seed), 1):
        y = predict(position)
        gradients = compute_gradients(weights, position.inputs(extra_features))
        sign = SIGN[position.turn]
        successors = position.moves(dice).values()
        position = max(successors, key=lambda p: (abs(p.result), sign * predict(p) @ PAYOFF))
        td_target = position.result == PAYOFF if position.result else predict(position)
        for index, gradient in enumerate(gradients):
            traces[index] = trace_decay * traces[index] + gradient
            weights[index] += learning_rate * traces[index] @ (td_target - y)
        if position.result:
            return n_turns


@pytest.fixture(scope="module")
def trained_network():
    network = TDGammon(10, random_state=0)
    network.train(10_000)
    return network


@pytest.mark.parametrize(
    ("n_hidden", "extra_features", "trace_decay"),
    [(0, False, 0.7), (3, False, 1.0), (10, True, 0.0), (40, False, 0.7), (17, True, 0.4)],
)
def test_training_matches_reference_td_lambda(n_hidden, extra_features, trace_decay):
    network = TDGammon(n_hidden, extra_features=extra_features, random_state=1)
    weights = [array.astype(float) for array in network.weights]
    initial_weights = weights[0].copy()
    history = network.train(2, trace_decay=trace_decay, dice_seeds=[3, 4])
    expected_turns = [
        train_reference_game(weights, extra_features, seed, 0.1, trace_decay) for seed in (3, 4)
    ]
    assert history.turns.tolist() == expected_turns
    assert np.abs(weights[0] - initial_weights).max() > 2e-3
    for actual, expected in zip(network.weights, weights, strict=True):
        np.testing.assert_allclose(actual, expected, atol=2e-5)


def test_incremental_training_matches_one_call_and_leaves_a_copy_unchanged():
    single_call = TDGammon(5, random_state=2)
    single_call.train(600, exploration=0.1)
    incremental = TDGammon(5, random_state=2)
    incremental.train(7, exploration=0.1)
    snapshot = incremental.copy()
    incremental.train(593, exploration=0.1)
    assert np.array_equal(single_call.weights[0], incremental.weights[0])
    assert not np.array_equal(snapshot.weights[0], incremental.weights[0])


def test_fixed_dice_repeat_a_game_unless_moves_are_random(trained_network):
    def count_distinct_games(**settings):
        history = trained_network.copy().train(20, learning_rate=0, **settings)
        return len(set(history.fingerprints))

    assert count_distinct_games(dice_seeds=[1]) == 1
    assert count_distinct_games(dice_seeds=[1, 2]) == 2
    assert count_distinct_games() == 20
    assert count_distinct_games(dice_seeds=[1], exploration=0.5) == 20


def test_self_play_raises_the_win_rate_against_pubeval(trained_network):
    assert np.mean(match(trained_network, "pubeval", 1000, 0) > 0) > 0.25
    assert np.mean(match(TDGammon(10, random_state=0), "pubeval", 1000, 0) > 0) < 0.1


def test_match_equals_its_games_played_move_by_move(trained_network):
    expected = []
    for index, seed in enumerate(draw_seeds(5, 6)):
        side, opponent_side = ("black", "white") if index % 2 else ("white", "black")
        game = list(play_game({side: trained_network, opponent_side: "pubeval"}, seed))
        final_position, _ = game[-1]
        expected.append(SIGN[side] * final_position.result)
    assert match(trained_network, "pubeval", 6, 5).tolist() == expected


def test_pubeval_move_matches_gnubg(trained_network):
    gnubg_nn = pytest.importorskip("gnubg_nn")
    for seed in range(4):
        game = list(play_game({"white": trained_network, "black": "pubeval"}, seed))
        for position, dice in game[:-2]:
            rows = position.counts[:, 1:].tolist()
            board = rows[::-1] if position.turn == "white" else rows
            indices = gnubg_nn.pub_best_move(board, *dice)
            names = [GNUBG_LOCATIONS.get(index, "off") for index in indices]
            steps = zip(names[::2], names[1::2], strict=True)
            expected = " ".join(f"{source}/{target}" for source, target in steps)
            actual = choose("pubeval", position, dice)
            assert position.play(actual, dice) == position.play(expected, dice)


def test_two_ply_search_matches_expectiminimax():
    network = TDGammon(10, random_state=0)  # untrained, so that search often changes the move

    def evaluate_position(position):
        return position.result or network.score(position)

    def compute_expected_value(position):
        if position.result:
            return position.result
        select_best = max if position.turn == "white" else min
        values = [
            select_best(map(evaluate_position, position.moves(dice).values()))
            for dice in itertools.product(range(1, 7), repeat=2)
        ]
        return np.mean(values)

    position = Position({20: 1, 9: 2, 6: 2}, {22: 1, 11: 1, 8: 2})
    n_changed = 0
    for dice in [(2, 1), (4, 3), (6, 3), (5, 1), (6, 5), (4, 2)]:
        values = {move: compute_expected_value(p) for move, p in position.moves(dice).items()}
        move = choose(TwoPly(network, max_candidates=100, margin=10), position, dice)
        assert values[move] == pytest.approx(max(values.values()), abs=1e-4)
        if move != choose(network, position, dice):
            n_changed += 1
    assert n_changed > 0


def test_comparison_update_is_a_gradient_step_on_the_log_loss():
    seed = draw_seeds(0, 1)[0]
    position = make_opening_position(seed)
    dice = next(rolls(seed))
    sign = SIGN[position.turn]
    preferred = position.play(choose("pubeval", position, dice), dice)

    network = ComparisonNetwork(6, random_state=0)
    weights = [array.astype(float) for array in network.weights]
    network.train(ExpertMoves(1, 0), learning_rate=0.01)
    update = network.weights[0] - weights[0]

    # The alternative move is random, so the update must match that for one of them.
    relative_errors = []
    for alternative in set(position.moves(dice).values()) - {preferred}:
        pair = preferred.inputs(), alternative.inputs()
        scores = [sign * compute_outputs(weights, x) @ PAYOFF for x in pair]
        gradients = [sign * compute_gradients(weights, x)[0] @ PAYOFF for x in pair]
        expected = 0.01 * expit(-8 * (scores[0] - scores[1])) * (gradients[0] - gradients[1])
        relative_errors.append(np.abs(update - expected).max() / np.abs(expected).max())
    assert min(relative_errors) < 0.05


def test_comparison_training_generalizes_to_held_out_moves():
    network = ComparisonNetwork(10, random_state=0)
    network.train(ExpertMoves(20_000, 0), 15)
    assert network.agrees(ExpertMoves(2000, 1)).mean() > 0.6
    assert np.mean(match(network, "pubeval", 1000, 0) > 0) > 0.35


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TDGammon(-1), "hidden must be an integer"),
        (lambda: TDGammon(2).train(0), "n_games must be an integer"),
        (lambda: TDGammon(2).train(1, trace_decay=1.1), "trace_decay must be a number in"),
        (lambda: TDGammon(2).train(1, learning_rate=np.nan), "learning_rate must be"),
        (lambda: TDGammon(2).train(1, dice_seeds=3), "dice_seeds must be a list"),
        (lambda: TDGammon(2).score("start"), "must be a backgammon Position"),
        (lambda: match("gnubg", "pubeval", 1), "a player must be"),
        (lambda: choose("pubeval", Position(), (0, 1)), "a die must be"),
        (lambda: TwoPly("pubeval"), "must be a backgammon ValueNetwork"),
        (lambda: ComparisonNetwork(2).train([]), "samples must be an ExpertMoves"),
    ],
)
def test_invalid_argument_error_names_the_cause(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
