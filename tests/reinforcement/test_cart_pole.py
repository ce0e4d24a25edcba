"""The cart-pole dynamics, and the tabular actor-critic."""

import numpy as np
import pytest

from lib._random import draw_seeds, draw_uniform
from lib.reinforcement import actor_critic, balance_pole, cart_pole
from tests.reinforcement import reference_learners


@pytest.mark.parametrize("seed", range(10))
def test_step_solves_lagranges_equations_for_a_rod_on_a_cart(seed):
    rng = np.random.default_rng(seed)
    state = rng.normal(size=4) * [1, 1, 1, 3]
    force = 10 * rng.normal()
    _, velocity, angle, angular_velocity = state
    moment = 0.1 * 0.5  # the rod's mass times its half-length
    mass_matrix = [[1.1, moment * np.cos(angle)], [moment * np.cos(angle), 0.1 / 3]]
    forces = [force + moment * angular_velocity**2 * np.sin(angle), moment * 9.8 * np.sin(angle)]
    acceleration, angular_acceleration = np.linalg.solve(mass_matrix, forces)
    expected = state + 0.02 * np.array(
        [velocity, acceleration, angular_velocity, angular_acceleration]
    )
    assert cart_pole.step(tuple(state), force) == pytest.approx(expected)


def test_failure_is_exceeding_the_track_or_angle_limit():
    states = [(2.4, 9, 0.2, 9), (-2.41, 0, 0, 0), (0, 0, -0.21, 0), (np.nan, 0, 0, 0)]
    is_terminal = [cart_pole.has_failed(state, cart_pole.ANGLE_LIMIT) for state in states]
    assert is_terminal == [False, True, True, True]


@pytest.mark.parametrize("seed", range(3))
def test_actor_critic_matches_the_reference_on_the_same_draws(seed):
    rng_state = np.array(draw_seeds(seed, 1), np.uint64)
    with np.errstate(over="ignore"):  # the generator's arithmetic wraps around
        lengths, actor, critic = reference_learners.train_actor_critic(
            15, 300, lambda: draw_uniform(rng_state)
        )
    result = balance_pole(15, 300, random_state=seed)
    assert result.lengths.tolist() == lengths
    assert result.actor == pytest.approx(actor, abs=1e-6)
    assert result.critic == pytest.approx(critic, abs=1e-9)


def test_result_is_independent_of_steps_per_kernel_call(monkeypatch):
    expected = balance_pole(30, 500, random_state=0)
    monkeypatch.setattr(actor_critic, "_MAX_STEPS_PER_CALL", 7)
    assert balance_pole(30, 500, random_state=0).lengths.tolist() == expected.lengths.tolist()


def test_majority_of_seeds_learn_to_balance():
    results = [balance_pole(200, 10_000, random_state=seed) for seed in range(20)]
    assert sum(result.balanced for result in results) > 10
    assert all(result.lengths[-1] == 10_000 for result in results if result.balanced)


@pytest.mark.parametrize(
    "arguments", [{"max_trials": 0}, {"max_steps": 1.5}, {"actor_decay": 1}, {"discount": 2}]
)
def test_invalid_argument_error_names_the_parameter(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        balance_pole(**arguments)
