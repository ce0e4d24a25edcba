"""The toolbox's other learners, fit plus predict, against scikit-learn."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn import datasets, decomposition, ensemble, isotonic, naive_bayes, tree

from lib import trees
from lib.bayes import NaiveBayesClassifier
from lib.datasets import load_orl
from lib.linear import isotonic_regression
from lib.vision import Eigenfaces
from tests.benchmarks.bench_kernels import compute_test_error, generate_split
from tests.benchmarks.timing import race

TITLE = "Other learners on tables"


def compute_unexplained_variance(model, X, y):
    return 1 - model.fit(X[::2], y[::2]).score(X[1::2], y[1::2])


def compute_brier_score(fit, scores, outcomes):
    return np.mean((fit(scores[::2], outcomes[::2])(scores[1::2]) - outcomes[1::2]) ** 2)


def lost_variance(model, faces):
    rebuilt = model.inverse_transform(model.fit(faces).transform(faces))
    return np.mean((rebuilt - faces) ** 2) / faces.var(axis=0).mean()


def rows() -> Iterator[dict]:
    for n in (1000, 50_000):
        data = generate_split(datasets.make_classification, n, n_features=30, n_informative=10)
        contests = {
            "One tree": (
                trees.DecisionTreeClassifier(),
                {"scikit-learn": tree.DecisionTreeClassifier()},
            ),
            "Naive Bayes": (NaiveBayesClassifier(), {"scikit-learn": naive_bayes.GaussianNB()}),
        }
        for name, (library_model, peers) in contests.items():
            peer_model = {
                peer: partial(compute_test_error, model, data) for peer, model in peers.items()
            }
            yield from race(
                f"{name}, {n:,} by 30", partial(compute_test_error, library_model, data), peer_model
            )

        scores = np.random.default_rng(0).random(2 * n)
        pairs = scores, (np.random.default_rng(1).random(2 * n) < scores) * 1.0
        peer = isotonic.IsotonicRegression(out_of_bounds="clip")
        yield from race(
            f"Isotonic regression, {n:,} scores",
            partial(compute_brier_score, isotonic_regression, *pairs),
            {
                "scikit-learn": partial(
                    compute_brier_score, lambda *a, p=peer: p.fit(*a).predict, *pairs
                )
            },
        )
    for n in (1000, 10_000):
        curve = datasets.make_friedman1(2 * n, noise=1, random_state=0)
        yield from race(
            f"Regression forest, {n:,} by 10",
            partial(compute_unexplained_variance, trees.RandomForestRegressor(), *curve),
            {
                "scikit-learn": partial(
                    compute_unexplained_variance, ensemble.RandomForestRegressor(n_jobs=-1), *curve
                )
            },
        )
    faces = load_orl().reshape(400, -1).astype(float)
    yield from race(
        "Fifty eigenfaces of 400 pictures",
        partial(lost_variance, Eigenfaces(50), faces),
        {"scikit-learn": partial(lost_variance, decomposition.PCA(50), faces)},
    )
