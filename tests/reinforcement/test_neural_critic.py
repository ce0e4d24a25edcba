"""The neural actor-critic, and the fitness function for its actor."""

import numpy as np
import pytest

from lib.reinforcement import adaptive_heuristic_critic, pole_trial


def compute_mean_length(actor):
    evaluate_actor = pole_trial(500, random_state=0)
    return np.mean([evaluate_actor(actor) for _ in range(200)])


def test_stabilizing_policy_outlasts_random_and_inverted_policies():
    actor = np.zeros(35)
    actor[25:30] = 20, 30, 100, 100, -250
    assert (
        compute_mean_length(actor)
        > 10 * compute_mean_length(np.zeros(35))
        > 10 * compute_mean_length(-actor)
    )


def test_actor_learns_and_is_determined_by_its_seed():
    result, repeated = (adaptive_heuristic_critic(max_steps=5000, random_state=1) for _ in range(2))
    assert result.balanced
    assert result.lengths.tolist() == repeated.lengths.tolist()
    assert compute_mean_length(result.actor) > 5 * compute_mean_length(np.zeros(35))


def test_invalid_argument_error_names_the_parameter():
    with pytest.raises(ValueError, match=r"weights must have shape \(35,\)"):
        pole_trial()(np.zeros(34))
    with pytest.raises(ValueError, match="weights holds NaN"):
        pole_trial()(np.full(35, np.nan))
    with pytest.raises(ValueError, match="max_steps must be at most"):
        adaptive_heuristic_critic(max_steps=10**9)
