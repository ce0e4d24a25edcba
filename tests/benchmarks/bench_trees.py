"""Forests and boosted trees, fit plus predict, against scikit-learn and oneDAL."""

import importlib.util
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn import datasets, ensemble, tree

from lib import trees
from lib.datasets import Split, load_table, load_usps
from tests.benchmarks.bench_kernels import compute_test_error, generate_split
from tests.benchmarks.timing import race

TITLE = "Trees"


def rows() -> Iterator[dict]:
    table = load_table("letter")
    X = table.matrix
    y = np.unique(table.y, return_inverse=True)[1]
    train = table.is_train
    letter = Split(X[train], y[train], X[~train], y[~train])
    mixture = partial(generate_split, datasets.make_classification, n_features=30, n_informative=15)
    problems = {"letter": letter, "USPS": load_usps()}
    problems |= {f"{size:,} by 30": mixture(size) for size in (1_000, 20_000, 200_000)}
    libraries = {"scikit-learn": ensemble}
    if importlib.util.find_spec("sklearnex"):
        libraries["oneDAL"] = importlib.import_module("sklearnex.ensemble")

    for label, name in (
        ("Forest", "RandomForestClassifier"),
        ("Extra-Trees", "ExtraTreesClassifier"),
    ):
        for problem, data in problems.items():
            runners = {
                library: partial(
                    compute_test_error, getattr(module, name)(n_jobs=-1, random_state=0), data
                )
                for library, module in ({"ours": trees} | libraries).items()
            }
            rounds = 1 if len(data.y_train) > 100_000 else 3
            yield from race(f"{label}, {problem}", runners.pop("ours"), runners, rounds)

    for limit in ({"max_depth": 20}, {"min_samples_leaf": 2}):
        library_runner = trees.AdaBoostClassifier(
            trees.DecisionTreeClassifier(**limit), n_estimators=100
        )
        peer = ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(**limit), n_estimators=100)
        runners = [
            partial(compute_test_error, m.set_params(random_state=0), letter)
            for m in (library_runner, peer)
        ]
        setting = "{}={}".format(*next(iter(limit.items())))
        yield from race(f"AdaBoost, letter, {setting}", runners[0], {"scikit-learn": runners[1]}, 2)
