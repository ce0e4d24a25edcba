"""Finding columns that alone give the target away, wholly or for one class."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from lib._numerics.scaling import find_constant_columns
from lib.toolbox._io.inference import CATEGORY, TEXT
from lib.toolbox._selection.encoders import fit_text_encoder, get_encoding_targets
from lib.toolbox._selection.folds import N_FOLDS, FoldPlan
from lib.toolbox._selection.samples import Samples

_MAX_ROWS = 2000
_MIN_CLASS_ROWS = 10
# The fraction of the held-out squared error that one column must remove.
_CLASS_SKILL = 0.85
_RANK_SKILL = 0.95


class Leak(NamedTuple):
    """A column that predicts the target almost perfectly, or else one class of it."""

    column: int
    class_index: int | None


def find_leaking_columns(samples: Samples, plan: FoldPlan, exempt: Collection[int]) -> list[Leak]:
    """Test each column alone on the folds of `plan`, so that no group or trend seems a leak."""
    y = samples.y
    ranks = np.sort(y).searchsorted(y)[:, None] * 1.0
    splits = []
    for fold in plan.outer:
        # The rows are in order of their hash, so the first are a random sample.
        training = plan.training_rows[fold.fit_index][:_MAX_ROWS]
        test = fold.test_rows[: _MAX_ROWS // 2]
        parts = [
            samples.take(rows).targets if samples.n_classes else ranks[rows]
            for rows in (training, test)
        ]
        splits.append((training, test, *parts))
    test_targets = np.vstack([targets for *_, targets in splits])
    variation = np.sum((test_targets - test_targets.mean(axis=0)) ** 2, axis=0)
    is_testable = variation > 0
    if samples.n_classes:
        is_testable &= test_targets.sum(axis=0) >= _MIN_CLASS_ROWS
    if not is_testable.any():
        return []
    unexplained = 1 - (_CLASS_SKILL if samples.n_classes else _RANK_SKILL)

    is_constant = find_constant_columns(samples.features.X)
    leaks = []
    for j in samples.used_columns:
        if j in exempt:
            continue
        x = np.nan_to_num(samples.features.X[:, j], nan=np.inf)
        if samples.column_types[j] == TEXT:  # by its cross-fitted word score
            folds = plan.units % N_FOLDS
            _, text_features = fit_text_encoder(samples, j, get_encoding_targets(samples), folds)
            x = text_features[:, 0]
        elif is_constant[j]:  # up to rounding, so only its missing values can tell anything
            x = np.where(np.isinf(x), np.inf, 1.0)
        is_category = samples.column_types[j] == CATEGORY
        errors = sum(
            np.sum(
                (_predict_locally(x[training], known, x[test], is_category) - actual) ** 2, axis=0
            )
            for training, test, known, actual in splits
        )
        is_given_away = is_testable & (errors <= unexplained * variation)
        if np.sum(errors) <= unexplained * variation.sum():
            leaks.append(Leak(j, None))
        elif samples.n_classes > 2 and is_given_away.any():
            leaks.append(Leak(j, int(is_given_away.argmax())))
        elif (class_index := _find_class_without_value(samples, plan, x, is_category)) is not None:
            leaks.append(Leak(j, class_index))
    return leaks


def _predict_locally(
    x: np.ndarray, targets: np.ndarray, new_x: np.ndarray, is_category: bool
) -> np.ndarray:
    """Return the mean target of the rows with the same value, or else with the nearest values."""
    order = np.argsort(x, kind="stable")
    sums = np.vstack([np.zeros(targets.shape[1]), targets[order].cumsum(axis=0)])
    start = x[order].searchsorted(new_x)
    stop = x[order].searchsorted(new_x, "right")
    is_rare = stop - start < (1 if is_category else 3)
    n_neighbors = 2 if len(x) > 200 else 1
    radius = np.where(is_rare, len(x) if is_category else n_neighbors, 0)
    start = np.maximum(start - radius, 0)
    stop = np.minimum(stop + radius, len(x))
    return (sums[stop] - sums[start]) / (stop - start)[:, None]


def _find_class_without_value(
    samples: Samples, plan: FoldPlan, x: np.ndarray, is_category: bool
) -> int | None:
    """Return a class for which the column is always zero or missing, though it is usually not.

    The reverse counts too: a column that is usually filled for one class, and never for another.
    """
    if not samples.n_classes:
        return None
    is_empty = np.isinf(x)
    values, counts = np.unique(x, return_counts=True)
    if not is_category and len(values) > 2:
        is_empty |= x == 0
    elif samples.n_classes == 2 and is_empty.sum() < _MIN_CLASS_ROWS:
        is_empty = x == values[counts.argmax()]  # a default, such as 0 or "none"
    if not is_empty.any():
        return None
    rows = np.unique(plan.units, return_index=True)[1]  # one for each group
    class_sizes = np.bincount(samples.y[rows], minlength=samples.n_classes)
    filled = np.bincount(samples.y[rows], ~is_empty[rows], samples.n_classes)
    other_sizes = len(rows) - class_sizes
    other_filled = filled.sum() - filled
    is_large = np.minimum(class_sizes, other_sizes) >= 2 * _MIN_CLASS_ROWS
    only_others = (filled <= 0.01 * class_sizes) & (other_filled >= 0.5 * other_sizes)
    only_this = (other_filled <= 0.002 * other_sizes) & (filled >= 0.3 * class_sizes)
    matches = is_large & (only_others | only_this)
    return int(matches.argmax()) if matches.any() else None
