"""What the benchmarks of classifiers share: generated tables, and the races of an estimator."""

import importlib
import importlib.util
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.datasets import make_classification

from lib.datasets import Split
from tests.benchmarks.timing import race

N_SINGLE_ROWS = 100
MAX_TEST_ROWS = 10_000


def generate_mixture(n_samples: int, n_features: int, n_classes: int = 2) -> Split:
    """Return Gaussian clusters in half the features, and at most `MAX_TEST_ROWS` test rows."""
    X, y = make_classification(
        n_samples + min(n_samples // 4, MAX_TEST_ROWS),
        n_features,
        n_informative=min(n_features // 2, 40),
        n_classes=n_classes,
        random_state=0,
    )
    X = np.ascontiguousarray(X)
    return Split(X[:n_samples], y[:n_samples], X[n_samples:], y[n_samples:])


def describe_table(name: str, data: Split) -> str:
    n_samples, n_features = data.X_train.shape
    return f"{name}, {n_samples:,} by {n_features}, {len(np.unique(data.y_train))} classes"


def find_peer_classes(module: str, name: str) -> dict[str, Callable]:
    """Return scikit-learn's class, and oneDAL's if that is installed: it has no build for Arm."""
    packages = {"scikit-learn": "sklearn", "oneDAL": "sklearnex"}
    return {
        label: getattr(importlib.import_module(f"{package}.{module}"), name)
        for label, package in packages.items()
        if importlib.util.find_spec(package)
    }


def compute_single_row_error(model, data: Split) -> float:
    rows = data.X_test[:N_SINGLE_ROWS, None]
    predictions = np.concatenate([model.predict(row) for row in rows])
    return np.mean(predictions != data.y_test[:N_SINGLE_ROWS])


def race_single_rows(work: str, model, peers: dict, data: Split) -> Iterator[dict]:
    """Fit every estimator untimed, then race their `predict` on one row at a time."""

    def prepare_runner(estimator):
        return partial(compute_single_row_error, estimator.fit(data.X_train, data.y_train), data)

    yield from race(
        f"{work}, {N_SINGLE_ROWS} predictions of one row",
        prepare_runner(model),
        {label: prepare_runner(peer) for label, peer in peers.items()},
    )
