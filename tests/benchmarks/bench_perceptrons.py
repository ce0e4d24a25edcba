"""`Perceptron`, fit plus predict, against scikit-learn."""

from collections.abc import Iterator
from functools import partial

from sklearn import linear_model

from lib.datasets import load_mnist
from lib.perceptrons import Perceptron
from tests.benchmarks.bench_kernels import compute_test_error
from tests.benchmarks.timing import race

TITLE = "Perceptrons"


def rows() -> Iterator[dict]:
    mnist = load_mnist()
    protocols = {
        "ten shuffled passes": {"max_iter": 10, "tol": None},
        "ten passes in order": {"max_iter": 10, "tol": None, "shuffle": False},
        "default stopping rule": {},
    }
    for name, settings in protocols.items():
        yield from race(
            f"MNIST, 60,000 by 784, {name}",
            partial(compute_test_error, Perceptron(**settings), mnist),
            {
                "scikit-learn": partial(
                    compute_test_error, linear_model.Perceptron(n_jobs=-1, **settings), mnist
                )
            },
        )
