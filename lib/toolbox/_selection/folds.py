"""Cross-validation folds: stratified, by groups, in time order, or by groups in time order.

A unit is a set of rows that are not independent: a group, or the copies of one row. A period is a
span of time. A block is the set of rows that an outer fold holds out: whole units or periods.
"""

import heapq
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from lib._numerics.hashing import hash_samples
from lib.toolbox._selection.samples import Samples

N_FOLDS = 5
_N_GROUP_FOLDS = 3  # within each period, when groups and time order apply together
# Above this row count, two test folds estimate as well as five do on a small table.
_LARGE_N_ROWS = 10_000
_PERIODS_PER_BLOCK = 2
_MAX_TIME_BLOCKS = 24
_MAX_TESTED_BLOCKS = 12
DEFAULT_HORIZON = 1 / 8


class Fold(NamedTuple):
    """The rows on which one fit is scored. `fit_index` indexes `FoldPlan.training_rows`."""

    fit_index: int
    test_rows: np.ndarray


class FoldPlan(NamedTuple):
    """The fits and folds of a nested cross-validation.

    The fit without a pair of blocks serves as an inner fold of both, so five outer folds cost ten
    more fits and not twenty.
    """

    training_rows: list[np.ndarray]
    outer: list[Fold]
    inner: list[list[Fold]]  # for each outer fold, those that may tune its model
    row_order: np.ndarray  # canonical, so that the table's own order changes nothing
    units: np.ndarray  # each row's cluster index; rows in one cluster are not independent
    periods: np.ndarray | None  # each row's period index, or None without `times`
    n_copies: int  # rows that duplicate another row
    n_blocks: int


def make_fold_plan(
    samples: Samples,
    groups: np.ndarray | None,
    times: np.ndarray | None,
    seed: int,
    horizon: float = DEFAULT_HORIZON,
) -> FoldPlan:
    """Return folds that split no group and no duplicate rows, ordered by `times` if given.

    With `times`, each test block holds about the fraction `horizon` of the rows.
    """
    X = np.ascontiguousarray(samples.features.X[:, samples.used_columns])
    order = np.argsort(hash_samples(np.nan_to_num(X, nan=-np.pi), samples.y), kind="stable")
    # A coincidental match would merge two groups, so with `groups` the threshold is stricter.
    copies = find_copies(X[order], 0.5 if groups is None else 0.5 / len(X))
    if samples.origins is not None:
        copies = _join_partitions(copies, samples.origins[order])
    units = copies if groups is None else _join_partitions(copies, groups[order])
    y = samples.y[order]
    strata = y if samples.n_classes else cut_by_rank(y, N_FOLDS)
    rng = np.random.default_rng(seed)
    n_blocks = max(N_FOLDS, len(y) // _LARGE_N_ROWS)
    periods = None
    if times is None:
        blocks = _assign_folds(strata, units, n_blocks, rng)
        masks, outer, inner = _split_at_random(_renumber_blocks(blocks, "groups or distinct rows"))
    else:
        max_blocks = _MAX_TIME_BLOCKS if groups is None else N_FOLDS + 1
        n_blocks = max(min(round(1 / horizon), max_blocks, len(y) // 10), N_FOLDS)
        earliest = np.full(len(y), np.inf)
        np.minimum.at(earliest, copies, times[order])
        periods = cut_by_rank(earliest[copies], n_blocks * _PERIODS_PER_BLOCK)
        blocks = _renumber_blocks(periods // _PERIODS_PER_BLOCK, "distinct times")
        group_folds = None if groups is None else _assign_folds(strata, units, _N_GROUP_FOLDS, rng)
        masks, outer, inner = _split_in_time(blocks, units, group_folds)

    def restore_rows(folds: list[Fold]) -> list[Fold]:
        return [Fold(fold.fit_index, order[fold.test_rows]) for fold in folds]

    positions = np.argsort(order)
    return FoldPlan(
        training_rows=[order[mask] for mask in masks],
        outer=restore_rows(outer),
        inner=[restore_rows(folds) for folds in inner],
        row_order=order,
        units=units[positions],
        periods=None if periods is None else periods[positions],
        n_copies=len(copies) - len(np.unique(copies)),
        n_blocks=len(np.unique(blocks)),
    )


_Splits = tuple[list[np.ndarray], list[Fold], list[list[Fold]]]


def _split_at_random(blocks: np.ndarray) -> _Splits:
    tested = _select_test_blocks(blocks, first=0)
    rows = {block: np.flatnonzero(blocks == block) for block in tested}
    pairs = [(a, b) for a in tested for b in tested if a <= b]
    masks = [(blocks != a) & (blocks != b) for a, b in pairs]
    outer = [Fold(pairs.index((a, a)), rows[a]) for a in tested]
    inner = [
        [Fold(pairs.index((min(a, b), max(a, b))), rows[b]) for b in tested if b != a]
        for a in tested
    ]
    return masks, outer, inner


def _split_in_time(
    blocks: np.ndarray, units: np.ndarray, group_folds: np.ndarray | None
) -> _Splits:
    """Train on earlier blocks, and with `group_folds` only on groups that are not being tested."""
    masks: list[np.ndarray] = []
    outer = []
    keys = []
    for block in _select_test_blocks(blocks, first=1):
        for group_fold in range(1 if group_folds is None else _N_GROUP_FOLDS):
            is_test = blocks == block
            if group_folds is not None:
                is_test &= group_folds == group_fold
            is_training = (blocks < block) & ~np.isin(units, units[is_test])
            if is_test.any() and is_training.sum() > 1:
                outer.append(Fold(len(masks), np.flatnonzero(is_test)))
                masks.append(is_training)
                keys.append((block, group_fold))
    inner = [
        [
            fold
            for fold, (other_block, other_group_fold) in zip(outer, keys, strict=True)
            if other_block < block and (group_folds is None or other_group_fold != group_fold)
        ]
        for block, group_fold in keys
    ]
    if not any(inner):
        raise ValueError("The rows fall into too few groups and times to make three folds.")
    return masks, outer, inner


def _select_test_blocks(blocks: np.ndarray, first: int) -> list[int]:
    indices = list(range(first, blocks.max() + 1))
    return indices[-2 - first :] if len(blocks) > _LARGE_N_ROWS else indices[-_MAX_TESTED_BLOCKS:]


def _renumber_blocks(blocks: np.ndarray, description: str) -> np.ndarray:
    distinct, blocks = np.unique(blocks, return_inverse=True)
    if len(distinct) < 3:
        raise ValueError(f"The rows fall into too few {description} to make three folds.")
    return blocks


def cut_by_rank(values: np.ndarray, count: int) -> np.ndarray:
    """Return each value's quantile bin. Equal values share a bin."""
    return np.sort(values).searchsorted(values) * count // len(values)


def find_copies(X: np.ndarray, max_expected_count: float = 0.5) -> np.ndarray:
    """Return the index of each row's first duplicate, or its own index if it has none.

    With few low-cardinality columns, distinct samples often have equal rows. Holding those out
    together would remove from training a pattern that recurs at prediction time. So equal rows
    are duplicates only if their expected count under independent columns is below
    `max_expected_count`.
    """
    hashes = hash_samples(np.nan_to_num(X, nan=-np.pi), np.zeros(len(X)))
    _, first, patterns = np.unique(hashes, return_index=True, return_inverse=True)
    expected_count = np.full(len(X), float(len(X)))
    for column in X.T if len(first) < len(X) else ():
        _, values, counts = np.unique(column, return_inverse=True, return_counts=True)
        expected_count *= counts[values] / len(X)
    return np.where(expected_count < max_expected_count, first[patterns], np.arange(len(X)))


def _join_partitions(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the finest partition that joins rows with equal labels in `first` or `second`."""
    n = len(first)
    second = np.unique(second, return_inverse=True)[1]
    edges = sparse.coo_array((np.ones(n), (first, n + second)), shape=(2 * n, 2 * n))
    return np.unique(connected_components(edges)[1][first], return_inverse=True)[1]


def _assign_folds(
    strata: np.ndarray, units: np.ndarray, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Assign each unit to the smallest fold so far: the largest units first, then by stratum."""
    _, first, units, sizes = np.unique(
        units, return_index=True, return_inverse=True, return_counts=True
    )
    order = np.lexsort((rng.random(len(first)), strata[first], -sizes))
    fold_sizes = [(0, fold) for fold in range(n_folds)]
    folds = np.empty(len(first), int)
    for unit, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        fold_size, fold = fold_sizes[0]
        heapq.heapreplace(fold_sizes, (fold_size + size, fold))
        folds[unit] = fold
    return folds[units]
