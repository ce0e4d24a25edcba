"""Gradient boosting against LightGBM, XGBoost, scikit-learn and ChimeraBoost."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from chimeraboost import ChimeraBoostClassifier
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import datasets, ensemble
from sklearn.metrics import mean_pinball_loss
from xgboost import XGBClassifier

from lib.datasets import load_table
from lib.trees import GradientBoostingClassifier, GradientBoostingRegressor
from tests.benchmarks.bench_kernels import Split, compute_test_error, generate_split
from tests.benchmarks.timing import race

TITLE = "Gradient boosting"
# Rows, columns and classes.
SHAPES = [
    (500, 12, 2),
    (1500, 40, 3),
    (3000, 400, 2),
    (20_000, 25, 4),
    (100_000, 8, 2),
    (100_000, 40, 2),
    (1_000_000, 20, 2),
]
N_SINGLE_ROWS = 200


def build_classifiers(max_depth=6, max_leaves=64):
    """Return our model and the peers, with settings as alike as their options allow."""
    options = {"max_depth": max_depth, "learning_rate": 0.1}
    limits = {"min_samples_leaf": 20, "max_leaf_nodes": max_leaves}
    peers = {
        "LightGBM": LGBMClassifier(num_leaves=max_leaves, verbose=-1, **options),
        "scikit-learn": ensemble.HistGradientBoostingClassifier(
            early_stopping=False, **limits, **options
        ),
        "XGBoost": XGBClassifier(
            max_leaves=max_leaves,
            max_depth=max_depth or 0,
            grow_policy="depthwise" if max_depth else "lossguide",
            learning_rate=0.1,
            min_child_weight=4,
            enable_categorical=True,
        ),
    }
    return GradientBoostingClassifier(**limits, **options), peers


def race_classifiers(work, data, model, peers):
    runners = {name: partial(compute_test_error, peer, data) for name, peer in peers.items()}
    return race(work, partial(compute_test_error, model, data), runners)


def predict_single_rows(model, data):
    rows = range(N_SINGLE_ROWS)
    return np.mean([model.predict(data.X_test[i : i + 1])[0] != data.y_test[i] for i in rows])


def compute_relative_pinball_loss(model, data):
    predictions = model.fit(data.X_train, data.y_train).predict(data.X_test)
    constant = np.full(len(predictions), np.quantile(data.y_train, 0.9))
    loss, constant_loss = (
        mean_pinball_loss(data.y_test, values, alpha=0.9) for values in (predictions, constant)
    )
    return loss / constant_loss


def rows() -> Iterator[dict]:
    # The options that add work beyond plain boosting are off.
    chimera = ChimeraBoostClassifier(
        100,
        learning_rate=0.1,
        early_stopping=False,
        linear_leaves=False,
        cross_features=False,
        random_state=0,
    )
    for n_rows, n_columns, n_classes in SHAPES:
        options = {"n_features": n_columns, "n_informative": 6, "n_classes": n_classes}
        data = generate_split(datasets.make_classification, n_rows, **options)
        model, peers = build_classifiers()
        chimera.fit(data.X_train[:50_000], data.y_train[:50_000]).predict(data.X_test)  # compiles
        peers["ChimeraBoost"] = chimera
        work = f"Boosting, depth 6, {n_classes} classes, {n_rows:,} by {n_columns}"
        yield from race_classifiers(work, data, model, peers)
        if n_rows == 1500:
            yield from race(
                f"Boosting, predict on one row, {N_SINGLE_ROWS} times",
                partial(predict_single_rows, model, data),
                {name: partial(predict_single_rows, peer, data) for name, peer in peers.items()},
            )

    adult = load_table("adult")
    y = np.unique(adult.y, return_inverse=True)[1]
    data = Split(adult.X[:30_000], y[:30_000], adult.X[30_000:], y[30_000:])
    work = "Boosting, 31 leaves best first, adult with its categories"
    yield from race_classifiers(work, data, *build_classifiers(None, 31))

    for n_rows in (1000, 50_000):
        data = generate_split(datasets.make_friedman1, n_rows, n_features=20, noise=1)
        options = {"max_depth": 6, "min_samples_leaf": 20, "loss": "quantile"}
        model = GradientBoostingRegressor(alpha=0.9, **options)
        peers = {
            "LightGBM": LGBMRegressor(
                objective="quantile", alpha=0.9, max_depth=6, num_leaves=64, verbose=-1
            ),
            "scikit-learn": ensemble.HistGradientBoostingRegressor(
                quantile=0.9, max_leaf_nodes=64, early_stopping=False, **options
            ),
        }
        yield from race(
            f"Boosting, quantile loss, {n_rows:,} by 20",
            partial(compute_relative_pinball_loss, model, data),
            {name: partial(compute_relative_pinball_loss, p, data) for name, p in peers.items()},
        )
