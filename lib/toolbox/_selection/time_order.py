"""Measuring whether the score depends on keeping the rows in time order."""

from collections.abc import Sequence

import numpy as np

from lib.toolbox._io.dates import SERIAL_RANGE
from lib.toolbox._io.inference import DATE, NUMBER
from lib.toolbox._io.names import has_word, is_birth_name, is_time_name, split_words
from lib.toolbox._selection.folds import N_FOLDS, cut_by_rank
from lib.toolbox._selection.probes import (
    MAX_PROBE_ROWS,
    MAX_PROBES,
    MIN_PROBE_ROWS,
    compute_residuals,
    get_probe_targets,
)
from lib.toolbox._selection.samples import Features, Samples

_MIN_EFFECT = 0.1  # relative increase of the loss
_MAX_MISSING = 0.3
_UNIX_TIME_RANGES = ((3e8, 4e9), (3e11, 4e12))  # 1979 to 2096, in seconds and in milliseconds


def find_time_column(
    variants: Sequence[Samples], names: Sequence[str], new_rows: Features | None, seed: int
) -> int | None:
    """Return the calendar column along which later rows are clearly harder to predict, if any.

    `variants` are the same rows with different features, and an effect in any of them counts. If
    `new_rows` come after the table, no effect is needed.
    """
    samples = variants[0]
    if len(samples.y) < MIN_PROBE_ROWS:
        return None
    X = samples.features.X
    candidates = [
        j
        for j in samples.used_columns
        if _is_calendar_time(X[:, j], samples.column_types[j], names[j])
    ]
    candidates.sort(key=lambda j: (samples.column_types[j] != DATE, not is_time_name(names[j])))
    for j in candidates if new_rows is not None else ():
        if new_rows is not None and np.mean(new_rows.X[:, j] > np.nanmax(X[:, j])) >= 0.9:
            return j
    for j in candidates[:MAX_PROBES]:
        if any(_is_harder_forward(variant, encode_times(X[:, j]), seed) for variant in variants):
            return j
    return None


def is_time_series(samples: Samples, seed: int) -> bool:
    """Return whether the rows' own order is time: the target drifts, and is not just sorted."""
    if samples.n_classes or len(samples.y) < MIN_PROBE_ROWS:
        return False
    ranks = get_probe_targets(samples)[:, 0]
    steps = np.diff(ranks)
    is_sorted = min(np.mean(steps > 0), np.mean(steps < 0)) < 0.02 or np.mean(steps == 0) > 0.5
    if is_sorted or _compute_autocorrelation(ranks) < 0.7:
        return False
    # Rows sorted by a feature drift too, but then the features explain the drift.
    rows = np.arange(min(len(ranks), MAX_PROBE_ROWS))
    splits = [(rows % N_FOLDS != fold, rows % N_FOLDS == fold) for fold in range(N_FOLDS)]
    residuals = compute_residuals(samples.take(rows), splits, seed)[:, 0]
    is_unexplained = _compute_autocorrelation(residuals) > 0.1 + 2 / len(rows) ** 0.5
    return is_unexplained and _is_harder_forward(samples, np.arange(len(ranks)) * 1.0, seed)


def _compute_autocorrelation(values: np.ndarray) -> float:
    return float(1 - np.mean(np.diff(values) ** 2) / (2 * values.var() or np.inf))


def encode_times(values: np.ndarray) -> np.ndarray:
    """Return `values`, with a missing time taken as the earliest, so that it is never tested."""
    return np.nan_to_num(values, nan=np.nanmin(values))


def _is_calendar_time(values: np.ndarray, column_type: str, name: str) -> bool:
    """Return whether new rows will have later values, unlike an age or the days since a visit."""
    if column_type not in (NUMBER, DATE) or is_birth_name(name):
        return False
    if np.isnan(values).mean() > _MAX_MISSING:
        return False
    if len(np.unique(cut_by_rank(encode_times(values), N_FOLDS))) < 3:
        return False
    values = values[~np.isnan(values)]
    ranges = [(1800, 2200), *_UNIX_TIME_RANGES]
    if column_type == DATE or any(
        low <= values.min() <= values.max() <= high for low, high in ranges
    ):
        return True
    if has_word(name, "year yr") and len(split_words(name)) == 1 and values.min() > 0:
        return True
    steps = np.diff(values)
    if (steps >= 0).all() or (steps <= 0).all():
        return is_time_name(name) or bool(np.all(np.abs(steps) == 1))
    is_serial = SERIAL_RANGE[0] <= values.min() <= values.max() <= SERIAL_RANGE[1]
    return bool((is_serial or is_time_name(name)) and np.all(np.diff(np.sort(values)) == 1))


def _is_harder_forward(samples: Samples, times: np.ndarray, seed: int) -> bool:
    """Return whether forward validation clearly errs more than random folds of the same sizes."""
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(samples.y))[:MAX_PROBE_ROWS]
    subset = samples.take(rows)
    blocks = cut_by_rank(times[rows], N_FOLDS + 1)
    losses = []
    for order in (blocks, rng.permutation(blocks)):
        splits = [(order < block, order == block) for block in np.unique(order)[1:]]
        residuals = compute_residuals(subset, splits, seed)
        losses.append(np.sum(residuals[order > order.min()] ** 2, axis=1))
    forward, shuffled = losses
    excess = forward.mean() - shuffled.mean()
    standard_error = np.sqrt((forward.var() + shuffled.var()) / len(forward))
    return bool(excess > max(2 * standard_error, _MIN_EFFECT * shuffled.mean()))
