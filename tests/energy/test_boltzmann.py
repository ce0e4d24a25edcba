"""The Boltzmann machine, against exact enumeration of its states."""

import itertools

import numpy as np
import pytest
from scipy.special import softmax

from lib.energy import FREE, BoltzmannMachine

STATES = np.array(list(itertools.product([0, 1], repeat=5)))
PATTERN = np.array([1, 0, 1, FREE, FREE])


def compute_exact_cooccurrence(weights, clamps, temperature):
    states = STATES[((clamps == STATES) | (clamps == FREE)).all(axis=1)]
    energies = -((states @ np.triu(weights)) * states).sum(axis=1)
    return states.T * softmax(-energies / temperature) @ states


def compute_exact_gradient(weights, pattern, temperature):
    positive_phase = compute_exact_cooccurrence(weights, pattern, temperature)
    negative_phase = compute_exact_cooccurrence(weights, np.full(5, FREE), temperature)
    return positive_phase - negative_phase


def make_random_machine(seed):
    machine = BoltzmannMachine(np.ones((5, 5)), seed)
    weights = np.random.default_rng(seed).normal(0, 7, (5, 5))
    machine.weights = weights + weights.T
    return machine


@pytest.mark.parametrize("seed", range(6))
def test_samples_follow_the_boltzmann_distribution(seed):
    machine = make_random_machine(seed)
    clamps = np.array([seed % 3 - 1, FREE, 1, FREE, FREE])
    schedule = [(5, 20), (40, 8)]
    expected = compute_exact_cooccurrence(machine.weights, clamps, 8)
    actual = machine.estimate_cooccurrence([clamps] * 2000, schedule)
    assert actual == pytest.approx(expected, abs=0.03)
    states = machine.settle([clamps] * 5000, schedule).astype(float)
    assert states.T @ states / 5000 == pytest.approx(expected, abs=0.03)


def test_fixed_step_follows_the_sign_of_the_gradient_on_linked_weights():
    machine = make_random_machine(0)
    machine.links[0, 4] = machine.links[4, 0] = False
    initial_weights = machine.weights.copy()
    gradient = compute_exact_gradient(initial_weights, PATTERN, 10)
    machine.learn([PATTERN] * 3000, 1, step=0.5, schedule=[(30, 10)])
    update = machine.weights - initial_weights
    is_above_noise = abs(gradient) > 0.04
    assert is_above_noise.sum() > 10 and update[0, 4] == 0
    expected = np.where(machine.links, 0.5 * np.sign(gradient), 0)
    assert update[is_above_noise] == pytest.approx(expected[is_above_noise])


def test_proportional_step_matches_the_exact_gradient():
    machine = make_random_machine(0)
    initial_weights = machine.weights.copy()
    gradient = compute_exact_gradient(initial_weights, PATTERN, 10)
    machine.learn([PATTERN] * 3000, 1, step=3, proportional=True, schedule=[(30, 10)])
    assert (machine.weights - initial_weights) / 3 == pytest.approx(gradient, abs=0.03)


def test_biases_learn_the_noise_probabilities():
    machine = BoltzmannMachine(np.eye(2), 0)
    machine.learn([[1, 0]] * 200, 400, step=0.2, on_to_off=0.3, off_to_on=0.1)
    marginals = np.diag(machine.estimate_cooccurrence([[FREE] * 2] * 2000))
    assert marginals == pytest.approx([0.7, 0.1], abs=0.04)


def test_incremental_learning_matches_a_single_call():
    expected, actual = (BoltzmannMachine(np.ones((3, 3)), 0) for _ in range(2))
    expected.learn([[1, 0, FREE]], 120)
    for _ in range(3):
        actual.learn([[1, 0, FREE]], 40)
    assert expected.weights.any() and (actual.weights == expected.weights).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"patterns": [[2, 0]]}, "only the values"),
        ({"patterns": [[1]]}, "shape"),
        ({"cycles": 0}, "cycles"),
        ({"on_to_off": 1.5}, "on_to_off"),
        ({"schedule": []}, "pairs"),
        ({"schedule": [(1, 2), (1,)]}, "pairs"),
        ({"schedule": [(2, 0)]}, "temperature"),
    ],
)
def test_invalid_argument_raises_value_error(options, message):
    arguments = {"patterns": [[1, 0]], "cycles": 1} | options
    with pytest.raises(ValueError, match=message):
        BoltzmannMachine(np.ones((2, 2))).learn(**arguments)
