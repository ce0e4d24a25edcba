"""Swarms against PySwarms. The error is the fraction of the iterations spent before the goal."""

import contextlib
import tempfile
from collections.abc import Iterator
from functools import partial

import numba
import numpy as np

from lib.evolution import particle_swarm
from tests.benchmarks.timing import race

TITLE = "Particle swarms"
CONSTRICTION = (0.729, 1.49445)
DECAYING_INERTIA = ((0.9, 0.4), 2)
SEEDS = range(5)


def sphere(X):
    return np.einsum("ij,ij->i", X, X)


def rastrigin(X):
    return np.sum(X * X - 10 * np.cos(2 * np.pi * X) + 10, axis=1)


@numba.njit
def compiled_sphere(x):
    return x @ x


def run_particle_swarm(f, bound, shape, iterations, rule, seed):
    return particle_swarm(
        f, [(-bound, bound)] * shape[1], particles=shape[0], iterations=iterations,
        inertia=rule[0], acceleration=rule[1], confined=False, vectorized=f is not compiled_sphere,
        random_state=seed,
    ).history  # fmt: skip


def run_pyswarms(f, bound, shape, iterations, rule, seed):
    with contextlib.chdir(tempfile.gettempdir()):  # it writes a log wherever it is
        from pyswarms.single import GlobalBestPSO

        np.random.seed(seed)  # noqa: NPY002
        swarm = GlobalBestPSO(
            *shape,
            {"w": np.max(rule[0]), "c1": rule[1], "c2": rule[1]},
            oh_strategy={"w": "lin_variation"} if rule is DECAYING_INERTIA else None,
            velocity_clamp=(-bound, bound),
            init_pos=np.random.default_rng(seed).uniform(-bound, bound, shape),
        )
        swarm.optimize(sphere if f is compiled_sphere else f, iterations, verbose=False)
    return np.array(swarm.cost_history)


def measure_fraction_before_goal(goal, optimize, *setting):
    return np.mean([optimize(*setting, seed) > goal for seed in SEEDS])


def rows() -> Iterator[dict]:
    for workload, goal, *setting in [
        ("Sphere in NumPy, 30 x 30", 0.01, sphere, 100, (30, 30), 1000, CONSTRICTION),
        ("Sphere in Numba, 30 x 30", 0.01, compiled_sphere, 100, (30, 30), 1000, CONSTRICTION),
        ("Sphere, falling inertia", 0.01, sphere, 100, (30, 30), 10_000, DECAYING_INERTIA),
        ("Sphere, 10 x 2", 0.01, sphere, 100, (10, 2), 200, CONSTRICTION),
        ("Sphere, 500 x 200", 1e5, sphere, 100, (500, 200), 200, CONSTRICTION),
        ("Rastrigin in NumPy, 30 x 30", 100, rastrigin, 5.12, (30, 30), 1000, CONSTRICTION),
    ]:
        yield from race(
            workload,
            partial(measure_fraction_before_goal, goal, run_particle_swarm, *setting),
            {"PySwarms": partial(measure_fraction_before_goal, goal, run_pyswarms, *setting)},
            rounds=2,
        )
