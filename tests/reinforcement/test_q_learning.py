"""Dynamic programming, the grid world, and tabular Q-learning."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from lib.reinforcement import MDP, QLearner, grid_world, policy_values, value_iteration
from tests.reinforcement import reference_learners

GRID = grid_world(2)


def make_random_process(seed):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.full(6, 0.4), size=(6, 3)), rng.normal(size=(6, 3))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("discount", [0, 0.5, 0.999])
def test_dynamic_programming_agrees_with_the_linear_program(seed, discount):
    transitions, rewards = make_random_process(seed)
    constraints = (discount * transitions - np.eye(6)[:, None]).reshape(-1, 6)
    values = linprog(np.ones(6), constraints, -rewards.ravel(), bounds=(None, None)).x
    for matrix in (transitions, sparse.coo_matrix(transitions.reshape(-1, 6))):
        mdp = MDP(matrix, rewards)
        q_values = value_iteration(mdp, discount)
        assert q_values == pytest.approx(rewards + discount * transitions @ values)
        assert policy_values(mdp, q_values.argmax(axis=1), discount) == pytest.approx(values)
        assert abs(value_iteration(mdp, discount, tol=0.1) - q_values).max() <= 0.1


def test_value_iteration_terminates_when_rounding_exceeds_the_tolerance():
    transitions, rewards = make_random_process(0)
    scaled_values = value_iteration(MDP(transitions, 1e15 * rewards), 0.9)
    assert scaled_values == pytest.approx(1e15 * value_iteration(MDP(transitions, rewards), 0.9))


@pytest.mark.parametrize(("side", "dimensions"), [(2, 1), (5, 2), (3, 4)])
def test_deterministic_grid_value_is_a_geometric_series(side, dimensions):
    distance = (side - 1) * dimensions
    start_value = value_iteration(grid_world(side, dimensions, slip=0), 0.9)[0].max()
    assert start_value == pytest.approx(0.9**distance / (1 - 0.9 ** (distance + 1)))


def test_slip_mixes_in_a_uniformly_random_action():
    values = np.random.default_rng(0).normal(size=27)
    deterministic, stochastic = (grid_world(3, 3, slip).look_ahead(values, 1) for slip in (0, 0.3))
    assert stochastic == pytest.approx(
        0.7 * deterministic + 0.3 * deterministic.mean(axis=1, keepdims=True)
    )


def test_updates_match_open_spiel():
    pytest.importorskip("open_spiel")
    rng = np.random.default_rng(0)
    transitions = [(*rng.integers([5, 3]), rng.normal(), rng.integers(5)) for _ in range(500)]
    learner = QLearner(5, 3, 0.9, learning_rate=0.3, power=0).update(
        *zip(*transitions, strict=True)
    )
    assert learner.values == pytest.approx(
        reference_learners.train_open_spiel_table(transitions, (5, 3), 0.9, 0.3)
    )


def test_step_size_of_one_over_n_gives_the_sample_mean():
    learner = QLearner(1, 1, 0, learning_rate=1, power=1, initial=99)
    for reward in (1, 2, 6):
        learner.update(0, 0, reward, 0)
    assert (learner.values.item(), learner.visits.item()) == (pytest.approx(3), 3)


@pytest.mark.parametrize("seed", range(3))
def test_explore_converges_to_the_optimal_values(seed):
    mdp = MDP(*make_random_process(seed))
    learner = QLearner(6, 3, 0.7, power=0.7, random_state=seed)
    learner.explore(mdp, 10**6, epsilon=0.5, noise=lambda rng, n: rng.uniform(-1, 1, n))
    assert learner.values == pytest.approx(value_iteration(mdp, 0.7), abs=0.1)


def test_incremental_exploration_matches_one_call():
    single_call = QLearner(4, 4, 0.9, random_state=1).explore(GRID, 200_000, epsilon=0.1)
    incremental = QLearner(4, 4, 0.9, random_state=1)
    incremental.explore(GRID, 77, epsilon=0.1).explore(GRID, 199_923, epsilon=0.1)
    assert (single_call.values == incremental.values).all()


def test_ties_are_broken_uniformly_and_restarts_leave_absorbing_states():
    absorbing_mdp = MDP(np.repeat(np.eye(2)[:, None], 3, axis=1), np.zeros((2, 3)))
    learner = QLearner(2, 3, 0.9, random_state=0).explore(absorbing_mdp, 60_000, epsilon=0)
    assert learner.visits == pytest.approx(np.array([[20_000] * 3, [0] * 3]), rel=0.05)
    assert learner.explore(absorbing_mdp, 1000, restart=0.1).visits.all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MDP([[[0.5]]], [[0]]), "action 0 in state 0 sum to 0.5"),
        (lambda: MDP([[[2, -1]], [[0, 1]]], [[0], [0]]), "negative"),
        (lambda: MDP(np.ones((2, 1, 1)), [[0, 0]]), r"shape \(1, 2, 1\)"),
        (lambda: MDP([[[1]]], [[np.inf]]), "rewards holds"),
        (lambda: value_iteration(GRID, 1), "discount"),
        (lambda: policy_values(GRID, [0], 0.9), "4 states"),
        (lambda: grid_world(10, 100), "more than"),
        (lambda: QLearner(4, 4, 0.9).update(0, 4, 0, 0), "actions must be"),
        (lambda: QLearner(4, 4, 0.9).update(0, 0, 0, -1), "next_states must be"),
        (lambda: QLearner(4, 4, 0.9).update([0, 1], 0, 0, 0), "lengths"),
        (lambda: QLearner(3, 4, 0.9).explore(GRID, 1), "mdp must be"),
        (lambda: QLearner(4, 4, 0.9).explore(GRID, 5, noise=lambda rng, n: [1]), "noise"),
    ],
)
def test_invalid_argument_error_names_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_wrong_argument_type_raises_type_error():
    with pytest.raises(TypeError, match="mdp must be an MDP"):
        value_iteration([[1]], 0.9)
    with pytest.raises(TypeError, match="mdp must be an MDP"):
        policy_values([[1]], [0], 0.9)
    with pytest.raises(TypeError, match="noise must be a function"):
        QLearner(4, 4, 0.9).explore(grid_world(2), 10, noise=0.1)
