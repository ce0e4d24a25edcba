"""Rote learning against a dictionary and minimax; generalization against its stated rules."""

import numpy as np
import pytest
from sklearn.linear_model import SGDRegressor

from lib.games.checkers import PRODUCTS, TERMS, Player, Position, advantages, match, openings, play
from lib.reinforcement.rote import RoteLearner
from lib.reinforcement.samuel import GeneralizationLearner, GradientLearner, coefficients
from tests.games.checkers_positions import compute_minimax

WEIGHTS = {"MOB": 2**16, "ADV": 2**15}


def test_rote_table_matches_a_dictionary_and_is_read_at_leaves():
    learner = RoteLearner(WEIGHTS)
    baseline = Player(WEIGHTS)
    expected = {}
    assert learner.recall(Position()) is None
    for start in openings(3):
        game = play(learner, learner, start, max_plies=12)
        learner.remember(game)
        expected |= dict(zip(game.positions, game.scores.tolist(), strict=False))
    assert learner.n_records == len(expected)
    assert all(learner.recall(position) == score for position, score in expected.items())
    assert learner.recall("B:WK1:BK32") is None
    roots = [Position(), *openings(2)]
    scores = [learner.choose(start).score for start in roots]
    assert scores == [
        compute_minimax(start, 3, lambda leaf: expected.get(leaf, baseline.score(leaf)))
        for start in roots
    ]
    assert scores != [baseline.choose(start).score for start in roots]


def test_coefficients_are_powers_of_two_by_ratio():
    weights = coefficients(np.array([0.5, -0.3, 0.25, -0.11, 0.001, 0]))
    assert weights.tolist() == [2**18, -(2**18), 2**17, -(2**15), 0, 0]
    assert not coefficients(np.zeros(3)).any()


@pytest.mark.parametrize("sign", [1, -1])
def test_td_error_moves_each_correlation_toward_its_sign_agreement(sign):
    learner = GeneralizationLearner(n_active_terms=38)
    position = Position("B:W29,32:B14,15")
    learner._update_weights(position, sign * Player.CREDIT)
    expected = dict(zip(TERMS, sign * np.sign(advantages(position)) / 16, strict=True))
    assert learner.correlations == expected
    assert sign * learner.alpha.score(position) > 0
    learner._update_weights(position, learner.alpha.score(position) + 1)  # below the threshold
    assert learner.correlations == expected


def test_beta_changes_only_when_alpha_wins_and_the_seed_fixes_the_run():
    learner = GeneralizationLearner(random_state=0)
    replica = GeneralizationLearner(random_state=0)
    results = []
    for _ in range(16):
        previous_weights = learner.beta.weights
        results.append(learner.play())
        assert learner.beta.weights == (
            learner.alpha.weights if results[-1] == 1 else previous_weights
        )
    assert [replica.play() for _ in results] == results
    assert 0 < learner.n_adoptions == results.count(1) < 16
    assert learner.n_replacements > 0 and len(learner.correlations) == 16


def test_alpha_alternates_sides_and_three_losses_reset_its_leading_term():
    learner = GeneralizationLearner(n_active_terms=38)
    assert [learner.play("B:W14:B9") for _ in range(2)] == [1, 0]
    learner._correlations[:2] = 0.5, 0.25
    first, second = list(learner.correlations)[:2]
    assert learner.play("B:W14:B") == 0 and learner.correlations[first] == 0.5
    assert learner.play("B:W14:B9", max_plies=1) == 0
    assert learner.alpha.weights == {second: 2**18}


def test_replacement_and_products_can_be_disabled():
    learner = GeneralizationLearner(
        [t for t in TERMS if t not in PRODUCTS], replacement_threshold=None
    )
    terms = set(learner.correlations)
    for _ in range(6):
        learner.play()
    assert set(learner.correlations) == terms and not terms & set(PRODUCTS)


def test_gradient_updates_match_sgd_regressor():
    positions = play(Player(), Player(), max_plies=30).positions
    targets = np.random.default_rng(0).integers(-(2**19), 2**19, len(positions))
    learner = GradientLearner(learning_rate=1e-3)
    for position, target in zip(positions, targets, strict=True):
        learner._update_weights(position, Player().score(position) + target)
    regressor = SGDRegressor(
        penalty=None, fit_intercept=False, learning_rate="constant", eta0=1e-3, shuffle=False
    ).partial_fit([advantages(position) for position in positions], targets)
    weights = [learner.alpha.weights.get(term, 0) for term in TERMS]
    assert weights == pytest.approx(regressor.coef_, abs=5)


def test_gradient_learner_beats_the_untrained_player():
    learner = GradientLearner(random_state=0)
    for start in openings(3)[::2]:
        learner.play(start)
    assert match(learner.alpha, Player(), openings(4)[::4]).mean() > 0.55


def test_diverging_weights_are_clipped_to_the_valid_range():
    learner = GradientLearner(learning_rate=0.99, random_state=0)
    for _ in range(10):
        learner.play()
    assert 2**22 < max(map(abs, learner.alpha.weights.values())) <= 2**26


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GeneralizationLearner(["MOBILE"]), "no term named"),
        (lambda: GeneralizationLearner(["MOB"]), "only 1 terms"),
        (lambda: GeneralizationLearner(replacement_threshold=0), "replacement_threshold"),
        (lambda: GeneralizationLearner().play("nonsense"), "malformed FEN"),
        (lambda: GradientLearner(learning_rate=0), "learning_rate"),
        (lambda: RoteLearner().remember([]), "must be a Game"),
    ],
)
def test_invalid_arguments_raise_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
