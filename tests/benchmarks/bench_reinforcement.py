"""Q-learning against OpenSpiel; TD(lambda) and the actor-critic against NumPy."""

from collections.abc import Iterator

import numpy as np

from lib._random import draw_seeds, draw_uniform
from lib.reinforcement import MDP, Episodes, QLearner, balance_pole, td_lambda, value_iteration
from tests.benchmarks.timing import race
from tests.reinforcement import reference_learners

TITLE = "Reinforcement"


def benchmark_q_learning(n_states: int, n_steps: int) -> list[dict]:
    """Train on the same recorded transitions. The error is relative to the optimal values."""
    rng = np.random.default_rng(0)
    shape = (n_states, 4)
    successors = rng.integers(n_states, size=shape)
    rewards = rng.uniform(size=shape)
    optimal_values = value_iteration(MDP(np.eye(n_states)[successors], rewards), 0.9)
    states = rng.integers(n_states, size=n_steps)
    actions = rng.integers(4, size=n_steps)
    columns = states, actions, rewards[states, actions], successors[states, actions]
    transitions = list(zip(*(column.tolist() for column in columns), strict=True))

    def compute_error(q_values: np.ndarray) -> float:
        return abs(q_values / optimal_values - 1).mean()

    def run_library() -> float:
        return compute_error(QLearner(*shape, 0.9, power=0).update(*columns).values)

    def run_open_spiel() -> float:
        return compute_error(
            reference_learners.train_open_spiel_table(transitions, shape, 0.9, 0.9)
        )

    title = f"Q-learning, {n_steps:,} steps among {n_states:,} states"
    return race(title, run_library, {"OpenSpiel": run_open_spiel})


def benchmark_td_lambda() -> list[dict]:
    """Each step's reward is its first feature, whose weight should therefore converge to 1."""
    observations = list(np.random.default_rng(0).normal(size=(2000, 10, 50)))
    rewards = [X[:, 0] for X in observations]
    initial = np.zeros(50)

    def run_library() -> float:
        weights = td_lambda(Episodes(observations, rewards), 0.7, 0.001)
        return abs(1 - weights[0])

    def run_numpy() -> float:
        weights = reference_learners.run_td_epoch(
            observations, rewards, initial, 0.7, 0.001, 1, "episode"
        )
        return abs(1 - weights[0])

    title = "TD(0.7), 2,000 episodes of 10 steps and 50 features"
    return race(title, run_library, {"NumPy": run_numpy})


def benchmark_actor_critic() -> list[dict]:
    """The error is failures per step. The dynamics are chaotic, so rounding separates the runs."""

    def run_library() -> float:
        return 1 / balance_pole(100, 5000, random_state=0).lengths.mean()

    def run_numpy() -> float:
        rng_state = np.array(draw_seeds(0, 1), np.uint64)
        with np.errstate(over="ignore"):  # the generator's arithmetic wraps around
            lengths, _, _ = reference_learners.train_actor_critic(
                100, 5000, lambda: draw_uniform(rng_state)
            )
        return 1 / np.mean(lengths)

    title = "Pole balancing, until a trial lasts 5,000 steps"
    return race(title, run_library, {"NumPy": run_numpy})


def rows() -> Iterator[dict]:
    yield from benchmark_q_learning(10, 2000)
    yield from benchmark_q_learning(200, 50_000)
    yield from benchmark_td_lambda()
    yield from benchmark_actor_critic()
