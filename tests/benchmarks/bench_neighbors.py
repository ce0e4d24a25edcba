"""`KNeighborsClassifier`, fit plus predict, against scikit-learn and oneDAL."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn import datasets

from lib.datasets import Split, load_table, load_usps
from lib.neighbors import KNeighborsClassifier
from tests.benchmarks.bench_kernels import compute_test_error, generate_split
from tests.benchmarks.classifiers import (
    describe_table,
    find_peer_classes,
    generate_mixture,
    race_single_rows,
)
from tests.benchmarks.timing import race

TITLE = "Nearest neighbours"
# Rows, columns and classes.
MIXTURE_SHAPES = [
    (500, 15, 2),
    (10_000, 25, 4),
    (50_000, 8, 2),
    (100_000, 40, 2),
    (1_000_000, 20, 2),
]


def split_table(name: str, n_train: int) -> Split:
    table = load_table(name)
    X = table.matrix
    y = np.unique(table.y, return_inverse=True)[1]
    return Split(X[:n_train], y[:n_train], X[n_train:], y[n_train:])


def rows() -> Iterator[dict]:
    peer_classes = find_peer_classes("neighbors", "KNeighborsClassifier")
    peers = {label: peer_class(n_jobs=-1) for label, peer_class in peer_classes.items()}
    problems = [
        ("USPS", load_usps()),
        ("Letter", split_table("letter", 16_000)),
        ("Shuttle", split_table("shuttle", 43_500)),
        ("Two moons", generate_split(datasets.make_moons, 200_000, noise=0.2)),
        *(("Mixture", generate_mixture(*shape)) for shape in MIXTURE_SHAPES),
    ]
    for name, data in problems:
        yield from race(
            describe_table(name, data),
            partial(compute_test_error, KNeighborsClassifier(), data),
            {label: partial(compute_test_error, peer, data) for label, peer in peers.items()},
        )
    data = generate_mixture(10_000, 25, 4)
    yield from race_single_rows(
        describe_table("Mixture", data), KNeighborsClassifier(), peers, data
    )
