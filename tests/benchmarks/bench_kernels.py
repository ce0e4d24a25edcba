"""`SVC`, fit plus predict, against scikit-learn and oneDAL."""

from collections.abc import Callable, Iterator
from functools import partial

from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsRestClassifier

from lib.datasets import Split, load_usps
from lib.kernels import SVC
from tests.benchmarks.classifiers import (
    describe_table,
    find_peer_classes,
    generate_mixture,
    race_single_rows,
)
from tests.benchmarks.timing import race

TITLE = "Support vector machines"


def compute_test_error(model, data: Split) -> float:
    return (model.fit(data.X_train, data.y_train).predict(data.X_test) != data.y_test).mean()


def generate_split(factory: Callable, n_samples: int, **settings) -> Split:
    X, y = factory(n_samples * 5 // 4, random_state=0, **settings)
    X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=n_samples, random_state=0)
    return Split(X_train, y_train, X_test, y_test)


def rows() -> Iterator[dict]:
    usps = load_usps()
    cubic = {"kernel": "poly", "gamma": 1 / 256, "C": 10}
    peer_classes = find_peer_classes("svm", "SVC")
    peers = {
        name: partial(compute_test_error, OneVsRestClassifier(peer_class(**cubic), n_jobs=-1), usps)
        for name, peer_class in peer_classes.items()
    }
    yield from race(
        "USPS, cubic, one against the rest", partial(compute_test_error, SVC(**cubic), usps), peers
    )

    X, y = datasets.load_digits(return_X_y=True)
    problems = [("USPS", usps), ("8 by 8 digits", Split(X[:1400], y[:1400], X[1400:], y[1400:]))]
    for size in (500, 5_000, 20_000):
        problems.append(("Two moons", generate_split(datasets.make_moons, size, noise=0.2)))
        problems.append(("Mixture", generate_mixture(size, 20)))
        problems.append(("Mixture", generate_mixture(size, 40, n_classes=4)))
    for name, data in problems:
        yield from race(
            describe_table(name, data),
            partial(compute_test_error, SVC(), data),
            {
                label: partial(compute_test_error, peer_class(), data)
                for label, peer_class in peer_classes.items()
            },
            rounds=15,
        )
    data = generate_mixture(5_000, 40, n_classes=4)
    models = {label: peer_class() for label, peer_class in peer_classes.items()}
    yield from race_single_rows(describe_table("Mixture", data), SVC(), models, data)
