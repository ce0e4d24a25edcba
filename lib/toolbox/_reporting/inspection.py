"""Inspecting the blend: permutation importance, duplicate columns and the learning curve."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from lib import trees
from lib._forking import map_in_forks
from lib.parallel import Map
from lib.toolbox._io.inference import CATEGORY, TEXT
from lib.toolbox._selection.blend import Blend
from lib.toolbox._selection.cross_validation import CVResults, should_fork
from lib.toolbox._selection.metrics import IntervalEstimator, compute_losses
from lib.toolbox._selection.samples import Features, Samples

_ENOUGH_TEST_ROWS = 400
_MAX_TEST_ROWS = 2000
_MAX_COLUMNS = 25
_MAX_CELLS_PER_CALL = 4_000_000
_TRAINING_FRACTIONS = (0.25, 0.5, 1.0)
_DUPLICATE_CORRELATION = 0.95


class Inspection(NamedTuple):
    """See `Study` for the tables. `column_groups` holds duplicates, the most important first."""

    importance: pd.DataFrame
    learning_curve: pd.DataFrame
    column_groups: list[list[int]]


class _Refit(NamedTuple):
    training_rows: np.ndarray
    test_rows: np.ndarray
    donors: np.ndarray | None  # rows that lend their values to measure the columns' importance


def inspect_blend(
    results: CVResults, names: Sequence[str], rng: np.random.Generator, run: Map
) -> Inspection:
    """Refit the blend without some folds, and measure it on those."""
    samples = results.samples
    column_groups = group_duplicate_columns(
        samples, _shortlist_columns(results), results.plan.row_order
    )
    refits = []
    for training, test in _select_folds(results):
        # Whole groups come and go together, since a group's further rows add little.
        units = results.plan.units[training]
        training = training[np.argsort(rng.random(units.max() + 1)[units], kind="stable")]
        donors = samples.features.X[rng.choice(results.plan.row_order, len(test))]
        for fraction in _TRAINING_FRACTIONS:
            size = max(2, round(fraction * len(training)))
            refits.append(_Refit(training[:size], test, donors if fraction == 1 else None))

    def measure_refit(refit: _Refit, run: Map) -> list[np.ndarray]:
        """Return the test rows' losses, and then any with each column group replaced."""
        features = samples.features.take(refit.test_rows)
        blend = results.refit_blend(refit.training_rows, run)
        scores = [blend.predict_scores(features, run)]
        if refit.donors is not None:
            scores += predict_with_replacements(blend, features, column_groups, refit.donors, run)
        return [compute_losses(own, samples.y[refit.test_rows]) for own in scores]

    if should_fork(samples):
        losses = list(map_in_forks(measure_refit, refits))
    else:
        losses = [measure_refit(refit, run) for refit in refits]
    n_sizes = len(_TRAINING_FRACTIONS)
    losses_by_size = [np.hstack([own[0] for own in losses[i::n_sizes]]) for i in range(n_sizes)]
    added_losses = np.hstack(losses[n_sizes - 1 :: n_sizes])[1:] - losses_by_size[-1]
    test_rows = [refit.test_rows for refit in refits[::n_sizes]]
    sizes = np.reshape([len(refit.training_rows) for refit in refits], (-1, n_sizes))

    estimator = IntervalEstimator(results, np.concatenate(test_rows))
    importance = {}
    for group, added in zip(column_groups, added_losses, strict=True):
        interval = estimator.estimate_difference(added)
        for column in group:
            duplicates = ", ".join(names[other] for other in group if other != column)
            importance[names[column]] = (*interval, duplicates)
    curve = [
        (estimator.compute_mean(own), *estimator.estimate_difference(own - losses_by_size[-1])[1:])
        for own in losses_by_size
    ]
    return Inspection(
        pd.DataFrame(
            list(importance.values()), list(importance), ["mean", "low", "high", "duplicates"]
        ).sort_values("mean", ascending=False, kind="stable"),
        pd.DataFrame(
            curve,
            pd.Index(np.mean(sizes, axis=0).round().astype(int), name="rows"),
            ["loss", "excess_low", "excess_high"],
        ),
        sorted(column_groups, key=lambda group: -importance[names[group[0]]][0]),
    )


def predict_with_replacements(
    blend: Blend,
    features: Features,
    column_groups: Sequence[Sequence[int]],
    donors: np.ndarray,
    run: Map,
) -> Iterator[np.ndarray]:
    """Yield the scores with each column group in turn taken from `donors`, a row or a matrix."""
    X = features.X
    step = max(1, _MAX_CELLS_PER_CALL // X.size)
    for start in range(0, len(column_groups), step):
        groups = column_groups[start : start + step]
        copies = np.tile(X, (len(groups), 1, 1))
        for copy, group in zip(copies, groups, strict=True):
            copy[:, group] = donors[..., group]
        scores = blend.predict_scores(features._replace(X=copies.reshape(-1, X.shape[1])), run)
        yield from scores.reshape(len(groups), len(X), -1)


def group_duplicate_columns(
    samples: Samples, columns: list[int], row_order: np.ndarray
) -> list[list[int]]:
    """Return `columns` in groups, each with every column that says nearly the same.

    Numbers are duplicates by their rank correlation, and other columns if they partition the rows
    alike.
    """
    if not columns:
        return []
    used = samples.used_columns
    frame = pd.DataFrame(samples.features.X[np.ix_(row_order[:_MAX_TEST_ROWS], np.array(used))])
    positions = [used.index(column) for column in columns]
    is_number = np.array([samples.column_types[j] not in (CATEGORY, TEXT) for j in used])
    ranks = frame.rank(pct=True).fillna(0.5).to_numpy()
    ranks = ranks - ranks.mean(axis=0)
    ranks = ranks / np.where(ranks.any(axis=0), np.linalg.norm(ranks, axis=0), np.inf) * is_number
    is_duplicate = np.eye(len(used), dtype=bool)
    is_duplicate[positions] |= np.abs(ranks[:, positions].T @ ranks) >= _DUPLICATE_CORRELATION
    partitions = np.array([pd.factorize(frame[j], use_na_sentinel=False)[0] for j in frame])
    for position in positions:
        if 0 < partitions[position].max() < len(frame) / 2:
            is_duplicate[position] |= (partitions == partitions[position]).all(axis=1)
    components = connected_components(is_duplicate, directed=False)[1]
    return [
        np.array(used)[components == component].tolist()
        for component in dict.fromkeys(components[positions])
    ]


def _select_folds(results: CVResults) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the training and test rows of the last outer folds, until enough rows are tested."""
    count = 0
    for fold in reversed(results.plan.outer):
        test = fold.test_rows[:_MAX_TEST_ROWS]
        yield results.plan.training_rows[fold.fit_index], test
        count += len(test)
        if count >= _ENOUGH_TEST_ROWS:
            return


def _shortlist_columns(results: CVResults) -> list[int]:
    """Return every feature, or in a wide table those that a forest uses most."""
    columns = results.samples.used_columns
    if len(columns) <= _MAX_COLUMNS:
        return columns
    samples = results.samples.take(results.plan.row_order[:20_000])
    forest_class = trees.ExtraTreesClassifier if samples.n_classes else trees.ExtraTreesRegressor
    forest = forest_class(
        max_features="sqrt", min_samples_leaf=1 + len(samples.y) // 500, random_state=results.seed
    )
    importances = forest.fit(samples.features.X[:, columns], samples.y).feature_importances_
    importances[[samples.column_types[j] == TEXT for j in columns]] = np.inf  # it cannot read text
    return [columns[index] for index in np.argsort(-importances, kind="stable")[:_MAX_COLUMNS]]
