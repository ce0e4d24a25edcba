"""The search of every feature for the best split of two sibling nodes."""

from typing import Any

import numpy as np

from lib._barrier import wait_for_workers
from lib._jit import jit
from lib._random import draw_uniform
from lib.trees._boosting.histograms import (
    accumulate_pairs,
    build_block_histogram,
    build_sparse_histogram,
    subtract_pairs,
)
from lib.trees._boosting.splitting import NO_SPLIT, Criterion, score_feature
from lib.trees._boosting.table import BLOCK_WIDTH, BinnedTable, SparseEntries
from lib.trees._boosting.workspace import SharedBuffers, Workspace
from lib.trees._structures import TIE_TOLERANCE


@jit(inline=True)
def get_criterion(node: Any, root: Criterion) -> Criterion:
    """Return the criterion of `node`, which has the constraints of the `root`."""
    return Criterion(
        node.gradient,
        node.mass,
        root.hessian_mask,
        root.min_mass,
        root.min_hessian,
        root.l2,
        root.noise_variance,
    )


@jit(inline=True)
def score_siblings(
    table: BinnedTable,
    entries: SparseEntries | None,
    siblings: np.ndarray,
    root: Criterion,
    shared: SharedBuffers,
    work: Workspace,
) -> None:
    """Make this worker's part of the siblings' histograms, and score the features drawn.

    The last sibling's is built. Any other holds its parent's, from which that one is subtracted.
    Every step is done for a block of features while that block is in the L1 cache.
    """
    smaller = siblings[len(siblings) - 1]
    built = shared.histograms[smaller.histogram]
    rows = work.rows[smaller.start : smaller.stop]
    for i in range(len(rows)):
        work.node_pairs[i] = work.pairs[rows[i]]
    wait_for_workers(shared.barrier, work.worker)  # another may still be reading the parent's
    if entries is not None:
        build_sparse_histogram(table, entries, rows, work.node_pairs, built)
    for feature in range(work.feature_start, work.feature_stop):
        if entries is None and feature % BLOCK_WIDTH == 0:
            build_block_histogram(table, feature // BLOCK_WIDTH, rows, work.node_pairs, built)
        slots = slice(table.slot_offsets[feature], table.slot_offsets[feature + 1])
        accumulate_pairs(built[slots])
        for i in range(len(siblings)):
            sums = shared.histograms[siblings[i].histogram][slots]
            if i < len(siblings) - 1:
                subtract_pairs(sums, built[slots])
            if work.is_drawn[i, feature]:
                _, shared.feature_gains[i, feature] = score_feature(
                    sums,
                    table.is_categorical[feature],
                    get_criterion(siblings[i], root),
                    work.items,
                    work.item_sums,
                    work.gains,
                )
    wait_for_workers(shared.barrier, work.worker)


@jit(inline=True)
def draw_features(is_drawn: np.ndarray, count: int, random_state: np.ndarray) -> None:
    """Set `count` random entries of `is_drawn`, by selection sampling, and clear the others."""
    n_features = len(is_drawn)
    for feature in range(n_features):
        n_remaining = n_features - feature
        is_drawn[feature] = count == n_remaining or (
            count > 0 and draw_uniform(random_state) * n_remaining < count
        )
        count -= is_drawn[feature]


@jit(inline=True)
def select_feature(
    table: BinnedTable,
    node: Any,
    sibling: int,
    root: Criterion,
    noise_gain: float,
    shared: SharedBuffers,
    work: Workspace,
) -> None:
    """Set the best `feature` of `node`, the first of any that tie, and its `gain`.

    If no drawn feature allows a split, the others are tried.
    """
    node.feature = -1
    node.gain = NO_SPLIT
    for is_drawn in (True, False):
        for feature in range(len(table.is_categorical)):
            if work.is_drawn[sibling, feature] != is_drawn:
                continue
            if is_drawn:
                gain = shared.feature_gains[sibling, feature]
            else:
                slots = slice(table.slot_offsets[feature], table.slot_offsets[feature + 1])
                _, gain = score_feature(
                    shared.histograms[node.histogram][slots],
                    table.is_categorical[feature],
                    get_criterion(node, root),
                    work.items,
                    work.item_sums,
                    work.gains,
                )
            is_first = node.feature < 0 and gain >= 0
            if is_first or gain > abs(node.gain) * (1 + TIE_TOLERANCE) + noise_gain:
                node.feature = feature
                node.gain = gain
        if node.feature >= 0:
            break
