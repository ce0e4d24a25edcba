"""The Hopfield network, against the paper's rule applied to one random unit at a time."""

import itertools
from collections import Counter

import numpy as np
import pytest

from lib.energy import HopfieldNetwork


def apply_threshold_rule(network, state):
    net_inputs = network.weights @ state - network.thresholds
    return np.where(net_inputs == 0, state, net_inputs > 0)


def recall_by_random_updates(network, cue, rng):
    state = np.array(cue)
    while (apply_threshold_rule(network, state) != state).any():
        unit = rng.integers(len(state))
        state[unit] = apply_threshold_rule(network, state)[unit]
    return tuple(state.tolist())


@pytest.mark.parametrize("centered", [False, True])
def test_fixed_point_distribution_matches_uniform_random_updates(centered):
    rng = np.random.default_rng(0)
    network = HopfieldNetwork.from_patterns(rng.integers(2, size=(3, 10)), centered=centered)
    for cue in rng.integers(2, size=(4, 10)):
        expected = Counter(recall_by_random_updates(network, cue, rng) for _ in range(400))
        actual = Counter(map(tuple, network.recall([cue] * 4000, rng).tolist()))
        for state in expected | actual:
            assert abs(expected[state] / 400 - actual[state] / 4000) < 0.1


@pytest.mark.parametrize("seed", range(10))
def test_each_flip_lowers_the_energy_until_a_local_minimum(seed):
    rng = np.random.default_rng(seed)
    weights = rng.normal(size=(20, 20)) * 10.0 ** rng.integers(-20, 20)
    network = HopfieldNetwork(weights + weights.T, centered=bool(seed % 2))
    states = network.trajectory(rng.integers(2, size=20), rng)
    energies = network.energy(states)
    assert (np.diff(energies) < 0).all()
    assert (abs(np.diff(states, axis=0)).sum(axis=1) == 1).all()
    adjacent_states = states[-1] ^ np.eye(20, dtype=int)
    assert network.energy(adjacent_states).min() >= energies[-1]


def test_centered_energy_is_the_spin_energy_up_to_a_constant():
    network = HopfieldNetwork.from_patterns([[1, 0, 0, 1], [1, 1, 1, 0]], centered=True)
    states = np.array(list(itertools.product([0, 1], repeat=4)))
    spins = 2 * states - 1
    spin_energies = -((spins @ network.weights) * spins).sum(axis=1) / 2
    assert np.ptp(4 * network.energy(states) - spin_energies) == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HopfieldNetwork([[0, 1], [2, 0]]), "symmetric"),
        (lambda: HopfieldNetwork([[0, np.nan], [np.nan, 0]]), "NaN or infinity"),
        (lambda: HopfieldNetwork([1, 2]), "square"),
        (lambda: HopfieldNetwork.from_patterns([[1, -1]]), "only the values"),
        (lambda: HopfieldNetwork(np.eye(2)).recall([[1, 0, 1]]), r"shape \(n_samples, 2\)"),
    ],
)
def test_invalid_argument_raises_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()
