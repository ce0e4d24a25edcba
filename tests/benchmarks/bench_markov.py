"""Baum-Welch against both of hmmlearn's implementations, from the same initial model.

The error is the relative difference between a trained model's log-likelihood and the library's.
"""

import functools
from collections.abc import Iterator

import numpy as np

from lib.bayes import HiddenMarkovModel, baum_welch
from lib.datasets import load_spoken_digits
from tests.bayes.markov_oracles import (
    convert_to_hmmlearn,
    make_model_and_sequences,
    stack_for_hmmlearn,
)
from tests.benchmarks.timing import race

TITLE = "Hidden Markov models"
N_ITER = 10


def benchmark_training(
    title: str, model: HiddenMarkovModel, sequences: list[np.ndarray]
) -> list[dict]:
    X, lengths = stack_for_hmmlearn(sequences)

    def train_model() -> float:
        _, log_likelihood = list(baum_welch(model, sequences, n_iter=N_ITER))[-1]
        return log_likelihood

    expected = train_model()

    def run_library() -> float:
        return abs(train_model() / expected - 1)

    def run_hmmlearn(implementation: str) -> float:
        reference = convert_to_hmmlearn(model, N_ITER, implementation).fit(X, lengths)
        return abs(reference.score(X, lengths) / expected - 1)

    peers = {
        f"hmmlearn, {implementation}": functools.partial(run_hmmlearn, implementation)
        for implementation in ("scaling", "log")
    }
    return race(f"Baum-Welch, {N_ITER} passes, {title}", run_library, peers)


def rows() -> Iterator[dict]:
    recordings, digits = load_spoken_digits()
    sevens = [recordings[i] for i in np.flatnonzero(digits == 7)]
    yield from benchmark_training(
        "300 spoken sevens", HiddenMarkovModel.left_to_right(sevens, 5), sevens
    )
    rng = np.random.default_rng(0)
    for is_discrete, n_states, n_outputs, n_sequences, length in [
        (False, 3, 2, 1, 200),
        (False, 4, 1, 1, 50_000),
        (False, 32, 13, 10, 500),
        (True, 8, 256, 300, 20),
        (True, 4, 8, 1, 50_000),
        (True, 32, 64, 10, 500),
    ]:
        kind = "symbols" if is_discrete else "features"
        title = f"{n_states} states, {n_outputs} {kind}, {n_sequences} x {length:,} frames"
        yield from benchmark_training(
            title,
            *make_model_and_sequences(
                rng, is_discrete, n_states, n_outputs, [length] * n_sequences
            ),
        )
