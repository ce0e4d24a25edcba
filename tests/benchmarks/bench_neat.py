"""NEAT against neat-python, for the same number of evaluations with the same settings.

The error is the relative shortfall of the best network from the maximum fitness. On the poles the
peer runs twice: with physics in Python, as its users write it, and with that physics compiled.
"""

import math
import random
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numba
import numpy as np

from lib.evolution import activate, double_pole, neat
from tests.benchmarks.timing import race

TITLE = "NEAT"
SAMPLES = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
XOR = np.array([0, 1, 1, 0])
XOR_PAIRS = tuple(zip(SAMPLES.tolist(), XOR.tolist(), strict=True))
STEPS = 1000
SEEDS = range(2)
SCALES = (4.8, 2, 0.52, 2, 0.52, 2)


def build_peer_config(inputs, population):
    import neat as peer

    genome = {
        "num_inputs": inputs, "num_outputs": 1, "num_hidden": 0, "feed_forward": True,
        "initial_connection": "full_direct", "compatibility_disjoint_coefficient": 1,
        "compatibility_weight_coefficient": 0.4, "conn_add_prob": 0.05, "conn_delete_prob": 0,
        "node_add_prob": 0.03, "node_delete_prob": 0, "enabled_default": True,
        "enabled_mutate_rate": 0.01, "enabled_rate_to_true_add": 0, "enabled_rate_to_false_add": 0,
        "single_structural_mutation": False, "structural_mutation_surer": "default",
    }  # fmt: skip
    for name, choice in (("activation", "sigmoid"), ("aggregation", "sum")):
        genome |= {f"{name}_default": choice, f"{name}_options": choice, f"{name}_mutate_rate": 0}
    # The standard deviations are those of our uniform distributions.
    for name, scale in (("weight", 1), ("bias", 1), ("response", 0)):
        values = {
            "init_mean": 1 - scale, "init_stdev": 0.58 * scale, "init_type": "gaussian",
            "max_value": 30, "min_value": -30, "mutate_power": 1.44 * scale,
            "mutate_rate": 0.72 * scale, "replace_rate": 0.08 * scale,
        }  # fmt: skip
        genome |= {f"{name}_{key}": value for key, value in values.items()}
    sections = {
        "NEAT": {
            "pop_size": population, "fitness_criterion": "max", "fitness_threshold": 1e9,
            "reset_on_extinction": True, "no_fitness_termination": True,
        },
        "DefaultGenome": genome,
        "DefaultSpeciesSet": {"compatibility_threshold": 3},
        "DefaultStagnation": {
            "species_fitness_func": "max", "max_stagnation": 15, "species_elitism": 1,
        },
        "DefaultReproduction": {"elitism": 1, "survival_threshold": 0.2, "min_species_size": 1},
    }  # fmt: skip
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory, "settings")
        with file.open("w", encoding="utf-8") as out:
            for name, section in sections.items():
                print(f"[{name}]", *(f"{k} = {v}" for k, v in section.items()), sep="\n", file=out)
        parts = peer.DefaultGenome, peer.DefaultReproduction, peer.DefaultSpeciesSet
        return peer.Config(*parts, peer.DefaultStagnation, str(file))


def run_neat_python(fitness, inputs, max_fitness, population, generations):
    import neat as peer

    def evaluate_genomes(genomes, config):
        for _, genome in genomes:
            genome.fitness = fitness(peer.nn.FeedForwardNetwork.create(genome, config).activate)

    best = []
    for seed in SEEDS:
        random.seed(seed)
        best.append(
            peer.Population(build_peer_config(inputs, population))
            .run(evaluate_genomes, generations)
            .fitness
        )
    return 1 - np.mean(best) / max_fitness


def run_neat(fitness, vectorized, inputs, max_fitness, population, generations):
    settings = {"population": population, "generations": generations, "vectorized": vectorized}
    return (
        1
        - np.mean([neat(fitness, inputs, random_state=s, **settings).fun for s in SEEDS])
        / max_fitness
    )


def score_xor_python(activate_network):
    return (4 - sum(abs(activate_network(x)[0] - y) for x, y in XOR_PAIRS)) ** 2


def score_xor_vectorized(networks):
    return (4 - abs(networks.predict(SAMPLES)[..., 0] - XOR).sum(axis=1)) ** 2


@numba.njit
def score_xor_compiled(network):
    error = 0.0
    for sample in range(4):
        error += abs(activate(network, SAMPLES[sample].copy())[0] - XOR[sample])
    return (4 - error) ** 2


@numba.extending.register_jitable
def compute_derivatives(state, force):
    _, velocity, angle1, omega1, angle2, omega2 = state
    sin1 = math.sin(angle1)
    cos1 = math.cos(angle1)
    sin2 = math.sin(angle2)
    cos2 = math.cos(angle2)
    torque1 = 4e-5 * omega1 - 9.8 * sin1
    torque2 = 4e-3 * omega2 - 9.8 * sin2
    force += 0.05 * omega1**2 * sin1 + 0.075 * torque1 * cos1
    force += 0.0005 * omega2**2 * sin2 + 0.0075 * torque2 * cos2
    acceleration = force / (1.11 - 0.075 * cos1**2 - 0.0075 * cos2**2)
    return (
        velocity,
        acceleration,
        omega1,
        -1.5 * (acceleration * cos1 + torque1),
        omega2,
        -15 * (acceleration * cos2 + torque2),
    )


@numba.extending.register_jitable
def add_scaled(s, k, h):
    return (
        s[0] + h * k[0], s[1] + h * k[1], s[2] + h * k[2],
        s[3] + h * k[3], s[4] + h * k[4], s[5] + h * k[5],
    )  # fmt: skip


def integrate_step(state, force):
    for _ in range(2):
        a = compute_derivatives(state, force)
        b = compute_derivatives(add_scaled(state, a, 0.005), force)
        c = compute_derivatives(add_scaled(state, b, 0.005), force)
        d = compute_derivatives(add_scaled(state, c, 0.01), force)
        state = add_scaled(
            state, add_scaled(add_scaled(a, d, 1.0), add_scaled(b, c, 1.0), 2.0), 0.01 / 6
        )
    return state


def score_poles_python(physics, activate_network):
    state = double_pole.START
    limit = double_pole.ANGLE_LIMIT
    for step in range(STEPS):
        observations = [value / scale for value, scale in zip(state, SCALES, strict=True)]
        state = physics(state, 20 * activate_network(observations)[0] - 10)
        if abs(state[0]) > 2.4 or abs(state[2]) > limit or abs(state[4]) > limit:
            return step
    return STEPS


def rows() -> Iterator[dict]:
    for workload, fitness, *size in [
        ("XOR, vectorized, 150 x 50", score_xor_vectorized, 150, 50),
        ("XOR in Numba, 150 x 50", score_xor_compiled, 150, 50),
        ("XOR, vectorized, 1,000 x 10", score_xor_vectorized, 1000, 10),
    ]:
        yield from race(
            workload,
            partial(run_neat, fitness, fitness is score_xor_vectorized, 2, 16, *size),
            {"neat-python": partial(run_neat_python, score_xor_python, 2, 16, *size)},
            rounds=1,
        )
    compiled = numba.njit(integrate_step)
    compiled(double_pole.START, 0.0)
    for size in ((150, 20), (500, 8)):
        task = 6, STEPS, *size
        yield from race(
            f"Two poles for 1,000 steps, {size[0]} x {size[1]}",
            partial(
                run_neat, lambda networks: double_pole.balance(networks, STEPS).steps, True, *task
            ),
            {
                "neat-python": partial(
                    run_neat_python, partial(score_poles_python, integrate_step), *task
                ),
                "neat-python, physics in Numba": partial(
                    run_neat_python, partial(score_poles_python, compiled), *task
                ),
            },
            rounds=1,
        )
